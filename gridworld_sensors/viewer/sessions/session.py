"""What every session has: episodes, a watched agent, and a keyboard that may take it over."""

import os
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from gridworld_sensors.core.results import summed, terms_in
from gridworld_sensors.core.simulation import Simulation
from gridworld_sensors.policies.builtin import ScriptedPolicy, as_policy
from gridworld_sensors.policies.model import ModelPolicy
from gridworld_sensors.policies.policy import Policy
from gridworld_sensors.sensors.view import View
from gridworld_sensors.viewer.demonstrations import Demonstrations
from gridworld_sensors.viewer.keyboard import ARROWS, Keyboard, KeyMap
from gridworld_sensors.viewer.parameters import values_of
from gridworld_sensors.viewer.sensor_readings import Reading

CURVE = 2_000  # steps of the return that are kept

Chosen = Policy | Callable[[Any], Any]  # a function takes one observation, not a batch
Player = Chosen | str | os.PathLike | None


def choose_policy(given: Player, has_script: bool, title: str) -> Chosen:
    """For None, and to stand by for the keyboard, it is the script, or random play if there is none."""
    if given is None or given == "keyboard":
        given = "scripted" if has_script else "random"
    chosen = given if callable(given) else as_policy(given)
    if isinstance(chosen, ScriptedPolicy) and not has_script:
        raise ValueError(f"{title} has no scripted policy. Use random, or a model.")
    return chosen


def describe(policy: Chosen) -> str:
    if isinstance(policy, ModelPolicy):
        return Path(str(policy)).name
    if isinstance(policy, Policy):
        return type(policy).__name__.removesuffix("Policy").lower() or "policy"
    return "policy"


class Score:
    """What one agent has earned in this episode."""

    def __init__(self) -> None:
        self.total = 0.0
        self.terms: dict[str, float] = {}
        self.latest: Mapping[str, float] = {}
        self.curve = deque([0.0], CURVE)

    def add(self, reward: float, info: Mapping[Any, Any]) -> None:
        """`info` may name the reward's terms, as "reward/NAME"."""
        self.total += float(reward)
        self.curve.append(self.total)
        self.latest = {name: float(term) for name, term in (terms_in(info) or {"reward": reward}).items()}
        self.terms = summed(self.terms, self.latest)


class Session(ABC):
    """Steps an environment, and holds what it last returned. It asks for nothing that could change a run.

    The player is the agent whose episode this is, and whose steps a dataset holds.
    """

    simulation: Simulation | None = None  # of a task
    movable = False  # whether bodies can be dragged
    waits_for_keys = False  # whether it is a game of turns
    finished: Sequence[int] = ()  # the slots of agents that are out of this episode

    keys: KeyMap | None  # of the watched agent, unless the keyboard cannot give its actions
    readings: list[Reading]  # of the watched agent
    score: Score
    observation: Any  # of the player
    info: Mapping[str, Any]

    def __init__(self, env: Any, seed: int | None) -> None:
        self.env, self.seed, self.spec = env, seed, getattr(env, "spec", None)
        self.title = self.spec.name if self.spec else type(env.unwrapped).__name__
        self.fps = getattr(env, "metadata", {}).get("render_fps") or 30
        self.keyboard, self.manual = Keyboard(), False
        self.limit: int | None = None  # of an episode's steps, where the environment keeps none
        self.demonstrations: Demonstrations | None = None
        self.episode = self.steps = 0
        self.ending = ""
        self._picture: Any = None  # drawn when it is first asked for
        self._text: str | None = None

    def start(self) -> None:
        self.reset(self.seed)
        if self.manual and self.keys is None:
            raise ValueError(f"the keyboard cannot give actions from {self.spaces[1]}. Give a policy.")

    def collect(self, demonstrations: Demonstrations) -> None:
        """Write down the player's steps, from an episode that has just begun. No body may be moved then."""
        self.demonstrations, self.movable = demonstrations, False
        self._begin_demonstration(self.seed)

    def _begin_demonstration(self, seed: int | None) -> None:
        """The seed and the options are those with which `reset` would begin this episode again."""
        if self.demonstrations:
            self.demonstrations.begin(seed, self.observation, self.info, values_of(self.simulation) or None)

    def reset(self, seed: int | None = None) -> None:
        if self.demonstrations:
            seed = self.demonstrations.next_seed()
        self._reset(seed)
        self.episode, self.steps, self.ending = self.episode + 1, 0, ""
        self.keyboard.forget_taps()
        self._begin_demonstration(seed)
        self._look()

    def step(self) -> None:
        """Take a step, or start the next episode if this one has ended."""
        if self.ending:
            return self.reset()
        terminated, truncated = self._step()
        self.steps += 1
        truncated = truncated or (self.limit is not None and self.steps >= self.limit)
        self.ending = "terminated" if terminated else "truncated" if truncated else ""
        if self.ending and self.demonstrations:
            self.demonstrations.end()
        self._look()

    def uses(self, key: str) -> bool:
        """Whether a key drives the watched agent."""
        return self.keys is not None and ARROWS.get(key, key) in self.keys.keys

    def hand_over(self) -> None:
        """Swap the keyboard and the policy."""
        self.manual = not self.manual and self.keys is not None

    @property
    def picture(self) -> np.ndarray | None:
        """The environment's own frame, if it draws one."""
        if self._picture is None and getattr(self.env, "render_mode", None) == "rgb_array":
            view = self.view
            self._picture = self.env.render() if view is None else view.world.frame
        return self._picture

    @property
    def caption(self) -> str | None:
        """A line to write above the world: the observation's text, or a task's score line."""
        return self._text

    def _look(self) -> None:
        """Bring what is shown up to date, after a step or a reset."""
        self._picture = None
        self.readings, self._text = self._read()

    @property
    @abstractmethod
    def spaces(self) -> tuple[Any, Any]:
        """The player's observation space and action space."""

    @property
    @abstractmethod
    def view(self) -> View | None:
        """The watched agent among the bodies, if there are any."""

    @property
    @abstractmethod
    def driver(self) -> str:
        """Who decides for the watched agent, in a word."""

    @property
    @abstractmethod
    def action(self) -> str:
        """The watched agent's last action in words, if that is known."""

    @abstractmethod
    def _reset(self, seed: int | None) -> None: ...

    @abstractmethod
    def _step(self) -> tuple[bool, bool]:
        """Returns whether the episode has terminated, and whether it is truncated."""

    @abstractmethod
    def _read(self) -> tuple[list[Reading], str | None]:
        """The arrays and the text of the watched agent's observation."""

    @property
    @abstractmethod
    def watched_name(self) -> str:
        """Empty if there is only one agent."""

    @abstractmethod
    def watch_next(self, places: int) -> None:
        """Show the sensors of an agent further on, or further back, if there is another."""

    def move(self, slot: int, position: complex, turn: float = 0.0) -> None:  # noqa: B027
        """Put a body somewhere else, if bodies are `movable`, and read the sensors again."""

    def close(self) -> None:  # noqa: B027
        """Release what the session made. The environment is the caller's."""
