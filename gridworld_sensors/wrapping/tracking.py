"""Telling which of a game's bodies is which from one look to the next, for a buffer's memory.

A game lists its bodies anew at each step, and those after one that is gone move up.
"""

import numpy as np

from gridworld_sensors.geometry.arrays import NONE


def followed(traces: np.ndarray, before: np.ndarray, now: np.ndarray) -> np.ndarray:
    """A copy of some `traces` of the bodies `before`, with their slots among those `now`, or NONE."""
    traces, held = traces.copy(), traces["held"]
    slots = np.full(len(before) + 1, NONE)  # NONE, as an index, gives itself
    wanted = np.unique([traces["slot"][held], traces["owner"][held]])
    wanted = wanted[wanted != NONE]
    for tag in set(before["tag"][wanted].tolist()):
        old, new = np.flatnonzero(before["tag"] == tag), np.flatnonzero(now["tag"] == tag)
        was, places = before["position"][old], now["position"][new]
        if len(old) == len(new) and not _have_shifted(was, places):
            slots[old] = new
        elif len(new):
            for k in np.flatnonzero(np.isin(old, wanted)):
                nearest = np.abs(places - was[k]).argmin()
                if np.abs(was - places[nearest]).argmin() == k:
                    slots[old[k]] = new[nearest]
    for name in ("slot", "owner"):
        traces[name][held] = slots[traces[name][held]]
    return traces


def _have_shifted(was: np.ndarray, places: np.ndarray) -> bool:
    """Whether one body seems to have taken the very place of another."""
    moved = was != places
    return not set(was[moved].tolist()).isdisjoint(places[moved].tolist())
