"""The first pass: from base tracks to links, chains, scores and the cores of showers."""
