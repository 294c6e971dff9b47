"""Which cells of an observer's grid each body overlaps, found by walking the body's rows."""

import math
from typing import NamedTuple

import numpy as np

from gridworld_sensors.compiling import helper, kernel
from gridworld_sensors.geometry.arrays import Record, Shapes
from gridworld_sensors.geometry.distance import axes_of, is_round, nearest_point
from gridworld_sensors.geometry.eyes import Finds, find_screens, is_other, is_visible, note
from gridworld_sensors.geometry.vectors import clamp, length, scaled, within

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
def _extent(stamp: Stamp, form: Record, corners: np.ndarray, low: float, high: float) -> tuple[float, float]:
    """The least and greatest x of the part of a body with y from low to high."""
    left, right = math.inf, -math.inf
    for k in range(form.first, form.last):
        corner = corners[k]
        start = stamp.position + scaled(stamp.axes * corner.point, stamp.shrink)
        away = max(low - start.imag, start.imag - high, 0.0)
        if away <= stamp.radius:
            half = math.sqrt(stamp.radius**2 - away**2)
            left, right = min(left, start.real - half), max(right, start.real + half)
        normal = stamp.axes * corner.normal
        start += scaled(normal, stamp.radius)
        rise = normal.real * corner.length * stamp.shrink
        for y in (low, high):
            if rise and min(rise, 0.0) <= y - start.imag <= max(rise, 0.0):
                x = start.real - (y - start.imag) * normal.imag / normal.real
                left, right = min(left, x), max(right, x)
    return left, right


@helper
def _height(stamp: Stamp, form: Record, corners: np.ndarray) -> tuple[float, float]:
    low = high = 0.0
    if not is_round(form):
        low, high = math.inf, -math.inf
        for k in range(form.first, form.last):
            y = (stamp.axes * corners[k].point).imag
            low, high = min(low, y), max(high, y)
    return stamp.position.imag + low - stamp.radius, stamp.position.imag + high + stamp.radius


@helper
def _span(low: float, high: float, side: float, count: int) -> tuple[int, int]:
    """The first cell, and the one after the last, that an interval meets along one axis."""
    return int(clamp(low / side, 0.0, float(count))), math.ceil(clamp(high / side, 0.0, float(count)))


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


@kernel
def detect_cells(
    worlds: np.ndarray,
    shapes: Shapes,
    eyes: np.ndarray,
    roles: np.ndarray,
    lattice: Lattice,
    finds: Finds,
    claims: np.ndarray,
) -> tuple[int, int]:
    """Fill `finds`. Returns the number of sightings and of marks, or -1 twice if either does not fit.

    `claims` is scratch space, one int for each cell: the mark that holds it.
    """
    forms, corners = shapes
    width, height = lattice.cell.real, lattice.cell.imag
    edge = EDGE * min(width, height)
    to_corner = complex(-lattice.columns * width / 2, lattice.rows * height / 2)
    reach, slack = length(to_corner), length(lattice.cell) / 2
    sight = reach + length(lattice.offset) + slack
    sightings = marks = 0
    claims[:] = -1
    for e in range(len(eyes)):
        eye, bodies, earliest = eyes[e], worlds[eyes[e].world], marks
        axes = eye.axes if lattice.rotate else 1 + 0j
        centre = eye.position + axes * lattice.offset
        corner = centre + axes * to_corner
        hiding = find_screens(eye, sight, bodies, forms, roles, finds.screens) if lattice.occluded else 0
        screens = finds.screens[:hiding]
        for slot in range(len(bodies)):
            body, form = bodies[slot], forms[slot]
            if not within(body.position - centre, reach + form.reach) or roles[body.tag].listed < 0:
                continue
            if not is_other(slot, eye, bodies, forms):
                continue
            if sightings == len(finds.sightings):
                return -1, -1
            stamp, shown = _stamp(body, form, corner, axes, edge, corners), False
            bottom, top = _height(stamp, form, corners)
            first_row, last_row = _span(edge - top, -bottom - edge, height, lattice.rows)
            for row in range(first_row, last_row):
                left, right = _extent(stamp, form, corners, edge - (row + 1) * height, -edge - row * height)
                first, last = _span(left + edge, right - edge, width, lattice.columns)
                if marks + last - first > len(finds.marks):
                    return -1, -1
                for column in range(first, last):
                    cell, mark = row * lattice.columns + column, marks
                    contested = lattice.closest and claims[cell] >= earliest
                    if contested or len(screens):
                        place = corner + axes * complex((column + 0.5) * width, -(row + 0.5) * height)
                        if len(screens) and not is_visible(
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
