"""What tools ask of any environment, through its wrappers."""

from typing import Any

import gymnasium as gym

from gridworld_sensors.core.simulation import Simulation
from gridworld_sensors.sensors.sensor import Sensor


def sensors_of(env: gym.Env) -> dict[str, Sensor]:
    """An environment's sensors. Somebody else's `sensors` may be anything."""
    return env.get_wrapper_attr("sensors") if env.has_wrapper_attr("sensor_specs") else {}


def simulation_of(env: Any) -> Simulation | None:
    """The simulation under a task's single, vector or PettingZoo environment."""
    simulation = getattr(getattr(env, "unwrapped", None), "simulation", None)
    return simulation if isinstance(simulation, Simulation) else None


def has_script(env: Any) -> bool:
    """Whether an environment has reference play. A task's default script only idles, and is none."""
    simulation = simulation_of(env)
    return simulation.rules.has_script if simulation else env.has_wrapper_attr("scripted_action")
