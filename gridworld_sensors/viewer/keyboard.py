"""A person at the keys, as a Policy."""

import itertools
import time
from collections.abc import Mapping
from typing import Any

import numpy as np
import pygame
from gymnasium import spaces

from gridworld_sensors.policies.policy import Policy, Request

REPEAT = 0.3  # seconds for which a key is held before it counts again, in a game of turns
ARROWS = {"up": "w", "left": "a", "down": "s", "right": "d"}
_NAMED = {
    getattr(pygame, f"K_{name.upper()}"): name for name in (*ARROWS, "pageup", "pagedown", "tab", "escape")
} | {pygame.K_SPACE: "space", pygame.K_KP_PLUS: "+", pygame.K_KP_MINUS: "-", pygame.K_F1: "h"}
_NAMED |= {273: "up", 274: "down", 275: "right", 276: "left"}  # SDL 1's, which MountainCar still gives


class KeyboardPolicy(Policy):
    """Takes the action of the largest combination in `keys` that is held, and otherwise `idle`.

    `keys` is as `gymnasium.utils.play` takes it. The arrows stand for W, A, S and D.
    """

    sensors = ()

    def __init__(self, keys: Mapping[Any, Any], idle: Any) -> None:
        self.actions = {_combination(held): action for held, action in keys.items()}
        self.idle = idle
        self._held: set[str] = set()
        self._tapped: set[str] = set()  # since the last decision, so that a quick tap is not lost
        self._pressed_at = 0.0

    def uses(self, key: str) -> bool:
        return any(ARROWS.get(key, key) in combination for combination in self.actions)

    def press(self, key: str) -> None:
        self._held.add(key)
        self._tapped.add(key)
        self._pressed_at = time.monotonic()

    def release(self, key: str) -> None:
        self._held.discard(key)

    def forget_taps(self) -> None:
        self._tapped.clear()

    @property
    def ready(self) -> bool:
        """Whether the keys ask for a turn: one for each press, and more if a key stays down."""
        return bool(self._tapped or (self._held and time.monotonic() > self._pressed_at + REPEAT))

    def action(self) -> Any:
        held = {ARROWS.get(key, key) for key in self._held | self._tapped}
        self.forget_taps()
        for opposites in ({"w", "s"}, {"a", "d"}):
            if opposites <= held and frozenset(opposites) not in self.actions:
                held -= opposites
        matching = [combination for combination in self.actions if combination <= held]
        return self.actions[max(matching, key=len)] if matching else self.idle

    def decide(self, request: Request) -> np.ndarray:
        return np.array([self.action()] * len(request.agents))


def key_name(key: int | str) -> str:
    """The name of a character or of one of pygame's key codes."""
    code = ord(key) if isinstance(key, str) else key
    return _NAMED.get(code) or (chr(code).lower() if code < 0x110000 else str(code))


def _combination(held: Any) -> frozenset[str]:
    names = map(key_name, [held] if isinstance(held, int) else held)
    return frozenset(ARROWS.get(name, name) for name in names)


def idle_action(space: spaces.Space) -> Any:
    """The nearest thing to doing nothing in somebody else's action space."""
    if isinstance(space, spaces.Discrete):
        return int(space.start)
    if isinstance(space, spaces.Box):
        return np.zeros(space.shape).clip(space.low, space.high).astype(space.dtype)
    if isinstance(space, spaces.MultiDiscrete):
        return space.start.copy()
    return np.zeros(space.shape, space.dtype) if isinstance(space, spaces.MultiBinary) else None


def guess_keys(space: spaces.Space) -> dict[Any, Any]:
    """Keys for an environment that names none. These suit CartPole, Pendulum and LunarLander."""
    if isinstance(space, spaces.Discrete):
        moves = range(int(space.start) + int(space.n > 2), int(space.start + space.n))
        return dict(zip("ad" if space.n <= 3 else "awds", moves, strict=False))
    if not isinstance(space, spaces.Box) or len(space.shape) != 1:
        return {}
    axes = ["ad"] if space.shape == (1,) else ["sw", "ad"]
    ends = np.where(np.isfinite([space.low, space.high]), [space.low, space.high], [[-1], [1]])
    keys = {}
    for held in itertools.product(*[("", *axis) for axis in axes]):
        keys["".join(held)] = action = idle_action(space)
        for index, key in enumerate(held):
            action[index] = ends[axes[index].index(key), index] if key else action[index]
    return keys
