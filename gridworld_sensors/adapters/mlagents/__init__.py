"""Let Unity ML-Agents' own trainer drive a task, as it would drive a Unity build."""

from gridworld_sensors.adapters.mlagents.serving import connect

__all__ = ["connect"]
