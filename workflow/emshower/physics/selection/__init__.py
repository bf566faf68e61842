"""Files that list only some of a scan's tracks: the library under the same selection, and the signs of one."""
