"""Where two bodies touch, or will."""

import math
from typing import NamedTuple

import numpy as np

from gridworld_sensors.compiling import helper, routine
from gridworld_sensors.geometry.arrays import Part, Record, count_parts, part_of
from gridworld_sensors.geometry.distance import axes_of, from_core, is_round
from gridworld_sensors.geometry.vectors import clamp, cross, dot, rotation, scaled, within


class Manifold(NamedTuple):
    gap: float  # between the surfaces; negative where they overlap
    normal: complex  # from the first body to the second
    size: int  # how many of the two points below count: both, where sides face each other
    points: tuple[complex, complex]
    gaps: tuple[float, float]


class Placed(NamedTuple):
    position: complex
    axes: complex
    hull: Part


@helper
def _single(point: complex, normal: complex, gap: float) -> Manifold:
    return Manifold(gap, normal, 1, (point, point), (gap, gap))


@helper
def _flipped(found: Manifold) -> Manifold:
    return Manifold(found.gap, -found.normal, found.size, found.points, found.gaps)


@helper
def _in_frame(a: Placed, b: Placed) -> tuple[complex, complex]:
    """The position and axes of b in the frame of a."""
    return (b.position - a.position) * a.axes.conjugate(), b.axes * a.axes.conjugate()


@helper
def _height(side: Record, shift: complex, turn: complex, hull: Part, corners: np.ndarray) -> float:
    """How far above a side the core of another shape stays, once it is turned and shifted."""
    lowest = math.inf
    for j in range(hull.first, hull.last):
        lowest = min(lowest, dot(shift + turn * corners[j].point - side.point, side.normal))
    return lowest


@helper
def _separating_side(a: Placed, b: Placed, corners: np.ndarray) -> tuple[float, int]:
    """The side of a that the core of b stays furthest above, and how far."""
    shift, turn = _in_frame(a, b)
    widest, side = -math.inf, int(a.hull.first)
    for i in range(a.hull.first, a.hull.last):
        lowest = _height(corners[i], shift, turn, b.hull, corners)
        if lowest > widest:
            widest, side = lowest, i
    return widest, side


@helper
def _nearest_corner(a: Placed, b: Placed, corners: np.ndarray) -> Manifold:
    """The contact of a with the corner of b that is nearest to it."""
    shift, turn = _in_frame(a, b)
    least, normal, point = math.inf, 1j, 0j
    for j in range(b.hull.first, b.hull.last):
        corner = shift + turn * corners[j].point
        outward, distance = from_core(corner, a.hull, corners)
        if distance < least:
            least, normal, point = distance, outward, corner
    gap = least - a.hull.radius - b.hull.radius
    point -= scaled(normal, b.hull.radius + gap / 2)
    return _single(a.position + a.axes * point, a.axes * normal, gap)


@helper
def _against_side(a: Placed, b: Placed, side: Record, gap: float, corners: np.ndarray) -> Manifold:
    """Two points: the side of b that faces a given side of a, cut to that side's length."""
    shift, turn = _in_frame(a, b)
    facing = corners[b.hull.first]
    for j in range(b.hull.first + 1, b.hull.last):
        if dot(turn * corners[j].normal, side.normal) < dot(turn * facing.normal, side.normal):
            facing = corners[j]
    start = shift + turn * facing.point - side.point
    run = scaled(turn * facing.normal * 1j, facing.length)
    begins, spans = cross(side.normal, start), cross(side.normal, run)
    one, two = start, start + run
    if abs(spans) > 1e-12:
        one = start + scaled(run, clamp((side.length - begins) / spans, 0.0, 1.0))
        two = start + scaled(run, clamp(-begins / spans, 0.0, 1.0))
    radii = a.hull.radius + b.hull.radius
    gaps = dot(one, side.normal) - radii, dot(two, side.normal) - radii
    one += side.point - scaled(side.normal, b.hull.radius + gaps[0] / 2)
    two += side.point - scaled(side.normal, b.hull.radius + gaps[1] / 2)
    return Manifold(
        gap, a.axes * side.normal, 2, (a.position + a.axes * one, a.position + a.axes * two), gaps
    )


@routine
def _between_polygons(a: Placed, b: Placed, corners: np.ndarray) -> Manifold:
    unit = min(1.0, 10 * a.hull.reach, 10 * b.hull.reach)  # tiny shapes get tolerances to match
    apart, side = _separating_side(a, b, corners)
    apart_b, side_b = _separating_side(b, a, corners)
    flip = apart_b > apart + 1e-9 * unit
    if flip:
        a, b, apart, side = b, a, apart_b, side_b
    gap = apart - a.hull.radius - b.hull.radius
    found = _against_side(a, b, corners[side], gap, corners)
    if apart > -1e-9 * unit:  # the cores are apart, and may be nearest corner to corner
        ours, theirs = _nearest_corner(a, b, corners), _flipped(_nearest_corner(b, a, corners))
        nearest = ours if ours.gap <= theirs.gap else theirs
        if nearest.gap > gap + 1e-7 * unit:
            found = nearest
    return _flipped(found) if flip else found


@helper
def between(a: Placed, b: Placed, corners: np.ndarray) -> Manifold:
    if not (is_round(a.hull) or is_round(b.hull)):
        return _between_polygons(a, b, corners)
    flip = not is_round(b.hull)
    if flip:
        a, b = b, a
    outward, distance = from_core((b.position - a.position) * a.axes.conjugate(), a.hull, corners)
    normal, gap = outward * a.axes, distance - a.hull.radius - b.hull.radius
    return _single(b.position - scaled(normal, b.hull.radius + gap / 2), -normal if flip else normal, gap)


@routine
def manifold(a: Record, hull_a: Part, b: Record, hull_b: Part, corners: np.ndarray) -> Manifold:
    one, other = (
        Placed(a.position, axes_of(a, hull_a), hull_a),
        Placed(b.position, axes_of(b, hull_b), hull_b),
    )
    return between(one, other, corners)


@helper
def parts_may_meet(a: Record, part_a: Part, b: Record, part_b: Part, gap: float) -> bool:
    """Whether the circles round two bodies' parts are within a gap."""
    offset = a.position + rotation(a.angle) * part_a.origin - b.position - rotation(b.angle) * part_b.origin
    return within(offset, part_a.reach + part_b.reach + gap)


@routine
def closer_than(
    gap: float, a: Record, hull_a: Record, b: Record, hull_b: Record, corners: np.ndarray
) -> bool:
    """Whether there is less than a gap between two bodies."""
    for m in range(count_parts(hull_a)):
        for n in range(count_parts(hull_b)):
            ours, theirs = part_of(hull_a, corners, m), part_of(hull_b, corners, n)
            near = not (hull_a.parts or hull_b.parts) or parts_may_meet(a, ours, b, theirs, gap)
            if near and manifold(a, ours, b, theirs, corners).gap < gap:
                return True
    return False


@routine
def against_face(
    body: Record, hull: Part, other: Record, its_hull: Part, side: Record, corners: np.ndarray
) -> Manifold:
    """The contact of a body with one side of another, as if that side had no ends."""
    a, b = (
        Placed(body.position, axes_of(body, hull), hull),
        Placed(other.position, rotation(other.angle), its_hull),
    )
    shift, turn = _in_frame(b, a)
    gap = _height(side, shift, turn, a.hull, corners) - a.hull.radius - b.hull.radius
    if not is_round(a.hull):
        return _flipped(_against_side(b, a, side, gap, corners))
    normal = -b.axes * side.normal
    return _single(a.position + scaled(normal, a.hull.radius + gap / 2), normal, gap)
