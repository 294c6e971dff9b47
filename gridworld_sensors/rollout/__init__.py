"""Playing any environment with any policy, for training, evaluation and the viewer."""
