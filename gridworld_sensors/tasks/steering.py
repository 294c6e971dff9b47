"""Pieces of scripted play."""

import numpy as np

TURN = 0.4  # radians in one step, for a default Agent


def steer(direction: np.ndarray) -> np.ndarray:
    """The commands that take agents along directions in their own frames, of shape (..., 2).

    An agent turns towards its direction, and thrusts once that is well ahead. A zero direction idles.
    """
    right, ahead = direction[..., 0], direction[..., 1]
    bearing = np.arctan2(-right, ahead + 0.0)
    thrust = np.clip(2.5 - 2.5 * np.abs(bearing), 0, 1) * ((right != 0) | (ahead != 0))
    return np.stack([thrust, np.clip(bearing / TURN, -1, 1)], axis=-1)


def rotated(vectors: np.ndarray, angle: np.ndarray) -> np.ndarray:
    """Vectors of shape (..., 2), turned counter-clockwise. By minus an agent's angle, into its frame."""
    x, y, cos, sin = vectors[..., 0], vectors[..., 1], np.cos(angle), np.sin(angle)
    return np.stack([cos * x - sin * y, sin * x + cos * y], axis=-1)


def cheapest(offsets: np.ndarray, alive: np.ndarray) -> np.ndarray:
    """Of `world.offsets`, the one for each agent that is quickest to turn to and reach: (worlds, agents, 2).

    `alive` is (worlds, bodies). With no body, the result is zero.
    """
    if not offsets.shape[2]:
        return np.zeros((*offsets.shape[:2], 2))
    right, ahead = offsets[..., 0], offsets[..., 1]
    cost = np.hypot(right, ahead) + 1.5 * np.abs(np.arctan2(right, ahead))
    best = np.where(alive[:, None], cost, np.inf).argmin(axis=-1)
    return np.take_along_axis(offsets, best[..., None, None], axis=2)[:, :, 0] * np.any(
        alive[:, None], axis=2, keepdims=True
    )


def swerve(target: np.ndarray, hazards: np.ndarray, alive: np.ndarray, berth: float) -> np.ndarray:
    """Bend the way to `target`, (worlds, agents, 2), so as to pass hazards' centres by `berth` or more.

    `hazards` are `world.offsets`, and `alive` is (worlds, bodies). The result is a direction.
    """
    distance = np.hypot(target[..., :1], target[..., 1:])
    way = target / np.maximum(distance, 1e-9)
    left = np.stack([-way[..., 1], way[..., 0]], axis=-1)
    along, aside = ((hazards * axis[:, :, None]).sum(axis=-1) for axis in (way, left))
    threat = (
        alive[:, None] & (along > 0) & (along < np.minimum(distance, 4 * berth)) & (np.abs(aside) < berth)
    )
    dodge = (aside - np.copysign(berth, aside)) / np.maximum(along, 0.25 * berth)
    return way + left * (dodge * threat).sum(axis=-1, keepdims=True)
