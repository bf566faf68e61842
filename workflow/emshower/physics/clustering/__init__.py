"""Clustering of points under any metric, for base tracks and calorimeter hits alike."""
