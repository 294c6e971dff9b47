"""Which cells of an observer's grid each body overlaps, found by walking the body's rows."""

import math
from typing import NamedTuple

import numpy as np

from gridworld_sensors.compiling import helper, kernel
from gridworld_sensors.geometry.arrays import Record, Shapes, ShapeTables, shapes_of
from gridworld_sensors.geometry.distance import axes_of, is_round, nearest_point
from gridworld_sensors.geometry.eyes import Finds, find_screens, is_other, is_visible, note
from gridworld_sensors.geometry.vectors import clamp, dot, length, scaled

EDGE = 1e-6  # the share of a cell's side by which a body must reach into the cell


class Lattice(NamedTuple):
    rows: int
    columns: int
    cell: complex  # a cell's width and height
    offset: complex  # of the grid's centre from the observer, in the grid's frame
    rotate: bool
    closest: bool  # whether a cell keeps one body
    occluded: bool


class Stamp(NamedTuple):
    """A body in the grid's frame, with the grid's top left corner as the origin."""

    position: complex
    axes: complex
    radius: float
    shrink: float  # the factor on its core


@helper
def _stamp(
    body: Record, form: Record, corner: complex, axes: complex, edge: float, corners: np.ndarray
) -> Stamp:
    """A thin segment is thickened to show on a border, and shortened so that its ends only touch."""
    radius, shrink = form.radius, 1.0
    if form.last - form.first == 2 and radius < edge * 1.01:
        radius, shrink = edge * 1.01, max(1 - 4 * edge / corners[form.first].length, 0.0)
    if form.reach < 4 * edge:
        radius = 2 * edge
    back = axes.conjugate()
    return Stamp((body.position - corner) * back, axes_of(body, form) * back, radius, shrink)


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
    stamp: Stamp, form: Record, corners: np.ndarray, height: float, edge: float, spans: np.ndarray
) -> tuple[int, int]:
    """Widen each row's span of x to hold a body, by walking its outline. Returns the range of rows met."""
    top, bottom = len(spans), 0
    for k in range(form.first, form.last):
        corner = corners[k]
        start = stamp.position + scaled(stamp.axes * corner.point, stamp.shrink)
        if stamp.radius:  # the disc round this corner
            depth = -start.imag
            first, last = _cells_of(depth - stamp.radius, depth + stamp.radius, height, len(spans), edge)
            top, bottom = min(top, first), max(bottom, last)
            for row in range(first, last):
                away = max(row * height + edge - depth, depth - (row + 1) * height + edge, 0.0)
                half = math.sqrt(max(stamp.radius**2 - away**2, 0.0))
                _widen(spans, row, start.real - half, start.real + half)
        normal = stamp.axes * corner.normal
        run = scaled(complex(-normal.imag, normal.real), corner.length * stamp.shrink)
        if abs(run.imag) > 1e-200:  # the side that follows it, unless that is level
            start += scaled(normal, stamp.radius)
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
def _beats(
    slot: int, rival: int, origin: complex, centre: complex, bodies: np.ndarray, shapes: Shapes
) -> bool:
    """Whether a body takes a cell from an earlier one: if it is closer, or as close and smaller."""
    form, other = shapes.forms[slot], shapes.forms[rival]
    ours = length(nearest_point(centre, bodies[slot], form, shapes.corners) - origin)
    theirs = length(nearest_point(centre, bodies[rival], other, shapes.corners) - origin)
    if abs(ours - theirs) > 1e-9 + 1e-14 * length(origin):
        return ours < theirs
    return form.area < other.area * (1 - 1e-9)


@helper
def _candidates(
    centre: complex, axes: complex, half: complex, bodies: np.ndarray, forms: np.ndarray, near: np.ndarray
) -> int:
    """List the bodies whose bounding circles may meet a turned rectangle. It has no branch to mispredict."""
    count = 0
    for slot in range(len(bodies)):
        offset, reach = (bodies[slot].position - centre) * axes.conjugate(), forms[slot].reach
        near[count] = slot
        count += (abs(offset.real) <= half.real + reach) & (abs(offset.imag) <= half.imag + reach)
    return count


@helper
def _misses(
    centre: complex, axes: complex, half: complex, body: Record, form: Record, corners: np.ndarray
) -> bool:
    """Whether a turned rectangle lies wholly beyond one side of a body, as it often does of a long wall."""
    back = axes_of(body, form).conjugate()
    local, turn = (centre - body.position) * back, (axes * back).conjugate()
    for k in range(form.first, form.last):
        normal = corners[k].normal * turn
        extent = abs(normal.real) * half.real + abs(normal.imag) * half.imag
        if dot(local - corners[k].point, corners[k].normal) > extent + form.radius + EDGE * half.real:
            return True
    return False


@kernel
def detect_cells(
    worlds: np.ndarray,
    tables: ShapeTables,
    eyes: np.ndarray,
    roles: np.ndarray,
    lattice: Lattice,
    finds: Finds,
    integers: np.ndarray,
    spans: np.ndarray,
) -> tuple[int, int]:
    """Fill `finds`. Returns the number of sightings and of marks, or -1 twice if either does not fit.

    `integers`, of shape (cells + bodies,), and `spans`, of shape (rows, 2), are scratch space.
    """
    lattice, finds, slots = Lattice(*lattice), Finds(*finds), worlds.shape[1]
    claims, near = integers[slots:], integers[:slots]  # a claim is the mark that holds a cell
    claims[:], spans[:, 0], spans[:, 1] = -1, math.inf, -math.inf
    width, height = lattice.cell.real, lattice.cell.imag
    half = complex(lattice.columns * width / 2, lattice.rows * height / 2)
    edge, slack = EDGE * min(width, height), length(lattice.cell) / 2
    sight = length(half) + length(lattice.offset) + slack
    sightings = marks = 0
    for e in range(len(eyes)):
        eye, bodies, earliest = eyes[e], worlds[eyes[e].world], marks
        shapes = shapes_of(tables, eye.world)
        forms, corners = shapes
        axes = eye.axes if lattice.rotate else 1 + 0j
        centre = eye.position + axes * lattice.offset
        corner = centre - axes * half.conjugate()
        hiding = find_screens(eye, sight, bodies, forms, roles, finds.screens) if lattice.occluded else 0
        screens = finds.screens[:hiding]
        for k in range(_candidates(centre, axes, half, bodies, forms, near)):
            slot = int(near[k])
            body, form = bodies[slot], forms[slot]
            if roles[body.tag].listed < 0 or not is_other(slot, eye, bodies, forms):
                continue
            if not is_round(form) and _misses(centre, axes, half, body, form, corners):
                continue
            stamp, shown = _stamp(body, form, corner, axes, edge, corners), False
            top, bottom = _scan(stamp, form, corners, height, edge, spans)
            if sightings == len(finds.sightings) or marks + (bottom - top) * lattice.columns > len(
                finds.marks
            ):
                return -1, -1
            for row in range(top, bottom):
                first, last = _cells_of(spans[row, 0], spans[row, 1], width, lattice.columns, edge)
                spans[row, 0], spans[row, 1] = math.inf, -math.inf
                for column in range(first, last):
                    cell, mark = row * lattice.columns + column, marks
                    contested = lattice.closest and claims[cell] >= earliest
                    if contested or hiding:
                        place = corner + axes * complex((column + 0.5) * width, -(row + 0.5) * height)
                        if hiding and not is_visible(
                            eye.position, place, slack, slot, screens, bodies, shapes
                        ):
                            continue
                        if contested:
                            mark = claims[cell]
                            rival = finds.sightings[finds.marks[mark].sighting].slot
                            if not _beats(slot, rival, eye.position, place, bodies, shapes):
                                continue
                    finds.marks[mark].sighting, finds.marks[mark].cell = sightings, cell
                    claims[cell], shown = mark, True
                    marks += not contested
            if shown:
                note(finds.sightings[sightings], e, eye, axes, slot, body, roles[body.tag].listed)
                sightings += 1
    return sightings, marks
