"""Cutting a large brick into tiles, and joining their showers."""
