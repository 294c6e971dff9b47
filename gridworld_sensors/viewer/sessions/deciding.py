"""Asking a policy, in any of the forms that the viewer takes, for one agent's action."""

import copy
import dataclasses
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces

from gridworld_sensors.policies.model import ModelPolicy
from gridworld_sensors.policies.outside import Outsiders
from gridworld_sensors.policies.policy import Policy, consult
from gridworld_sensors.policies.simple import RandomPolicy, ScriptedPolicy, as_policy
from gridworld_sensors.sensors.sensor import Sensor
from gridworld_sensors.viewer.sessions.session import Score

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


class Decider:
    """A policy, for one agent of an environment that is not a task."""

    def __init__(
        self,
        policy: Chosen,
        behaviour: str,
        sensors: Mapping[str, Sensor],
        action_space: spaces.Space,
        script: Callable[[], Any],
        seed: int | None,
    ) -> None:
        self.policy, self.behaviour, self.script = policy, behaviour, script
        self.space = copy.deepcopy(action_space)  # to sample from
        self.space.seed(seed)
        self.agent = Outsiders(sensors, self.space, lambda: np.array([script()]), self.space.np_random)

    def decide(self, observation: Any, score: Score, mask: Any = None) -> Any:
        if not isinstance(self.policy, Policy):
            return self.policy(observation)
        if isinstance(self.policy, RandomPolicy | ScriptedPolicy):  # these two suit every kind of space
            return self.space.sample() if isinstance(self.policy, RandomPolicy) else self.script()
        parts = observation if isinstance(observation, Mapping) else {"observation": observation}
        request = self.agent.request(
            {name: np.asarray(values)[None] for name, values in parts.items()},
            np.array([score.steps]),
            np.array([sum(score.latest.values())], float),
            {name: np.array([value]) for name, value in score.latest.items()},
        )
        mask = None if mask is None else np.asarray(mask)[None]
        request = dataclasses.replace(request, behaviour=self.behaviour, side="", action_mask=mask)
        return consult(self.policy, request)[0]
