"""What the `train` and `evaluate` commands do. Nothing here is public."""
