"""The first body that each of an observer's rays meets."""

import math
from typing import NamedTuple

import numpy as np

from gridworld_sensors.compiling import helper, kernel
from gridworld_sensors.geometry.arrays import Record, Shapes, ShapeTables, shapes_of
from gridworld_sensors.geometry.distance import HAIR, cast, passes_near
from gridworld_sensors.geometry.eyes import Finds, is_other, note
from gridworld_sensors.geometry.vectors import within

TIE = 4 * HAIR  # hits this close together are as near as each other


class Fan(NamedTuple):
    directions: np.ndarray  # (rays,) unit vectors in the observer's frame
    length: float
    radius: float


@helper
def _find_near(eye: Record, reach: float, bodies: np.ndarray, forms: np.ndarray, near: np.ndarray) -> int:
    """List in `near` the bodies within reach of an observer. Returns how many."""
    count = 0
    for slot in range(len(bodies)):
        close = within(bodies[slot].position - eye.position, reach + forms[slot].reach)
        if close and is_other(slot, eye, bodies, forms):
            near[count] = slot
            count += 1
    return count


@helper
def _first_hit(
    origin: complex, direction: complex, fan: Fan, near: np.ndarray, bodies: np.ndarray, shapes: Shapes
) -> tuple[int, float]:
    """A slot, or -1, and the distance. A tie goes to the smaller body, then to the earlier."""
    first, least, area = -1, fan.length, math.inf
    for k in range(len(near)):
        body, form = bodies[near[k]], shapes.forms[near[k]]
        if passes_near(body.position - origin, direction, least + TIE, form.reach + fan.radius):
            distance = cast(origin, direction, fan.radius, body, form, shapes.corners)
            if distance < least - TIE or (distance <= least + TIE and form.area < area * (1 - 1e-9)):
                first, least, area = near[k], min(distance, least), form.area
    return first, least


@kernel
def detect_hits(
    worlds: np.ndarray,
    tables: ShapeTables,
    eyes: np.ndarray,
    roles: np.ndarray,
    fan: Fan,
    finds: Finds,
    readings: np.ndarray,
) -> int:
    """Fill `readings`, zeros of shape (eyes, rays, tags + 2): a flag for each tag, a miss flag, and the
    distance over the length. Each hit on a listed body also goes in `finds`. Returns how many did.
    """
    count = 0
    for e in range(len(eyes)):
        eye, bodies = eyes[e], worlds[eyes[e].world]
        shapes = shapes_of(tables, eye.world)
        reach = fan.length + fan.radius + TIE
        near = finds.screens[: _find_near(eye, reach, bodies, shapes.forms, finds.screens)]
        for ray in range(len(fan.directions)):
            direction = eye.axes * fan.directions[ray]
            slot, distance = _first_hit(eye.position, direction, fan, near, bodies, shapes)
            readings[e, ray, -2], readings[e, ray, -1] = slot < 0, distance / fan.length
            listed = roles[bodies[slot].tag].listed if slot >= 0 else -1
            if listed >= 0:
                readings[e, ray, listed] = 1
                note(finds.sightings[count], e, eye, eye.axes, slot, bodies[slot], listed)
                finds.marks[count].sighting, finds.marks[count].cell = count, ray
                count += 1
    return count
