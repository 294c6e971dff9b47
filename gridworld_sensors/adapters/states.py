"""Saved states and pickles of a task's environments."""

import dataclasses
from collections.abc import Iterator
from typing import Any

from gymnasium.envs.registration import EnvSpec
from gymnasium.wrappers import TimeLimit

from gridworld_sensors import migrations
from gridworld_sensors.adapters.introspection import simulation_of
from gridworld_sensors.core import pickling, states
from gridworld_sensors.core.simulation import Simulation
from gridworld_sensors.policies.simple import as_policy

DERIVED = ("task", "world", "frameskip", "_agents", "_batched", "step_result", "sensor_specs", "_window")


def save_state(env: Any) -> dict[str, Any]:
    """A snapshot, made of dicts, lists and arrays, of a task's single, vector or PettingZoo `env`.

    It holds the worlds, their generators and parameters, the sensors' stacks and memory, and the time limit's
    counter. It holds nothing of other wrappers, or of the policies that play other agents.
    """
    return states.save(_simulation(env)) | {"elapsed": [limit._elapsed_steps for limit in _time_limits(env)]}


def restore_state(env: Any, state: dict[str, Any]) -> None:
    """Put `env` back as `save_state` found it, or another that was made in the same way.

    A `state` that does not fit raises a ValueError, and changes nothing.
    """
    simulation = _simulation(env)
    state = migrations.current_state(simulation, state)
    states.check(simulation, state)
    if simulation.needs_reset:
        env.reset()  # which wrappers wait for
    states.restore(simulation, state)
    counters = iter(state.get("elapsed", ()))
    for limit in _time_limits(env):
        limit._elapsed_steps = next(counters, int(simulation.world.steps[0]) // simulation.frameskip)


def pickled(env: Any) -> dict[str, Any]:
    """For `__getstate__`. What is left out is derived, and the environment's `_derive` makes it again."""
    kept = {name: value for name, value in vars(env).items() if name not in DERIVED}
    return kept | {"simulation": pickling.describe(env.simulation)}


def unpickled(attributes: dict[str, Any]) -> dict[str, Any]:
    """For `__setstate__`."""
    attributes = migrations.current_attributes(attributes)
    return attributes | {"simulation": pickling.rebuild(attributes["simulation"])}


def copyable(spec: EnvSpec | None) -> EnvSpec | None:
    """Gymnasium copies specs, which a model that is learning refuses. Its ModelPolicy can be copied."""
    if spec is None or not (policies := spec.kwargs.get("policies")):
        return spec
    wrapped = {name: as_policy(each) if hasattr(each, "predict") else each for name, each in policies.items()}
    return dataclasses.replace(spec, kwargs=spec.kwargs | {"policies": wrapped})


def _time_limits(env: Any) -> Iterator[Any]:
    while env is not env.unwrapped:
        if isinstance(env, TimeLimit):
            yield env
        env = env.env


def _simulation(env: Any) -> Simulation:
    simulation = simulation_of(env)
    if simulation is None:
        raise TypeError(
            f"{env} is not the environment of a task, so its state is unknown. Try copy.deepcopy."
        )
    return simulation
