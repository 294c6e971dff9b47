"""Closing the seams that pygame's rounding leaves between shapes that abut."""

import math
from typing import NamedTuple

import numpy as np

from gridworld_sensors.compiling import helper, kernel, routine
from gridworld_sensors.geometry.arrays import Shapes, ShapeTables, shapes_of
from gridworld_sensors.geometry.distance import axes_of, from_body, is_round
from gridworld_sensors.geometry.vectors import clamp, dot, scaled, within
from gridworld_sensors.sensors.camera.lens import Lens, camera_of, to_offset, to_pixels
from gridworld_sensors.sensors.camera.projection import packed
from gridworld_sensors.sensors.detect.ranking import put, sort_least

FLOOR = 24  # a dark grey
BARE = FLOOR * 0x010101
STRAY = 1.5  # pixels: the furthest that rounding moves an edge
TOUCH = 0.01  # pixels: shapes this close together abut
FACING = 0.999  # the cosine between two sides that count as parallel


class Side(NamedTuple):
    """A straight side of a shape, in pixels. It runs from `start` in the direction `normal * -1j`."""

    start: complex
    normal: complex
    length: float


class Picture(NamedTuple):
    """One view, and what was drawn in it."""

    pixels: np.ndarray  # (height, width, 3)
    things: np.ndarray  # of SHOWN
    centre: complex
    axes: complex
    lens: Lens
    bodies: np.ndarray
    shapes: Shapes


@routine
def _gap(place: complex, slot: int, picture: Picture) -> tuple[complex, float]:
    """The outward direction from a body to a place in the world, and the distance in pixels."""
    hulls, corners = picture.shapes
    outward, gap = from_body(place, picture.bodies[slot], hulls[slot], corners)
    return outward, gap * picture.lens.scale


@helper
def _frame_of(slot: int, picture: Picture) -> tuple[complex, complex]:
    """A body's position in pixels, and the turn from its frame to the view's."""
    body = picture.bodies[slot]
    turn = axes_of(body, picture.shapes.hulls[slot]) * picture.axes.conjugate()
    return to_pixels(body.position - picture.centre, picture.axes, picture.lens), turn


@helper
def _bound(slot: int, picture: Picture, box: np.ndarray) -> None:
    """Fill `box` with a body's left, top, right and bottom, in pixels."""
    (centre, turn), hull, scale = _frame_of(slot, picture), picture.shapes.hulls[slot], picture.lens.scale
    box[0], box[1], box[2], box[3] = math.inf, math.inf, -math.inf, -math.inf
    grown = hull.radius * scale + TOUCH
    for k in range(hull.first, hull.last):
        point = centre + (turn * picture.shapes.corners[k].point).conjugate() * scale
        box[0], box[1] = min(box[0], point.real - grown), min(box[1], point.imag - grown)
        box[2], box[3] = max(box[2], point.real + grown), max(box[3], point.imag + grown)


@helper
def _side_of(k: int, slot: int, centre: complex, turn: complex, picture: Picture) -> Side:
    """Side `k` of a body whose frame is `centre` and `turn`."""
    corner, scale = picture.shapes.corners[k], picture.lens.scale
    start = corner.point + scaled(corner.normal, picture.shapes.hulls[slot].radius)
    normal = (turn * corner.normal).conjugate()
    return Side(centre + scaled((turn * start).conjugate(), scale), normal, corner.length * scale)


@routine
def _shows_beneath(color: int, place: complex, lower: int, camouflaged: bool, picture: Picture) -> bool:
    """Whether a pixel's colour is that of the floor, or of a thing that was drawn there before `lower`."""
    beneath = color == BARE
    if beneath and not camouflaged:
        return True
    for k in range(len(picture.things)):
        thing = picture.things[k]
        if thing.color == color:
            reach = picture.shapes.hulls[thing.slot].reach + STRAY / picture.lens.scale
            if within(place - picture.bodies[thing.slot].position, reach):
                gap = _gap(place, thing.slot, picture)[1]
                if k > lower and gap < STRAY:
                    return False
                beneath |= gap <= TOUCH
    return beneath


@routine
def _mend(column: int, row: int, lower: int, upper: int, camouflaged: bool, picture: Picture) -> None:
    """Colour a pixel if two things left it bare between them, and one or the other has its centre."""
    under, over, pixel = picture.things[lower], picture.things[upper], picture.pixels[row, column]
    place = picture.centre + to_offset(column, row, picture.axes, picture.lens)
    out_of_under, to_under = _gap(place, under.slot, picture)
    out_of_over, to_over = _gap(place, over.slot, picture)
    between = to_under + to_over <= TOUCH and dot(out_of_under, out_of_over) < -FACING
    if between and _shows_beneath(packed(pixel), place, lower, camouflaged, picture):
        color = over.color if to_over <= TOUCH else under.color
        pixel[0], pixel[1], pixel[2] = color >> 16, color >> 8 & 255, color & 255


@helper
def _pixels_in(low: float, high: float, count: int) -> tuple[int, int]:
    """The range of the pixels along one axis whose centres are in an interval."""
    return int(clamp(low + 0.5, 0.0, float(count))), int(clamp(high + 0.5, 0.0, float(count)))


@helper
def _close_seam(
    ours: Side, theirs: Side, lower: int, upper: int, camouflaged: bool, picture: Picture
) -> None:
    """Mend the pixels along the stretch that two sides share, if they touch."""
    along, lens = ours.normal * -1j, picture.lens
    near = theirs.start - ours.start
    far = near + scaled(theirs.normal * -1j, theirs.length)
    gaps = dot(near, ours.normal), dot(far, ours.normal)
    begins, ends = max(dot(far, along), 0.0) - TOUCH, min(dot(near, along), ours.length) + TOUCH
    if min(gaps) > TOUCH or max(gaps) < -2 * STRAY or ends - begins < 3 * TOUCH:
        return
    a, b = ours.start + scaled(along, begins), ours.start + scaled(along, ends)
    left, right = min(a.real, b.real) - STRAY, max(a.real, b.real) + STRAY
    rate = 1 / ours.normal.real if abs(ours.normal.real) > 1e-9 else 1e9
    top, bottom = _pixels_in(min(a.imag, b.imag) - STRAY, max(a.imag, b.imag) + STRAY, lens.height)
    colors = picture.things[lower].color, picture.things[upper].color
    for row in range(top, bottom):
        x, half = a.real - (row + 0.5 - a.imag) * ours.normal.imag * rate, STRAY * abs(rate)
        first, last = _pixels_in(max(x - half, left), min(x + half, right), lens.width)
        for column in range(first, last):
            color = packed(picture.pixels[row, column])
            at = dot(complex(column + 0.5, row + 0.5) - ours.start, along)
            if (color != colors[0]) & (color != colors[1]) & (begins <= at) & (at <= ends):
                _mend(column, row, lower, upper, camouflaged, picture)


@helper
def _close_between(lower: int, upper: int, camouflaged: bool, picture: Picture) -> None:
    """Close the seam between each two sides of two things that face each other."""
    under, over, (hulls, corners) = picture.things[lower].slot, picture.things[upper].slot, picture.shapes
    (centre, turn), (other_centre, other_turn) = _frame_of(under, picture), _frame_of(over, picture)
    for k in range(hulls[under].first, hulls[under].last):
        normal = corners[k].normal * turn * other_turn.conjugate()
        for other in range(hulls[over].first, hulls[over].last):
            if dot(normal, corners[other].normal) < -FACING:
                ours = _side_of(k, under, centre, turn, picture)
                theirs = _side_of(other, over, other_centre, other_turn, picture)
                _close_seam(ours, theirs, lower, upper, camouflaged, picture)


@kernel
def close_seams(
    worlds: np.ndarray,
    tables: ShapeTables,
    observers: np.ndarray,
    lens: Lens,
    things: np.ndarray,
    ranks: np.ndarray,
    boxes: np.ndarray,
    pixels: np.ndarray,
) -> None:
    """Mend `pixels`, of shape (observers, height, width, 3), on which `things`, of SHOWN, were drawn.

    pygame takes whole pixels, so two shapes that abut may each round away from the other. `ranks`, of shape
    (bodies, 3), and `boxes`, (things, 4), are scratch space.
    """
    lens, stop = Lens(*lens), 0
    while stop < len(things):
        start, view, count, camouflaged = stop, things[stop].observer, 0, False
        observer = observers[view]
        shapes = shapes_of(tables, observer.world)
        while stop < len(things) and things[stop].observer == view:
            if not is_round(shapes.hulls[things[stop].slot]):
                ranks[count, 2] = stop - start
                count += 1
            camouflaged |= things[stop].color == BARE
            stop += 1
        if count < 2:
            continue
        centre, axes = camera_of(observer, lens)
        picture = Picture(
            pixels[view], things[start:stop], centre, axes, lens, worlds[observer.world], shapes
        )
        angular, count = count, 0
        for k in range(angular):
            thing = int(ranks[k, 2])
            box = boxes[thing]
            _bound(picture.things[thing].slot, picture, box)
            put(ranks, count, (box[0], 0.0, float(thing)))
            count += max(box[0] - lens.width, box[1] - lens.height, -box[2], -box[3]) < STRAY
        sort_least(ranks, count, count)
        for k in range(count):  # from left to right
            for later in range(k + 1, count):
                one, other = int(ranks[k, 2]), int(ranks[later, 2])
                if boxes[other, 0] > boxes[one, 2]:
                    break
                if boxes[other, 1] <= boxes[one, 3] and boxes[one, 1] <= boxes[other, 3]:
                    _close_between(min(one, other), max(one, other), camouflaged, picture)
