"""Fitting and evaluating classifiers."""
