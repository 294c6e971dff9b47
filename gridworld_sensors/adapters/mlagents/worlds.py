"""Worlds that each take up a trainer's latest environment parameters when their next episode starts.

The task's own parameters change inside a batch. Other keywords are the same in all its worlds, so a world
whose next episode needs different ones leaves for a batch of its own. No episode is cut short.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gridworld_sensors.adapters.mlagents.recipe import Episode, Recipe
from gridworld_sensors.adapters.mlagents.trainer import Trainer
from gridworld_sensors.policies.policy import Policy, Request


class Batch(Policy):
    """One simulation, just reset for `episodes`. As its policy, this relays requests and actions."""

    skips_frames = True

    def __init__(
        self, recipe: Recipe, episodes: Sequence[Episode], *, first_world: int, first_id: int, seed: int
    ) -> None:
        self.sensors, self.continuous = recipe.sensors, recipe.continuous
        self.keywords, self.worlds = episodes[0].keywords, range(first_world, first_world + len(episodes))
        self.simulation = recipe.simulation(self.keywords, len(episodes), self)
        self.ids = range(first_id, first_id + len(episodes) * self.simulation.rules.agents)
        self.present = np.ones(len(episodes), bool)  # a world that has left rests, unseen
        self.actions: dict[str, np.ndarray] = {}
        self._heard: list[Request] = []
        self.simulation.seed(seed)
        self.reset(episodes)

    def ask(self) -> list[Request]:
        """The requests of the agents that wait, and of those that have just finished."""
        self.simulation.ask(self.present)
        return self._take_heard()

    def step(self) -> np.ndarray:
        """Returns the worlds that ended."""
        result = self.simulation.step(active=None if self.present.all() else self.present)
        return np.flatnonzero(result.ended & self.present)

    def reset(self, episodes: Sequence[Episode], worlds: np.ndarray | None = None) -> list[Request]:
        """Start new episodes, and return the last requests of the old ones."""
        values = {name: [each.parameters[name] for each in episodes] for name in episodes[0].parameters}
        self.simulation.reset(worlds, values)
        return self._take_heard()

    def leave(self, world: int) -> list[Request]:
        """Give a world up, and return the last requests of its episode."""
        self.simulation.roster.end(np.array([world]), self.simulation.last)
        self.present[world] = False
        return self._take_heard()

    def request(self, request: Request) -> None:
        ids, worlds = request.agents + self.ids[0], request.worlds + self.worlds[0]
        self._heard.append(replace(request, agents=ids, worlds=worlds))

    def decide(self, request: Request) -> np.ndarray:
        return self.actions[request.side]

    def close(self) -> None:
        self.simulation.close()

    def _take_heard(self) -> list[Request]:
        heard, self._heard = self._heard, []
        return heard


class Worlds:
    """`count` worlds that `trainer` plays as one batch, with its latest environment parameters."""

    def __init__(self, recipe: Recipe, count: int, seed: int, trainer: Trainer) -> None:
        self._recipe, self._count, self._trainer = recipe, count, trainer
        self._ended: list[Request] = []  # last requests that the trainer is yet to hear
        self._next_seed = seed
        self._seeds = np.random.default_rng([seed, count])
        self._next_id = 0
        self._batches: list[Batch] = []

    def reset(self) -> None:
        """Start every world again. The trainer hears no more of the episodes that were running."""
        drawn = [self._recipe.episode(self._trainer.parameters) for _ in range(self._count)]
        alike = all(episode.keywords == drawn[0].keywords for episode in drawn)
        whole = [batch.keywords for batch in self._batches if batch.present.sum() == self._count]
        if alike and whole == [drawn[0].keywords]:
            self._batches[0].reset(drawn)
            return
        self.close()
        each = self._count if alike else 1
        for first in range(0, self._count, each):
            self._open(drawn[first : first + each], first)

    def step(self) -> None:
        self._decide()
        for batch in list(self._batches):
            if len(ended := batch.step()):
                self._start_again(batch, ended)

    def close(self) -> None:
        while self._batches:
            self._batches.pop().close()
        self._next_id = 0

    def _decide(self) -> None:
        heard = [(batch, request) for batch in self._batches for request in batch.ask()]
        waiting = [(batch, request) for batch, request in heard if not request.ended]
        self._ended += [request for _, request in heard if request.ended]
        if not waiting:
            return
        ended, self._ended = self._ended, []
        answers = self._trainer.exchange([request for _, request in waiting], ended)
        for (batch, request), actions in zip(waiting, answers, strict=True):
            batch.actions[request.side] = actions

    def _start_again(self, batch: Batch, ended: np.ndarray) -> None:
        staying = {}
        for world in ended:
            episode = self._recipe.episode(self._trainer.parameters)
            if episode.keywords == batch.keywords:
                staying[world] = episode
            else:
                self._ended += batch.leave(world)
                self._open([episode], batch.worlds[world])
        if staying:
            self._ended += batch.reset(list(staying.values()), np.array(list(staying)))
        if not batch.present.any():
            self._batches.remove(batch)
            batch.close()

    def _open(self, episodes: Sequence[Episode], world: int) -> None:
        batch = Batch(self._recipe, episodes, first_world=world, first_id=self._next_id, seed=self._next_seed)
        self._batches.append(batch)
        self._next_seed, self._next_id = int(self._seeds.integers(2**63)), batch.ids.stop
