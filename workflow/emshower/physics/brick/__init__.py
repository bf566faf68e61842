"""A brick as a whole: its films, scanned volume, alignment and efficiency."""
