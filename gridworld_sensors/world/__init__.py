"""A batch of worlds: scenes and shapes, the state arrays, and what rules may ask and do."""
