"""The first body that each of an observer's rays meets."""

import math
from typing import NamedTuple

import numpy as np

from gridworld_sensors.compiling import helper, kernel
from gridworld_sensors.geometry.arrays import Record, Shapes, ShapeTables, shapes_of
from gridworld_sensors.geometry.distance import HAIR, cast, from_body, passes_near
from gridworld_sensors.geometry.vectors import dot, scaled
from gridworld_sensors.sensors.detect.draws import Dropout, is_missed
from gridworld_sensors.sensors.detect.nearby import Scratch, find_near, hash_bodies, starts_world
from gridworld_sensors.sensors.detect.observers import Detections, is_other, note, precedence, role_of
from gridworld_sensors.sensors.detect.ranking import put, sort_least

TIE = 4 * HAIR  # hits this close together are as near as each other
SEAM = 1e-6  # as a share of a ray's length: the widest gap that it crosses between bodies that hold it


class RayLayout(NamedTuple):
    directions: np.ndarray  # (rays,) unit vectors in the sensor's frame
    length: float
    radius: float
    offset: complex  # of their start from the observer, in that frame
    rotate: bool


class Ray(NamedTuple):
    origin: complex
    direction: complex
    length: float
    radius: float


@helper
def _leads_away(ray: Ray, body: Record, hull: Record, corners: np.ndarray) -> bool:
    """Whether a ray that starts in contact with a body, and with its centre outside it, gets no closer."""
    outward, gap = from_body(ray.origin, body, hull, corners)
    return gap > HAIR and dot(outward, ray.direction) > -HAIR


@helper
def travel(ray: Ray, body: Record, hull: Record, corners: np.ndarray) -> float:
    """How far a ray goes until a body stops it, whatever its length; inf if that never happens."""
    distance = cast(ray.origin, ray.direction, ray.radius, body, hull, corners)
    return math.inf if distance == 0 and _leads_away(ray, body, hull, corners) else distance


@helper
def _first_hit(
    ray: Ray, observer: Record, sided: bool, near: np.ndarray, bodies: np.ndarray, shapes: Shapes
) -> tuple[int, float]:
    """A slot, or -1, and the distance. A tie goes to the smaller body, then by precedence."""
    first, least, area = -1, ray.length, math.inf
    for k in range(len(near)):
        slot = near[k]
        body, hull = bodies[slot], shapes.hulls[slot]
        if not passes_near(body.position - ray.origin, ray.direction, least + TIE, hull.reach + ray.radius):
            continue
        distance = travel(ray, body, hull, shapes.corners)
        if not distance <= least + TIE:
            continue
        wins = distance < least - TIE or hull.area < area * (1 - 1e-9)
        if sided and not wins and hull.area <= area * (1 + 1e-9):
            wins = precedence(slot, observer, bodies, sided) < precedence(first, observer, bodies, sided)
        if wins:
            first, least, area = slot, min(distance, least), hull.area
    return first, least


@helper
def _way_out(
    ray: Ray, holders: np.ndarray, bodies: np.ndarray, shapes: Shapes, ranks: np.ndarray
) -> tuple[int, float]:
    """The last of some bodies that a ray's centre line is within, or -1, and how far it stays within them."""
    end, count = ray.origin + scaled(ray.direction, ray.length), 0
    for k in range(len(holders)):
        body, hull = bodies[holders[k]], shapes.hulls[holders[k]]
        if passes_near(body.position - ray.origin, ray.direction, ray.length, hull.reach):
            enters = cast(ray.origin, ray.direction, 0.0, body, hull, shapes.corners)
            put(ranks, count, (enters, hull.area, float(holders[k])))
            count += enters <= ray.length
    sort_least(ranks, count, count)
    last, reached = -1, 0.0
    for k in range(count):
        if ranks[k, 0] > reached + SEAM * ray.length:
            break
        slot = int(ranks[k, 2])
        leaves = ray.length - cast(end, -ray.direction, 0.0, bodies[slot], shapes.hulls[slot], shapes.corners)
        if leaves > reached:
            last, reached = slot, leaves
    return last, reached


@kernel
def detect_hits(
    worlds: np.ndarray,
    tables: ShapeTables,
    observers: np.ndarray,
    roles: np.ndarray,
    dropout: Dropout,
    layout: RayLayout,
    sided: bool,
    scratch: Scratch,
    holders: np.ndarray | None,
    found: Detections,
    out: np.ndarray,
) -> int:
    """Fill `out`, zeros of shape (observers, rays * (tags + 2)): for each ray, a flag for each tag, a miss
    flag, and the distance over the length.

    Each hit on a listed body also goes in `found`, unless that has no room at all. Returns how many did.
    `holders`, of shape (bodies,), is scratch space for rays that stop where they leave some bodies.
    """
    layout, scratch, found = RayLayout(*layout), Scratch(*scratch), Detections(*found)
    radius = layout.radius + HAIR * sided  # so that a ray that grazes a body hits it for either side
    reach, width = layout.length + radius + TIE, out.shape[1] // len(layout.directions)
    hits, side = 0, 0.0
    for row in range(len(observers)):
        observer = observers[row]
        bodies, shapes = worlds[observer.world], shapes_of(tables, observer.world)
        if starts_world(observers, row):
            side = hash_bodies(observers[row:], reach, bodies, shapes.hulls, scratch)
        axes = observer.axes if layout.rotate else 1 + 0j
        origin = observer.position + axes * layout.offset
        near = scratch.near[: find_near(origin, reach, side, bodies, shapes.hulls, scratch)]
        stopping = holding = 0
        for k in range(len(near)):
            slot = near[k]
            role = role_of(slot, observer, bodies, roles)
            present = not role.ignored and is_other(slot, observer, shapes.hulls)
            near[stopping] = slot
            stopping += present and not role.holds
            if holders is not None:
                holders[holding] = slot
                holding += present and role.holds
        for k in range(len(layout.directions)):
            ray = Ray(origin, axes * layout.directions[k], layout.length, radius)
            slot, distance = _first_hit(ray, observer, sided, near[:stopping], bodies, shapes)
            missed = slot < 0
            if holders is not None:
                last, inside = _way_out(ray, holders[:holding], bodies, shapes, scratch.ranks)
                if inside < distance - TIE:
                    slot, distance, missed = last, inside, False
            if is_missed(k, observer, dropout):
                slot, distance, missed = -1, layout.length, True
            reading = out[row, k * width : (k + 1) * width]
            reading[-2], reading[-1] = missed, distance / layout.length
            listed = role_of(slot, observer, bodies, roles).listed if slot >= 0 else -1
            if listed >= 0:
                reading[listed] = 1
            if listed >= 0 and len(found.marks):
                note(found.sightings[hits], row, observer, axes, slot, bodies[slot], listed)
                found.marks[hits].sighting, found.marks[hits].cell = hits, k
                hits += 1
    return hits
