"""The record of a game's body, and kernels over it. Each would be a dozen NumPy calls, at every step."""

import numpy as np

from gridworld_sensors import limits
from gridworld_sensors.compiling import kernel, record
from gridworld_sensors.geometry.arrays import NONE
from gridworld_sensors.geometry.vectors import rotation
from gridworld_sensors.world.randomness import mix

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
def attach(states: np.ndarray, offsets: np.ndarray, addresses: np.ndarray, bodies: np.ndarray) -> bool:
    """Put shapes at offsets from their parents, whose states are rows of x, y, vx, vy, angle and spin.

    A parent's id is a hash of its address and its position, since a game may move one Rect about to stand for
    many things, and an engine reuses addresses. The address 0 means no parent. `bodies` is zeros of GIVEN.
    Returns whether all states are within the limit.
    """
    for k in range(len(bodies)):
        state, body = states[k], bodies[k]
        for column in range(len(state)):
            if not abs(state[column]) <= limits.MAGNITUDE:
                return False
        if addresses[k]:
            x, y = np.float64(state[0]).view(np.uint64), np.float64(state[1]).view(np.uint64)
            body.parent = mix(mix(mix(addresses[k]) ^ x) ^ y)
        body.kind, body.color, body.team, body.alive = k, NONE, NONE, True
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
    firsts: np.ndarray,
) -> bool:
    """Fill `bodies` and `hulls` from `given`, mirrored if `y_down`, then with `turn` added to the angles.

    For each kind of body, `kinds` has a HULL, and `labels` a row: its tag, and that tag's colour.
    `firsts` gets the first slot with each tag, or NONE. Returns whether any body has a team.
    """
    teams = False
    firsts.fill(NONE)
    for k in range(len(given) - 1, -1, -1):
        source, body = given[k], bodies[k]
        body.position, body.velocity = source.position, source.velocity
        body.angle, body.spin = source.angle, source.spin
        if y_down:
            body.position, body.velocity = body.position.conjugate(), body.velocity.conjugate()
            body.angle, body.spin = -body.angle, -body.spin
        body.angle += turn
        body.tag, body.team, body.alive = labels[source.kind, 0], source.team, source.alive
        body.owner, body.lifetime, firsts[body.tag] = NONE, NONE, k
        color = labels[source.kind, 1] if source.color == NONE else source.color
        body.color[0], body.color[1], body.color[2] = color >> 16, color >> 8 & 255, color & 255
        hulls[k] = kinds[source.kind]
        hulls[k].owner = hulls[k].wearer = k
        hulls[k].pointed, hulls[k].decor = source.pointed, source.decor
        teams |= source.team != NONE
    return teams


@kernel
def embody(
    given: np.ndarray, parents: np.ndarray, y_down: bool, hulls: np.ndarray, observers: np.ndarray
) -> None:
    """Move each observer to its shape's parent, and make all of that parent's shapes its own.

    `parents` are those of the observers' shapes, sorted.
    """
    for observer in observers:
        own = given[observer.slot]
        if own.parent:
            observer.position = own.origin.conjugate() if y_down else own.origin
            observer.velocity = own.origin_velocity.conjugate() if y_down else own.origin_velocity
    for k in range(len(given) if parents[-1] else 0):
        after = np.searchsorted(parents, given[k].parent, side="right")
        if given[k].parent and after and parents[after - 1] == given[k].parent:
            hulls[k].wearer = -after
