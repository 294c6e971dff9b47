"""A batch of worlds, cut into one share for each thread."""

from collections.abc import Callable
from typing import TypeVar

from gridworld_sensors.threads import Threads
from gridworld_sensors.world.world import World

Done = TypeVar("Done")


class Shares:
    """Each share is a view that lasts, so that what is bound to it is bound once."""

    def __init__(self, world: World, threads: Threads) -> None:
        self.world, self.threads, self._parts = world, threads, dict[int, World]()

    def read(self, work: Callable[[slice, World], Done]) -> list[Done]:
        """Call `work` with the range of each share's worlds, and the share."""

        def on_share(worlds: slice) -> Done:
            self._parts[worlds.start] = self.world.part(worlds, self._parts.get(worlds.start))
            return work(worlds, self._parts[worlds.start])

        return self.threads.map(on_share, len(self.world))

    def change(self, work: Callable[[slice, World], Done]) -> list[Done]:
        """The same, for work that gives the shares new contacts."""
        done = self.read(lambda worlds, part: (worlds, part, work(worlds, part)))
        for worlds, part, _ in done:
            self.world.put(worlds, part)
        return [result for *_, result in done]
