"""From bodies to a list of things for pygame to draw, in whole pixels and cut to their view."""

import math
from typing import NamedTuple

import numpy as np

from gridworld_sensors import limits
from gridworld_sensors.compiling import helper, kernel
from gridworld_sensors.geometry.arrays import Record, ShapeTables, row_of, shapes_of
from gridworld_sensors.geometry.distance import axes_of, is_round
from gridworld_sensors.geometry.vectors import clamp, cross, dot, length, rotation, scaled, within

LARGEST_DISC = 96  # pixels across; a larger circle is drawn as a polygon
ARC_POINTS = 128  # in a full turn, at most
OUTLINE_POINTS = 2 * limits.VERTICES + ARC_POINTS + 16
POLYGON = -1


class Lens(NamedTuple):
    height: int
    width: int
    scale: float  # pixels to a unit
    follow: bool
    rotate: bool
    centre: complex  # where it looks if it does not follow


class DrawList(NamedTuple):
    """Things to draw, in order, on a surface where the views stand one below the other."""

    sprites: np.ndarray  # (things,) a `sprite_key`, or POLYGON
    places: np.ndarray  # (2, things) a sprite's left and top, or a polygon's colour and number of points
    points: np.ndarray  # (points, 2) of the polygons, one after another
    outline: np.ndarray  # (2, OUTLINE_POINTS) complex scratch space


@helper
def _sprite_key(color: int, diameter: int, above: int, below: int) -> int:
    return color << 24 | diameter << 16 | above << 8 | below


def sprite_of(key: int) -> tuple[int, int, int, int]:
    """A disc's colour as 0xRRGGBB, its diameter, and the rows cut from its top and from its bottom."""
    return key >> 24, key >> 16 & 255, key >> 8 & 255, key & 255


@helper
def _add_disc(
    centre: complex, radius: float, color: int, view: int, lens: Lens, out: DrawList, count: int
) -> int:
    diameter = max(int(2 * radius + 0.5), 1)
    left, top = math.floor(centre.real - diameter / 2 + 0.5), math.floor(centre.imag - diameter / 2 + 0.5)
    if not (-diameter < left < lens.width and -diameter < top < lens.height):
        return count
    above, below = max(-top, 0), max(top + diameter - lens.height, 0)  # or it would show in the next view
    out.sprites[count] = _sprite_key(color, diameter, above, below)
    out.places[0, count], out.places[1, count] = left, view * lens.height + top + above
    return count + 1


@helper
def _trace(form: Record, corners: np.ndarray, scale: float, outline: np.ndarray) -> int:
    """A body's outline in its own frame, in pixels. It is half a pixel small, as pygame fills borders too."""
    radius, count = form.radius * scale - 0.5, 0
    step = max(2 * math.pi / ARC_POINTS, 1.5 / math.sqrt(max(radius, 1.0)))
    for k in range(form.first, form.last):
        point = scaled(corners[k].point, scale)
        before, after = corners[k - 1 if k > form.first else form.last - 1].normal, corners[k].normal
        bend = abs(math.atan2(cross(before, after), dot(before, after)))
        if is_round(form):
            before, bend = 1 + 0j, 2 * math.pi
        if radius <= 0:
            outline[count] = point + scaled(before + after, radius / max(1 + dot(before, after), 1.0))
            count += 1
            continue
        parts = max(int(bend / step), 1)
        for part in range(parts + 1):
            outline[count] = point + scaled(before * rotation(bend * part / parts), radius)
            count += 1
    return count


@helper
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


@helper
def _add_outline(
    centre: complex, turn: complex, size: int, view: int, lens: Lens, out: DrawList, used: int
) -> int:
    """Place the traced outline in a view, and add its points. Returns how many: none, or at least three."""
    outline, spare = out.outline[0], out.outline[1]
    for k in range(size):
        outline[k] = centre + (turn * outline[k]).conjugate()
    size = _cut(outline, size, 1 + 0j, float(lens.width), spare)
    size = _cut(spare, size, -1 + 0j, 0.0, outline)
    size = _cut(outline, size, 1j, float(lens.height), spare)
    size = _cut(spare, size, -1j, 0.0, outline)
    total = max(size, 3) if size else 0
    for k in range(total):
        point = outline[min(k, size - 1)]
        out.points[used + k, 0] = int(clamp(point.real, 0.0, lens.width - 1.0))
        out.points[used + k, 1] = int(clamp(point.imag, 0.0, lens.height - 1.0)) + view * lens.height
    return total


@kernel
def project(
    worlds: np.ndarray, tables: ShapeTables, order: np.ndarray, eyes: np.ndarray, lens: Lens, out: DrawList
) -> tuple[int, int]:
    """List what each eye sees, slot by slot in `order`. Returns both counts, or -1 if out of room."""
    tables, lens, out = ShapeTables(*tables), Lens(*lens), DrawList(*out)
    middle = complex(lens.width / 2, lens.height / 2)
    reach = (length(middle) + 1) / lens.scale
    count = used = 0
    for k in range(order.shape[1]):
        for view in range(len(eyes)):
            eye = eyes[view]
            shapes, slot = shapes_of(tables, eye.world), order[row_of(order, tables.rows, eye.world), k]
            body, form = worlds[eye.world, slot], shapes.forms[slot]
            radius = form.radius * lens.scale
            offset = body.position - (eye.position if lens.follow else lens.centre)
            if not (body.alive and within(offset, reach + form.reach)):
                continue
            if count + 2 > len(out.sprites) or used + OUTLINE_POINTS > len(out.points):
                return -1, -1
            back = eye.axes.conjugate() if lens.follow and lens.rotate else 1 + 0j
            centre = middle + scaled(offset * back, lens.scale).conjugate()
            color = int(body.color[0]) * 65536 + int(body.color[1]) * 256 + int(body.color[2])
            if is_round(form) and 2 * radius <= LARGEST_DISC:
                count = _add_disc(centre, radius, color, view, lens, out, count)
            else:
                size = _trace(form, shapes.corners, lens.scale, out.outline[0])
                size = _add_outline(centre, axes_of(body, form) * back, size, view, lens, out, used)
                if size:
                    out.sprites[count], out.places[0, count], out.places[1, count] = POLYGON, color, size
                    count, used = count + 1, used + size
            if form.pointed and radius >= 4:
                nose = centre + scaled(rotation(body.angle) * 1j * back, radius * 0.55).conjugate()
                shade = color >> 2 & 0x3F3F3F
                count = _add_disc(nose, min(radius * 0.3, LARGEST_DISC / 2), shade, view, lens, out, count)
    return count, used
