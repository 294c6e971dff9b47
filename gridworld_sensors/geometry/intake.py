"""Taking in bodies from outside. Each of these would be a dozen NumPy calls, at every step."""

import numpy as np

from gridworld_sensors import limits
from gridworld_sensors.compiling import kernel, record
from gridworld_sensors.geometry.vectors import rotation

# What a BODY leaves out. In an engine, one rigid body, the parent, may carry several shapes.
PART = record(
    parent=np.uint64,  # an id, or 0 for a shape that stands alone
    origin=complex,  # the parent's position
    motion=complex,  # and its velocity
    painted=bool,  # whether it has a colour of its own
    pointed=bool,
)


@kernel
def attach(
    states: np.ndarray, offsets: np.ndarray, parents: np.ndarray, bodies: np.ndarray, parts: np.ndarray
) -> tuple[bool, bool]:
    """Put shapes at offsets from their parents, whose states are rows of x, y, vx, vy, angle and spin.

    Returns whether all states are within the limit, and whether some shape is off a spinning parent's origin.
    """
    sound, swinging = True, False
    for k in range(len(bodies)):
        state, body, part = states[k], bodies[k], parts[k]
        for column in range(len(state)):
            sound &= abs(state[column]) <= limits.MAGNITUDE
        if not sound:
            break
        part.parent = parents[k]
        part.origin, part.motion = complex(state[0], state[1]), complex(state[2], state[3])
        body.position = part.origin + offsets[k] * rotation(state[4])
        body.velocity, body.angle, body.spin, body.alive = part.motion, state[4], state[5], True
        swinging |= offsets[k] != 0 and state[5] != 0
    return sound, swinging


@kernel
def restate(
    given: np.ndarray, parts: np.ndarray, looks: np.ndarray, y_down: bool, turn: float, bodies: np.ndarray
) -> None:
    """Copy bodies, mirrored if `y_down`, then with `turn` added to their angles.

    Each row of `looks` is a body's tag, then the red, green and blue that it has unless it is painted.
    """
    for k in range(len(bodies)):
        bodies[k] = given[k]
        body = bodies[k]
        if y_down:
            body.position, body.velocity = body.position.conjugate(), body.velocity.conjugate()
            body.angle, body.spin = -body.angle, -body.spin
        body.angle, body.tag = body.angle + turn, looks[k, 0]
        for channel in range(0 if parts[k].painted else 3):
            body.color[channel] = looks[k, 1 + channel]


@kernel
def embody(parts: np.ndarray, y_down: bool, given: np.ndarray, forms: np.ndarray, eyes: np.ndarray) -> None:
    """Copy forms, making all the shapes of the observer's parent its own, and move its eye to that parent."""
    eye = eyes[0]
    own = parts[eye.slot]
    for k in range(len(forms)):
        forms[k] = given[k]
        forms[k].pointed = parts[k].pointed
        if own.parent and parts[k].parent == own.parent:
            forms[k].owner = eye.slot
    if own.parent:
        eye.position = own.origin.conjugate() if y_down else own.origin
        eye.velocity = own.motion.conjugate() if y_down else own.motion
