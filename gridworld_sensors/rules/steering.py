"""Pieces of scripted play: for a Task's arrays, and beneath those for one agent, as a `Body` calls them."""

import math
from typing import Any

import numpy as np

from gridworld_sensors.compiling import Entries, kernel, shared

TURN = 0.4  # radians in one step, for a default Agent


def steer(direction: np.ndarray) -> np.ndarray:
    """The commands that take agents along directions in their own frames, of shape (..., 2).

    An agent turns towards its direction, and thrusts once that is well ahead. A zero direction idles.
    """
    commands = _filled((*np.shape(direction)[:-1], 2), direction)
    _STEER[False](commands.reshape(-1, 2))
    return commands


def rotated(vectors: np.ndarray, angle: np.ndarray) -> np.ndarray:
    """`vectors`, (..., 2), turned counter-clockwise by `angle`. Minus an agent's gives them in its frame."""
    x, y, cos, sin = vectors[..., 0], vectors[..., 1], np.cos(angle), np.sin(angle)
    right = cos * x - sin * y
    turned = np.empty((*right.shape, 2), right.dtype)
    turned[..., 0], turned[..., 1] = right, sin * x + cos * y
    return turned


def cheapest(offsets: np.ndarray, alive: np.ndarray) -> np.ndarray:
    """Of some `offsets`, the one for each agent that is quickest to turn to and reach: (worlds, agents, 2).

    `offsets` are `world.offsets`, and `alive` is (worlds, bodies). With no body, the result is zero.
    """
    worlds, agents, bodies, _ = offsets.shape
    best = np.zeros((worlds, agents, 2))
    _pick_cheapest(_filled(offsets.shape, offsets), _filled((worlds, bodies), alive, bool), best)
    return best


def swerve(target: np.ndarray, hazards: np.ndarray, alive: np.ndarray, berth: float) -> np.ndarray:
    """Bend the way to `target`, (worlds, agents, 2), so as to pass hazards' centres by `berth` or more.

    `hazards` are `world.offsets`, and `alive` is (worlds, bodies). The result is a direction.
    """
    worlds, agents, bodies = shape = np.broadcast(target[..., :1], hazards[..., 0]).shape
    ways, hazards = _filled((worlds, agents, 2), target), _filled((*shape, 2), hazards)
    alive = _filled((worlds, bodies), alive, bool)
    _swerve_all(ways, hazards, alive, _filled(shape, berth))
    return ways


def _filled(shape: tuple[int, ...], values: Any, dtype: type = float) -> np.ndarray:
    """A new array, so that a kernel meets one type and one layout, and shapes that fit."""
    array: np.ndarray = np.empty(shape, dtype)
    array[...] = values
    return array


@shared
def cost_of(right: float, ahead: float) -> float:
    """The way to a place in an agent's frame, and the turn towards it, as one distance."""
    return math.sqrt(right * right + ahead * ahead) + 1.5 * abs(math.atan2(right, ahead + 0.0))


@shared
def bend_for(x: float, y: float, hazard_x: float, hazard_y: float, berth: float) -> float:
    """How far to the left, for each unit ahead, a hazard bends the way to (x, y). Both are from the agent."""
    distance = max(math.sqrt(x * x + y * y), 1e-9)
    along, aside = (x * hazard_x + y * hazard_y) / distance, (x * hazard_y - y * hazard_x) / distance
    if abs(aside) < berth and 0 < along < min(4 * berth, distance):
        return (aside - math.copysign(berth, aside)) / max(along, 0.25 * berth)
    return 0.0


@shared
def commands_for(right: float, ahead: float) -> tuple[float, float]:
    """The (forward, turn) that take an agent along a direction in its frame. NaN stays, to be reported."""
    bearing = math.atan2(-right, ahead + 0.0)
    thrust, turn = 2.5 - 2.5 * abs(bearing), bearing / TURN
    forward = 0.0 if thrust < 0 or (right == 0 and ahead == 0) else 1.0 if thrust > 1 else thrust
    return forward, -1.0 if turn < -1 else 1.0 if turn > 1 else turn


@kernel
def _steer_all(rows: np.ndarray) -> None:
    """Replace directions by commands."""
    for k in range(len(rows)):
        rows[k, 0], rows[k, 1] = commands_for(rows[k, 0], rows[k, 1])


_STEER = Entries(_steer_all)


@kernel
def _pick_cheapest(offsets: np.ndarray, alive: np.ndarray, best: np.ndarray) -> None:
    for world in range(offsets.shape[0]):
        for agent in range(offsets.shape[1]):
            least = math.inf
            for body in range(offsets.shape[2]):
                x, y = offsets[world, agent, body, 0], offsets[world, agent, body, 1]
                if alive[world, body] and x * x + y * y <= least * least and cost_of(x, y) < least:
                    best[world, agent, 0], best[world, agent, 1], least = x, y, cost_of(x, y)


@kernel
def _swerve_all(targets: np.ndarray, hazards: np.ndarray, alive: np.ndarray, berths: np.ndarray) -> None:
    """Replace targets by ways."""
    for world in range(hazards.shape[0]):
        for agent in range(hazards.shape[1]):
            x, y, bend = targets[world, agent, 0], targets[world, agent, 1], 0.0
            for body in range(hazards.shape[2]):
                if alive[world, body]:
                    hazard = hazards[world, agent, body]
                    bend += bend_for(x, y, hazard[0], hazard[1], berths[world, agent, body])
            distance = max(math.hypot(x, y), 1e-9)
            targets[world, agent, 0] = (x - y * bend) / distance
            targets[world, agent, 1] = (y + x * bend) / distance
