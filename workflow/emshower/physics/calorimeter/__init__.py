"""From calorimeter hits to clusters: cell sizes, the tree, its cut, and a second step that splits and joins."""
