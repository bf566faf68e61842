"""Compiled kernels, and the searches and copies that every step shares."""
