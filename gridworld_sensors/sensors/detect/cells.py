"""Which cells of an observer's grid each body overlaps, and which body has each cell."""

import functools
import math
from typing import NamedTuple

import numpy as np

from gridworld_sensors.compiling import helper, kernel, record
from gridworld_sensors.compiling.bits import lowest_bit
from gridworld_sensors.geometry.arrays import Record, Shapes, ShapeTables, shapes_of
from gridworld_sensors.geometry.distance import axes_of, nearest_point
from gridworld_sensors.geometry.sight import ALL_ROUND, in_cone, meets_cone
from gridworld_sensors.geometry.vectors import length
from gridworld_sensors.sensors.detect.draws import Dropout, is_missed
from gridworld_sensors.sensors.detect.masks import COLUMNS, EDGE, cover_body, misses, padded, strip_at
from gridworld_sensors.sensors.detect.nearby import Scratch, find_near, hash_bodies, starts_world
from gridworld_sensors.sensors.detect.observers import Detections, is_other, note, precedence, role_of
from gridworld_sensors.sensors.detect.occlusion import Shadows, cast_shadows
from gridworld_sensors.sensors.detect.shade import (
    LINES,
    Lines,
    aim,
    check_lines,
    fill_shade,
    keep_between,
    masks_of,
    shaded_by_others,
)

ROWS = 256  # of bodies' masks, about, are gathered before they are written

# The body that has a cell, and its mark or its channel.
CLAIM = record(slot=np.int64, entry=np.int64)

# A body whose masks, for the rows from `top` to `bottom`, have been gathered: row r's is at `start + r`.
PATCH = record(slot=np.int64, listed=np.int64, top=np.int64, bottom=np.int64, start=np.int64)


class GridLayout(NamedTuple):
    rows: int
    columns: int
    cell: complex  # a cell's width and height
    offset: complex  # of the grid's centre from the observer, in the grid's frame
    rotate: bool
    closest: bool  # whether a cell keeps one body
    indexed: bool  # whether the built-in encoding is one channel of tag indices, or a channel for each tag
    cone: complex


class Cells(NamedTuple):
    """Working space for a grid."""

    claims: np.ndarray  # (rows * columns,) of CLAIM
    claimed: np.ndarray  # (rows,) the masks of the cells that have a body
    spans: np.ndarray  # see `cover_body`
    patches: np.ndarray  # of PATCH
    masks: np.ndarray
    sighted: np.ndarray  # (bodies,) each one's sighting, if it has one


@functools.lru_cache(maxsize=64)
def cells_for(thread: int, bits: int, rows: int, columns: int) -> tuple[np.ndarray, ...]:
    """A thread's Cells, for a count of bodies with so many bits."""
    claimed, masks, sighted = (np.zeros(size, np.int64) for size in (rows, ROWS + padded(rows), 1 << bits))
    spans = np.full((rows, 2), (math.inf, -math.inf))
    return np.empty(rows * columns, CLAIM), claimed, spans, np.empty(ROWS, PATCH), masks, sighted


class Look(NamedTuple):
    """One observer's look at one strip of its grid."""

    observer: Record
    bodies: np.ndarray
    shapes: Shapes
    roles: np.ndarray
    grid: GridLayout
    corner: complex  # the grid's top left
    axes: complex
    left: int  # the strip's first column


@helper
def _centre_of(row: int, column: int, look: Look) -> complex:
    cell = look.grid.cell
    return look.corner + look.axes * complex((look.left + column + 0.5) * cell.real, -(row + 0.5) * cell.imag)


@helper
def _keep_in_view(look: Look, patch: Record, masks: np.ndarray) -> None:
    for row in range(patch.top, patch.bottom):
        bits = masks[patch.start + row]
        while bits:
            column, bits = lowest_bit(bits), bits & bits - 1
            if not in_cone(
                _centre_of(row, column, look) - look.observer.position, look.observer.axes, look.grid.cone
            ):
                masks[patch.start + row] ^= 1 << column


@helper
def _keep_lit(
    look: Look,
    patch: Record,
    shadows: Shadows,
    shade: np.ndarray,
    lines: Lines,
    waiting: int,
    masks: np.ndarray,
) -> int:
    """Leave a body the cells that are plainly lit, and add lines for the unsure. Returns how many wait."""
    body, hull, origin = look.bodies[patch.slot], look.shapes.hulls[patch.slot], look.observer.position
    axes, own, slack = axes_of(body, hull), masks_of(patch.slot, shadows.records), length(look.grid.cell) / 2
    for row in range(patch.top, patch.bottom):
        at, (dim, dark) = patch.start + row, shaded_by_others(patch.slot, own, hull, row, shade)
        masks[at], unsure = masks[at] & ~dim, masks[at] & dim & ~dark
        while unsure:
            column, unsure = lowest_bit(unsure), unsure & unsure - 1
            place, bit = _centre_of(row, column, look), at << 6 | column
            waiting = aim(origin, place, slack, axes, body, hull, look.shapes.corners, bit, lines, waiting)
            if waiting > LINES:
                check_lines(origin, lines, waiting, shadows, look.bodies, look.shapes, masks)
                waiting = 0
    return waiting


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
def _last_run(near: np.ndarray, observer: Record, bodies: np.ndarray, roles: np.ndarray) -> int:
    """From which slot on all of `near` are alike to a sensor. Most often those are the walls."""
    start = len(near)
    while start and (
        role_of(near[start - 1], observer, bodies, roles).listed
        == role_of(near[-1], observer, bodies, roles).listed
    ):
        start -= 1
    return near[start] if len(near) else 0


@helper
def _cells_won(
    look: Look, patch: Record, row: int, bits: int, alike: int, sided: bool, claims: np.ndarray
) -> int:
    """Which of some cells of a row a body takes from those that have them. `alike` is from `_last_run`."""
    observer, bodies, won = look.observer, look.bodies, 0
    while bits:
        column, bits = lowest_bit(bits), bits & bits - 1
        rival = claims[row * look.grid.columns + look.left + column].slot
        if patch.slot >= alike and role_of(rival, observer, bodies, look.roles).listed == patch.listed:
            continue  # the cell will read the same, whichever of them has it
        place = _centre_of(row, column, look)
        won |= int(_beats(patch.slot, rival, observer, place, sided, bodies, look.shapes)) << column
    return won


@helper
def _encode(
    first: int,
    fresh: int,
    won: int,
    slot: int,
    channel: int,
    value: np.float32,
    claims: np.ndarray,
    out: np.ndarray,
) -> None:
    """Write a body into a row's empty cells `fresh` and its cells `won`. `out` is (cells, channels)."""
    bits = fresh | won
    while won:
        column, won = lowest_bit(won), won & won - 1
        out[first + column, claims[first + column].entry] = 0
    while bits:
        cell, bits = np.uint64(first + lowest_bit(bits)), bits & bits - 1
        claims[cell].slot, claims[cell].entry = slot, channel
        out[cell, np.uint64(channel)] += value


@helper
def _mark(
    first: int, fresh: int, won: int, sighting: int, claims: np.ndarray, found: Detections, count: int
) -> int:
    """As `_encode`, but into the marks after the first `count`. Returns the new count."""
    bits = fresh | won
    while bits:
        column, bits = lowest_bit(bits), bits & bits - 1
        claim = claims[first + column]
        if fresh >> column & 1:
            claim.entry, count = count, count + 1
        mark, claim.slot = found.marks[claim.entry], found.sightings[sighting].slot
        mark.sighting, mark.cell = sighting, first + column
    return count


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
    cells: Cells,
    occlusion: tuple | None,
    found: Detections,
    out: np.ndarray,
) -> tuple[int, int]:
    """Encode into `out`, of shape (observers, rows, columns, channels), or if it is empty fill `found`.

    Returns the number of sightings and of marks in `found`, or -1 twice if either does not fit.
    """
    grid, scratch, found = GridLayout(*grid), Scratch(*scratch), Detections(*found)
    claims, claimed, spans, patches, masks, sighted = cells
    half = complex(grid.columns * grid.cell.real / 2, grid.rows * grid.cell.imag / 2)
    edge = EDGE * min(grid.cell.real, grid.cell.imag)
    loose = length(grid.cell) / 2 + 8 * edge  # no `target` is further from its cell's centre
    reach = length(half) if occlusion is None else length(half) + length(grid.offset) + loose
    sightings, marks, side, encodes = 0, 0, 0.0, len(out) > 0
    size = grid.rows * grid.columns
    values = out.reshape(len(out) * size, out.shape[3])
    for index in range(len(observers)):
        observer = observers[index]
        origin, bodies, shapes = observer.position, worlds[observer.world], shapes_of(tables, observer.world)
        hulls, corners = shapes
        if encodes:  # cleared only now, so that the scattered writes below find it in the cache
            out[index].reshape(out[index].size)[:] = 0
        if starts_world(observers, index):
            side = hash_bodies(observers[index:], reach, bodies, hulls, scratch)
        axes = observer.axes if grid.rotate else 1 + 0j
        centre, earlier = origin + axes * grid.offset, sightings
        near = scratch.near[
            : find_near(centre if occlusion is None else origin, reach, side, bodies, hulls, scratch)
        ]
        if occlusion is not None:
            near = near[
                : keep_between(origin, centre, axes, half + complex(loose, loose), near, bodies, shapes)
            ]
            shadows = cast_shadows(observer, near, False, roles, bodies, shapes, Shadows(*occlusion[0]))
            lines, shade = Lines(*occlusion[1]), occlusion[2]
        alike = _last_run(near, observer, bodies, roles) if encodes else len(bodies)
        for left in range(0, grid.columns, COLUMNS):
            look = Look(observer, bodies, shapes, roles, grid, centre - axes * half.conjugate(), axes, left)
            strip = strip_at(left, look.corner, axes, grid.cell, grid.rows, grid.columns)
            if occlusion is not None:
                fill_shade(origin, strip, loose, shadows.records, shade)
            claimed[:], k = 0, 0
            while k < len(near):
                count = used = waiting = 0
                while k < len(near) and used < ROWS:
                    slot, patch, k = near[k], patches[count], k + 1
                    body, hull = bodies[slot], hulls[slot]
                    patch.slot, patch.listed = slot, role_of(slot, observer, bodies, roles).listed
                    if patch.listed < 0 or not is_other(slot, observer, hulls):
                        continue
                    if is_missed(hull.owner, observer, dropout) or misses(
                        centre, axes, half, body, hull, corners
                    ):
                        continue
                    top, bottom = cover_body(body, hull, corners, strip, edge, spans, masks[used:])
                    patch.top, patch.bottom, patch.start = top, bottom, used - top
                    if grid.cone != ALL_ROUND:
                        if not meets_cone(observer, grid.cone, body, hull, corners):
                            continue
                        _keep_in_view(look, patch, masks)
                    if occlusion is not None:
                        waiting = _keep_lit(look, patch, shadows, shade, lines, waiting, masks)
                    count, used = count + (bottom > top), used + max(bottom - top, 0)
                if occlusion is not None:
                    check_lines(origin, lines, waiting, shadows, bodies, shapes, masks)
                for number in range(count):
                    patch, own = patches[number], values[index * size :]
                    slot, listed, start = patch.slot, patch.listed, patch.start
                    channel, value = (0, listed + 1) if grid.indexed else (listed, 1)
                    for row in range(patch.top, patch.bottom):
                        bits, taken = masks[np.uint64(start + row)], claimed[np.uint64(row)]
                        claimed[np.uint64(row)] |= bits if grid.closest else 0
                        first, fresh, won = row * grid.columns + left, bits & ~taken, 0
                        if bits & taken:
                            won = _cells_won(look, patch, row, bits & taken, alike, sided, claims)
                        if encodes:
                            _encode(first, fresh, won, slot, channel, np.float32(value), claims, own)
                        elif fresh | won:
                            if sightings == len(found.sightings) or marks + strip.columns > len(found.marks):
                                return -1, -1
                            known = sighted[slot]  # from an earlier row or strip
                            if not (earlier <= known < sightings and found.sightings[known].slot == slot):
                                note(
                                    found.sightings[sightings],
                                    index,
                                    observer,
                                    axes,
                                    slot,
                                    bodies[slot],
                                    listed,
                                )
                                sighted[slot], sightings = sightings, sightings + 1
                            marks = _mark(first, fresh, won, sighted[slot], claims, found, marks)
    return sightings, marks
