"""The records that kernels work on.

There is one kind of shape: a convex polygon, its core, grown by a radius. A core of one corner makes a
circle, and one of two a segment.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from gridworld_sensors.compiling import record

Record: TypeAlias = Any  # one element of a structured array

# What changes, for each body of each world.
BODY = record(
    position=complex,
    velocity=complex,
    angle=float,
    spin=float,
    tag=np.int32,
    alive=bool,
    color=(np.uint8, 3),
)

# The shape of the body in one slot, the same in all worlds.
FORM = record(
    radius=float,
    reach=float,  # from the body's position to its furthest point
    area=float,
    first=np.int32,  # its core is corners[first:last], counter-clockwise
    last=np.int32,
    owner=np.int32,  # shapes with one owner are parts of one body, and do not see each other
    pointed=bool,  # whether pictures mark the way it faces
)

# A corner of a core, and the side that runs from it to the next, in the body's frame.
CORNER = record(point=complex, normal=complex, length=float)

# An observer. `axes` is its right-hand direction, so forward is `axes * 1j`.
EYE = record(
    position=complex,
    velocity=complex,
    axes=complex,
    angle=float,
    spin=float,
    world=np.int32,
    slot=np.int32,
)


class Shapes(NamedTuple):
    forms: np.ndarray  # (bodies,) of FORM
    corners: np.ndarray  # of CORNER
