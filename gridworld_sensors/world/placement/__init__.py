"""Where bodies and walls go: tile grids, the areas that an agent can walk, and the placer."""
