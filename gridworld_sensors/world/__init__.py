"""A batch of worlds: their description, state, physics and randomness."""
