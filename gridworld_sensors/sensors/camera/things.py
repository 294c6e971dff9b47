"""From one shape to a thing for pygame to draw: a sprite or a polygon, in pixels and cut to its view."""

import math

import numpy as np

from gridworld_sensors import limits
from gridworld_sensors.compiling import helper, record, routine
from gridworld_sensors.geometry.arrays import Part, Record
from gridworld_sensors.geometry.distance import is_round
from gridworld_sensors.geometry.vectors import clamp, cross, dot, rotation, scaled
from gridworld_sensors.sensors.camera.lens import Lens

LARGEST_DISC = 96  # pixels across; a larger circle is drawn as a polygon
LARGEST_TILE = 10  # pixels across; a larger quadrilateral takes too many forms to keep as sprites
ARC_POINTS = 128  # in a full turn, at most
OUTLINE_POINTS = 2 * limits.VERTICES + ARC_POINTS + 16
POLYGON = -1
TILE = 1 << 56  # the bit that tells a tile's sprite from a disc's

# One thing to draw, on a surface where the views stand one below the other.
THING = record(
    sprite=int,  # see `disc_of` and `tile_of`; or POLYGON, for what takes a call of its own
    x=int,  # a sprite's left and top, or where a polygon's points start and stop
    y=int,  # two points are an upright rectangle's corner and size
    color=int,  # 0xRRGGBB
    layer=int,  # counts the changes between polygons and sprites in its view
)


def disc_of(sprite: int) -> tuple[int, int, int, int]:
    """A disc's colour, its diameter, and the rows cut from its top and from its bottom."""
    return sprite >> 24, sprite >> 16 & 255, sprite >> 8 & 255, sprite & 255


def tile_of(sprite: int) -> tuple[int, list[tuple[int, int]]]:
    """A small quadrilateral's colour and corners."""
    return sprite >> 32 & 0xFFFFFF, [(sprite >> at + 4 & 15, sprite >> at & 15) for at in (24, 16, 8, 0)]


@helper
def snapped(point: complex, sided: bool) -> complex:
    """Where there are sides, the rounding in a half turn must not move anything into another pixel."""
    return (
        scaled(complex(np.rint(point.real * 2**20), np.rint(point.imag * 2**20)), 0.5**20) if sided else point
    )


@helper
def make_disc(centre: complex, radius: float, color: int, lens: Lens, thing: Record) -> bool:
    """Make a thing a disc. Returns whether any of it shows."""
    diameter = max(int(2 * radius + 0.5), 1)
    left, top = math.floor(centre.real - diameter / 2 + 0.5), math.floor(centre.imag - diameter / 2 + 0.5)
    above, below = max(-top, 0), max(top + diameter - lens.height, 0)  # or it would show in the next view
    if not (-diameter < left < lens.width and -diameter < top < lens.height):
        return False
    thing.sprite, thing.color = color << 24 | diameter << 16 | above << 8 | below, color
    thing.x, thing.y = left, top + above
    return True


@helper
def _normals_at(k: int, first: int, last: int, corners: np.ndarray) -> tuple[complex, complex]:
    return corners[k - 1 if k > first else last - 1].normal, corners[k].normal


@routine
def trace_outline(hull: Record, part: Part, corners: np.ndarray, scale: float, outline: np.ndarray) -> int:
    """A part's outline in its own frame, in pixels. It is half a pixel small, as pygame fills borders too."""
    radius, count = hull.radius * scale - 0.5, 0
    step = max(2 * math.pi / ARC_POINTS, 1.5 / math.sqrt(max(radius, 1.0)))
    for k in range(part.first, part.last):
        point = scaled(corners[k].point, scale)
        before, after = _normals_at(k, part.first, part.last, corners)
        if radius <= 0:
            for own in range(hull.first, hull.last if hull.parts else 0):  # so that parts shrink as one
                if corners[own].point == corners[k].point:
                    before, after = _normals_at(own, hull.first, hull.last, corners)
            outline[count] = point + scaled(before + after, radius / max(1 + dot(before, after), 1.0))
            count += 1
            continue
        bend = abs(math.atan2(cross(before, after), dot(before, after)))
        if is_round(hull):
            before, bend = 1 + 0j, 2 * math.pi
        chords = max(int(bend / step), 1)
        for chord in range(chords + 1):
            outline[count] = point + scaled(before * rotation(bend * chord / chords), radius)
            count += 1
    return count


@routine
def _cut(points: np.ndarray, count: int, normal: complex, limit: float, kept: np.ndarray) -> int:
    """The part of a convex polygon that is no further than `limit` along `normal`."""
    size = 0
    for k in range(count):
        a, b = points[k], points[k + 1 if k + 1 < count else 0]
        over_a, over_b = dot(a, normal) - limit, dot(b, normal) - limit
        if over_a <= 0 and size < len(kept):
            kept[size] = a
            size += 1
        if over_a * over_b < 0 and size < len(kept):
            kept[size] = a + scaled(b - a, over_a / (over_a - over_b))
            size += 1
    return size


@routine
def place_outline(
    centre: complex, turn: complex, size: int, sided: bool, lens: Lens, scratch: np.ndarray
) -> int:
    """Move the outline in `scratch[1]` into a view, and leave what shows in `scratch[0]`. Returns its size.

    pygame's fill depends on which point comes first. Where there are sides, that is the leftmost.
    """
    outline, spare, first = scratch[0], scratch[1], 0
    for k in range(size):
        spare[k] = snapped(centre + (turn * spare[k]).conjugate(), sided)
        if sided and (spare[k].real, spare[k].imag) < (spare[first].real, spare[first].imag):
            first = k
    inside = True
    for k in range(size):
        point = outline[k] = spare[k + first if k + first < size else k + first - size]
        inside &= (0 <= point.real <= lens.width) & (0 <= point.imag <= lens.height)
    if inside:
        return size
    size = _cut(outline, size, 1 + 0j, float(lens.width), spare)
    size = _cut(spare, size, -1 + 0j, 0.0, outline)
    size = _cut(outline, size, 1j, float(lens.height), spare)
    return _cut(spare, size, -1j, 0.0, outline)


@helper
def _is_upright(points: np.ndarray) -> bool:
    """Whether four points are a rectangle with level sides."""
    x, y = points[:, 0], points[:, 1]
    first_rises = x[0] == x[1] and y[1] == y[2] and x[2] == x[3] and y[3] == y[0]
    return first_rises or (y[0] == y[1] and x[1] == x[2] and y[2] == y[3] and x[3] == x[0])


@routine
def make_polygon(
    outline: np.ndarray, color: int, lens: Lens, points: np.ndarray, used: int, thing: Record
) -> int:
    """Make a thing a polygon, or if that is small a sprite. Returns how many `points` are now used."""
    size, left, top, right, bottom = max(len(outline), 3), lens.width, lens.height, 0, 0
    for k in range(size):
        point = outline[min(k, len(outline) - 1)]
        x, y = int(clamp(point.real, 0.0, lens.width - 1.0)), int(clamp(point.imag, 0.0, lens.height - 1.0))
        points[used + k, 0], points[used + k, 1] = x, y
        left, top, right, bottom = min(left, x), min(top, y), max(right, x), max(bottom, y)
    thing.sprite, thing.color, thing.x, thing.y = POLYGON, color, used, used + size
    if size != 4:
        return used + size
    if max(right - left, bottom - top) >= LARGEST_TILE:
        if not _is_upright(points[used : used + 4]):
            return used + size
        points[used, 0], points[used + 1, 0] = left, right - left + 1
        points[used, 1], points[used + 1, 1] = top, bottom - top + 1
        thing.y = used + 2
        return used + 2
    sprite = color
    for k in range(used, used + size):
        sprite = sprite << 8 | (int(points[k, 0]) - left) << 4 | (int(points[k, 1]) - top)
    thing.sprite, thing.x, thing.y = TILE | sprite, left, top
    return used


@helper
def move_to_view(thing: Record, view: int, layer: int, lens: Lens, points: np.ndarray) -> int:
    """Move a thing down to its view. Returns its layer: even for a polygon, and odd for a sprite."""
    is_sprite = thing.sprite != POLYGON
    thing.layer = layer + (layer % 2 != is_sprite)
    if is_sprite:
        thing.y += view * lens.height
    else:
        for k in range(thing.x, thing.y if thing.y - thing.x > 2 else thing.x + 1):
            points[k, 1] += view * lens.height
    return thing.layer
