"""Other people's games: readers that list their bodies, and wrappers that add sensors."""
