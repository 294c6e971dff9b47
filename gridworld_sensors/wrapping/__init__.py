"""Other people's worlds: readers that list their bodies, and one look at those for many observers."""
