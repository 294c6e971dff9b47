"""The first body that each of an observer's rays meets."""

import math
from typing import NamedTuple

import numpy as np

from gridworld_sensors.compiling import helper, kernel, routine
from gridworld_sensors.geometry.arrays import Record, Shapes, ShapeTables, count_parts, part_of, shapes_of
from gridworld_sensors.geometry.distance import HAIR, cast, from_body, passes_near
from gridworld_sensors.geometry.fixed_tree import find_fixed, fixed_slots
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


@routine
def _travel_from_contact(ray: Ray, body: Record, hull: Record, corners: np.ndarray) -> float:
    """A ray that leads away from one part of a body may yet meet another."""
    least = math.inf
    for number in range(count_parts(hull)):
        part = part_of(hull, corners, number)
        distance = cast(ray.origin, ray.direction, ray.radius, body, part, corners)
        if distance or not _leads_away(ray, body, part, corners):
            least = min(least, distance)
    return least


@helper
def travel(ray: Ray, body: Record, hull: Record, corners: np.ndarray) -> float:
    """How far a ray goes until a body stops it, whatever its length; inf if that never happens."""
    distance = cast(ray.origin, ray.direction, ray.radius, body, hull, corners)
    return _travel_from_contact(ray, body, hull, corners) if distance == 0 else distance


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
    end, count, concave = ray.origin + scaled(ray.direction, ray.length), 0, False
    for k in range(len(holders)):
        body, hull = bodies[holders[k]], shapes.hulls[holders[k]]
        if passes_near(body.position - ray.origin, ray.direction, ray.length, hull.reach):
            enters = cast(ray.origin, ray.direction, 0.0, body, hull, shapes.corners)
            put(ranks, count, (enters, hull.area, float(holders[k])))
            count, concave = count + (enters <= ray.length), concave or hull.parts > 0
    sort_least(ranks, count, count)
    last, reached, seam = -1, 0.0, SEAM * ray.length
    while True:  # once, unless the ray may come back into a concave body
        before = reached
        for k in range(count):
            if ranks[k, 0] > reached + seam:
                break
            slot = int(ranks[k, 2])
            body, hull, corners = bodies[slot], shapes.hulls[slot], shapes.corners
            for number in range(count_parts(hull)):
                part = part_of(hull, corners, number)
                if hull.parts and cast(ray.origin, ray.direction, 0.0, body, part, corners) > reached + seam:
                    continue
                leaves = ray.length - cast(end, -ray.direction, 0.0, body, part, corners)
                if leaves > reached:
                    last, reached = slot, leaves
        if not concave or reached == before:
            return last, reached


@routine
def _walls_along(
    ray: Ray,
    observer: Record,
    roles: np.ndarray,
    walls: np.ndarray,
    bodies: np.ndarray,
    ranks: np.ndarray,
    found: np.ndarray,
) -> int:
    """List in order the walls of a large map that may stop a ray. Returns how many."""
    middle, margin = ray.origin + scaled(ray.direction, ray.length / 2), ray.radius + 2 * TIE
    count = 0
    for k in range(find_fixed(walls, middle, ray.direction, complex(ray.length / 2 + margin, margin), found)):
        put(ranks, count, (float(found[k]), 0.0, 0.0))
        count += bodies[found[k]].alive and not role_of(found[k], observer, bodies, roles).ignored
    sort_least(ranks, count, count)
    for k in range(count):
        found[k] = int(ranks[k, 0])
    return count


@kernel
def detect_hits(
    worlds: np.ndarray,
    tables: ShapeTables,
    walls: np.ndarray,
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

    Each hit on a listed body also goes in `found`, unless its capacity is zero. Returns how many did.
    `walls` is the worlds' `fixed_tree`, or one that is empty.
    `holders`, of shape (bodies,), is scratch space for rays that stop where they leave some bodies.
    """
    layout, scratch, found = RayLayout(*layout), Scratch(*scratch), Detections(*found)
    radius = layout.radius + HAIR * sided  # so that a ray that grazes a body hits it for either side
    reach, width = layout.length + radius + TIE, out.shape[1] // len(layout.directions)
    hits, side, (start, stop) = 0, 0.0, fixed_slots(walls, worlds.shape[1])
    for row in range(len(observers)):
        observer = observers[row]
        bodies, shapes = worlds[observer.world], shapes_of(tables, observer.world)
        if starts_world(observers, row):
            side = hash_bodies(observers[row:], reach, bodies[:start], shapes.hulls, scratch)
        axes = observer.axes if layout.rotate else 1 + 0j
        origin = observer.position + axes * layout.offset
        near, count = scratch.near, find_near(origin, reach, side, bodies[:start], shapes.hulls, scratch)
        for slot in range(stop, len(bodies)):
            near[count], count = slot, count + bodies[slot].alive
        stopping = holding = 0
        for k in range(count):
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
            count = stopping
            if start < stop:
                count += _walls_along(ray, observer, roles, walls, bodies, scratch.ranks, near[stopping:])
            slot, distance = _first_hit(ray, observer, sided, near[:count], bodies, shapes)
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
