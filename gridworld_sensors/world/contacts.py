"""The pairs that touched in the last step: rows of (world, slot, slot), in order of world.

A list is never written to once it is made, so worlds and their checkpoints may share one.
"""

import numpy as np

NO_CONTACTS = np.empty((0, 3), np.int32)


def contacts_of(contacts: np.ndarray, worlds: np.ndarray) -> np.ndarray:
    """The contacts of some worlds, which are numbered anew from 0."""
    first = contacts[:, 0].searchsorted(worlds)
    counts = contacts[:, 0].searchsorted(worlds, "right") - first
    numbers = np.arange(len(worlds)).repeat(counts)
    taken = contacts.take((first + counts - counts.cumsum())[numbers] + np.arange(len(numbers)), axis=0)
    taken[:, 0] = numbers
    return taken


def with_contacts(contacts: np.ndarray, count: int, worlds: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """The contacts of `count` worlds, with those of some replaced by `theirs`, as `contacts_of` gives."""
    kept = np.ones(count, bool)
    kept[worlds] = False
    ours = contacts.compress(kept[contacts[:, 0]], axis=0)
    if not len(theirs):
        return ours
    joined = np.concatenate([ours, theirs])
    joined[len(ours) :, 0] = worlds[theirs[:, 0]]
    return joined.take(joined[:, 0].argsort(kind="stable"), axis=0)
