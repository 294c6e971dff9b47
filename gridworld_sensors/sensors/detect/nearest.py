"""The bodies nearest to each observer, by their positions."""

import math

import numpy as np

from gridworld_sensors.compiling import helper, kernel
from gridworld_sensors.geometry.arrays import Record, Shapes, ShapeTables, shapes_of
from gridworld_sensors.geometry.sight import ALL_ROUND, in_cone
from gridworld_sensors.geometry.vectors import clamp, dot, length, squash, within
from gridworld_sensors.sensors.detect.draws import Dropout, is_missed
from gridworld_sensors.sensors.detect.nearby import Scratch, find_near, hash_bodies, starts_world
from gridworld_sensors.sensors.detect.observers import Detections, is_other, note, precedence, role_of
from gridworld_sensors.sensors.detect.occlusion import Shadows, cast_shadows, is_visible
from gridworld_sensors.sensors.detect.ranking import put, sort_least

SPARSE = 16  # among so few bodies, a line of sight to each costs less than the outlines of circles' shadows


@helper
def _is_wanted(
    slot: int, observer: Record, reach: float, roles: np.ndarray, bodies: np.ndarray, hulls: np.ndarray
) -> bool:
    """A part of a body counts as being where that body is."""
    close = within(bodies[hulls[slot].owner].position - observer.position, reach)
    return close and role_of(slot, observer, bodies, roles).listed >= 0 and is_other(slot, observer, hulls)


@helper
def _sight(
    observer: Record, reach: float, near: np.ndarray, roles: np.ndarray, bodies: np.ndarray, shapes: Shapes
) -> float:
    """How far a line of sight may run: a body that is in reach may stretch beyond it."""
    sight = reach
    for k in range(len(near)):
        offset, size = bodies[near[k]].position - observer.position, shapes.hulls[near[k]].reach
        if _is_wanted(near[k], observer, reach, roles, bodies, shapes.hulls):
            sight = max(sight, length(offset) + size)
    return sight


@helper
def describe(observer: Record, body: Record, listed: int, reach: float, row: np.ndarray) -> None:
    """The built-in row: present, a flag for each tag, the position over the reach, and the velocity."""
    back = observer.axes.conjugate()
    position, velocity = (body.position - observer.position) * back, body.velocity * back
    row[0] = row[1 + listed] = 1
    # Only rounding can pass the bounds. Adding zero makes -0.0 plain 0.0.
    motion, zero = len(row) - 4, np.float32(0)
    row[motion] = np.float32(clamp(position.real / reach, -1.0, 1.0)) + zero
    row[motion + 1] = np.float32(clamp(position.imag / reach, -1.0, 1.0)) + zero
    row[motion + 2] = np.float32(squash(velocity.real)) + zero
    row[motion + 3] = np.float32(squash(velocity.imag)) + zero


@kernel
def detect_nearest(
    worlds: np.ndarray,
    tables: ShapeTables,
    observers: np.ndarray,
    roles: np.ndarray,
    dropout: Dropout,
    settings: tuple[int, float, complex, bool],
    scratch: Scratch,
    occlusion: Shadows | None,
    found: Detections,
    out: np.ndarray,
    dropped: np.ndarray,
) -> int:
    """Find each observer's nearest bodies, in order. `settings` is the capacity, reach, cone and `sided`.

    They go in `out`, zeros of shape (observers, capacity, tags + 5), or if that is empty, in `found`.
    `dropped` gets how many in reach did not fit, for each observer. Returns the number of sightings, or -1
    if a velocity is not finite, and so has no built-in row.
    """
    (capacity, reach, cone, sided), scratch, found = settings, Scratch(*scratch), Detections(*found)
    ranks, sightings, side = scratch.ranks, 0, 0.0
    for row in range(len(observers)):
        observer = observers[row]
        origin, bodies, shapes = observer.position, worlds[observer.world], shapes_of(tables, observer.world)
        hulls = shapes.hulls
        if starts_world(observers, row):
            side = hash_bodies(observers[row:], reach, bodies, hulls, scratch)
        near = scratch.near[: find_near(origin, reach, side, bodies, hulls, scratch)]
        if occlusion is not None:
            sight = _sight(observer, reach, near, roles, bodies, shapes) if len(near) < len(bodies) else reach
            if sight > reach:
                near = scratch.near[: find_near(origin, sight, side, bodies, hulls, scratch)]
            shadows = cast_shadows(
                observer, near, len(near) <= SPARSE, roles, bodies, shapes, Shadows(*occlusion)
            )
        count, previous = 0, -1
        for k in range(len(near)):
            slot, owner = near[k], hulls[near[k]].owner
            if owner == previous or not _is_wanted(slot, observer, reach, roles, bodies, hulls):
                continue
            offset = bodies[owner].position - origin
            if is_missed(owner, observer, dropout):
                continue
            if cone != ALL_ROUND and not in_cone(offset, observer.axes, cone):
                continue
            if occlusion is not None:  # noqa: SIM102  # Numba drops this branch only if it stands alone
                if not is_visible(origin, slot, shadows, bodies, shapes):
                    continue
            put(ranks, count, (dot(offset, offset), precedence(slot, observer, bodies, sided), float(slot)))
            count, previous = count + 1, owner
        sort_least(ranks, count, capacity)
        dropped[row] = max(count - capacity, 0)
        for rank in range(min(count, capacity)):
            slot = int(ranks[rank, 2])
            body, listed = bodies[hulls[slot].owner], role_of(slot, observer, bodies, roles).listed
            if len(out):
                describe(observer, body, listed, reach, out[row, rank])
                if math.isnan(out[row, rank, -2] + out[row, rank, -1]):
                    return -1
            else:
                note(found.sightings[sightings], row, observer, observer.axes, slot, body, listed)
                found.marks[sightings].sighting, found.marks[sightings].cell = sightings, rank
            sightings += 1
    return sightings
