"""The pairs that touched in the last step: rows of (world, slot, slot), in order of world.

A list is never written to once it is made, so worlds and their checkpoints may share one.
"""

import numpy as np

from gridworld_sensors.compiling import kernel

NO_CONTACTS = np.empty((0, 3), np.int32)


def contacts_of(contacts: np.ndarray, worlds: np.ndarray) -> np.ndarray:
    """The contacts of some worlds, which are numbered anew from 0."""
    return _gathered(contacts, NO_CONTACTS, worlds.astype(np.int64))


def with_contacts(contacts: np.ndarray, count: int, worlds: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """The contacts of `count` worlds, with those of some replaced by `theirs`, as `contacts_of` gives."""
    sources = np.arange(count)
    sources[worlds] = np.arange(-1, -1 - len(worlds), -1)
    return _gathered(contacts, theirs, sources)


def _gathered(ours: np.ndarray, theirs: np.ndarray, sources: np.ndarray) -> np.ndarray:
    out = np.empty((len(ours) + len(theirs), 3), np.int32)
    while (count := _gather(ours, theirs, sources, out)) > len(out):  # a world may be taken twice
        out = np.empty((count, 3), np.int32)
    return out[:count]


@kernel
def _gather(ours: np.ndarray, theirs: np.ndarray, sources: np.ndarray, out: np.ndarray) -> int:
    """Give world k the contacts of our world `sources[k]`; -1 stands for their first, -2 their second.

    Returns how many there are, which may be more than fit in `out`.
    """
    count = 0
    for world in range(len(sources)):
        contacts, source = (ours, sources[world]) if sources[world] >= 0 else (theirs, -1 - sources[world])
        row, stop = 0, len(contacts)
        while row < stop:  # bisect for its first
            middle = (row + stop) // 2
            row, stop = (middle + 1, stop) if contacts[middle, 0] < source else (row, middle)
        while row < len(contacts) and contacts[row, 0] == source:
            if count < len(out):
                out[count, 0], out[count, 1], out[count, 2] = world, contacts[row, 1], contacts[row, 2]
            row, count = row + 1, count + 1
    return count
