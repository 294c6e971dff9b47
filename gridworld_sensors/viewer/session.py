"""Episodes of any Gymnasium environment, played for somebody to watch."""

import copy
import os
from collections import deque
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from gridworld_sensors.adapters.introspection import has_script, sensors_of
from gridworld_sensors.policies.model import ModelPolicy
from gridworld_sensors.policies.outside import Outsiders
from gridworld_sensors.policies.policy import Policy, consult
from gridworld_sensors.policies.simple import RandomPolicy, ScriptedPolicy, as_policy
from gridworld_sensors.sensors.view import View
from gridworld_sensors.viewer.keyboard import KeyboardPolicy, guess_keys, idle_action
from gridworld_sensors.viewer.reading import Reading, readings

Player = Policy | Callable[[Any], Any] | str | os.PathLike | None
CURVE = 2_000  # steps of the return that are kept


class Score:
    """What one agent has earned in this episode."""

    def __init__(self) -> None:
        self.total = 0.0
        self.terms: dict[str, float] = {}
        self.latest: Mapping[str, float] = {}
        self.curve = deque([0.0], CURVE)

    def add(self, reward: float, terms: Mapping[str, float]) -> None:
        self.total += reward
        self.curve.append(self.total)
        self.latest = terms or {"reward": reward}
        for name, value in self.latest.items():
            self.terms[name] = self.terms.get(name, 0.0) + value


class Session:
    """Steps an environment, and holds what it last returned. It asks for nothing that could change a run."""

    movable = False  # whether bodies can be dragged
    waits_for_keys = False  # whether it is a game of turns: agents have no thrust, or no move idles
    agents: tuple[str, ...] = ("",)
    watched = 0

    def __init__(
        self, env: gym.Env, policy: Player, seed: int | None, keys: Mapping[Any, Any] | None
    ) -> None:
        self.env = env
        self.title = env.spec.name if env.spec else type(env.unwrapped).__name__
        self.fps = env.metadata.get("render_fps") or 30
        self.sensors = sensors_of(env)
        self.keyboard = KeyboardPolicy(self._checked_keys(keys), self._idle())
        self.manual = policy == "keyboard"
        if self.manual and self.keyboard.idle is None:
            raise ValueError(f"the keyboard cannot give actions from {env.action_space}. Give a policy.")
        self.policy = self._choose(None if self.manual else policy)
        self._actions = copy.deepcopy(env.action_space)
        self._actions.seed(seed)
        script = self._attribute("scripted_action")
        self._agent = Outsiders(
            self.sensors, self._actions, lambda: np.array([script()]), self._actions.np_random
        )
        self.episode = 0
        self.reset(seed)
        if isinstance(self.policy, ModelPolicy):
            self._ask(self.policy)  # a model that does not fit is refused before a window opens

    def _attribute(self, name: str) -> Any:
        return self.env.get_wrapper_attr(name) if self.env.has_wrapper_attr(name) else None

    def _checked_keys(self, keys: Mapping[Any, Any] | None) -> Mapping[Any, Any]:
        space = self.env.action_space
        if keys is None:
            own = self._attribute("get_keys_to_action")
            return own() if own else guess_keys(space)
        for held, action in keys.items():
            if action not in space:
                raise ValueError(f"keys gives {held!r} the action {action!r}, which is not in {space}")
        return keys

    def _idle(self) -> Any:
        return idle_action(self.env.action_space)

    def _choose(self, policy: Player) -> Policy | Callable[[Any], Any]:
        scripted = has_script(self.env)
        if policy is None:
            policy = "scripted" if scripted else "random"
        chosen = policy if callable(policy) else as_policy(policy)
        if isinstance(chosen, ScriptedPolicy) and not scripted:
            raise ValueError(f"{self.title} has no scripted policy. Use random, or a model.")
        return chosen

    @property
    def driver(self) -> str:
        """Who decides for the watched agent, in a word."""
        return "keyboard" if self.manual else describe(self.policy)

    @property
    def action(self) -> str:
        """The watched agent's last action in words, if that is known."""
        values = np.ravel(self._action)
        return ", ".join(f"{value:.3g}" for value in values[:8]) if values.dtype.kind in "biuf" else ""

    @property
    def score(self) -> Score:
        return self._score

    @property
    def view(self) -> View | None:
        """The watched agent among the bodies, if there are any."""
        view = self._attribute("view")
        return view if isinstance(view, View) else None

    def reset(self, seed: int | None = None) -> None:
        self.observation, self.info = self.env.reset(seed=seed)
        self.episode, self.steps, self.ending, self._score = self.episode + 1, 0, "", Score()
        self.reward = 0.0
        self._action: Any = None
        self._look()

    def step(self) -> None:
        """Take a step, or start the next episode if this one has ended."""
        if self.ending:
            return self.reset()
        self.observation, reward, terminated, truncated, self.info = self.env.step(action := self._decide())
        self._action = action
        self.steps, self.reward = self.steps + 1, float(reward)
        self.ending = "terminated" if terminated else "truncated" if truncated else ""
        terms = {
            key.removeprefix("reward/"): float(value)
            for key, value in self.info.items()
            if str(key).startswith("reward/")
        }
        self._score.add(self.reward, terms)
        self._look()

    def _look(self) -> None:
        self._read()
        drawn = self.view is None and self.env.render_mode == "rgb_array"
        self.picture: Any = self.env.render() if drawn else None

    def _read(self) -> None:
        space = self.env.observation_space
        self.readings: list[Reading] = readings(self.observation, space, self.sensors, self.view, self.info)

    def _decide(self) -> Any:
        return self.keyboard.action() if self.manual else self._automatic()

    def _automatic(self) -> Any:
        return self._ask(self.policy) if isinstance(self.policy, Policy) else self.policy(self.observation)

    def _ask(self, policy: Policy) -> Any:
        if isinstance(policy, RandomPolicy):
            return self._actions.sample()
        parts = (
            self.observation if isinstance(self.observation, Mapping) else {"observation": self.observation}
        )
        request = self._agent.request(
            {name: np.asarray(values)[None] for name, values in parts.items()},
            np.array([self.steps]),
            np.array([self.reward]),
            {name: np.array([value]) for name, value in self._score.latest.items()},
        )
        return consult(policy, request)[0]

    def hand_over(self) -> None:
        """Swap the keyboard and the policy."""
        self.manual = not self.manual and self.keyboard.idle is not None

    def watch(self, agent: int) -> None:
        """Show another agent's sensors, if there is another."""

    def move(self, slot: int, position: complex, turn: float = 0.0) -> None:
        """Put a body somewhere else, if bodies are `movable`, and read the sensors again."""

    def close(self) -> None:
        """Release what the session made. The environment is the caller's."""


def describe(policy: Any) -> str:
    if isinstance(policy, ModelPolicy):
        return Path(str(policy)).name
    if isinstance(policy, Policy):
        return type(policy).__name__.removesuffix("Policy").lower() or "policy"
    return "policy"
