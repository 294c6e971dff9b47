"""Requests for environments that are not tasks, and so have no Simulation to make them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gridworld_sensors.policies.policy import Request
from gridworld_sensors.sensors.sensor import Sensor


@dataclass
class Outsiders:
    """The one agent in each of some copies of an environment."""

    sensors: Mapping[str, Sensor]
    action_space: Any  # of one agent
    scripted_action: Callable[[], np.ndarray]
    rng: np.random.Generator
    memory: dict[Any, Any] = field(default_factory=dict)

    def request(
        self,
        observations: Mapping[str, np.ndarray],
        steps: np.ndarray,
        reward: np.ndarray,
        terms: Mapping[str, np.ndarray],
    ) -> Request:
        """Every array has a row for each copy."""
        rows, no = np.arange(len(steps)), np.zeros(len(steps), bool)
        return Request(
            behaviour="agent",
            team=0,
            sensors=self.sensors,
            action_space=self.action_space,
            agents=rows,
            worlds=rows,
            steps=steps,
            observations=observations,
            reward=reward,
            terms=terms,
            team_reward=None,
            terminated=no,
            truncated=no,
            action_mask=None,
            scripted_action=self.scripted_action,
            random=lambda count: self.rng.random((len(rows), count)),
            memory=self.memory,
        )
