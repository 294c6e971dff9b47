"""The call into the kernel of physics, and the working space that it needs."""

import threading

import numpy as np

from gridworld_sensors.compiling import Entries
from gridworld_sensors.geometry.broad_phase import NODE
from gridworld_sensors.physics.contacts import NO_CONTACTS
from gridworld_sensors.physics.movers import MOVER
from gridworld_sensors.physics.pairs import CANDIDATE, PAIR
from gridworld_sensors.physics.solver import POINT
from gridworld_sensors.physics.step import Workspace, advance
from gridworld_sensors.physics.traits import Settings

NONE_RESTING = np.zeros(0, bool)
_ADVANCE = Entries(advance)


class Stepper(threading.local):
    """One for each scene, with its own working space in each thread. It keeps nothing of any world."""

    def __init__(
        self, bodies: int, mobile: int, ignores: np.ndarray, walls: np.ndarray, settings: Settings
    ) -> None:
        """Of a world's `bodies`, so many are `mobile`. `walls` is its `fixed_tree`."""
        self.constants, self.contacts = (ignores, settings[:]), NO_CONTACTS
        movers, roots = np.zeros(mobile + 1, MOVER), np.empty(3 * (mobile + 1), np.int32)
        self.fixed = walls, movers, roots, np.empty(bodies, np.uint32), np.empty(bodies, NODE)
        self._reserve(pairs=32, contacts=256)

    def advance(self, state: tuple) -> np.ndarray:
        """Step the worlds of `state`, which is the kernel's arguments up to `traits`, all contiguous.

        Returns the pairs that touched, as rows of (world, slot, slot), by world.
        """
        done = count = 0
        while True:
            done, count, needed = _ADVANCE[False](*state, *self.rest, done, count)
            if not needed:
                return self.contacts[:count].copy() if count else NO_CONTACTS
            self._reserve(
                max(needed + needed // 2, self.capacity), max(2 * (count + needed), len(self.contacts))
            )

    def _reserve(self, pairs: int, contacts: int) -> None:
        space = np.empty(pairs, CANDIDATE), np.empty(pairs, PAIR), np.empty(pairs, np.uint32)
        points = np.empty(4 * pairs, POINT)
        self.capacity, self.contacts = pairs, np.resize(self.contacts, (contacts, 3))
        self.rest = *self.constants, Workspace(*self.fixed, *space, points, self.contacts)[:]
