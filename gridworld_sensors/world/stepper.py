"""The calls into the kernels of physics and placement, and the scratch space that they need."""

import threading
from typing import TYPE_CHECKING

import numpy as np

from gridworld_sensors.geometry.tiles import tiles_for
from gridworld_sensors.world import physics
from gridworld_sensors.world.placement import scatter
from gridworld_sensors.world.randomness import stream_number

if TYPE_CHECKING:
    from gridworld_sensors.world.layout import Layout
    from gridworld_sensors.world.world import World


class Stepper(threading.local):
    """One for each scene, with its own scratch space in each thread. It keeps nothing of any world."""

    def __init__(self, layout: "Layout") -> None:
        self.start, self.ignores, self.pace = layout.start.records[0], layout.ignores, layout.pace[:]
        self.tiles = tiles_for(layout.size, layout.model.forms["reach"])
        self.scratch = physics.scratch_for(len(self.start), 64)[:]
        self.contacts = np.empty((64, 3), np.int32)

    def advance(self, world: "World", drive: np.ndarray) -> np.ndarray:
        """Step every world. Returns the pairs that touched, as rows of (world, slot, slot), by world."""
        shared = world.shapes[:], world.traits, self.ignores, self.pace, self.tiles[:]
        done = count = 0
        while True:
            done, count = physics.advance(
                world.records, world.episodes, drive, *shared, self.scratch, self.contacts, done, count
            )
            if done == len(drive):
                return self.contacts[:count].copy()
            room = 4 * len(self.contacts)
            self.scratch = physics.scratch_for(len(self.start), room)[:]
            self.contacts = np.resize(self.contacts, (room, 3))

    def scatter(self, world: "World", slots: np.ndarray, wanted: np.ndarray, stream: str) -> int:
        """Start `slots[k]` afresh at a free place where `wanted[:, k]`. Returns one with no room, or -1."""
        shared = world.shapes[:], world.traits, self.tiles[:], self.start
        return scatter(world.records, world.episodes, *shared, slots, wanted, stream_number(stream))
