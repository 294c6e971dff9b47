"""Other people's games: readers that list their bodies, and wrappers that add sensors.

At each step a reader gives a `BodyList`, a `Snapshot` restates that in our conventions, and `Observers` has
the sensors look at it.
"""
