"""A person at the keys."""

import time
from typing import Any, Protocol

import numpy as np
import pygame

from gridworld_sensors.policies.policy import Policy, Request

REPEAT = 0.3  # seconds for which a key is held before it counts again, in a game of turns
ARROWS = {"up": "w", "left": "a", "down": "s", "right": "d"}  # the letters that they stand for
_NAMES = (*ARROWS, "pageup", "pagedown", "tab", "escape", "return", "backspace", "lshift", "rshift")
_NAMED = {getattr(pygame, f"K_{name.upper()}"): name for name in _NAMES}
_NAMED |= {pygame.K_KP_PLUS: "+", pygame.K_KP_MINUS: "-", pygame.K_KP_ENTER: "return", pygame.K_F1: "f1"}
_NAMED |= {273: "up", 274: "down", 275: "right", 276: "left"}  # SDL 1's, which MountainCar still gives
_SPELT = {" ": "Space", "pageup": "PgUp", "pagedown": "PgDn", "escape": "Esc", "return": "Enter"}


class KeyMap(Protocol):
    """From keys to one agent's actions."""

    keys: set[str]
    help: list[tuple[str, str]]  # keys, and what they do

    def action(self, held: list[str]) -> Any:
        """`held` is in the order of pressing, with letters in place of arrows."""


class Keyboard:
    """Which keys are down."""

    def __init__(self) -> None:
        self._held: set[str] = set()
        self._tapped: set[str] = set()  # since the last decision, so that a quick tap is not lost
        self._pressed_at: dict[str, float] = {}  # in the order of pressing

    def press(self, key: str) -> None:
        self._held.add(key)
        self._tapped.add(key)
        self._pressed_at.pop(key, None)
        self._pressed_at[key] = time.monotonic()

    def release(self, key: str) -> None:
        self._held.discard(key)

    def forget_taps(self) -> None:
        self._tapped.clear()

    @property
    def ready(self) -> bool:
        """Whether the keys ask for a turn: one for each press, and more if a key stays down."""
        return bool(
            self._tapped or (self._held and time.monotonic() > max(self._pressed_at.values()) + REPEAT)
        )

    def take(self) -> list[str]:
        """The keys that count for one decision, as a KeyMap wants them."""
        keys = [ARROWS.get(key, key) for key in self._pressed_at if key in self._held | self._tapped]
        self.forget_taps()
        return list(dict.fromkeys(keys))


class KeyboardPolicy(Policy):
    """Plays one agent of a task. `action` is its latest."""

    sensors = ()
    skips_frames = True

    def __init__(self, keyboard: Keyboard, keys: KeyMap, continuous: bool) -> None:
        self.keyboard, self.keys, self.continuous = keyboard, keys, continuous
        self.action: Any = None

    def decide(self, request: Request) -> np.ndarray:
        self.action = self.keys.action(self.keyboard.take())
        return np.array([self.action])


def key_name(key: int | str) -> str:
    """The name of a character or of one of pygame's key codes. That of a character is mostly itself."""
    code = ord(key) if isinstance(key, str) else key
    return _NAMED.get(code) or (chr(code).lower() if code < 0x110000 else str(code))


def spelt(*keys: str, between: str = " ") -> str:
    """Keys as the help writes them."""
    return between.join(_SPELT.get(key) or key.capitalize() for key in keys)
