"""RLlib: the native batch on every env runner, and a module built from the sensors' specs."""

from gridworld_sensors import validation

validation.require_extra("rllib", "ray", "torch", "pettingzoo")

from gridworld_sensors.adapters.rllib.configuring import (  # noqa: E402
    configure,
    configure_multi_agent,
    set_parameters,
)
from gridworld_sensors.adapters.rllib.module import SensorModule  # noqa: E402

__all__ = ["SensorModule", "configure", "configure_multi_agent", "set_parameters"]
