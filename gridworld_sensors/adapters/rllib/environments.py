"""What an env runner builds. A module is shown one flat dict of arrays, so action masks join that."""

from collections.abc import Mapping
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector.utils import batch_space
from ray.rllib.env.multi_agent_env import MultiAgentEnv

from gridworld_sensors.adapters.introspection import simulation_of
from gridworld_sensors.adapters.pettingzoo import parallel_env
from gridworld_sensors.policies.observations import leaves, readable
from gridworld_sensors.sensors.spec import ObservationSpec

MASK = "action_mask"


def make(spec: EnvSpec, settings: Mapping[str, Any]) -> Any:
    """RLlib adds `num_envs` to the settings when it wants a whole batch."""
    if "num_envs" not in settings:
        return Shown(gym.make(spec, **settings))
    envs = gym.make_vec(spec, **settings)
    return _MaskedBatch(envs) if _has_masks(envs) else envs


def _has_masks(env: Any) -> bool:
    simulation = simulation_of(env)
    return simulation is not None and simulation.players[0].masked


def _with_mask(space: Any, actions: spaces.Space) -> spaces.Dict:
    return spaces.Dict({**space, MASK: spaces.Box(0, 1, (spaces.flatdim(actions),), np.float32)})


class Shown(gym.ObservationWrapper):
    """One environment. Each part of a wrapped game's own observation is a picture or becomes a vector.

    `specs` describes all that a module should encode.
    """

    def __init__(self, env: gym.Env) -> None:
        super().__init__(env)
        self.specs, parts = dict(env.get_wrapper_attr("sensor_specs")), leaves(env.observation_space)
        self._masked, self._flattened, shown = _has_masks(env), {}, {}
        for name in readable(env.observation_space)[0]:
            shown[name] = part = parts[name]
            if name in self.specs or name == MASK:
                continue
            if part.dtype == np.uint8 and len(part.shape) == 3:
                self.specs[name] = ObservationSpec.visual(shape=part.shape, dtype=np.uint8)
            else:
                self.specs[name], self._flattened[name] = ObservationSpec.vector(spaces.flatdim(part)), part
                shown[name] = self.specs[name].space
        self.observation_space = _with_mask(shown, env.action_space) if self._masked else spaces.Dict(shown)

    def observation(self, observation: Any) -> Any:
        parts = leaves(observation)
        for name, space in self._flattened.items():
            parts[name] = np.asarray(spaces.flatten(space, parts[name]), np.float32)
        if self._masked:
            parts[MASK] = self.get_wrapper_attr("action_masks")().astype(np.float32)
        return {name: parts[name] for name in self.observation_space}  # type: ignore[attr-defined]


class _MaskedBatch(gym.vector.VectorObservationWrapper):
    def __init__(self, envs: Any) -> None:
        super().__init__(envs)
        self._masks = envs.action_masks
        self.single_observation_space = _with_mask(envs.single_observation_space, envs.single_action_space)
        self.observation_space = batch_space(self.single_observation_space, envs.num_envs)

    def observations(self, observations: Any) -> Any:
        return observations | {MASK: self._masks().astype(np.float32)}


class ManyAgents(MultiAgentEnv):
    """A task's PettingZoo environment, in RLlib's own interface."""

    def __init__(self, spec: EnvSpec, settings: Mapping[str, Any]) -> None:
        super().__init__()
        gym.registry.setdefault(spec.id, spec)  # a runner has not run the script that registers it
        self.env = env = parallel_env(spec.id, **spec.kwargs | {"player": None} | dict(settings))
        self.possible_agents = list(env.possible_agents)
        self.action_spaces = dict(env.action_spaces)
        self.behaviours = {agent: group.behaviour for agent, (group, _) in env.members.items()}
        self.observation_spaces = {
            agent: _with_mask(space, env.action_spaces[agent]) if env.members[agent][0].masked else space
            for agent, space in env.observation_spaces.items()
        }

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[dict, dict]:
        return self._shown(*self.env.reset(seed, options))

    def step(self, actions: dict) -> tuple[dict, dict, dict, dict, dict]:
        observations, rewards, terminated, truncated, infos = self.env.step(actions)
        over, for_good = not self.env.agents, all(terminated.values())
        observations, infos = self._shown(observations, infos)
        truncated = {agent: cut and not terminated[agent] for agent, cut in truncated.items()}
        ends = terminated | {"__all__": over and for_good}, truncated | {"__all__": over and not for_good}
        return observations, rewards, *ends, infos

    def _shown(self, observations: dict, infos: dict) -> tuple[dict, dict]:
        self.agents = list(observations)
        for agent, info in infos.items():
            if MASK in info:
                observations[agent][MASK] = np.hstack(info.pop(MASK), dtype=np.float32)
        return observations, infos

    def set_parameters(self, **values: Any) -> None:
        self.env.set_parameters(**values)

    def close(self) -> None:
        self.env.close()
