"""Distances from a point, and along a ray, to one body."""

import math

import numpy as np

from gridworld_sensors.compiling import helper, routine
from gridworld_sensors.geometry.arrays import Record
from gridworld_sensors.geometry.vectors import clamp, cross, dot, length, rotation, scaled

HAIR = 1e-9  # the least half-width of a ray, so that it cannot slip through the seam between two tiles


@helper
def is_round(hull: Record) -> bool:
    return hull.last - hull.first == 1


@helper
def axes_of(body: Record, hull: Record) -> complex:
    return 1 + 0j if is_round(hull) else rotation(body.angle)


@helper
def nearest_on_side(point: complex, corner: Record) -> complex:
    along = clamp(cross(corner.normal, point - corner.point), 0.0, corner.length)
    return corner.point + scaled(complex(-corner.normal.imag, corner.normal.real), along)


@helper
def _from_convex(point: complex, hull: Record, corners: np.ndarray) -> tuple[complex, float]:
    if is_round(hull):
        distance = length(point)
        return (scaled(point, 1 / distance) if distance else 1j), distance
    height, normal = -math.inf, 1j
    for k in range(hull.first, hull.last):
        corner = corners[k]
        above = dot(point - corner.point, corner.normal)
        if above > height:
            height, normal = above, corner.normal
        if above > 0 and 0 <= cross(corner.normal, point - corner.point) <= corner.length:
            return corner.normal, above  # straight out from this side
    if height <= 0 and hull.last - hull.first > 2:
        return normal, height
    least, offset = math.inf, 0j
    for k in range(hull.first, hull.last):
        away = point - nearest_on_side(point, corners[k])
        if dot(away, away) < least:
            least, offset = dot(away, away), away
    distance = math.sqrt(least)
    return (normal, height) if distance <= height + 1e-12 else (scaled(offset, 1 / distance), distance)


@routine
def _from_concave(point: complex, first: int, last: int, corners: np.ndarray) -> tuple[complex, float]:
    least, offset, normal, inside = math.inf, 0j, 1j, False
    for k in range(first, last):
        corner, end = corners[k], corners[k + 1 if k + 1 < last else first].point
        away = point - nearest_on_side(point, corner)
        if dot(away, away) < least:
            least, offset, normal = dot(away, away), away, corner.normal
        if (corner.point.imag > point.imag) != (end.imag > point.imag):  # count the sides to its right
            inside ^= (cross(end - corner.point, point - corner.point) > 0) == (end.imag > point.imag)
    distance = -math.sqrt(least) if inside else math.sqrt(least)
    return (scaled(offset, 1 / distance) if abs(distance) > 1e-12 else normal), distance


@helper
def from_core(point: complex, hull: Record, corners: np.ndarray) -> tuple[complex, float]:
    """The outward direction and the distance from a core to a point in its frame. Inside is negative."""
    if hull.parts:
        return _from_concave(point, hull.first, hull.last, corners)
    return _from_convex(point, hull, corners)


@helper
def from_body(point: complex, body: Record, hull: Record, corners: np.ndarray) -> tuple[complex, float]:
    """The outward direction and the distance from a body's surface to a point. Inside is negative."""
    axes = axes_of(body, hull)
    normal, distance = from_core((point - body.position) * axes.conjugate(), hull, corners)
    return normal * axes, distance - hull.radius


@helper
def nearest_point(point: complex, body: Record, hull: Record, corners: np.ndarray) -> complex:
    """The point of a body, its inside included, that is nearest to `point`."""
    normal, distance = from_body(point, body, hull, corners)
    return point - scaled(normal, max(distance, 0.0))


@helper
def passes_near(offset: complex, direction: complex, limit: float, reach: float) -> bool:
    """A cheap first test: whether a ray of length `limit` may come within `reach` of `offset`."""
    reach += HAIR
    return abs(cross(direction, offset)) <= reach and -reach <= dot(direction, offset) <= limit + reach


@helper
def cast(
    origin: complex, direction: complex, radius: float, body: Record, hull: Record, corners: np.ndarray
) -> float:
    """How far a circle travels along a unit direction until it touches a body: 0 if it does, inf if never."""
    back = axes_of(body, hull).conjugate()
    origin, direction = (origin - body.position) * back, direction * back
    radius = max(radius + hull.radius, HAIR)
    if from_core(origin, hull, corners)[1] <= radius:
        return 0.0
    first = math.inf
    for k in range(hull.first, hull.last):
        corner = corners[k]
        offset = origin - corner.point
        aside, ahead = cross(direction, offset), -dot(direction, offset)
        if abs(aside) <= radius and ahead > 0:
            first = min(first, ahead - math.sqrt(radius * radius - aside * aside))
        height, closing = dot(offset, corner.normal) - radius, -dot(direction, corner.normal)
        if height >= 0 and closing > 0:
            travel = height / closing
            if 0 <= cross(corner.normal, offset + scaled(direction, travel)) <= corner.length:
                first = min(first, travel)
    return first
