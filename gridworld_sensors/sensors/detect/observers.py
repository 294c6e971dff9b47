"""Which bodies count for an observer, and how they look from where it is."""

import functools
from typing import NamedTuple

import numpy as np

from gridworld_sensors.compiling import helper, record
from gridworld_sensors.geometry.arrays import Record
from gridworld_sensors.geometry.teams import match_tags, relation
from gridworld_sensors.geometry.vectors import dot

# What a sensor makes of the bodies that have one tag and stand in one relation to the observer.
ROLE = record(
    listed=np.int32,  # the index in the sensor's tags, or -1
    occludes=bool,
    ignored=bool,  # rays pass through it
    holds=bool,  # rays stay within it
)

# A body that an observer detected. Position and velocity are in the sensor's frame.
SIGHTING = record(
    position=complex, velocity=complex, observer=np.int64, world=np.int64, slot=np.int64, tag=np.int64
)

# A sighting's claim on one cell of its observer's grid, one row of its buffer, or one of its rays.
MARK = record(sighting=np.int32, cell=np.int32)


class Detections(NamedTuple):
    """Arrays for what a kernel detects. Given none, the kernel writes a built-in encoding instead."""

    sightings: np.ndarray
    marks: np.ndarray


NO_DETECTIONS = np.empty(0, SIGHTING), np.empty(0, MARK)
Names = tuple[str, ...]


@functools.lru_cache(maxsize=1024)
def roles_of(
    tags: Names, listed: Names, occluders: Names = (), ignore: Names = (), within: Names = ()
) -> np.ndarray:
    """A sensor's ROLE for each of a world's tags, in each relation: (tags, 3)."""
    roles = np.empty((len(tags), 3), ROLE)
    roles["listed"] = match_tags(listed, tags, strict=False)
    for role, names in ("occludes", occluders), ("ignored", ignore), ("holds", within):
        roles[role] = match_tags(names, tags, strict=False) >= 0
    return roles


@helper
def role_of(slot: int, observer: Record, bodies: np.ndarray, roles: np.ndarray) -> Record:
    return roles[bodies[slot].tag, relation(bodies[observer.slot], bodies[slot])]


@helper
def is_other(slot: int, observer: Record, hulls: np.ndarray) -> bool:
    """Whether a body is no decor, and no part of the observer."""
    return not hulls[slot].decor and hulls[slot].wearer != hulls[observer.slot].wearer


@helper
def precedence(slot: int, observer: Record, bodies: np.ndarray, sided: bool) -> float:
    """What settles a tie between bodies, before their slots do. The lower comes first.

    Slots would favour one team. So where there are sides, it is the body's place as the observer has it,
    along a slant that no layout is likely to be symmetric about.
    """
    if not sided:
        return 0.0
    place = (bodies[slot].position - observer.position) * observer.axes.conjugate()
    return dot(place, 1 + 0.3183j) + 1e-6 * relation(bodies[observer.slot], bodies[slot])


@helper
def note(
    sighting: Record, row: int, observer: Record, axes: complex, slot: int, body: Record, listed: int
) -> None:
    sighting.observer, sighting.world, sighting.slot, sighting.tag = row, observer.world, slot, listed
    sighting.position = (body.position - observer.position) * axes.conjugate()
    sighting.velocity = body.velocity * axes.conjugate()
