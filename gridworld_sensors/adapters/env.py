"""A task as a Gymnasium Env: a batch of one."""

from collections.abc import Mapping
from typing import Any

import gymnasium as gym
import numpy as np

from gridworld_sensors.adapters.task_adapter import GymnasiumAdapter
from gridworld_sensors.core.keys import keys_to_action
from gridworld_sensors.core.results import REWARD, TERMINATED, TRUNCATED
from gridworld_sensors.core.simulation import Simulation
from gridworld_sensors.policies.builtin import as_policy
from gridworld_sensors.policies.policy import consult
from gridworld_sensors.rules.factory import Factory

Observation = dict[str, np.ndarray]


class TaskEnv(GymnasiumAdapter, gym.Env[Any, Any]):
    """One world. The caller controls one agent, and the episode ends when that agent finishes.

    Args:
        task: What makes the task, which an id supplies.
        sensors: A list of names, sensor objects or their dicts; or a dict with a list for each behaviour. By
            default they are the task's.
        continuous: Whether actions are a `Box`, and not discrete.
        player: The behaviour, or "BEHAVIOUR/TEAM", whose first agent the caller controls. By default it is
            the task's.
        policies: Who plays other agents, by behaviour, side or agent. The rest follow the script.
        render_mode: "rgb_array" or "human".
        **keywords: The task's own; its parameters, `shaping` among them, each a number or a `Uniform`; and
            `frameskip`, the frames in a step, which is 1 by default. `compiled=False` runs a Game's hooks as
            Python, for a debugger.

    Attributes:
        task: The `Task`.
        world: The `World`, a batch of one.
    """

    metadata = {"render_modes": ["rgb_array", "human"], "render_fps": 10}  # noqa: RUF012

    def __init__(
        self,
        task: Factory,
        *,
        sensors: Any = None,
        continuous: bool = False,
        player: str | None = None,
        policies: Mapping[str, Any] | None = None,
        render_mode: str | None = None,
        **keywords: Any,
    ) -> None:
        simulation = Simulation(task, 1, keywords, sensors=sensors, continuous=continuous)
        agent = simulation.add_named_player(player, team=False)
        self.observation_space, self.action_space = agent.suite.space, agent.codec.space
        self._adopt(simulation, policies, render_mode)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Start an episode from `seed`. `options` are values of parameters, for this episode alone."""
        parameters = self.simulation.parameters.from_options(options)
        super().reset(seed=seed)
        self.simulation.generators[0] = self.np_random
        self.simulation.reset(None, parameters)
        observation, info = self.simulation.observe_one(self._agents)
        self.simulation.last.report_one(self._agents.first, info)
        if self.render_mode == "human":
            self.render()
        return observation, info

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        """Take an `action`, and return Gymnasium's five. One that is refused moves nothing."""
        agent, simulation = self._agents, self.simulation
        result = simulation.step((agent.codec.decode_one(action),))
        observation, info = simulation.observe_one(agent)
        row = result.report_one(agent.first, info)
        if self.render_mode == "human":
            self.render()
        return observation, row[REWARD], row[TERMINATED] != 0, row[TRUNCATED] != 0, info

    def scripted_action(self) -> Any:
        """What the task's reference policy would do now."""
        return self.simulation.scripted_action(self._agents)[0]

    def action_from(self, policy: Any, observation: Mapping[str, np.ndarray]) -> Any:
        """What a `policy`, in any form that `policies` takes, would do now, given the latest observation."""
        batch = {key: value[None] for key, value in observation.items()}
        return consult(as_policy(policy), self._agents.request(batch, self.simulation.last))[0]

    def action_masks(self) -> np.ndarray:
        """Which discrete actions make sense now, as MaskablePPO asks: bools (values of all branches,)."""
        return self._agents.action_mask()[0]

    def get_keys_to_action(self) -> dict[tuple[str, ...], Any]:
        """The controls' keys, alone and together, for `gymnasium.utils.play`."""
        return keys_to_action(self._agents.codec)
