"""A brick as a whole: its films, scanned volume and efficiency."""
