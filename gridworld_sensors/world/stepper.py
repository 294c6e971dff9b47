"""The calls into the kernels of physics and placement, and the working space that they need."""

import math
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from gridworld_sensors.compiling import unchecked
from gridworld_sensors.geometry.broad_phase import NODE, Bounds
from gridworld_sensors.world.contacts import NO_CONTACTS
from gridworld_sensors.world.movers import MOVER
from gridworld_sensors.world.pairs import CANDIDATE, PAIR, ordering_grid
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
        self.start, self.tree = layout.start.records[0], np.empty(layout.start.count, NODE)
        mobile = np.flatnonzero(np.isin(layout.model.traits["kind"], (DYNAMIC, TRIGGER)))
        grid = ordering_grid(layout.size, layout.model.hulls["reach"])
        h = layout.dt / layout.substeps
        moving, dynamic = int(mobile[-1]) + 1, int(layout.dynamic[-1]) + 1
        settings = Settings(h, layout.substeps, layout.max_speed, moving, dynamic, *grid)
        self.constants = layout.ignores, settings[:]
        count, self.contacts = len(mobile) + 1, NO_CONTACTS
        movers, roots = np.zeros(count, MOVER), np.empty(3 * count, np.int32)
        self.fixed = movers, roots, np.empty(len(self.start), np.uint32), self.tree
        self.advance_one: Callable[..., Any] | None = None
        self._make_room(pairs=32, contacts=256)

    def advance(self, world: "World", drive: np.ndarray) -> np.ndarray:
        """Step every world. Returns the pairs that touched, as rows of (world, slot, slot), by world."""
        drive = np.ascontiguousarray(drive, np.float64)
        state = world.records, world.episodes, drive, world.shapes[:], world.traits
        kernel, worlds, done, count = advance, len(drive), 0, 0
        if worlds == 1:  # then no slicing of a batch can have changed an array's layout
            kernel = self.advance_one or self._bind(state)
        while True:
            done, count, needed = kernel(*state, *self.rest, done, count)
            if done == worlds:
                return self.contacts[:count].copy() if count else NO_CONTACTS
            self._make_room(
                max(needed + needed // 2, self.room), max(2 * (count + needed), len(self.contacts))
            )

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

    def _bind(self, state: tuple) -> Callable[..., Any]:
        self.advance_one = unchecked(advance, *state, *self.rest, 0, 0)
        return self.advance_one

    def _make_room(self, pairs: int, contacts: int) -> None:
        space = np.empty(pairs, CANDIDATE), np.empty(pairs, PAIR), np.empty(pairs, np.uint32)
        points = np.empty(4 * pairs, POINT)
        self.room, self.contacts = pairs, np.resize(self.contacts, (contacts, 3))
        self.rest = *self.constants, Workspace(*self.fixed, *space, points, self.contacts)[:]
