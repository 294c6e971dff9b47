"""Worlds that each take up a trainer's latest environment parameters when their next episode starts.

The worlds of one batch share a task, and so its keywords. They all start in one batch if they can. A world
whose next episode needs other keywords leaves for a batch of its own, and no episode is cut short.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields, replace
from typing import Any

import numpy as np

from gridworld_sensors.adapters.mlagents.recipe import Recipe
from gridworld_sensors.policies.policy import Policy, Request
from gridworld_sensors.policies.remote import check_alike

Keywords = dict[str, Any]


class Lot(Policy):
    """One batch of worlds, just reset. As its simulation's policy, it relays requests and actions."""

    def __init__(
        self, recipe: Recipe, keywords: Keywords, worlds: range, *, seed: int, first_id: int
    ) -> None:
        self.sensors, self.continuous = recipe.sensors, recipe.continuous
        self.keywords, self.worlds = keywords, worlds
        self.simulation = recipe.simulation(keywords, len(worlds), self)
        self.ids = range(first_id, first_id + len(worlds) * self.simulation.rules.agents)
        self.present = np.ones(len(worlds), bool)  # a world that has left idles on, unseen
        self.actions: dict[str, np.ndarray] = {}
        self._heard: list[Request] = []
        self.simulation.seed(seed)
        self.simulation.reset()

    def ask(self) -> list[Request]:
        """The requests of the agents that wait."""
        self.simulation.ask()
        return self._take_heard()

    def reset(self, worlds: np.ndarray | None = None) -> list[Request]:
        """Start new episodes, and return the last requests of the old ones."""
        self.simulation.reset(worlds)
        return self._take_heard()

    def request(self, request: Request) -> None:
        present = self.present[request.worlds]
        request = replace(
            request, agents=request.agents + self.ids[0], worlds=request.worlds + self.worlds[0]
        )
        if present.any():
            self._heard.append(request if present.all() else _combine([request], lambda one: one[0][present]))

    def decide(self, request: Request) -> np.ndarray:
        space = request.action_space
        actions = np.zeros(request.agents.shape + (space.shape or ()), space.dtype)
        actions[self.present[request.worlds]] = self.actions[request.behaviour]
        return actions

    def close(self) -> None:
        self.simulation.close()

    def _take_heard(self) -> list[Request]:
        heard, self._heard = self._heard, []
        return heard


class Worlds:
    """`count` worlds that `policy` plays as one batch. `next_keywords` gives those of one new episode."""

    def __init__(
        self, recipe: Recipe, count: int, seed: int, policy: Policy, next_keywords: Callable[[], Keywords]
    ) -> None:
        self._recipe, self._count, self._policy, self._next_keywords = recipe, count, policy, next_keywords
        self._next_seed = seed
        self._seeds = np.random.default_rng([seed, count])
        self._next_id = 0
        self._lots: list[Lot] = []

    def reset(self) -> None:
        """Start every world again. The policy hears no more of the episodes that were running."""
        drawn = [self._next_keywords() for _ in range(self._count)]
        alike = all(keywords == drawn[0] for keywords in drawn)
        if alike and [(lot.keywords, len(lot.worlds)) for lot in self._lots] == [(drawn[0], self._count)]:
            self._lots[0].reset()
            return
        self.close()
        each = self._count if alike else 1
        for first in range(0, self._count, each):
            self._open(drawn[first], range(first, first + each))

    def step(self) -> None:
        self._decide()
        for lot in list(self._lots):
            result = lot.simulation.step()
            ended = np.flatnonzero(result.terminated | result.truncated)
            if len(ended):
                self._start_again(lot, ended)

    def close(self) -> None:
        while self._lots:
            self._lots.pop().close()
        self._next_id = 0

    def _decide(self) -> None:
        asked: dict[str, dict[Lot, Request]] = defaultdict(dict)
        for lot in self._lots:
            for request in lot.ask():
                asked[request.behaviour][lot] = request
        joined = [_join(list(requests.values())) for requests in asked.values()]
        for request in joined:
            self._policy.request(request)
        for request in joined:
            actions = self._policy.decide(request)
            for lot, part in asked[request.behaviour].items():
                lot.actions[request.behaviour], actions = np.split(actions, [len(part.agents)])

    def _start_again(self, lot: Lot, ended: np.ndarray) -> None:
        for request in lot.reset(ended):
            self._policy.request(request)
        for world in ended[lot.present[ended]]:
            keywords = self._next_keywords()
            if keywords != lot.keywords:
                lot.present[world] = False
                self._open(keywords, lot.worlds[world : world + 1])
        if not lot.present.any():
            self._lots.remove(lot)
            lot.close()

    def _open(self, keywords: Keywords, worlds: range) -> None:
        lot = Lot(self._recipe, keywords, worlds, seed=self._next_seed, first_id=self._next_id)
        self._lots.append(lot)
        self._next_seed, self._next_id = int(self._seeds.integers(2**63)), lot.ids.stop


def _join(requests: Sequence[Request]) -> Request:
    if len(requests) == 1:
        return requests[0]
    for request in requests[1:]:
        check_alike(request, requests[0])
    terms = dict.fromkeys(term for request in requests for term in request.terms)  # a new batch has none
    filled = [replace(r, terms={t: r.terms.get(t, np.zeros(len(r.agents))) for t in terms}) for r in requests]
    return _combine(filled, np.concatenate)


def _combine(requests: Sequence[Request], rows: Callable[[list[np.ndarray]], np.ndarray]) -> Request:
    """A request whose every array is `rows` of the like arrays in `requests`."""

    def combine(values: list[Any]) -> Any:
        if isinstance(values[0], np.ndarray):
            return rows(values)
        if isinstance(values[0], Mapping):
            return {name: combine([value[name] for value in values]) for name in values[0]}
        if callable(values[0]):
            return lambda *args: rows([value(*args) for value in values])
        return values[0]

    names = [field.name for field in fields(Request) if field.name not in ("sensors", "_memory", "_codec")]
    return replace(requests[0], **{name: combine([getattr(r, name) for r in requests]) for name in names})
