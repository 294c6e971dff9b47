"""The records that kernels work on.

There is one kind of shape: a polygon, its core, grown by a radius. A core of one corner makes a circle, and
one of two a segment. A concave core is also kept as convex parts, for the kernels that need those.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from gridworld_sensors.compiling import helper, record

Record: TypeAlias = Any  # one element of a structured array

# What changes, for each body of each world.
BODY = record(
    position=complex,
    velocity=complex,
    angle=float,
    spin=float,
    tag=np.int16,
    team=np.int16,  # or NONE
    owner=np.int32,  # the slot of the body that emitted it, or NONE
    lifetime=np.int32,  # the steps that it has left, or NONE if there is no end to them
    alive=bool,
    color=(np.uint8, 3),
)
NONE = -1

# The shape of the body in one slot.
HULL = record(
    radius=float,
    reach=float,  # from the body's position to its furthest point; for a part, plus the way to its owner
    area=float,
    first=np.int32,  # its core is corners[first:last], counter-clockwise
    last=np.int32,
    owner=np.int32,  # shapes with one owner share a row of a buffer, and do not hide one another
    wearer=np.int32,  # its own slot, or a negative number that all the shapes of one observer share
    pointed=bool,  # whether pictures mark the way it faces
    decor=bool,  # whether it is only ever drawn
    trigger=bool,  # whether bodies pass over it, so that it is drawn under them
    lingers=bool,  # whether its own camera shows it, though it is not alive
    parts=np.uint8,  # how many convex ones a concave core has, or else 0; see `part_of`
)

# A corner of a core, and the side that runs from it to the next, in the body's frame.
CORNER = record(point=complex, normal=complex, length=float)

# An observer. `axes` is its right-hand direction, so forward is `axes * 1j`.
OBSERVER = record(
    position=complex,
    velocity=complex,
    axes=complex,
    angle=float,
    spin=float,
    world=np.int64,  # NumPy indexes with these at twice the speed of narrower ones
    slot=np.int64,
)


class Part(NamedTuple):
    """A convex shape, or a convex part of a concave one. It stands in for a HULL."""

    first: int
    last: int
    radius: float
    reach: float  # from its origin
    origin: complex  # in the body's frame
    parts: int  # 0


class Shapes(NamedTuple):
    """The shapes of one world."""

    hulls: np.ndarray  # (bodies,) of HULL
    corners: np.ndarray  # of CORNER


class ShapeTables(NamedTuple):
    """The shapes of a batch, read-only. A table has one row if all worlds share it; see `row_of`."""

    hulls: np.ndarray  # (rows, bodies) of HULL
    corners: np.ndarray  # (rows, corners) of CORNER
    rows: np.ndarray  # (worlds,) each world's row, so that a part of a batch need not copy the tables


def read_only(array: np.ndarray) -> np.ndarray:
    """A view that refuses writes."""
    view = array.view()
    view.setflags(write=False)
    return view


_NO_ROWS = read_only(np.zeros(1, np.int64))


def shared(shapes: Shapes) -> ShapeTables:
    """The tables of a batch whose worlds all have these shapes."""
    return ShapeTables(read_only(shapes.hulls[None]), read_only(shapes.corners[None]), _NO_ROWS)


@helper
def count_parts(hull: Record) -> int:
    return max(int(hull.parts), 1)


@helper
def part_of(hull: Record, corners: np.ndarray, number: int) -> Part:
    """After a concave core comes a row for each part, and then their corners.

    That row's `point` and `length` are a circle round the part, and so scale with the body. Its `normal` has
    where the part's corners start and stop, counted from the core's first.
    """
    first, last = hull.first + 0, hull.last + 0  # as 64 bits, which a part's are
    if not hull.parts:
        return Part(first, last, hull.radius, hull.reach, 0j, 0)
    row = corners[last + number]
    start, stop = first + int(row.normal.real), first + int(row.normal.imag)
    return Part(start, stop, hull.radius, row.length + hull.radius, row.point, 0)


def corner_counts(shapes: Shapes) -> np.ndarray:
    """The rows of `corners` that each hull takes, those of its parts included."""
    hulls, corners = shapes
    with_parts = corners["normal"].imag[hulls["last"] + hulls["parts"] - 1].astype(int)
    return np.where(hulls["parts"], with_parts, hulls["last"] - hulls["first"])


@helper
def row_of(table: np.ndarray, rows: np.ndarray, world: int) -> int:
    """One world's row of a table that may differ by world."""
    return rows[world] if len(table) > 1 else 0


@helper
def shapes_of(tables: ShapeTables, world: int) -> Shapes:
    """`tables` may be a plain tuple."""
    hulls, corners, rows = tables
    return Shapes(hulls[row_of(hulls, rows, world)], corners[row_of(corners, rows, world)])
