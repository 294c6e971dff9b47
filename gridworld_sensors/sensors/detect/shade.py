"""Occlusion for many cells or pixels at once.

Shadows become masks, which settle most cells. Each of the others gets lines of sight, tested in one batch.
"""

import functools
import math
from typing import NamedTuple

import numpy as np

from gridworld_sensors import limits
from gridworld_sensors.compiling import helper, routine
from gridworld_sensors.geometry.arrays import Record, Shapes
from gridworld_sensors.geometry.distance import HAIR
from gridworld_sensors.geometry.sight import margin_at, side_target, target, targets_of
from gridworld_sensors.geometry.vectors import dot, scaled
from gridworld_sensors.sensors.detect.masks import Bound, Strip, bound, cover, misses, padded
from gridworld_sensors.sensors.detect.occlusion import (
    FEW,
    Shadows,
    depth_in,
    doubt_at,
    end_of,
    is_clear,
    shadows_for,
)

LINES = 512  # in one batch, about
MASKED = 64  # shadows, at most: the widest

# A shade is masks of shape (2 + MASKED, 2, padded rows), about the places within a slack of each centre.
ONCE, TWICE = range(2)  # for one shadow or more, and for two or more. Each shadow's own masks follow.
DIM, DARK = range(2)  # some of those places may be in the shadow; all are


class Lines(NamedTuple):
    """Lines of sight that wait to be tested. Each that is clear will set one bit of some masks."""

    x: np.ndarray  # its offset from the observer
    y: np.ndarray
    owners: np.ndarray  # of the body that it is aimed at
    bits: np.ndarray  # the index of the mask, times 64, plus the column
    ends: np.ndarray  # (3, lines) scratch space
    shaded: np.ndarray  # (lines,) likewise


@functools.lru_cache(maxsize=64)
def occlusion_for(thread: int, bits: int, rows: int) -> tuple:
    """A thread's space for Shadows, for Lines and for a shade."""
    size = padded(LINES + limits.VERTICES + 1)
    x, y, owners, wanted, shaded = (np.zeros(size, kind) for kind in (float, float, int, int, int))
    shade = np.empty((2 + MASKED, 2, padded(rows)), np.int64)
    return shadows_for(thread, bits), (x, y, owners, wanted, np.zeros((3, size)), shaded), shade


@helper
def keep_between(
    origin: complex,
    centre: complex,
    axes: complex,
    half: complex,
    near: np.ndarray,
    bodies: np.ndarray,
    shapes: Shapes,
) -> int:
    """Put first the slots of `near` that may be in a turned rectangle, or before it. Returns how many."""
    eye = (origin - centre) * axes.conjugate()
    low = complex(min(eye.real, -half.real), min(eye.imag, -half.imag))
    high = complex(max(eye.real, half.real), max(eye.imag, half.imag))
    centre, half, count = centre + scaled(axes * (low + high), 0.5), scaled(high - low, 0.5), 0
    for k in range(len(near)):
        slot = near[count] = near[k]
        count += not misses(centre, axes, half, bodies[slot], shapes.hulls[slot], shapes.corners)
    return count


@helper
def _line(normal: complex, at: float, corner: complex, strip: Strip) -> Bound:
    return bound(normal * strip.axes.conjugate(), at - dot(corner, normal), strip.cell)


@routine
def fill_shade(origin: complex, strip: Strip, slack: float, shadows: np.ndarray, shade: np.ndarray) -> None:
    """Mask the places within `slack` of each cell's centre."""
    corner, least, count = strip.corner - origin, 0.0, len(shadows)
    slack += margin_at(corner) + 2 * margin_at(
        complex(strip.columns * strip.cell.real, strip.rows * strip.cell.imag)
    )
    while count > MASKED:
        least, count = max(2 * least, 1 / 1024), 0
        for k in range(len(shadows)):
            count += shadows[k].width >= least
    size = 2 * shade.shape[2]
    flat, masked = shade.reshape(shade.size), 2
    once, twice = flat[:size], flat[size : 2 * size]
    flat[: 2 * size] = 0
    for k in range(len(shadows)):
        shadow = shadows[k]
        shadow.masked = masked if shadow.width >= least else -1
        if shadow.masked < 0:  # it may dim any place
            shade[:2, DIM] = -1
            continue
        for kind, depth in ((DIM, -slack), (DARK, slack)):
            a, b = _line(shadow.left, depth, corner, strip), _line(shadow.right, depth, corner, strip)
            c = _line(shadow.front, shadow.front_at + depth, corner, strip)
            d = _line(shadow.flank, shadow.flank_at + depth, corner, strip)
            if kind == DARK and shadow.chord_at > -math.inf:
                c = _line(shadow.chord, shadow.chord_at + depth, corner, strip)
            cover(a, b, c, d, -1.0, strip.columns - 1.0, 0, shade[masked, kind])
        own, masked = flat[masked * size : (masked + 1) * size], masked + 1
        for row in range(size):
            twice[row] |= once[row] & own[row]
            once[row] |= own[row]


@helper
def masks_of(slot: int, shadows: np.ndarray) -> int:
    """Where a shade has the masks of a body's own shadow, or -1."""
    first, count = 0, len(shadows)
    while count > 1:
        half = count // 2
        first, count = first + half * (shadows[first + half].slot <= slot), count - half
    return shadows[first].masked if count and shadows[first].slot == slot else -1


@helper
def shaded_by_others(slot: int, own: int, hull: Record, row: int, shade: np.ndarray) -> tuple[int, int]:
    """The cells of a row that are dim, and those that are dark, to a body. `own` is from `masks_of`."""
    at, mine, casts = np.uint64(row), np.uint64(max(own, 0)), -int(own >= 0)
    dim = shade[TWICE, DIM, at] | shade[ONCE, DIM, at] & ~(shade[mine, DIM, at] & casts)
    dark = shade[TWICE, DARK, at] | shade[ONCE, DARK, at] & ~(shade[mine, DARK, at] & casts)
    return dim, dark if hull.owner == slot else 0  # or the shadow may be of another part of the same body


@helper
def _add(offset: complex, owner: int, bit: int, lines: Lines, count: int) -> None:
    at = np.uint64(count)
    lines.x[at], lines.y[at], lines.owners[at], lines.bits[at] = offset.real, offset.imag, owner, bit


@helper
def aim(
    origin: complex,
    place: complex,
    slack: float,
    axes: complex,
    body: Record,
    hull: Record,
    corners: np.ndarray,
    bit: int,
    lines: Lines,
    count: int,
) -> int:
    """Add a line to each `target` of a body at a place, after the first `count`. Returns the new count."""
    local, before, highest = (place - body.position) * axes.conjugate(), count, -math.inf
    for k in range(np.uint64(targets_of(hull)[0]), np.uint64(hull.last)):
        height = dot(local - corners[k].point, corners[k].normal)
        highest = max(highest, height)
        if abs(height - hull.radius) <= 1.001 * slack:
            point, counts = side_target(corners[k], place, slack, axes, body, hull)
            _add(point - origin, hull.owner, bit, lines, count)
            count += counts
    if highest >= 0 and hull.radius == 0 and count > before and not hull.parts:
        return count  # its nearest point is one of those
    inside, nearest = -math.inf < highest < -HAIR, targets_of(hull)[1] - 1
    point = place if inside else target(nearest, place, slack, axes, body, hull, corners)[0]
    _add(point - origin, hull.owner, bit, lines, count)
    return count + 1


@routine
def check_lines(
    origin: complex,
    lines: Lines,
    count: int,
    shadows: Shadows,
    bodies: np.ndarray,
    shapes: Shapes,
    masks: np.ndarray,
) -> None:
    """Set the bit of `masks` for each of the first `count` lines that is clear."""
    x, y, doubts, owners, shaded = lines.ends[0], lines.ends[1], lines.ends[2], lines.owners, lines.shaded
    few = len(shadows.records) <= FEW  # or else it is quicker to go by sectors, line by line
    for k in range(padded(count)):
        end = end_of(complex(lines.x[k], lines.y[k]))
        x[k], y[k], doubts[k], shaded[k] = end.real, end.imag, doubt_at(end), 0 if few else 1 << DIM
    for number in range(len(shadows.records) if few else 0):
        shadow = shadows.records[number]
        for k in range(padded(count)):
            depth = depth_in(shadow, complex(x[k], y[k]))
            kinds = int(depth >= -doubts[k]) << DIM | int(depth > doubts[k]) << DARK
            shaded[k] |= kinds & -int(owners[k] != shadow.owner)
    for k in range(count):
        index, column, clear = np.uint64(lines.bits[k] >> 6), lines.bits[k] & 63, shaded[k] == 0
        if shaded[k] == 1 << DIM and not masks[index] >> column & 1:
            clear = is_clear(origin, complex(lines.x[k], lines.y[k]), owners[k], shadows, bodies, shapes)
        masks[index] |= int(clear) << column
