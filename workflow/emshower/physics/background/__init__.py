"""The map of the unrelated tracks, which every likelihood ratio divides by."""
