"""Where bodies and walls go: tile grids, the areas that an agent can walk, and the placer.

`placer.py` is the way in. It finds free places with `scatter.py` and `respawn.py`, and has `strays.py` move
what an agent cannot get to. `reach.py` says what that is, from the cells that `barriers.py` leaves open.
"""
