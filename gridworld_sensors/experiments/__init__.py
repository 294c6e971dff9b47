"""From one run to a result: sweeps of seeds and settings, and comparisons of their runs."""
