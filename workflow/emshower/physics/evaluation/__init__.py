"""Reconstruction against the truth."""
