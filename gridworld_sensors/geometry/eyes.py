"""What an observer can make out: which bodies count, what hides them, and how they look from where it is."""

from typing import NamedTuple

import numpy as np

from gridworld_sensors.compiling import helper, kernel, record
from gridworld_sensors.geometry.arrays import Record, Shapes
from gridworld_sensors.geometry.distance import (
    axes_of,
    cast,
    is_round,
    nearest_on_side,
    nearest_point,
    passes_near,
)
from gridworld_sensors.geometry.vectors import length, rotation, scaled, within

SHORT = (
    1e-6  # a line of sight stops this far before its target, so that the target's neighbours do not hide it
)

# What a sensor makes of one of the world's tags.
ROLE = record(listed=np.int32, occludes=bool)  # `listed` is its index in the sensor's tags, or -1

# A body that an observer detected. Position and velocity are in the sensor's frame.
SIGHTING = record(
    position=complex, velocity=complex, eye=np.int32, world=np.int32, slot=np.int32, tag=np.int32
)

# A sighting's claim on one cell of its observer's grid, or one row of its buffer.
MARK = record(sighting=np.int32, cell=np.int32)


class Finds(NamedTuple):
    """Room for a detection kernel's results, and for its work."""

    sightings: np.ndarray
    marks: np.ndarray
    screens: np.ndarray  # (bodies,) the slots of the occluders near the observer in hand


@kernel
def open_eyes(worlds: np.ndarray, slots: np.ndarray, eyes: np.ndarray) -> bool:
    """Fill `eyes`, of shape (worlds * observers,), from `slots` of each world. False if one is no slot."""
    observers = len(slots)
    for row in range(len(eyes)):
        eye = eyes[row]
        eye.world, eye.slot = row // observers, slots[row % observers]
        if not 0 <= slots[row % observers] < worlds.shape[1]:
            return False
        body = worlds[eye.world, eye.slot]
        eye.position, eye.velocity, eye.spin = body.position, body.velocity, body.spin
        eye.angle, eye.axes = body.angle, rotation(body.angle)
    return True


@helper
def is_other(slot: int, eye: Record, bodies: np.ndarray, forms: np.ndarray) -> bool:
    """Whether a body is there, no decor, and no part of the observer."""
    return bodies[slot].alive and not forms[slot].decor and forms[slot].owner != forms[eye.slot].owner


@helper
def note(
    sighting: Record, row: int, eye: Record, axes: complex, slot: int, body: Record, listed: int
) -> None:
    sighting.eye, sighting.world, sighting.slot, sighting.tag = row, eye.world, slot, listed
    sighting.position = (body.position - eye.position) * axes.conjugate()
    sighting.velocity = body.velocity * axes.conjugate()


@helper
def find_screens(
    eye: Record, reach: float, bodies: np.ndarray, forms: np.ndarray, roles: np.ndarray, screens: np.ndarray
) -> int:
    """List in `screens` the occluders within reach of an observer. Returns how many."""
    count = 0
    for slot in range(len(bodies)):
        body = bodies[slot]
        near = roles[body.tag].occludes and within(body.position - eye.position, reach + forms[slot].reach)
        if near and is_other(slot, eye, bodies, forms):
            screens[count] = slot
            count += 1
    return count


@helper
def _is_clear(
    origin: complex, target: complex, owner: int, screens: np.ndarray, bodies: np.ndarray, shapes: Shapes
) -> bool:
    distance = length(target - origin)
    if distance <= SHORT:
        return True
    direction = scaled(target - origin, 1 / distance)
    for k in range(len(screens)):
        body, form = bodies[screens[k]], shapes.forms[screens[k]]
        near = passes_near(body.position - origin, direction, distance, form.reach) and form.owner != owner
        if near and cast(origin, direction, 0.0, body, form, shapes.corners) < distance - SHORT:
            return False
    return True


@helper
def is_visible(
    origin: complex,
    place: complex,
    slack: float,
    slot: int,
    screens: np.ndarray,
    bodies: np.ndarray,
    shapes: Shapes,
) -> bool:
    """Whether a body can be seen at a place: the one rule of occlusion.

    It can if a straight line reaches its point nearest to the place, or the point nearest to the place on one
    of its sides, if that is within `slack`. A body never hides itself.
    """
    body, form = bodies[slot], shapes.forms[slot]
    if _is_clear(
        origin, nearest_point(place, body, form, shapes.corners), form.owner, screens, bodies, shapes
    ):
        return True
    if is_round(form):
        return False
    axes = axes_of(body, form)
    local = (place - body.position) * axes.conjugate()
    for k in range(form.first, form.last):
        point = nearest_on_side(local, shapes.corners[k]) + scaled(shapes.corners[k].normal, form.radius)
        target = body.position + axes * point
        if within(point - local, slack) and _is_clear(origin, target, form.owner, screens, bodies, shapes):
            return True
    return False
