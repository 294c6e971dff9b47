"""The bodies near a place.

One observer is best served by a look at every body. Where many share a large world, its bodies are first
hashed by square, and the squares are as wide as a sensor's reach, whatever the units.
"""

import functools
import math
from typing import NamedTuple

import numpy as np

from gridworld_sensors.compiling import helper, routine
from gridworld_sensors.geometry.arrays import Record
from gridworld_sensors.geometry.vectors import clamp, within
from gridworld_sensors.sensors.detect.ranking import put, sort_least

MANY_BODIES, MANY_OBSERVERS = 256, 16  # with fewer, hashing does not pay
WIDEST = 8  # squares across, in one search; so few never share a bucket


class Scratch(NamedTuple):
    """Working space for a world of up to `size` bodies, a power of two."""

    near: np.ndarray  # (size,) the slots that `find_near` found
    ranks: np.ndarray  # (size, 3)
    links: np.ndarray  # (2 * size + 1,) the slot after each in its bucket, then each bucket's first


@functools.lru_cache(maxsize=64)
def scratch_for(thread: int, bits: int) -> tuple[np.ndarray, ...]:
    """A thread's Scratch for a count of bodies with so many bits. No kernel leaves a result in it."""
    size = 1 << bits
    return np.empty(size, np.int64), np.empty((size, 3)), np.empty(2 * size + 1, np.int64)


@helper
def starts_world(observers: np.ndarray, row: int) -> bool:
    return row == 0 or observers[row - 1].world != observers[row].world


@helper
def _square(coordinate: float, side: float) -> int:
    return math.floor(clamp(coordinate / side, -1e12, 1e12))


@helper
def _bucket(column: int, row: int, size: int) -> int:
    return size + ((column + row * (int(math.sqrt(size)) | 1)) & (size - 1))


@routine
def hash_bodies(
    observers: np.ndarray, reach: float, bodies: np.ndarray, hulls: np.ndarray, scratch: Scratch
) -> float:
    """Hash the first observer's world. Returns the side of a square, or 0 if it was not worth it.

    The last bucket is for bodies that are too large for one square to stand for them.
    """
    if len(bodies) < MANY_BODIES or len(observers) < MANY_OBSERVERS:
        return 0.0
    if observers[MANY_OBSERVERS - 1].world != observers[0].world:
        return 0.0
    size, links, total = len(scratch.near), scratch.links, 0.0
    for slot in range(len(bodies)):
        total += hulls[slot].reach
    side = max(reach, 4 * total / len(bodies))
    links[size:] = -1
    for slot in range(len(bodies)):
        body, bucket = bodies[slot], 2 * size
        if 2 * hulls[slot].reach <= side:
            bucket = _bucket(_square(body.position.real, side), _square(body.position.imag, side), size)
        if body.alive:
            links[slot], links[bucket] = links[bucket], slot
    return side


@helper
def _is_near(centre: complex, reach: float, body: Record, hull: Record) -> bool:
    """It has no branch to mispredict."""
    return body.alive & within(body.position - centre, reach + hull.reach)


@helper
def find_near(
    centre: complex,
    reach: float,
    side: float,
    bodies: np.ndarray,
    hulls: np.ndarray,
    scratch: Scratch,
) -> int:
    """List in `scratch.near`, in order, the living bodies whose bounding circles come within `reach`.

    So is any part of a body that does. `side` is what `hash_bodies` returned. Returns how many.
    """
    near, ranks, links = scratch
    span, count = reach + 0.51 * side, 0
    if 2 * span < (WIDEST - 2) * side:
        left, bottom = _square(centre.real - span, side), _square(centre.imag - span, side)
        columns = min(_square(centre.real + span, side) - left + 1, WIDEST)
        squares = columns * min(_square(centre.imag + span, side) - bottom + 1, WIDEST)
        for k in range(squares + 1):
            slot = links[_bucket(left + k % columns, bottom + k // columns, len(near)) if k < squares else -1]
            while slot >= 0 and 16 * count < len(bodies):
                put(ranks, count, (float(slot), 0.0, 0.0))
                count += _is_near(centre, reach, bodies[slot], hulls[slot])
                slot = links[slot]
        if 16 * count < len(bodies):  # or sorting them would take longer than looking at all
            sort_least(ranks, count, count)
            for k in range(count):
                near[k] = int(ranks[k, 0])
            return count
    count = 0
    for each in range(len(bodies)):
        near[count] = each
        count += _is_near(centre, reach, bodies[each], hulls[each])
    return count
