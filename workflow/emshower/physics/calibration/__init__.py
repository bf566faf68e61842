"""Learning from a brick without labels, by laying library showers into it."""
