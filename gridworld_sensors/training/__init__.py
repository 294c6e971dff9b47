"""One training run, and the evaluation of any policy. Importing `train` or `evaluate` loads no torch."""
