"""The rules of sight, which sensors and `sees` share: fields of view, and lines that occluders block."""

import math
from typing import Any

import numpy as np

from gridworld_sensors import validation
from gridworld_sensors.compiling import helper, routine, shared
from gridworld_sensors.geometry.arrays import Record
from gridworld_sensors.geometry.distance import HAIR, axes_of, cast, from_core, is_round, nearest_on_side
from gridworld_sensors.geometry.vectors import clamp, dot, length, scaled, within

SHORT = 1e-6  # a line of sight stops this far before its target, so that its neighbours do not hide it
ALL_ROUND = -1 + 0j  # the cone that leaves nothing out


def field_of_view(what: str, value: Any) -> float:
    fov = validation.number(what, value, -math.inf, math.inf)
    if not 0 < fov <= math.tau:
        raise ValueError(f"{what} is an angle in radians, above 0 and at most 2π, not {value}")
    return fov


@shared
def cone_of(fov: float) -> complex:
    """A field of view, as the turn from straight ahead to its left edge."""
    return complex(math.cos(fov / 2), math.sin(fov / 2)) if fov < 2 * math.pi else ALL_ROUND


@helper
def in_cone(offset: complex, axes: complex, cone: complex) -> bool:
    """Whether an offset is in view of an observer whose right-hand direction is `axes`. The edges are."""
    local = offset * axes.conjugate()
    return local.imag * cone.imag - abs(local.real) * cone.real >= -HAIR


@routine
def meets_cone(observer: Record, cone: complex, body: Record, hull: Record, corners: np.ndarray) -> bool:
    """Whether any of a body is in view: it holds a point that is, or it crosses an edge."""
    origin, ahead = observer.position, observer.axes * 1j
    if in_cone(body.position + axes_of(body, hull) * corners[hull.first].point - origin, observer.axes, cone):
        return True
    for edge in (cone, cone.conjugate()):
        if cast(origin, ahead * edge, 0.0, body, hull, corners) < math.inf:
            return True
    return False


@helper
def margin_at(offset: complex) -> float:
    """More than `SHORT` and rounding can do."""
    return 2 * SHORT + 1e-8 * (abs(offset.real) + abs(offset.imag))


@helper
def passes_wide(offset: complex, centre: complex, radius: float) -> bool:
    """Whether a line from the observer to an offset surely misses a circle."""
    share = clamp(dot(offset, centre) * (1 / dot(offset, offset)), 0.0, 1.0)
    return not within(centre - scaled(offset, share), radius)


@routine
def is_blocked(origin: complex, offset: complex, body: Record, hull: Record, corners: np.ndarray) -> bool:
    """Whether a body blocks the line of sight from an origin to an offset from it."""
    back = axes_of(body, hull).conjugate()
    start, run, gap = (origin - body.position) * back, offset * back, hull.radius + margin_at(offset)
    for k in range(hull.first, hull.first if hull.parts else hull.last):  # most lines lie beyond one side
        height = dot(start - corners[k].point, corners[k].normal)
        if min(height, height + dot(run, corners[k].normal)) > gap + SHORT * hull.reach:
            return False
    distance = length(offset)
    return (
        distance > SHORT
        and cast(origin, scaled(offset, 1 / distance), 0.0, body, hull, corners) < distance - SHORT
    )


@helper
def targets_of(hull: Record) -> tuple[int, int]:
    """The range of the numbers that `target` takes."""
    return hull.last if is_round(hull) else hull.first, hull.last + 1


@helper
def side_target(
    corner: Record, place: complex, slack: float, axes: complex, body: Record, hull: Record
) -> tuple[complex, bool]:
    """The `target` on the side that starts at a corner."""
    local = (place - body.position) * axes.conjugate()
    point = nearest_on_side(local, corner) + scaled(corner.normal, hull.radius)
    return body.position + axes * point, within(point - local, slack)


@helper
def target(
    k: int, place: complex, slack: float, axes: complex, body: Record, hull: Record, corners: np.ndarray
) -> tuple[complex, bool]:
    """A point by which a body with some `axes` may be seen at a place, and whether that point counts.

    This is the one rule of occlusion. A body shows if a straight line reaches its point nearest to the place,
    or the point nearest to the place on one of its sides, if that is within `slack`. It never hides itself.
    """
    if k < hull.last:
        return side_target(corners[k], place, slack, axes, body, hull)
    outward, gap = from_core((place - body.position) * axes.conjugate(), hull, corners)
    return place - scaled(outward * axes, max(gap - hull.radius, 0.0)), True
