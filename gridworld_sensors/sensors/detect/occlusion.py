"""What occluders hide from an observer.

Each occluder gets a shadow, bounded by straight lines, and most points are then plainly lit or plainly dark.
Only for the rest is a line of sight cast. Where shadows are many, each is filed under the sectors it darkens.
"""

import functools
import math
from typing import NamedTuple

import numpy as np

from gridworld_sensors.compiling import helper, record, routine
from gridworld_sensors.geometry.arrays import Record, Shapes
from gridworld_sensors.geometry.distance import HAIR, axes_of, from_core, is_round
from gridworld_sensors.geometry.sight import SHORT, is_blocked, margin_at, passes_wide, target, targets_of
from gridworld_sensors.geometry.vectors import clamp, dot, length, scaled
from gridworld_sensors.sensors.detect.observers import is_other, role_of

SECTORS = 1024  # at most
FEW = 24  # so few shadows share one sector

# Each line is a unit normal that points into the shadow, and its distance from the observer.
SHADOW = record(
    left=complex,  # its edges, which pass through the observer
    right=complex,
    front=complex,  # the whole occluder is beyond these two
    flank=complex,
    chord=complex,  # this crosses the occluder from edge to edge
    front_at=float,
    flank_at=float,
    chord_at=float,  # or minus infinity, if the other four lines bound the shadow exactly
    centre=complex,  # a circle round the occluder
    radius=float,
    start=float,  # the bearings that it is filed under
    width=float,
    masked=np.int64,  # its place among a shade's masks, or -1
    slot=np.int64,
    owner=np.int64,
)


class Shadows(NamedTuple):
    records: np.ndarray  # of SHADOW, in the order of their slots
    starts: np.ndarray  # (sectors + 1,) sector k's shadows are members[starts[k] : starts[k + 1]]
    members: np.ndarray


@functools.lru_cache(maxsize=64)
def shadows_for(thread: int, bits: int) -> tuple[np.ndarray, ...]:
    """A thread's space for Shadows, for a count of bodies with so many bits."""
    size = 1 << bits
    return np.empty(size, SHADOW), np.empty(SECTORS + 1, np.int32), np.empty(16 * size + SECTORS, np.int32)


@helper
def _tangent(offset: complex, radius: float) -> complex:
    """The direction in which a line touches a circle: on its left, or with a negative radius on its right."""
    square = dot(offset, offset)
    return scaled(offset * complex(math.sqrt(square - radius * radius), radius), 1 / square)


@helper
def _blur(shadow: Record) -> None:
    """Leave every point unsure, so that lines of sight decide."""
    shadow.left = shadow.right = shadow.front = shadow.flank = shadow.chord = 0j
    shadow.front_at = shadow.flank_at = shadow.chord_at = 0.0


@routine
def _outline(origin: complex, body: Record, hull: Record, corners: np.ndarray, shadow: Record) -> None:
    """Fill in an occluder's shadow."""
    axes, radius = axes_of(body, hull), max(hull.radius, HAIR)  # as `cast` has it
    eye, core = (origin - body.position) * axes.conjugate(), corners[hull.first : hull.last]
    first = last = faces = runs = 0  # the sides that face the observer run from corner `first` to `last`
    before = dot(eye - core[-1].point, core[-1].normal) > radius
    for k in range(len(core)):
        facing = dot(eye - core[k].point, core[k].normal) > radius
        first, last = k if facing > before else first, k if facing < before else last
        faces, runs, before = faces + facing, runs + (facing > before), facing
    front, flank = -core[first].normal, -core[last - 1].normal
    left, right = core[first].point - eye, core[last].point - eye
    front_at, flank_at = dot(left, front) - radius, dot(right, flank) - radius
    if not faces:  # both edges touch the curve round one corner
        outward, gap = from_core(eye, hull, corners)
        front = flank = -outward
        left = right = scaled(front, gap)
        front_at = flank_at = gap - radius
    if runs > 1 or not max(front_at, flank_at) > SHORT * (1 + hull.reach):
        _blur(shadow)  # too close to trust its edges
        return
    leftward, rightward = _tangent(left, radius), _tangent(right, -radius)
    shadow.left, shadow.right = leftward * axes * -1j, rightward * axes * 1j
    shadow.front, shadow.flank = front * axes, flank * axes
    shadow.front_at, shadow.flank_at = front_at, flank_at
    shadow.chord, shadow.chord_at = 0j, -math.inf
    if hull.radius > 0 or not 1 <= faces <= 2:
        left, right = scaled(leftward, dot(left, leftward)), scaled(rightward, dot(right, rightward))
        breadth = length(left - right)
        chord = scaled((left - right) * -1j, 1 / breadth) if breadth > SHORT else 0j
        shadow.chord, shadow.chord_at = chord * axes, dot(chord, left)


@helper
def cast_shadows(
    observer: Record,
    near: np.ndarray,
    rough: bool,
    roles: np.ndarray,
    bodies: np.ndarray,
    shapes: Shapes,
    space: Shadows,
) -> Shadows:
    """The shadows of the occluders among the slots `near`. If `rough`, those of circles are blurred."""
    (records, starts, members), count = space, 0
    for k in range(len(near)):
        slot, shadow, hull = near[k], records[count], shapes.hulls[near[k]]
        if role_of(slot, observer, bodies, roles).occludes and is_other(slot, observer, shapes.hulls):
            if hull.parts or (rough and is_round(hull)):
                _blur(shadow)
            else:
                _outline(observer.position, bodies[slot], hull, shapes.corners, shadow)
            shadow.centre, shadow.radius = bodies[slot].position - observer.position, 1.001 * hull.reach
            shadow.slot, shadow.owner, shadow.width, count = slot, hull.owner, 1.0, count + 1
    if count > FEW:
        return Shadows(records[:count], starts[: _file(records[:count], starts, members) + 1], members)
    starts[0], starts[1] = 0, count
    for k in range(count):
        members[k] = k
    return Shadows(records[:count], starts[:2], members)


@helper
def _bearing(direction: complex) -> float:
    """From 0 to 1, once round counter-clockwise: a cheap stand-in for an angle."""
    rise = direction.imag / (abs(direction.real) + abs(direction.imag) + 1e-300)
    return clamp((1 + rise if direction.real >= 0 else 3 - rise) / 4, 0.0, 1.0)


@helper
def _sectors_of(shadow: Record, sectors: int) -> tuple[int, int]:
    """A range, which may wrap round."""
    first = int(shadow.start * sectors)
    return first, min(int((shadow.start + shadow.width) * sectors) + 1, first + sectors)


@routine
def _file(records: np.ndarray, starts: np.ndarray, members: np.ndarray) -> int:
    """File shadows by sector. Returns the number of sectors, a power of two."""
    count, total, sectors = len(records), 0.0, 1
    for k in range(count):
        shadow = records[k]
        shadow.start = _bearing(shadow.right * complex(-SHORT, -1))
        width = _bearing(shadow.left * complex(-SHORT, 1)) - shadow.start
        shadow.width = width + (width < 0) if shadow.left else 1.0
        total += shadow.width
    while sectors < min(2 * count, SECTORS) and 2 * (sectors * total + count) < len(members):
        sectors *= 2
    starts[: sectors + 1] = 0
    for k in range(count):
        first, last = _sectors_of(records[k], sectors)
        for sector in range(first, last):
            starts[sector & (sectors - 1)] += 1
    for sector in range(sectors):
        starts[sector + 1] += starts[sector]
    for k in range(count):
        first, last = _sectors_of(records[k], sectors)
        for sector in range(first, last):
            starts[sector & (sectors - 1)] -= 1
            members[starts[sector & (sectors - 1)]] = k
    return sectors


@helper
def end_of(offset: complex) -> complex:
    """Where the line of sight to an offset from the observer stops."""
    return scaled(offset, max(1 - SHORT / (length(offset) + 1e-300), 0.0))


@helper
def doubt_at(end: complex) -> float:
    """More than rounding can do to `depth_in`."""
    return 1e-8 * (1 + abs(end.real) + abs(end.imag))


@helper
def depth_in(shadow: Record, end: complex) -> float:
    """Positive if a point is in a shadow, negative if it is outside, and about 0 if that is not plain."""
    sides = min(dot(end, shadow.left), dot(end, shadow.right))
    beyond = min(dot(end, shadow.front) - shadow.front_at, dot(end, shadow.flank) - shadow.flank_at)
    return min(min(sides, beyond), max(dot(end, shadow.chord) - shadow.chord_at, 0.0))


@helper
def is_clear(
    origin: complex, offset: complex, owner: int, shadows: Shadows, bodies: np.ndarray, shapes: Shapes
) -> bool:
    """Whether a line of sight reaches an offset, crossing no occluder but the parts of `owner`."""
    (records, starts, members), end = shadows, end_of(offset)
    sector = int(_bearing(offset) * (len(starts) - 1)) & (len(starts) - 2) if len(starts) > 2 else 0
    first, doubt = starts[sector], doubt_at(end)
    for k in range(first, starts[sector + 1]):
        shadow = records[members[k]]
        depth = depth_in(shadow, end)
        if (depth < -doubt) | (shadow.owner == owner):
            continue
        body, hull = bodies[shadow.slot], shapes.hulls[shadow.slot]
        if depth > doubt or (
            not passes_wide(offset, shadow.centre, shadow.radius + margin_at(offset))
            and is_blocked(origin, offset, body, hull, shapes.corners)
        ):
            members[first], members[k] = members[k], members[first]  # it is likely to hide the next one too
            return False
    return True


@helper
def _is_in_the_open(offset: complex, owner: int, shadows: np.ndarray) -> bool:
    """A quick test, with no branch to mispredict: whether a line to an offset is near no other occluder."""
    margin, wide = margin_at(offset), True
    for k in range(len(shadows)):
        wide &= passes_wide(offset, shadows[k].centre, shadows[k].radius + margin) | (
            shadows[k].owner == owner
        )
    return wide


@helper
def is_visible(origin: complex, slot: int, shadows: Shadows, bodies: np.ndarray, shapes: Shapes) -> bool:
    """Whether a line of sight reaches any `target` of a body at its own position."""
    body, hull = bodies[slot], shapes.hulls[slot]
    if len(shadows.records) <= 3 and is_round(hull) & _is_in_the_open(
        body.position - origin, hull.owner, shadows.records
    ):
        return True
    axes, (first, last) = axes_of(body, hull), targets_of(hull)
    for k in range(first, last):
        point = target(k, body.position, math.inf, axes, body, hull, shapes.corners)[0]
        if is_clear(origin, point - origin, hull.owner, shadows, bodies, shapes):
            return True
    return False
