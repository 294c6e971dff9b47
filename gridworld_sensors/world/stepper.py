"""The calls into the kernels of physics and placement, and the working space that they need."""

import math
import threading
from typing import TYPE_CHECKING

import numpy as np

from gridworld_sensors.geometry.broad_phase import NODE, Bounds
from gridworld_sensors.world.movers import MOVER
from gridworld_sensors.world.pairs import PAIR, ordering_grid
from gridworld_sensors.world.physics import Workspace, advance
from gridworld_sensors.world.placement import scatter
from gridworld_sensors.world.randomness import stream_number
from gridworld_sensors.world.solver import POINT
from gridworld_sensors.world.traits import DYNAMIC, TRIGGER, Settings

if TYPE_CHECKING:
    from gridworld_sensors.world.layout import Layout
    from gridworld_sensors.world.world import World

_OWN_REGIONS = complex(math.nan), complex(math.nan)


class Stepper(threading.local):
    """One for each scene, with its own working space in each thread. It keeps nothing of any world."""

    def __init__(self, layout: "Layout") -> None:
        self.start, self.ignores = layout.start.records[0], layout.ignores
        mobile = np.flatnonzero(np.isin(layout.model.traits["kind"], (DYNAMIC, TRIGGER)))
        grid = ordering_grid(layout.size, layout.model.forms["reach"])
        self.settings = Settings(*layout.pace, int(mobile[-1]) + 1, *grid)[:]
        self.movers, self.tree = np.zeros(len(mobile) + 1, MOVER), np.empty(len(self.start), NODE)
        self.pairs, self.contacts = np.empty(64, PAIR), np.empty((256, 3), np.int32)
        self._gather()

    def advance(self, world: "World", drive: np.ndarray) -> np.ndarray:
        """Step every world. Returns the pairs that touched, as rows of (world, slot, slot), by world."""
        shared = world.shapes[:], world.traits, self.ignores, self.settings
        done = count = 0
        while True:
            done, count = advance(world.records, world.episodes, drive, *shared, self.workspace, done, count)
            if done == len(drive):
                return self.contacts[:count].copy()
            if count + len(self.pairs) > len(self.contacts):
                self.contacts = np.resize(self.contacts, (2 * (count + len(self.pairs)), 3))
            else:
                self.pairs = np.empty(2 * len(self.pairs), PAIR)
            self._gather()

    def scatter(
        self,
        world: "World",
        slots: np.ndarray,
        wanted: np.ndarray,
        stream: str,
        region: Bounds | None = None,
        give_up: bool = False,
    ) -> int:
        """Start `slots[k]` afresh at a free place where `wanted[:, k]`. Returns one with no room, or -1.

        `region` replaces the bodies' own. With `give_up`, a world stops at its first body with no room.
        """
        shared = world.shapes[:], world.traits, self.tree, self.start
        region = (complex(region[0]), complex(region[1])) if region else _OWN_REGIONS
        return scatter(
            world.records, world.episodes, *shared, slots, wanted, region, stream_number(stream), give_up
        )

    def _gather(self) -> None:
        points = np.empty(2 * len(self.pairs), POINT)
        self.workspace = Workspace(self.movers, self.tree, self.pairs, points, self.contacts)[:]
