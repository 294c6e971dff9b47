"""Setting an RLlib configuration up for one of our environments, on runners that share no disk with us."""

import dataclasses
import functools
import os
from collections.abc import Mapping
from typing import Any, TypeVar

from gymnasium.envs.registration import EnvSpec
from ray import cloudpickle
from ray.rllib.algorithms import Algorithm, AlgorithmConfig
from ray.rllib.core.rl_module.multi_rl_module import MultiRLModuleSpec
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.tune.registry import register_env

from gridworld_sensors import registration, task_scripts
from gridworld_sensors.adapters.rllib import environments
from gridworld_sensors.adapters.rllib.module import SensorModule
from gridworld_sensors.networks import describe
from gridworld_sensors.policies.builtin import as_given, as_policy, each_of
from gridworld_sensors.sensors.spec import ObservationSpec

Config = TypeVar("Config", bound=AlgorithmConfig)


def configure(config: Config, env_id: str | os.PathLike, **keywords: Any) -> Config:
    """Register `env_id` with RLlib, and set `config` to train a `SensorModule` on one agent a world.

    `keywords` are those of `gym.make`. A task runs as one native batch in each env runner. Returns
    `config`.
    """
    spec, keywords = _portable(env_id, keywords)
    with environments.make(spec, keywords) as probe:
        module = _module(probe.specs)
        probe.reset()
        probe.step(probe.action_space.sample())  # compiles once, here, where no sampling timeout runs
    register_env(spec.id, functools.partial(environments.make, spec))
    config.environment(spec.id, env_config=keywords)
    config.env_runners(gym_env_vectorize_mode="vector_entry_point" if spec.vector_entry_point else "sync")
    config.rl_module(rl_module_spec=module)
    return config


def configure_multi_agent(config: Config, env_id: str | os.PathLike, **keywords: Any) -> Config:
    """Register the task `env_id` with RLlib, and set `config` to train all its agents.

    Each behaviour gets a `SensorModule` of its name, which plays all its teams. `keywords` are those of
    `parallel_env`, so `policies` keeps behaviours or teams out of training. Returns `config`.
    """
    spec, keywords = _portable(env_id, keywords)
    probe = environments.ManyAgents(spec, keywords)
    probe.reset()
    probe.step({agent: probe.action_spaces[agent].sample() for agent in probe.agents})
    modules = {group.behaviour: _module(group.suite.specs) for group in probe.env.simulation.players}
    probe.close()
    register_env(name := f"{spec.id}-agents", functools.partial(environments.ManyAgents, spec))
    config.environment(name, env_config=keywords)
    config.multi_agent(
        policies=set(modules), policy_mapping_fn=functools.partial(_behaviour, probe.behaviours)
    )
    config.rl_module(rl_module_spec=MultiRLModuleSpec(rl_module_specs=modules))
    return config


def set_parameters(algorithm: Algorithm, /, **values: Any) -> None:
    """Give a task's parameters their `values`, each a number or a `Uniform`, on every runner of `algorithm`.

    Each world takes them up at its next episode.
    """

    def tell(runner: Any) -> None:
        if runner.env is not None:
            for env in getattr(runner.env.unwrapped, "envs", [runner.env]):
                env.unwrapped.set_parameters(**values)

    assert algorithm.config
    probe = algorithm.env_creator(algorithm.config.env_config)
    probe.unwrapped.set_parameters(**values)  # RLlib would restart a runner that refused them
    probe.close()
    for group in filter(None, (algorithm.env_runner_group, algorithm.eval_env_runner_group)):
        group.foreach_env_runner(tell)


def _module(specs: Mapping[str, ObservationSpec]) -> RLModuleSpec:
    return RLModuleSpec(module_class=SensorModule, model_config={"sensors": describe(specs)})


def _behaviour(behaviours: Mapping[str, str], agent: str, *episode: Any, **more: Any) -> str:
    return behaviours[agent]


def _portable(env_id: str | os.PathLike, keywords: dict[str, Any]) -> tuple[EnvSpec, dict[str, Any]]:
    """A spec that carries all that would be read from disk: a scene file, a script's code, and models."""
    env_id, located = registration.resolve(env_id)
    spec, keywords = task_scripts.portable(registration.find_spec(env_id), cloudpickle), located | keywords
    carried: dict[str, Any] = {}
    if env_id == registration.SCENE_ID:
        carried["task"], _ = registration.load_task(env_id, path=keywords.pop("path", None))
    if policies := keywords.pop("policies", None):
        carried["policies"] = {
            name: each_of(given, lambda each: as_given(as_policy(each))) for name, given in policies.items()
        }
    return dataclasses.replace(spec, kwargs=spec.kwargs | carried), keywords
