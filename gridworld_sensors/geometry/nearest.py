"""The bodies nearest to each observer, by their positions."""

import math

import numpy as np

from gridworld_sensors.compiling import kernel
from gridworld_sensors.geometry.arrays import ShapeTables, shapes_of
from gridworld_sensors.geometry.eyes import Finds, find_screens, is_other, is_visible, note
from gridworld_sensors.geometry.vectors import dot


@kernel
def detect_nearest(
    worlds: np.ndarray,
    tables: ShapeTables,
    eyes: np.ndarray,
    roles: np.ndarray,
    reach: float,
    occluded: bool,
    finds: Finds,
    best: np.ndarray,
    dropped: np.ndarray,
) -> int:
    """Fill `finds` with each observer's nearest bodies, in order; a tie goes to the earlier slot.

    `best` is scratch space of shape (capacity + 1, 2): squared distance and slot. `dropped` gets the number
    of bodies in reach that did not fit, for each observer. Returns the number of sightings, and of marks.
    """
    finds = Finds(*finds)
    capacity, count = len(best) - 1, 0
    for e in range(len(eyes)):
        eye, bodies = eyes[e], worlds[eyes[e].world]
        shapes = shapes_of(tables, eye.world)
        hiding = find_screens(eye, math.inf, bodies, shapes.forms, roles, finds.screens) if occluded else 0
        screens = finds.screens[:hiding]
        found = 0
        for slot in range(len(bodies)):
            body = bodies[slot]
            square = dot(body.position - eye.position, body.position - eye.position)
            if not square <= reach * reach or roles[body.tag].listed < 0:
                continue
            if not is_other(slot, eye, bodies, shapes.forms):
                continue
            if len(screens) and not is_visible(
                eye.position, body.position, math.inf, slot, screens, bodies, shapes
            ):
                continue
            rank = min(found, capacity)
            while rank and best[rank - 1, 0] > square:
                best[rank, 0], best[rank, 1] = best[rank - 1, 0], best[rank - 1, 1]
                rank -= 1
            best[rank, 0], best[rank, 1] = square, slot
            found += 1
        dropped[e] = max(found - capacity, 0)
        for rank in range(min(found, capacity)):
            slot = int(best[rank, 1])
            note(finds.sightings[count], e, eye, eye.axes, slot, bodies[slot], roles[bodies[slot].tag].listed)
            finds.marks[count].sighting, finds.marks[count].cell = count, rank
            count += 1
    return count
