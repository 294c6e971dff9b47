"""A task as a Gymnasium Env: a batch of one."""

from collections.abc import Mapping
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec

from gridworld_sensors.adapters import rendering
from gridworld_sensors.core.keys import keys_to_action
from gridworld_sensors.core.results import first_rows
from gridworld_sensors.core.simulation import Simulation
from gridworld_sensors.drawing.window import Window
from gridworld_sensors.policies.policy import consult
from gridworld_sensors.policies.simple import as_policy
from gridworld_sensors.rules.factory import Factory
from gridworld_sensors.sensors.sensor import Sensor
from gridworld_sensors.storage.pickles import Pickled, copyable
from gridworld_sensors.storage.records import record_of

Observation = dict[str, np.ndarray]


class TaskEnv(Pickled, gym.Env[Any, Any]):
    """One world. The caller controls one agent, and the episode ends when that agent finishes.

    Args:
        task: What makes the task, which an id supplies.
        sensors: A list of names, sensor objects or their dicts; or a dict with a list for each behaviour. By
            default they are the task's.
        continuous: Whether actions are a `Box`, and not discrete.
        player: The behaviour, or "BEHAVIOUR/TEAM", whose first agent the caller controls. By default it is
            the task's.
        policies: Who plays other agents, by behaviour or side. The rest follow the script.
        render_mode: "rgb_array" or "human".
        **keywords: The task's own; its parameters, `shaping` among them, each a number or a `Uniform`; and
            `frameskip`, the frames in a step, which is 1 by default.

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
        self.simulation = Simulation(task, 1, keywords, sensors=sensors, continuous=continuous)
        agent = self.simulation.add_named_player(player, team=False)
        self.simulation.set_policies(policies)
        self.observation_space, self.action_space = agent.suite.space, agent.codec.space
        self.metadata = rendering.with_frame_rate(self.metadata, render_mode, self.simulation)
        self.render_mode = render_mode
        self._derive()

    def _derive(self) -> None:
        simulation = self.simulation
        self.task, self.world, self.frameskip = simulation.task, simulation.world, simulation.frameskip
        self._agents = simulation.players[0]
        # For `policy_kwargs` in another process, where a sensor's own functions may not pickle.
        self.sensor_specs = self._agents.suite.specs
        self._window = Window(type(self.task).__name__, self.metadata["render_fps"])

    @property
    def sensors(self) -> dict[str, Sensor]:
        """By name, in the order of the observation space."""
        return dict(self._agents.suite.sensors)

    @property
    def environment_record(self) -> dict[str, Any]:
        """As plain data, for `policy_kwargs` in another process."""
        return record_of(self.spec, self.sensors, self.simulation)

    @property
    def spec(self) -> EnvSpec | None:  # type: ignore[override]
        return vars(self).get("spec")

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        vars(self)["spec"] = copyable(spec)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Start an episode from `seed`. `options` are values of parameters, for this episode alone."""
        parameters = self.simulation.parameters.from_options(options)
        super().reset(seed=seed)
        self.simulation.generators[0] = self.np_random
        self.simulation.reset(None, parameters)
        observation, info = self.simulation.observe(self._agents)
        first_rows(observation, info)
        if self.render_mode == "human":
            self.render()
        return observation, info | self.simulation.last.report_one(self._agents.first)

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        """Take an `action`, and return Gymnasium's five. One that is refused moves nothing."""
        agent = self._agents
        result = self.simulation.step([agent.codec.decode(action)])
        observation, info = self.simulation.observe(agent)
        first_rows(observation, info)
        info |= result.report_one(agent.first)
        if self.render_mode == "human":
            self.render()
        reward = result.reward.item(agent.first)
        return observation, reward, result.terminated.item(), result.truncated.item(), info

    def set_parameters(self, **values: Any) -> None:
        """Give parameters their `values`, each a number or a `Uniform`, from the next episode."""
        self.simulation.set_parameters(values)

    def set_policies(self, policies: Mapping[str, Any]) -> None:
        """Change who plays other agents, from the next episode. It takes what the keyword `policies` does."""
        self.simulation.set_policies(policies)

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

    def render(self) -> Any:
        return rendering.render_one(self.simulation, self.render_mode, self._window)

    def close(self) -> None:
        self._window.close()
        self.simulation.close()
