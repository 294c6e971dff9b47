"""Undoing a step."""

import numpy as np

from gridworld_sensors.compiling.chains import Chain, copying
from gridworld_sensors.threads import Threads
from gridworld_sensors.world.stage import ANY
from gridworld_sensors.world.world import World


class Checkpoint:
    """A copy of all that a step can change in some worlds, to go back to if a hook raises."""

    def __init__(self, world: World, threads: Threads) -> None:
        self.world, self.contacts, self.threads = world, world.contacts, threads
        # `mechanics` are zeros, and are not copied, until they are used.
        arrays = world.mechanics, world.records, world.episodes, *world.fields.values()
        live = [array.reshape(len(world), -1).view(np.uint8) for array in arrays]
        self.pairs = [(each, np.zeros(each.shape, np.uint8)) for each in live]
        self._savers: dict[int, Chain] = {}
        self._save_all = self._saver(slice(None))

    def _saver(self, worlds: slice) -> Chain:
        mechanics, *others = [(live[worlds], kept[worlds]) for live, kept in self.pairs]
        used = np.frombuffer(self.world.used, bool)[ANY:]
        return Chain([copying(*mechanics, when=used), *(copying(*pair) for pair in others)])

    def save(self) -> None:
        self.contacts = self.world.contacts
        if self.threads.count == 1:
            self._save_all.run()
        else:
            self.threads.map(self._save_share, len(self.world))

    def _save_share(self, worlds: slice) -> None:
        (self._savers.get(worlds.start) or self._savers.setdefault(worlds.start, self._saver(worlds))).run()

    def roll_back(self) -> None:
        self.world.contacts = self.contacts
        for live, kept in self.pairs[0 if self.world.used[ANY] else 1 :]:
            live[:] = kept
