"""The second pass: from cores to whole showers, with their start, direction and energy."""
