"""Opponents drawn from a model's own past, and the Elo ratings that their games give."""

import pickle
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from gridworld_sensors.policies.model import ModelPolicy
from gridworld_sensors.rollout.episodes import Episode
from gridworld_sensors.training.learner import Learner
from gridworld_sensors.training.setup import Setup
from gridworld_sensors.world.sides import Side, side_of

FIRST_RATING = 1200.0
K = 2.0  # the most that one game moves a rating: small, as games come by the thousand
LATEST = -1  # in place of a snapshot's number


def sides(setup: Setup) -> tuple[str, str]:
    """The player's side and its opponent's, each as "BEHAVIOUR/TEAM", or a behaviour that has one team."""
    if not setup.is_task:
        raise ValueError(f"--self-play needs a task with two teams, and {setup.name} is not a task")
    with setup.with_keywords(team=False).open(1) as envs:
        every = envs.task.scene.layout.sides
        own = side_of(every, envs.simulation.players[0].first)
    rivals = [side for side in every if side.team != own.team]
    if len(rivals) != 1:
        found = ", ".join(str(side.among(every)) for side in rivals) or "none"
        raise ValueError(
            f"--self-play needs one side on another team than {own.among(every)}, "
            f"and {setup.name} has {found}"
        )
    for name in setup.policies:
        if Side.parse(name).includes(own) or Side.parse(name).includes(rivals[0]):
            raise ValueError(f"--self-play plays {name} itself, so --other cannot")
    return str(own.among(every)), str(rivals[0].among(every))


class Pool:
    """A learner's latest snapshots, by number. Each keeps the rating that it was taken with."""

    def __init__(self, learner: Learner, size: int) -> None:
        self.learner, self.size = learner, size
        # They sample their actions, as a learner does: the likeliest alone would be easy to exploit.
        self.policies = {LATEST: ModelPolicy(learner.model, sample=True)}
        self.ratings = {LATEST: FIRST_RATING}  # of dropped snapshots too, whose last games may still be on

    @property
    def snapshots(self) -> list[int]:
        return [number for number in self.policies if number != LATEST]

    def take_snapshot(self) -> None:
        number = len(self.ratings) - 1
        self.policies[number], self.ratings[number] = self._frozen(), self.ratings[LATEST]
        for oldest in self.snapshots[: -self.size]:
            del self.policies[oldest]

    def _frozen(self) -> ModelPolicy:
        frozen = pickle.loads(pickle.dumps(self.policies[LATEST]))  # a copy would stay live
        frozen.network.optimizer = None
        return frozen

    def state(self) -> dict[str, Any]:
        weights = {number: self.policies[number].network.state_dict() for number in self.snapshots}
        return {"ratings": self.ratings, "weights": weights}

    def restore(self, state: Mapping[str, Any]) -> None:
        self.ratings = state["ratings"]
        self.policies = {LATEST: self.policies[LATEST]}
        for number, weights in state["weights"].items():
            self.policies[number] = self._frozen()
            self.policies[number].network.load_state_dict(weights)


class League:
    """Like teams have one learner, with an arena on each side. Unlike ones have a learner each."""

    def __init__(
        self, learners: Sequence[Learner], names: tuple[str, str], settings: Mapping[str, Any]
    ) -> None:
        self.settings = settings
        self.pools = [Pool(learner, settings["pool"]) for learner in learners]
        self.rivals = dict(zip(self.pools, reversed(self.pools), strict=True))
        arenas = [(arena, self.rivals[pool]) for pool in self.pools for arena in pool.learner.arenas]
        self.fixtures = [
            (arena, pool, side) for (arena, pool), side in zip(arenas, reversed(names), strict=True)
        ]
        self.steps = {"snapshot": 0, "swap": 0}  # of the run, at the last of each
        for pool in self.pools:
            pool.take_snapshot()

    @property
    def rating(self) -> float:
        return self.pools[0].ratings[LATEST]

    def draw_opponents(self, rng: np.random.Generator) -> None:
        for arena, pool, side in self.fixtures:
            latest = rng.random() < self.settings["latest"]
            number = LATEST if latest else int(rng.choice(pool.snapshots))
            if arena.conditions.get("opponent") != number:
                arena.envs.set_policies({side: pool.policies[number]})
                arena.conditions = arena.conditions | {"opponent": number}

    def hear(self, learner: int, episodes: Sequence[Episode]) -> None:
        """Rate a learner's games. Those against itself say nothing."""
        own = self.pools[learner].ratings
        theirs = self.rivals[self.pools[learner]].ratings
        for episode in episodes:
            number = int(episode["opponent"])
            if number == LATEST and theirs is own:
                continue
            change = K * (episode["result"] - 1 / (1 + 10 ** ((theirs[number] - own[LATEST]) / 400)))
            own[LATEST] += change
            if number == LATEST:
                theirs[LATEST] -= change

    def advance(self, steps: int, rng: np.random.Generator) -> None:
        if steps - self.steps["snapshot"] >= self.settings["snapshot_steps"]:
            self.steps["snapshot"] = steps
            for pool in self.pools:
                pool.take_snapshot()
        if steps - self.steps["swap"] >= self.settings["swap_steps"]:
            self.steps["swap"] = steps
            self.draw_opponents(rng)

    def state(self) -> dict[str, Any]:
        return {"steps": self.steps, "pools": [pool.state() for pool in self.pools]}

    def restore(self, state: Mapping[str, Any]) -> None:
        self.steps = state["steps"]
        for pool, saved in zip(self.pools, state["pools"], strict=True):
            pool.restore(saved)
