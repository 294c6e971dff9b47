"""Saved states of a task's environments."""

from collections.abc import Iterator
from typing import Any

from gymnasium.wrappers import TimeLimit

from gridworld_sensors.core.simulation import Simulation
from gridworld_sensors.storage import release_1_0, simulation_state


def save_state(env: Any) -> dict[str, Any]:
    """A snapshot, made of dicts, lists and arrays, of a task's single, vector or PettingZoo `env`.

    It holds the worlds, their generators and parameters, the sensors' stacks and memory, and the time limit's
    counter. It holds nothing of other wrappers, or of the policies that play other agents.
    """
    state = simulation_state.save(_simulation(env))
    elapsed = [limit._elapsed_steps for limit in _time_limits(env)]
    return state | {"elapsed": elapsed}


def restore_state(env: Any, state: dict[str, Any]) -> None:
    """Put `env` back as `save_state` found it, or another that was made in the same way.

    A `state` that does not fit raises a ValueError, and changes nothing.
    """
    simulation = _simulation(env)
    state = release_1_0.current_state(simulation, state)
    simulation_state.check(simulation, state)
    if simulation.needs_reset:
        env.reset()  # which wrappers wait for
    simulation_state.restore(simulation, state)
    counters = iter(state.get("elapsed", ()))
    for limit in _time_limits(env):
        limit._elapsed_steps = next(counters, int(simulation.world.steps[0]) // simulation.frameskip)


def _time_limits(env: Any) -> Iterator[Any]:
    while env is not env.unwrapped:
        if isinstance(env, TimeLimit):
            yield env
        env = env.env


def _simulation(env: Any) -> Simulation:
    simulation = getattr(getattr(env, "unwrapped", None), "simulation", None)
    if not isinstance(simulation, Simulation):
        raise TypeError(
            f"{env} is not the environment of a task, so its state is unknown. Try copy.deepcopy."
        )
    return simulation
