"""From a run's output folder to what `plots` draws. `emshower.report.figures` is the part meant for users' code."""
