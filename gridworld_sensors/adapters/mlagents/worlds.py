"""Worlds that each take up a trainer's latest environment parameters when their next episode starts.

The task's own parameters change inside a batch. Other keywords are the same in all its worlds, so a world
whose next episode needs different ones leaves for a batch of its own. No episode is cut short.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields, replace
from typing import Any

import numpy as np

from gridworld_sensors.adapters.mlagents.recipe import Episode, Recipe
from gridworld_sensors.policies.policy import Policy, Request
from gridworld_sensors.policies.remote import check_alike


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
    """`count` worlds that `policy` plays as one batch. `next_episode` gives the values of a new episode."""

    def __init__(
        self, recipe: Recipe, count: int, seed: int, policy: Policy, next_episode: Callable[[], Episode]
    ) -> None:
        self._recipe, self._count, self._policy, self._next_episode = recipe, count, policy, next_episode
        self._next_seed = seed
        self._seeds = np.random.default_rng([seed, count])
        self._next_id = 0
        self._batches: list[Batch] = []

    def reset(self) -> None:
        """Start every world again. The policy hears no more of the episodes that were running."""
        drawn = [self._next_episode() for _ in range(self._count)]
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
        asked: dict[str, dict[Batch, Request]] = defaultdict(dict)
        for batch in self._batches:
            for request in batch.ask():
                if request.ended:
                    self._policy.request(request)
                else:
                    asked[request.side][batch] = request
        joined = [_join(list(requests.values())) for requests in asked.values()]
        for request in joined:
            self._policy.request(request)
        for request in joined:
            actions = self._policy.decide(request)
            for batch, part in asked[request.side].items():
                batch.actions[request.side], actions = np.split(actions, [len(part.agents)])

    def _start_again(self, batch: Batch, ended: np.ndarray) -> None:
        staying, last_requests = {}, []
        for world in ended:
            episode = self._next_episode()
            if episode.keywords == batch.keywords:
                staying[world] = episode
            else:
                last_requests += batch.leave(world)
                self._open([episode], batch.worlds[world])
        if staying:
            last_requests += batch.reset(list(staying.values()), np.array(list(staying)))
        for request in last_requests:
            self._policy.request(request)
        if not batch.present.any():
            self._batches.remove(batch)
            batch.close()

    def _open(self, episodes: Sequence[Episode], world: int) -> None:
        batch = Batch(self._recipe, episodes, first_world=world, first_id=self._next_id, seed=self._next_seed)
        self._batches.append(batch)
        self._next_seed, self._next_id = int(self._seeds.integers(2**63)), batch.ids.stop


def _join(requests: Sequence[Request]) -> Request:
    """One request with the rows of several."""
    if len(requests) == 1:
        return requests[0]
    for request in requests[1:]:
        check_alike(request, requests[0])
    terms = dict.fromkeys(term for request in requests for term in request.terms)  # keywords may change them
    filled = [
        replace(
            each,
            terms={term: each.terms.get(term, np.zeros(len(each.agents))) for term in terms},
            team_size=np.broadcast_to(each.team_size, each.agents.shape),
        )
        for each in requests
    ]
    names = [field.name for field in fields(Request) if field.name not in ("sensors", "memory", "codec")]
    return replace(requests[0], **{name: _joined([getattr(each, name) for each in filled]) for name in names})


def _joined(values: list[Any]) -> Any:
    if isinstance(values[0], np.ndarray):
        return np.concatenate(values)
    if isinstance(values[0], Mapping):
        return {name: _joined([value[name] for value in values]) for name in values[0]}
    if callable(values[0]):
        return lambda *args: np.concatenate([value(*args) for value in values])
    return values[0]
