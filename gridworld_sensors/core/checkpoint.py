"""Undoing a step."""

import numpy as np

from gridworld_sensors.threads import Threads
from gridworld_sensors.world.stage import ANY
from gridworld_sensors.world.world import World


class Checkpoint:
    """A copy of all that a step can change in some worlds, to go back to if a hook raises."""

    def __init__(self, world: World, threads: Threads) -> None:
        arrays = world.records, world.episodes, *world.fields.values()
        live = [array.reshape(-1).view(np.uint8) for array in arrays]
        self.buffers = [(each.data, np.empty_like(each).data) for each in live]
        self.world, self.contacts, self.threads = world, world.contacts, threads
        self.mechanics = world.mechanics.reshape(-1).view(np.uint8)
        self.keeps_mechanics = False  # until it does, they are all zeros whenever it saves

    def save(self) -> None:
        self.contacts = self.world.contacts
        if self.world.used[ANY] and not self.keeps_mechanics:
            self.buffers.append((self.mechanics.data, np.empty_like(self.mechanics).data))
            self.keeps_mechanics = True
        if self.threads.count > 1:
            self.threads.map(self._save_share, len(self.world))
        else:
            for live, kept in self.buffers:
                kept[:] = live  # Python copies a few bytes in less than half of NumPy's time

    def _save_share(self, worlds: slice) -> None:
        for live, kept in self.buffers:
            row = len(live) // len(self.world)
            share = slice(worlds.start * row, worlds.stop * row)
            np.copyto(np.asarray(kept[share]), live[share])  # NumPy lets go of the GIL

    def roll_back(self) -> None:
        self.world.contacts = self.contacts
        for live, kept in self.buffers:
            live[:] = kept
        if self.world.used[ANY] and not self.keeps_mechanics:
            self.mechanics.fill(0)
