"""Files of calorimeter hits, of their clusters, and of simulated showers."""
