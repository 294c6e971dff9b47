"""Sets of cells, or of pixels, as one integer for each row, in which bit k stands for column k."""

import math
from typing import NamedTuple

import numpy as np

from gridworld_sensors.compiling import helper, shared
from gridworld_sensors.geometry.arrays import Record, count_parts, part_of
from gridworld_sensors.geometry.distance import axes_of, is_round
from gridworld_sensors.geometry.vectors import clamp, dot, scaled

COLUMNS = 62  # of a mask. A wider grid or picture is taken strip by strip.
EDGE = 1e-6  # the share of a cell's side by which a body must reach into the cell
FAR = 1e300
LANES = 4  # loops with no branch take so many elements at a time

# A half-plane, as the columns that it has of a row: above `[0] + [1] * row`, and up to `[2] + [3] * row`.
Bound = tuple[float, float, float, float]


class Strip(NamedTuple):
    """Some columns of a grid or a picture. Its frame has its top left corner as the origin."""

    corner: complex
    axes: complex
    cell: complex  # a cell's width and height
    rows: int
    columns: int


class Placed(NamedTuple):
    """A body in a strip's frame."""

    position: complex
    axes: complex
    radius: float
    shrink: float  # the factor on its core


@helper
def strip_at(left: int, corner: complex, axes: complex, cell: complex, rows: int, columns: int) -> Strip:
    """The strip from a column on, of a grid whose top left is at `corner`."""
    return Strip(corner + scaled(axes, left * cell.real), axes, cell, rows, min(columns - left, COLUMNS))


@shared
def padded(count: int) -> int:
    """A count rounded up, so that a loop has no slow remainder."""
    return -(-count // LANES) * LANES


@helper
def run_of(first: int | np.int32, last: int | np.int32) -> int:
    """The mask of the columns from `first` up to `last`, which is empty if they are in the other order."""
    return ((1 << int(last)) - 1) & (-1 << int(first))


@helper
def bound(normal: complex, at: float, cell: complex) -> Bound:
    """The cells whose centres, in a strip's frame, are further than `at` along a normal."""
    across, down = normal.real * cell.real, normal.imag * cell.imag
    rate = 1 / (across + math.copysign(1e-100, across))
    start, slope = (at + down / 2) * rate - 0.5, down * rate
    side = math.copysign(FAR, rate)
    return _lesser(start, side), slope, _greater(start, side), slope


@helper
def cover(
    a: Bound, b: Bound, c: Bound, d: Bound, left: float, right: float, top: int, out: np.ndarray
) -> None:
    """Fill `out`, the rows from `top` on, with the cells in four bounds, above `left` and up to `right`."""
    for k in range(len(out)):  # with no branch, and in 32 bits, it takes several rows at a time
        row, low, high = float(np.int32(top + k)), left, right
        low = _greater(_greater(low, a[0] + a[1] * row), b[0] + b[1] * row)
        low = _greater(_greater(low, c[0] + c[1] * row), d[0] + d[1] * row)
        high = _lesser(_lesser(high, a[2] + a[3] * row), b[2] + b[3] * row)
        high = _lesser(_lesser(high, c[2] + c[3] * row), d[2] + d[3] * row)
        out[k] = run_of(np.int32(_lesser(low, COLUMNS - 1.0) + 1), np.int32(_greater(high, -1.0) + 1))


@helper
def _greater(sure: float, other: float) -> float:
    return other if other > sure else sure


@helper
def _lesser(sure: float, other: float) -> float:
    return other if other < sure else sure


@helper
def misses(
    centre: complex, axes: complex, half: complex, body: Record, hull: Record, corners: np.ndarray
) -> bool:
    """Whether a turned rectangle is clear of a body's bounding circle, or beyond one of its sides."""
    offset = (body.position - centre) * axes.conjugate()
    if abs(offset.real) > half.real + hull.reach or abs(offset.imag) > half.imag + hull.reach:
        return True
    if is_round(hull) or hull.parts:
        return False
    back = axes_of(body, hull).conjugate()
    local, turn, beyond = (centre - body.position) * back, (axes * back).conjugate(), False
    for k in range(hull.first, hull.last):
        normal = corners[k].normal * turn
        extent = abs(normal.real) * half.real + abs(normal.imag) * half.imag
        beyond |= dot(local - corners[k].point, corners[k].normal) > extent + hull.radius + EDGE * half.real
    return beyond


@helper
def _place(body: Record, hull: Record, corners: np.ndarray, strip: Strip) -> Placed:
    """A thin segment is thickened to show on a border, and shortened so that its ends only touch."""
    radius, shrink, edge = hull.radius, 1.0, EDGE * min(strip.cell.real, strip.cell.imag)
    if hull.last - hull.first == 2 and radius < edge * 1.01:
        radius, shrink = edge * 1.01, max(1 - 4 * edge / corners[hull.first].length, 0.0)
    if hull.reach < 4 * edge:
        radius = 2 * edge
    back = strip.axes.conjugate()
    return Placed((body.position - strip.corner) * back, axes_of(body, hull) * back, radius, shrink)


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


@helper
def _side(placed: Placed, corner: Record, cell: complex, half: complex) -> Bound:
    """The cells, reaching `half` from their centres, that are not wholly beyond one side of a polygon."""
    normal = placed.axes * corner.normal
    extent = abs(normal.real) * half.real + abs(normal.imag) * half.imag
    return bound(-normal, -dot(placed.position, normal) - dot(corner.point, corner.normal) - extent, cell)


@helper
def _cover_quad(
    placed: Placed, quad: np.ndarray, strip: Strip, edge: float, out: np.ndarray
) -> tuple[int, int]:
    """Most walls are boxes, which are quicker to bound than to walk round."""
    cell, half = strip.cell, scaled(strip.cell, 0.5) - complex(edge, edge)
    left, right, low, high = FAR, -FAR, FAR, -FAR
    for k in range(4):
        point = placed.position + placed.axes * quad[k].point
        left, right = _lesser(left, point.real), _greater(right, point.real)
        low, high = _lesser(low, point.imag), _greater(high, point.imag)
    top, bottom = _cells_of(-high, -low, cell.imag, strip.rows, edge)
    first, last = _cells_of(left, right, cell.real, strip.columns, edge)
    if bottom <= top or last <= first:
        return 0, 0
    a, b = _side(placed, quad[0], cell, half), _side(placed, quad[1], cell, half)
    c, d = _side(placed, quad[2], cell, half), _side(placed, quad[3], cell, half)
    cover(a, b, c, d, first - 1.0, last - 1.0, top, out[: padded(bottom - top)])
    return top, bottom


@helper
def cover_body(
    body: Record,
    hull: Record,
    corners: np.ndarray,
    strip: Strip,
    edge: float,
    spans: np.ndarray,
    out: np.ndarray,
) -> tuple[int, int]:
    """The cells that a body reaches `edge` into. Returns a range of rows, whose masks are first in `out`.

    `spans`, (rows, 2), is scratch space, which holds infinity and its negative between calls. `out` must be
    `padded`.
    """
    placed = _place(body, hull, corners, strip)
    if hull.last - hull.first == 4 and placed.radius == 0 and not hull.parts:
        return _cover_quad(placed, corners[hull.first :], strip, edge, out)
    if hull.parts:  # a row may cross several, so all rows are returned
        out[: strip.rows] = 0
    top = bottom = 0
    for number in range(count_parts(hull)):
        top, bottom = _scan(placed, part_of(hull, corners, number), corners, strip.cell.imag, edge, spans)
        for row in range(top, bottom):
            first, last = _cells_of(spans[row, 0], spans[row, 1], strip.cell.real, strip.columns, edge)
            spans[row, 0], spans[row, 1] = math.inf, -math.inf
            if hull.parts:
                out[row] |= run_of(first, last)
            else:
                out[row - top] = run_of(first, last)
    return (0, strip.rows) if hull.parts else (top, bottom)
