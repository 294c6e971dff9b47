"""The loop of a run: its learners take turns until the budget is spent."""

import contextlib
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
import torch
from gymnasium import spaces

from gridworld_sensors.rollout import seeds
from gridworld_sensors.rollout.episodes import Episode, column, means
from gridworld_sensors.training import self_play
from gridworld_sensors.training.arenas import Arena
from gridworld_sensors.training.config import Config
from gridworld_sensors.training.curriculum import Curriculum
from gridworld_sensors.training.learner import Learner
from gridworld_sensors.training.sb3_internals import quick_torch
from gridworld_sensors.training.setup import Setup, setup_of
from gridworld_sensors.world.sides import Side

LOG_ROWS = 400  # in a whole budget, at most


class Trainer:
    """`stack` closes its environments."""

    def __init__(self, config: Config, stack: contextlib.ExitStack, setup: Setup | None = None) -> None:
        self.config, self.setup = config, setup or setup_of(config)
        self.steps, self.seconds, self.turns = 0, 0.0, 0
        self.log: list[dict[str, float]] = []
        self.best: dict[str, Any] | None = None  # its merit, its steps and its weights
        self._unlogged: list[Episode] = []
        self._unlogged_turns, self._logged_at = 0, 0.0
        # For `best`: the first weights after each row of the log, with their worlds' clock and the steps.
        self._candidates: list[tuple[int, int, Mapping[str, torch.Tensor]]] = []
        self.has_learned = False  # whether a whole update was made, so that there is a model to save
        self.curriculum = Curriculum(config, self.setup)
        self.curriculum.check()
        # The task as it is meant in the end, on which models are evaluated.
        self.goal = self.setup.with_parameters(self.curriculum.parameters(len(self.curriculum.lessons) - 1))
        self.goal = self.goal.with_parameters(config["evaluation"].get("parameters", {}))
        _try_a_step(self.goal)
        self.sides = self_play.sides(self.setup) if "self_play" in config else None
        with quick_torch():  # with more threads, a seed's first weights would be rounded otherwise
            self.learners = self._learners(stack)
        self.league = self.sides and self_play.League(self.learners, self.sides, config["self_play"])

    def _learners(self, stack: contextlib.ExitStack) -> list[Learner]:
        def learner(worlds: int, *players: dict[str, str]) -> Learner:
            """With an arena for each of the `players`, which are keywords."""
            added = self.config.get("critic_sensors", ())
            setups = [self.setup.with_keywords(**each).with_sensors(added) for each in players]
            arenas = [Arena(stack.enter_context(setup.open(worlds)), worlds) for setup in setups]
            goal = self.goal.with_keywords(**players[0]).with_sensors(added)
            return Learner(self.config, goal, arenas, lambda: self.spent)

        worlds, players = self.config["worlds"], [{"player": side} for side in self.sides or ()]
        if not self.sides:
            return [learner(worlds, {})]
        if len({Side.parse(side).behaviour for side in self.sides}) == 1:
            return [learner(max(worlds // 2, 1), *players)]
        return [learner(worlds, player) for player in players]

    @property
    def spent(self) -> float:
        """The share of the budget that is used up."""
        steps = self.config.get("steps")
        return min(1.0, self.steps / steps if steps else self.seconds / self.config["seconds"])

    def learn(self, stopped: Callable[[], bool] = lambda: False) -> Iterator[None]:
        """Train until the budget is spent or `stopped`. It yields between updates, where `state` is whole."""
        start, interrupted = time.perf_counter() - self.seconds, False

        def stepped(rows: int) -> bool:
            nonlocal interrupted
            self.steps, self.seconds, interrupted = self.steps + rows, time.perf_counter() - start, stopped()
            rival_waits = self.turns < len(self.learners)  # and must get its half of even a small budget
            return self.spent < (0.5 if rival_waits else 1) and not interrupted

        # With its steps in every seed, a resumed run goes on in new episodes, and not in its first ones.
        seed, arenas = self.config["seed"], [arena for each in self.learners for arena in each.arenas]
        rng = np.random.default_rng(seeds.stream(seed, "opponents", self.steps))
        for index, learner in enumerate(self.learners):
            learner.model.set_random_seed(seeds.stream(seed, "training", self.steps, index))
        self.curriculum.begin(self.curriculum.lesson, arenas)
        if self.league:
            self.league.draw_opponents(rng)
        with quick_torch():
            while (self.spent < 1 or self.turns < len(self.learners)) and not stopped():
                turn, self.turns = self.turns % len(self.learners), self.turns + 1
                learner = self.learners[turn]
                if turn == 0 and learner.has_learned and not self._unlogged_turns:
                    self._candidates.append((learner.worlds.clock, self.steps, learner.weights()))
                learner.take_turn(stepped)
                if not learner.is_finite():
                    raise ValueError(
                        "training diverged: the weights are not finite. Lower the learning_rate."
                    )
                self.has_learned |= not interrupted and all(each.has_learned for each in self.learners)
                episodes = learner.worlds.take_episodes()
                if self.league:
                    self.league.hear(turn, episodes)
                    self.league.advance(self.steps, rng)
                if turn == 0:
                    self.curriculum.hear(episodes)
                    self._unlogged += episodes
                    self._unlogged_turns += 1
                if self._row_is_due(is_last=interrupted or self.spent >= 1):
                    self._log_row()
                    self._keep_best()
                while self.curriculum.is_passed(self.spent):
                    self.curriculum.begin(self.curriculum.lesson + 1, arenas)
                yield

    def _row_is_due(self, is_last: bool) -> bool:
        """Until an episode is counted, rows have none. Then each waits for as many as there are worlds."""
        if self.log and not is_last and self.spent < self._logged_at + 1 / LOG_ROWS:
            return False
        if not (self.log and self.log[-1]["episodes"]):
            return True
        return len(self._unlogged) >= (1 if is_last else self.config["worlds"])

    def _log_row(self) -> None:
        """Of the episodes since the last row."""
        row = {"steps": self.steps, "seconds": round(self.seconds, 2), "episodes": len(self._unlogged)}
        averages = means(self._unlogged)
        row |= {
            key: averages[key] for key in ("aim", "return", "success", "result", "length") if key in averages
        }
        row["lesson"] = self.curriculum.lesson + 1
        if self.league:
            row["elo"] = self.league.rating
        row |= {key: value for key, value in averages.items() if "/" in key}  # terms and measures
        self.log.append(row | self.learners[0].statistics())
        self._unlogged, self._unlogged_turns, self._logged_at = [], 0, self.spent

    def _keep_best(self) -> None:
        """Episodes are counted some time after they began, so their merit is that of earlier weights."""
        recent, horizon = self.curriculum.recent, self.learners[0].worlds.horizon
        played = [each for each in self._candidates if each[0] < horizon]
        del self._candidates[: len(played)]
        if played and (self.league or len(recent) == recent.maxlen):
            standing = self.league.rating if self.league else float(column(recent, "aim").mean())
            merit, (_, steps, weights) = [self.curriculum.lesson + 1, standing], played[-1]
            if self.best is None or merit > self.best["merit"]:
                self.best = {"merit": merit, "steps": steps, "weights": weights}

    def state(self) -> dict[str, Any]:
        return {
            **{name: getattr(self, name) for name in ("steps", "seconds", "turns", "log", "best")},
            "lesson": self.curriculum.lesson,
            "learners": [learner.state() for learner in self.learners],
            "league": self.league and self.league.state(),
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        for name in ("steps", "seconds", "turns", "log", "best"):
            setattr(self, name, state[name])
        self.has_learned = True
        self.curriculum.lesson = min(state["lesson"], len(self.curriculum.lessons) - 1)
        for learner, saved in zip(self.learners, state["learners"], strict=True):
            learner.restore(saved)
        if self.league:
            self.league.restore(state["league"])


def _try_a_step(setup: Setup) -> None:
    """Let a faulty task or an opponent that does not fit fail now, before a folder is made."""
    with setup.open(1) as envs:
        if not isinstance(envs.single_observation_space, spaces.Dict):
            raise ValueError(
                f"{setup.env_id} has no sensors. Add some with gridworld_sensors.SensorObservation."
            )
        envs.reset(seed=0)
        envs.step(envs.action_space.sample())
