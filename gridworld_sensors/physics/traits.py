"""How the body in each slot moves and is placed, in the form that kernels read."""

from typing import NamedTuple

import numpy as np

from gridworld_sensors.compiling import helper, record
from gridworld_sensors.geometry.arrays import ShapeTables, row_of, shapes_of

KINDS = ("static", "dynamic", "trigger", "decor")
# NumPy integers, because Numba compiles a helper anew for each plain one that it is passed.
STATIC, DYNAMIC, TRIGGER, DECOR = np.arange(len(KINDS))

TRAITS = record(
    kind=np.int64,
    inverse_mass=float,  # 0 for what nothing moves
    inverse_inertia=float,  # 0 for what nothing spins
    centre=complex,  # of mass, in the body's frame
    gyration=float,
    drag=float,
    floor_friction=float,
    friction=float,
    bounce=float,
    acceleration=float,  # at full thrust
    turn_speed=float,
    low=complex,  # the corners of the region that it is placed in
    high=complex,
    clearance=float,
    any_angle=bool,
    ignores=np.int32,  # its row of the layout's `ignores`, where row 0 ignores nothing
)


class Model(NamedTuple):
    """All that stays the same through an episode of one world, slot by slot."""

    hulls: np.ndarray
    corners: np.ndarray
    traits: np.ndarray


class Settings(NamedTuple):
    """The numbers of a scene that a step needs."""

    h: float  # the seconds in a substep
    substeps: int
    max_speed: float
    mobile: int  # no slot from this one on can move
    dynamic: int  # and none from this one on is dynamic
    cell: float  # the side of a cell of the grid that orders contacts; see `pairs.ordering_grid`
    columns: int
    rows: int


@helper
def model_of(tables: ShapeTables, traits: np.ndarray, world: int) -> Model:
    hulls, corners = shapes_of(tables, world)
    return Model(hulls, corners, traits[row_of(traits, tables[2], world)])
