"""Dense cores: showers so crowded that their tracks cannot be linked, found by counting instead."""
