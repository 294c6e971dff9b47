"""How the body in each slot moves and is placed, in the form that kernels read."""

from typing import Any, NamedTuple

import numpy as np

from gridworld_sensors.compiling import helper, record, shared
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
    leader=np.int32,  # in a step, the first of the bodies that it is attached to, itself included; or NONE
    shift=complex,  # how far that has taken `centre` from its own
    span=float,  # for a leader, from `centre` to the furthest point of any of them
    scale=float,
    mass=float,
    thrust=float,
)


@shared
def weigh(traits: Any, declared: Any) -> None:
    """Set what follows from the scale, the mass and the thrust, in one record of TRAITS or in an array."""
    traits["inverse_mass"] = (declared["inverse_mass"] > 0) / traits["mass"]
    # As ratios, so that a body that keeps its mass and its scale keeps its inertia to the last bit.
    lighter = declared["mass"] / traits["mass"]
    traits["inverse_inertia"] = declared["inverse_inertia"] * lighter / (traits["scale"] * traits["scale"])
    traits["acceleration"] = traits["thrust"] * traits["inverse_mass"]


class Model(NamedTuple):
    """All that stays the same through a step of one world, slot by slot."""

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
