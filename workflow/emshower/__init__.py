"""Find electromagnetic showers in nuclear-emulsion bricks."""

__version__ = "0.1.0"
