"""Kernels that take in bodies from outside. Each would be a dozen NumPy calls, at every step."""

import numpy as np

from gridworld_sensors import limits
from gridworld_sensors.compiling import kernel, record
from gridworld_sensors.geometry.arrays import NONE
from gridworld_sensors.geometry.vectors import rotation

# A body as its game gives it. In an engine, one rigid body, the parent, may carry several of these.
GIVEN = record(
    position=complex,
    velocity=complex,
    angle=float,
    spin=float,
    kind=np.int32,  # which of its list's tags and outlines it has
    color=np.int32,  # 0xRRGGBB, or NONE for its tag's
    team=np.int16,
    alive=bool,
    pointed=bool,
    decor=bool,
    compound=bool,  # whether it shares a buffer's row with its parent's other shapes
    parent=np.uint64,  # an id, or 0 for a shape that stands alone
    origin=complex,  # the parent's position
    origin_velocity=complex,
)


@kernel
def attach(states: np.ndarray, offsets: np.ndarray, parents: np.ndarray, bodies: np.ndarray) -> bool:
    """Put shapes at offsets from their parents, whose states are rows of x, y, vx, vy, angle and spin.

    `bodies` is zeros of GIVEN. Returns whether all states are within the limit.
    """
    for k in range(len(bodies)):
        state, body = states[k], bodies[k]
        for column in range(len(state)):
            if not abs(state[column]) <= limits.MAGNITUDE:
                return False
        body.kind, body.color, body.team, body.alive, body.parent = k, NONE, NONE, True, parents[k]
        body.origin, body.origin_velocity = complex(state[0], state[1]), complex(state[2], state[3])
        body.position = body.origin + offsets[k] * rotation(state[4])
        body.velocity, body.angle, body.spin = body.origin_velocity, state[4], state[5]
    return True


@kernel
def lay_tiles(numbers: np.ndarray, width: float, height: float, bodies: np.ndarray) -> None:
    """Fill `bodies`, zeros of GIVEN, with one for each tile that is not 0. Kinds are numbered from 1."""
    count = 0
    for row in range(numbers.shape[0]):
        for column in range(numbers.shape[1]):
            if numbers[row, column]:
                body = bodies[count]
                body.position, body.kind = complex(column * width, row * height), numbers[row, column] - 1
                body.color, body.team, body.alive = NONE, NONE, True
                count += 1


@kernel
def join(first: np.ndarray, second: np.ndarray, kinds: int, both: np.ndarray) -> None:
    """Copy two lists into one, with the kinds of the second after the `kinds` of the first."""
    for k in range(len(first)):
        both[k] = first[k]
    for k in range(len(second)):
        both[len(first) + k] = second[k]
        both[len(first) + k].kind += kinds


@kernel
def restate(
    given: np.ndarray,
    labels: np.ndarray,
    kinds: np.ndarray,
    y_down: bool,
    turn: float,
    bodies: np.ndarray,
    hulls: np.ndarray,
) -> bool:
    """Fill `bodies` and `hulls` from `given`, mirrored if `y_down`, then with `turn` added to the angles.

    For each kind of body, `kinds` has a HULL, and `labels` a row: its tag, and that tag's colour.
    Returns whether any body has a team.
    """
    teams = False
    for k in range(len(given)):
        source, body = given[k], bodies[k]
        body.position, body.velocity = source.position, source.velocity
        body.angle, body.spin = source.angle, source.spin
        if y_down:
            body.position, body.velocity = body.position.conjugate(), body.velocity.conjugate()
            body.angle, body.spin = -body.angle, -body.spin
        body.angle += turn
        body.tag, body.team, body.alive = labels[source.kind, 0], source.team, source.alive
        body.owner, body.lifetime = NONE, NONE
        color = labels[source.kind, 1] if source.color == NONE else source.color
        body.color[0], body.color[1], body.color[2] = color >> 16, color >> 8 & 255, color & 255
        hulls[k] = kinds[source.kind]
        hulls[k].owner, hulls[k].pointed, hulls[k].decor = k, source.pointed, source.decor
        teams |= source.team != NONE
    return teams


@kernel
def embody(given: np.ndarray, y_down: bool, hulls: np.ndarray, observers: np.ndarray) -> bool:
    """Move each observer to its shape's parent, and make all of that parent's shapes its own.

    `hulls` is (worlds, bodies). Returns False if that would change what the others see, and so each needs
    a world of its own.
    """
    for row in range(len(observers)):
        observer = observers[row]
        own, owner = given[observer.slot], hulls[observer.world, observer.slot].owner
        if not own.parent:
            continue
        observer.position = own.origin.conjugate() if y_down else own.origin
        observer.velocity = own.origin_velocity.conjugate() if y_down else own.origin_velocity
        for k in range(len(given)):
            if given[k].parent == own.parent and hulls[observer.world, k].owner != owner:
                if len(hulls) < len(observers):
                    return False
                hulls[observer.world, k].owner = owner
    return True
