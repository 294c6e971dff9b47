"""One training run, and the evaluation of any policy. Importing `train` or `results` loads no torch."""
