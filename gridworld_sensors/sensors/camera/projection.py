"""From bodies to a list of things for pygame to draw, in whole pixels and cut to their view."""

import math
from typing import NamedTuple

import numpy as np

from gridworld_sensors import limits
from gridworld_sensors.compiling import helper, kernel, record, routine
from gridworld_sensors.geometry.arrays import Part, Record, ShapeTables, count_parts, part_of, shapes_of
from gridworld_sensors.geometry.distance import axes_of, is_round
from gridworld_sensors.geometry.sight import ALL_ROUND, meets_cone
from gridworld_sensors.geometry.teams import relation
from gridworld_sensors.geometry.vectors import clamp, cross, dot, length, rotation, scaled
from gridworld_sensors.sensors.detect.draws import Dropout, is_missed
from gridworld_sensors.sensors.detect.nearby import Scratch, find_near, hash_bodies, starts_world
from gridworld_sensors.sensors.detect.observers import is_other, precedence, role_of
from gridworld_sensors.sensors.detect.ranking import put, sort_least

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

# A body that is in a view or at its border, and a colour that it is drawn in.
SHOWN = record(slot=np.int64, observer=np.int32, color=np.int32)


class Lens(NamedTuple):
    height: int
    width: int
    scale: float  # pixels to a unit
    follow: bool
    rotate: bool
    centre: complex  # where it looks if it does not follow
    cone: complex = ALL_ROUND


class DrawList(NamedTuple):
    things: np.ndarray  # of THING, view by view, in the order of drawing
    shown: np.ndarray  # of SHOWN, in that order too
    points: np.ndarray  # (points, 2) of the polygons
    outline: np.ndarray  # (2, OUTLINE_POINTS) complex scratch space


def disc_of(sprite: int) -> tuple[int, int, int, int]:
    """A disc's colour, its diameter, and the rows cut from its top and from its bottom."""
    return sprite >> 24, sprite >> 16 & 255, sprite >> 8 & 255, sprite & 255


def tile_of(sprite: int) -> tuple[int, list[tuple[int, int]]]:
    """A small quadrilateral's colour and corners."""
    return sprite >> 32 & 0xFFFFFF, [(sprite >> at + 4 & 15, sprite >> at & 15) for at in (24, 16, 8, 0)]


@helper
def camera_of(observer: Record, lens: Lens) -> tuple[complex, complex]:
    """Where a view is centred, and its right-hand direction."""
    axes = observer.axes if lens.follow and lens.rotate else 1 + 0j
    return (observer.position if lens.follow else lens.centre), axes


@helper
def to_pixels(offset: complex, axes: complex, lens: Lens) -> complex:
    """From an offset from the centre of a view to its pixels, in which y is down."""
    return (
        complex(lens.width / 2, lens.height / 2) + scaled(offset * axes.conjugate(), lens.scale).conjugate()
    )


@helper
def to_offset(column: int, row: int, axes: complex, lens: Lens) -> complex:
    """From a pixel to its centre's offset from the centre of the view."""
    pixel = complex(column + 0.5 - lens.width / 2, lens.height / 2 - row - 0.5)
    return scaled(pixel * axes, 1 / lens.scale)


@helper
def packed(color: np.ndarray) -> int:
    return int(color[0]) * 65536 + int(color[1]) * 256 + int(color[2])


@helper
def color_of(slot: int, observer: Record, bodies: np.ndarray, palette: np.ndarray) -> int:
    """`palette` is (tags, 3) by relation, and negative where a body keeps its own; or it is empty."""
    body = bodies[slot]
    chosen = palette[body.tag, relation(bodies[observer.slot], body)] if len(palette) else -1
    return int(chosen) if chosen >= 0 else packed(body.color)


@helper
def _snapped(point: complex, sided: bool) -> complex:
    """Where there are sides, the rounding in a half turn must not move anything into another pixel."""
    return (
        scaled(complex(np.rint(point.real * 2**20), np.rint(point.imag * 2**20)), 0.5**20) if sided else point
    )


@helper
def _disc(centre: complex, radius: float, color: int, lens: Lens, thing: Record) -> bool:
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
def _trace(hull: Record, part: Part, corners: np.ndarray, scale: float, outline: np.ndarray) -> int:
    """A part's outline in its own frame, in pixels. It is half a pixel small, as pygame fills borders too."""
    radius, count = hull.radius * scale - 0.5, 0
    step = max(2 * math.pi / ARC_POINTS, 1.5 / math.sqrt(max(radius, 1.0)))
    for k in range(part.first, part.last):
        point, (before, after) = (
            scaled(corners[k].point, scale),
            _normals_at(k, part.first, part.last, corners),
        )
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
def _place(centre: complex, turn: complex, size: int, sided: bool, lens: Lens, scratch: np.ndarray) -> int:
    """Move the outline in `scratch[1]` into a view, and leave what shows in `scratch[0]`. Returns its size.

    pygame's fill depends on which point comes first. Where there are sides, that is the leftmost.
    """
    outline, spare, first = scratch[0], scratch[1], 0
    for k in range(size):
        spare[k] = _snapped(centre + (turn * spare[k]).conjugate(), sided)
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
def _polygon(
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
def _ground_area(hulls: np.ndarray) -> float:
    """Triggers larger than this are ground, as decor is: those larger than any agent, if there is decor."""
    largest, decor = 0.0, False
    for slot in range(len(hulls)):
        largest, decor = max(largest, hulls[slot].area * hulls[slot].pointed), decor | hulls[slot].decor
    return largest if decor else math.inf


@helper
def _in_order(
    near: np.ndarray,
    observer: Record,
    sided: bool,
    ground: float,
    roles: np.ndarray,
    bodies: np.ndarray,
    hulls: np.ndarray,
    ranks: np.ndarray,
) -> None:
    """Put some slots in the order of drawing: the ground, the rest, the occluders; each from large to small.

    Occluders come last so that nothing which they hide can spill over them.
    """
    for k in range(len(near)):
        put(ranks, k, (-hulls[near[k]].area, precedence(near[k], observer, bodies, sided), float(near[k])))
    sort_least(ranks, len(near), len(near))
    tiered = False
    for k in range(len(near)):
        slot = near[k] = int(ranks[k, 2])
        ranks[k, 0] = not (hulls[slot].decor | (hulls[slot].trigger & (hulls[slot].area > ground)))
        if role_of(slot, observer, bodies, roles).occludes and is_other(slot, observer, hulls):
            ranks[k, 0] = 2
        tiered |= ranks[k, 0] != 1
    count = 0
    for tier in range(3 if tiered else 0):
        for k in range(len(near)):
            if ranks[k, 0] == tier:
                near[count] = int(ranks[k, 2])
                count += 1


@helper
def _may_show(centre: complex, reach: float, lens: Lens) -> bool:
    return (-reach <= centre.real <= lens.width + reach) & (-reach <= centre.imag <= lens.height + reach)


@helper
def _add(thing: Record, view: int, layer: int, lens: Lens, points: np.ndarray) -> int:
    """Move a thing down to its view. Returns its layer: even for a polygon, and odd for a sprite."""
    is_sprite = thing.sprite != POLYGON
    thing.layer = layer + (layer % 2 != is_sprite)
    if is_sprite:
        thing.y += view * lens.height
    else:
        for k in range(thing.x, thing.y if thing.y - thing.x > 2 else thing.x + 1):
            points[k, 1] += view * lens.height
    return thing.layer


@kernel
def project(
    worlds: np.ndarray,
    tables: ShapeTables,
    observers: np.ndarray,
    roles: np.ndarray,
    dropout: Dropout,
    palette: np.ndarray,
    lens: Lens,
    scratch: Scratch,
    out: DrawList,
) -> tuple[int, int, int]:
    """List what each observer sees. Returns the lengths of the three lists, or -1 if out of room."""
    lens, scratch, (things, shown, points, outline) = Lens(*lens), Scratch(*scratch), out
    reach, sided = (length(complex(lens.width, lens.height)) / 2 + 1) / lens.scale, len(palette) > 0
    count, listed, used, side, ground = 0, 0, 0, 0.0, 0.0
    for view in range(len(observers)):
        observer = observers[view]
        bodies, (hulls, corners) = worlds[observer.world], shapes_of(tables, observer.world)
        if starts_world(observers, view):
            side = hash_bodies(observers[view:], reach, bodies, hulls, scratch)
            if view == 0 or len(tables[0]) > 1:
                ground = _ground_area(hulls)
        middle, axes = camera_of(observer, lens)
        found = find_near(middle, reach, side, bodies, hulls, scratch)
        if hulls[observer.slot].lingers:
            scratch.near[found], found = observer.slot, found + 1
        near, kept, layer = scratch.near[:found], 0, 0
        for k in range(len(near)):
            slot = near[kept] = near[k]
            if is_missed(hulls[slot].owner, observer, dropout) and is_other(slot, observer, hulls):
                continue
            centre = to_pixels(bodies[slot].position - middle, axes, lens)
            if lens.cone == ALL_ROUND or meets_cone(observer, lens.cone, bodies[slot], hulls[slot], corners):
                kept += _may_show(centre, hulls[slot].reach * lens.scale + 2, lens)
        _in_order(near[:kept], observer, sided, ground, roles, bodies, hulls, scratch.ranks)
        for k in range(kept):
            slot, parts = near[k], count_parts(hulls[near[k]])
            if max(listed, count) + parts >= len(shown) or used + parts * OUTLINE_POINTS > len(points):
                return -1, -1, -1
            body, hull, color = bodies[slot], hulls[slot], color_of(slot, observer, bodies, palette)
            centre = _snapped(to_pixels(body.position - middle, axes, lens), sided)
            radius = hull.radius * lens.scale
            shown[listed].observer, shown[listed].slot, shown[listed].color = view, slot, color
            listed += 1
            for number in range(parts):
                thing = things[count]
                if is_round(hull) and 2 * radius <= LARGEST_DISC:
                    shows = _disc(centre, radius, color, lens, thing)
                else:
                    turn = 1 + 0j if sided and is_round(hull) else axes_of(body, hull) * axes.conjugate()
                    size = _trace(hull, part_of(hull, corners, number), corners, lens.scale, outline[1])
                    size = _place(centre, turn, size, sided, lens, outline)
                    shows = size > 0
                    if shows:
                        used = _polygon(outline[0, :size], color, lens, points, used, thing)
                if shows:
                    count, layer = count + 1, _add(thing, view, layer, lens, points)
            if hull.pointed and radius >= 4:
                ahead = scaled(rotation(body.angle) * 1j * axes.conjugate(), radius * 0.55).conjugate()
                nose, shade = _snapped(centre + ahead, sided), color >> 2 & 0x3F3F3F
                shown[listed].observer, shown[listed].slot, shown[listed].color = view, slot, shade
                listed += 1
                if _disc(nose, min(radius * 0.3, LARGEST_DISC / 2), shade, lens, things[count]):
                    count, layer = count + 1, _add(things[count], view, layer, lens, points)
    return count, listed, used
