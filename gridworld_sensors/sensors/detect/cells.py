"""Which cells of an observer's grid each body overlaps, found by walking the body's rows."""

import functools
import math
from typing import NamedTuple

import numpy as np

from gridworld_sensors.compiling import helper, kernel, record, routine
from gridworld_sensors.geometry.arrays import Record, Shapes, ShapeTables, part_of, shapes_of
from gridworld_sensors.geometry.distance import axes_of, is_round, nearest_point
from gridworld_sensors.geometry.sight import ALL_ROUND, in_cone, meets_cone
from gridworld_sensors.geometry.vectors import clamp, dot, length, scaled
from gridworld_sensors.sensors.detect.draws import Dropout, is_missed
from gridworld_sensors.sensors.detect.nearby import Scratch, find_near, hash_bodies, starts_world
from gridworld_sensors.sensors.detect.observers import Detections, is_other, note, precedence, role_of
from gridworld_sensors.sensors.detect.occlusion import (
    DARK,
    UNSURE,
    Shadows,
    cast_shadows,
    is_dark,
    is_visible,
    shade,
    still_unsure,
)

EDGE = 1e-6  # the share of a cell's side by which a body must reach into the cell

# The body that has a cell, for the observer in hand, and its mark or its channel. `covered` is `_cover`'s.
CLAIM = record(observer=np.int32, slot=np.int32, entry=np.int32, listed=np.int16, covered=bool)


class GridLayout(NamedTuple):
    rows: int
    columns: int
    cell: complex  # a cell's width and height
    offset: complex  # of the grid's centre from the observer, in the grid's frame
    rotate: bool
    closest: bool  # whether a cell keeps one body
    indexed: bool  # whether the built-in encoding is one channel of tag indices, or a channel for each tag
    cone: complex


@functools.lru_cache(maxsize=64)
def cells_for(thread: int, shape: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """A thread's working space for a grid: a CLAIM for each cell, and a span of x for each row."""
    return np.empty(math.prod(shape), CLAIM), np.empty((shape[0], 2))


class Placed(NamedTuple):
    """A body in the grid's frame, with the grid's top left corner as the origin."""

    position: complex
    axes: complex
    radius: float
    shrink: float  # the factor on its core


@helper
def _place(
    body: Record, hull: Record, corner: complex, axes: complex, edge: float, corners: np.ndarray
) -> Placed:
    """A thin segment is thickened to show on a border, and shortened so that its ends only touch."""
    radius, shrink = hull.radius, 1.0
    if hull.last - hull.first == 2 and radius < edge * 1.01:
        radius, shrink = edge * 1.01, max(1 - 4 * edge / corners[hull.first].length, 0.0)
    if hull.reach < 4 * edge:
        radius = 2 * edge
    back = axes.conjugate()
    return Placed((body.position - corner) * back, axes_of(body, hull) * back, radius, shrink)


@helper
def _cells_of(low: float, high: float, side: float, count: int, edge: float) -> tuple[int, int]:
    """The first cell, and the one after the last, that an interval reaches into along one axis."""
    first, last = (low + edge) * (1 / side), (high - edge) * (1 / side)
    return int(clamp(first, 0.0, float(count))), math.ceil(clamp(last, 0.0, float(count)))


@helper
def _widen(spans: np.ndarray, row: int, one: float, other: float) -> None:
    spans[row, 0], spans[row, 1] = min(spans[row, 0], one, other), max(spans[row, 1], one, other)


@helper
def _scan(
    placed: Placed, hull: Record, corners: np.ndarray, height: float, edge: float, spans: np.ndarray
) -> tuple[int, int]:
    """Widen each row's span of x to hold a body, by walking its outline. Returns the range of rows met."""
    top, bottom = len(spans), 0
    for k in range(hull.first, hull.last):
        corner = corners[k]
        start = placed.position + scaled(placed.axes * corner.point, placed.shrink)
        if placed.radius:  # the disc round this corner
            depth = -start.imag
            first, last = _cells_of(depth - placed.radius, depth + placed.radius, height, len(spans), edge)
            top, bottom = min(top, first), max(bottom, last)
            for row in range(first, last):
                away = max(row * height + edge - depth, depth - (row + 1) * height + edge, 0.0)
                half = math.sqrt(max(placed.radius**2 - away**2, 0.0))
                _widen(spans, row, start.real - half, start.real + half)
        normal = placed.axes * corner.normal
        run = scaled(complex(-normal.imag, normal.real), corner.length * placed.shrink)
        if abs(run.imag) > 1e-200:  # the side that follows it, unless that is level
            start += scaled(normal, placed.radius)
            depth, rate = -start.imag, -1 / run.imag
            ends = min(depth, depth - run.imag), max(depth, depth - run.imag)
            first, last = _cells_of(ends[0], ends[1], height, len(spans), edge)
            top, bottom = min(top, first), max(bottom, last)
            for row in range(first, last):
                enters = clamp((row * height + edge - depth) * rate, 0.0, 1.0)
                leaves = clamp(((row + 1) * height - edge - depth) * rate, 0.0, 1.0)
                _widen(spans, row, start.real + enters * run.real, start.real + leaves * run.real)
    return top, bottom


@routine
def _cover(
    placed: Placed, hull: Record, corners: np.ndarray, grid: GridLayout, claims: np.ndarray, spans: np.ndarray
) -> None:
    """Mark the cells that a concave body overlaps, since a row's span runs across its notches."""
    edge = EDGE * min(grid.cell.real, grid.cell.imag)
    for cell in range(len(claims)):
        claims[cell].covered = False
    for number in range(hull.parts):
        top, bottom = _scan(placed, part_of(hull, corners, number), corners, grid.cell.imag, edge, spans)
        for row in range(top, bottom):
            first, last = _cells_of(spans[row, 0], spans[row, 1], grid.cell.real, grid.columns, edge)
            spans[row, 0], spans[row, 1] = math.inf, -math.inf
            for column in range(first, last):
                claims[row * grid.columns + column].covered = True


@helper
def _beats(
    slot: int, rival: int, observer: Record, centre: complex, sided: bool, bodies: np.ndarray, shapes: Shapes
) -> bool:
    """Whether a body takes a cell from an earlier one: if it is closer, or as close and smaller."""
    hull, other, origin = shapes.hulls[slot], shapes.hulls[rival], observer.position
    ours = length(nearest_point(centre, bodies[slot], hull, shapes.corners) - origin)
    theirs = length(nearest_point(centre, bodies[rival], other, shapes.corners) - origin)
    if abs(ours - theirs) > 1e-9 + 1e-14 * length(origin):
        return ours < theirs
    if sided and abs(hull.area - other.area) <= 1e-9 * other.area:
        return precedence(slot, observer, bodies, sided) < precedence(rival, observer, bodies, sided)
    return hull.area < other.area * (1 - 1e-9)


@helper
def _misses(
    centre: complex, axes: complex, half: complex, body: Record, hull: Record, corners: np.ndarray
) -> bool:
    """Whether a turned rectangle is clear of a body's bounding circle, or beyond one of its sides."""
    offset = (body.position - centre) * axes.conjugate()
    if abs(offset.real) > half.real + hull.reach or abs(offset.imag) > half.imag + hull.reach:
        return True
    if is_round(hull) or hull.parts:
        return False
    back = axes_of(body, hull).conjugate()
    local, turn = (centre - body.position) * back, (axes * back).conjugate()
    for k in range(hull.first, hull.last):
        normal = corners[k].normal * turn
        extent = abs(normal.real) * half.real + abs(normal.imag) * half.imag
        if dot(local - corners[k].point, corners[k].normal) > extent + hull.radius + EDGE * half.real:
            return True
    return False


@helper
def _last_run(near: np.ndarray, observer: Record, bodies: np.ndarray, roles: np.ndarray) -> int:
    """From where on all of `near` are alike to a sensor. Most often those are the walls."""
    start = len(near)
    while start and (
        role_of(near[start - 1], observer, bodies, roles).listed
        == role_of(near[-1], observer, bodies, roles).listed
    ):
        start -= 1
    return start


@kernel
def detect_cells(
    worlds: np.ndarray,
    tables: ShapeTables,
    observers: np.ndarray,
    roles: np.ndarray,
    dropout: Dropout,
    grid: GridLayout,
    sided: bool,
    scratch: Scratch,
    cells: tuple[np.ndarray, np.ndarray],
    occlusion: Shadows | None,
    found: Detections,
    out: np.ndarray,
) -> tuple[int, int]:
    """Encode into `out`, of shape (observers, rows, columns, channels), or if it is empty fill `found`.

    Returns the number of sightings and of marks in `found`, or -1 twice if either does not fit.
    """
    grid, scratch, found, (claims, spans) = GridLayout(*grid), Scratch(*scratch), Detections(*found), cells
    for cell in range(len(claims)):
        claims[cell].observer = -1
    spans[:, 0], spans[:, 1] = math.inf, -math.inf
    width, height = grid.cell.real, grid.cell.imag
    half = complex(grid.columns * width / 2, grid.rows * height / 2)
    edge, slack = EDGE * min(width, height), length(grid.cell) / 2
    loose = slack + 8 * edge  # no target of `is_visible` is further from its cell's centre
    reach = length(half) if occlusion is None else length(half) + length(grid.offset) + slack
    sightings, marks, side, encodes = 0, 0, 0.0, len(out) > 0
    for index in range(len(observers)):
        observer = observers[index]
        origin, bodies, shapes = observer.position, worlds[observer.world], shapes_of(tables, observer.world)
        hulls, corners = shapes
        if encodes:  # cleared only now, so that the scattered writes below find it in the cache
            out[index].reshape(out[index].size)[:] = 0
        if starts_world(observers, index):
            side = hash_bodies(observers[index:], reach, bodies, hulls, scratch)
        axes = observer.axes if grid.rotate else 1 + 0j
        centre = origin + axes * grid.offset
        corner = centre - axes * half.conjugate()
        near = scratch.near[
            : find_near(centre if occlusion is None else origin, reach, side, bodies, hulls, scratch)
        ]
        if occlusion is not None:
            shadows = cast_shadows(observer, loose, near, roles, bodies, shapes, Shadows(*occlusion))
        alike = _last_run(near, observer, bodies, roles) if encodes else len(near)
        for k in range(len(near)):
            slot = near[k]
            body, hull, listed = bodies[slot], hulls[slot], role_of(slot, observer, bodies, roles).listed
            if listed < 0 or not is_other(slot, observer, hulls):
                continue
            if _misses(centre, axes, half, body, hull, corners) or is_missed(hull.owner, observer, dropout):
                continue
            if grid.cone != ALL_ROUND and not meets_cone(observer, grid.cone, body, hull, corners):
                continue
            if occlusion is not None:  # noqa: SIM102  # Numba drops this branch only if it stands alone
                if is_dark(origin, body, hull, corners, shadows):
                    continue
            placed, shown = _place(body, hull, corner, axes, edge, corners), False
            if hull.parts:
                _cover(placed, hull, corners, grid, claims, spans)
            top, bottom = _scan(placed, hull, corners, height, edge, spans)
            fits = sightings < len(found.sightings) and marks + (bottom - top) * grid.columns <= len(
                found.marks
            )
            if not (encodes or fits):
                return -1, -1
            channel, value = (0, listed + 1) if grid.indexed else (int(listed), 1)
            for row in range(top, bottom):
                first, last = _cells_of(spans[row, 0], spans[row, 1], width, grid.columns, edge)
                spans[row, 0], spans[row, 1] = math.inf, -math.inf
                for column in range(first, last):
                    place = corner + axes * complex((column + 0.5) * width, -(row + 0.5) * height)
                    if grid.cone != ALL_ROUND and not in_cone(place - origin, observer.axes, grid.cone):
                        continue
                    claim = claims[row * grid.columns + column]
                    if hull.parts and not claim.covered:
                        continue
                    contested = grid.closest and claim.observer == index
                    if contested and k >= alike and claim.listed == listed:
                        continue  # the cell will read the same, whichever of them has it
                    if occlusion is not None:
                        light = shade(place - origin, loose, hull.owner, shadows)
                        if light == DARK:
                            continue
                        if light == UNSURE and not is_visible(
                            origin, place, slack, slot, still_unsure(shadows), bodies, shapes
                        ):
                            continue
                    if contested and not _beats(slot, claim.slot, observer, place, sided, bodies, shapes):
                        continue
                    if encodes:
                        if contested:
                            out[index, row, column, claim.entry] = 0
                        claim.entry = channel
                        out[index, row, column, channel] = value + (
                            0 if grid.closest else out[index, row, column, channel]
                        )
                    else:
                        if not contested:
                            claim.entry, marks = marks, marks + 1
                        mark, shown = found.marks[claim.entry], True
                        mark.sighting, mark.cell = sightings, row * grid.columns + column
                    claim.observer, claim.slot, claim.listed = index, slot, listed
            if shown:
                note(found.sightings[sightings], index, observer, axes, slot, body, listed)
                sightings += 1
    return sightings, marks
