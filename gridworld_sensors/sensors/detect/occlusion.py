"""What occluders hide from an observer.

One pass gives each occluder a shadow, bounded by straight lines, and files it under the sectors that it
darkens. Most places are then plainly lit or plainly dark. Only for the rest is a line of sight cast.
"""

import functools
import math
from typing import NamedTuple

import numpy as np

from gridworld_sensors.compiling import helper, record
from gridworld_sensors.geometry.arrays import Record, Shapes
from gridworld_sensors.geometry.distance import HAIR, axes_of, from_core
from gridworld_sensors.geometry.sight import SHORT, is_blocked, margin_at, passes_wide, target, targets_of
from gridworld_sensors.geometry.vectors import clamp, cross, dot, length, scaled
from gridworld_sensors.sensors.detect.observers import is_other, role_of

SECTORS = 1024  # at most
FEW = 3  # so few shadows share one sector
SPARSE = 16  # among so few bodies, a line of sight to each costs less than the outlines of shadows
LIT, UNSURE, DARK = range(3)

# Each line is a unit normal that points into the shadow, and its distance from the observer.
SHADOW = record(
    left=complex,  # its edges, which pass through the observer
    right=complex,
    front=complex,  # the whole occluder is beyond these two
    flank=complex,
    chord=complex,  # this crosses the occluder from edge to edge
    front_at=float,
    flank_at=float,
    chord_at=float,
    centre=complex,  # a circle round the occluder
    radius=float,
    start=float,  # the bearings that it is filed under
    width=float,
    slot=np.int64,
    owner=np.int64,
)


class Shadows(NamedTuple):
    records: np.ndarray  # of SHADOW
    starts: np.ndarray  # (sectors + 1,) sector k's shadows are members[starts[k] : starts[k + 1]]
    members: np.ndarray
    unsure: np.ndarray  # (2,) the range of `members` that the last `shade` could not rule out


@functools.lru_cache(maxsize=64)
def shadows_for(thread: int, bits: int) -> tuple[np.ndarray, ...]:
    """A thread's room for Shadows, for a count of bodies with so many bits."""
    size = 1 << bits
    return np.empty(size, SHADOW), *(np.empty(n, np.int32) for n in (SECTORS + 1, 16 * size + SECTORS, 2))


@helper
def _bearing(direction: complex) -> float:
    """From 0 to 1, once round counter-clockwise: a cheap stand-in for an angle."""
    rise = direction.imag / (abs(direction.real) + abs(direction.imag) + 1e-300)
    return clamp((1 + rise if direction.real >= 0 else 3 - rise) / 4, 0.0, 1.0)


@helper
def _blur(shadow: Record) -> None:
    """Make every place unsure, so that lines of sight decide."""
    shadow.start, shadow.width = 0.0, 1.0
    shadow.left = shadow.right = shadow.front = shadow.flank = shadow.chord = 0j
    shadow.front_at = shadow.flank_at = shadow.chord_at = 0.0


@helper
def _outline(
    origin: complex, slack: float, body: Record, hull: Record, corners: np.ndarray, shadow: Record
) -> None:
    """Fill in an occluder's shadow. It is filed under the bearing of every place within `slack` of it."""
    axes, radius = axes_of(body, hull), max(hull.radius, HAIR)  # as `cast` has it
    viewpoint = (origin - body.position) * axes.conjugate()
    outward, gap = from_core(viewpoint, hull, corners)
    gap -= radius
    shadow.start, shadow.width = 0.0, 1.0
    if hull.parts or not gap > SHORT * (1 + hull.reach):  # concave, or too close to trust its edges
        _blur(shadow)
        return
    shadow.front = shadow.flank = -outward * axes
    shadow.front_at = shadow.flank_at = gap
    left = right = -outward  # become the points where its edges touch it
    for k in range(hull.first, hull.last):
        offset = corners[k].point - viewpoint
        square = dot(offset, offset)
        along = math.sqrt(square - radius * radius)
        turn = scaled(complex(along, radius), along / square)
        if k == hull.first or cross(left, offset * turn) > 0:
            left = offset * turn
        if k == hull.first or cross(right, offset * turn.conjugate()) < 0:
            right = offset * turn.conjugate()
        height = -dot(offset, corners[k].normal) - radius
        if height > 0:
            shadow.flank, shadow.flank_at = shadow.front, shadow.front_at
            shadow.front, shadow.front_at = -corners[k].normal * axes, height
    left, right = left * axes, right * axes
    breadth = length(left - right)
    shadow.chord = scaled((left - right) * -1j, 1 / breadth) if breadth > SHORT else 0j
    shadow.chord_at = dot(shadow.chord, left)
    shadow.left, shadow.right = scaled(left * -1j, 1 / length(left)), scaled(right * 1j, 1 / length(right))
    sine = slack / gap + SHORT
    if sine < 0.95:
        wider = complex(math.sqrt(1 - sine * sine), sine)
        shadow.start = _bearing(right * wider.conjugate())
        shadow.width = _bearing(left * wider) - shadow.start
        shadow.width += shadow.width < 0


@helper
def cast_shadows(
    observer: Record,
    slack: float,
    near: np.ndarray,
    roles: np.ndarray,
    bodies: np.ndarray,
    shapes: Shapes,
    room: Shadows,
) -> Shadows:
    """The shadows of the occluders among the slots `near`. `shade` may then look `slack` round a place."""
    records, starts, members, unsure = room
    count, total = 0, 0.0
    for k in range(len(near)):
        slot = near[k]
        if role_of(slot, observer, bodies, roles).occludes and is_other(slot, observer, shapes.hulls):
            shadow, hull = records[count], shapes.hulls[slot]
            if slack == 0 and len(near) <= SPARSE:
                _blur(shadow)
            else:
                _outline(observer.position, slack, bodies[slot], hull, shapes.corners, shadow)
            shadow.slot, shadow.owner = slot, hull.owner
            shadow.centre, shadow.radius = (
                bodies[slot].position - observer.position,
                1.001 * hull.reach + HAIR,
            )
            count, total = count + 1, total + shadow.width
    if count <= FEW or total == count:  # or each falls in every sector
        starts[0], starts[1] = 0, count
        for k in range(count):
            members[k] = k
        return Shadows(records[:count], starts[:2], members, unsure)
    sectors = 1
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
    return Shadows(records[:count], starts[: sectors + 1], members, unsure)


@helper
def _sectors_of(shadow: Record, sectors: int) -> tuple[int, int]:
    """A range, which may wrap round."""
    first = int(shadow.start * sectors)
    return first, min(int((shadow.start + shadow.width) * sectors) + 1, first + sectors)


@helper
def members_at(offset: complex, shadows: Shadows) -> tuple[int, int]:
    """The range of `shadows.members` that may fall at or near an offset from the observer."""
    sectors = len(shadows.starts) - 1
    sector = int(_bearing(offset) * sectors) & (sectors - 1) if sectors > 1 else 0
    return shadows.starts[sector], shadows.starts[sector + 1]


@helper
def _shade_of(offset: complex, radius: float, shadow: Record) -> int:
    """Whether a disc lies wholly outside one shadow, wholly inside it, or perhaps neither."""
    depth = min(dot(offset, shadow.left), dot(offset, shadow.right))
    beyond = min(dot(offset, shadow.front) - shadow.front_at, dot(offset, shadow.flank) - shadow.flank_at)
    behind = min(depth, dot(offset, shadow.chord) - shadow.chord_at)
    return int(not min(depth, beyond) < -radius) * (UNSURE + (behind > radius))  # no branch to mispredict


@helper
def shade(offset: complex, slack: float, owner: int, shadows: Shadows) -> int:
    """How all the places within `slack` of an offset from the observer are, but for the owner's shadows."""
    members, (first, last) = shadows.members, members_at(offset, shadows)
    radius, end = slack + margin_at(offset), first
    for k in range(first, last):
        member = members[k]
        shadow = shadows.records[member]
        here = _shade_of(offset, radius, shadow) * (shadow.owner != owner)
        if here == DARK:
            members[first], members[k] = member, members[first]  # it is likely to hide the next place too
            return DARK
        members[k], members[end] = members[end], member  # the unsure ones gather in front
        end += here
    shadows.unsure[0], shadows.unsure[1] = first, end
    return UNSURE if end > first else LIT


@helper
def still_unsure(shadows: Shadows) -> Shadows:
    """Only those that may fall on the places that `shade` was last asked about."""
    return Shadows(shadows.records, shadows.unsure, shadows.members, shadows.unsure)


@helper
def is_dark(origin: complex, body: Record, hull: Record, corners: np.ndarray, shadows: Shadows) -> bool:
    """Whether all of a body lies plainly in one shadow."""
    axes, centre = axes_of(body, hull), body.position - origin
    first, last = members_at(centre + axes * corners[hull.first].point, shadows)
    radius = hull.radius + margin_at(centre) + SHORT * hull.reach
    for k in range(first, last):
        shadow, corner = shadows.records[shadows.members[k]], hull.first
        while corner < hull.last and _shade_of(centre + axes * corners[corner].point, radius, shadow) == DARK:
            corner += 1
        if corner == hull.last and shadow.owner != hull.owner:
            return True
    return False


@helper
def is_in_the_open(offset: complex, owner: int, shadows: Shadows) -> bool:
    """A quick test, with no branch to mispredict: whether a line to an offset is near no other occluder."""
    margin, wide = margin_at(offset), len(shadows.records) <= FEW
    for k in range(len(shadows.records) if wide else 0):
        shadow = shadows.records[k]
        wide &= passes_wide(offset, shadow.centre, shadow.radius + margin) | (shadow.owner == owner)
    return wide


@helper
def is_clear(
    origin: complex, point: complex, owner: int, shadows: Shadows, bodies: np.ndarray, shapes: Shapes
) -> bool:
    """Whether a straight line reaches a point, crossing no occluder but the parts of `owner`."""
    offset = point - origin
    members, (first, last), margin = shadows.members, members_at(offset, shadows), margin_at(offset)
    for k in range(first, last):
        shadow = shadows.records[members[k]]
        here = _shade_of(offset, margin, shadow) if shadow.owner != owner else LIT
        if here == UNSURE and not passes_wide(offset, shadow.centre, shadow.radius + margin):
            body, hull = bodies[shadow.slot], shapes.hulls[shadow.slot]
            if is_blocked(origin, offset, body, hull, shapes.corners):
                return False
        if here == DARK:
            members[first], members[k] = members[k], members[first]
            return False
    return True


@helper
def is_visible(
    origin: complex,
    place: complex,
    slack: float,
    slot: int,
    shadows: Shadows,
    bodies: np.ndarray,
    shapes: Shapes,
) -> bool:
    """Whether a line of sight reaches any `target` of a body at a place."""
    body, hull = bodies[slot], shapes.hulls[slot]
    axes, (first, last) = axes_of(body, hull), targets_of(hull)
    for k in range(first, last):
        point, counts = target(k, place, slack, axes, body, hull, shapes.corners)
        if counts and is_clear(origin, point, hull.owner, shadows, bodies, shapes):
            return True
    return False
