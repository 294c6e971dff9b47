"""Let Unity ML-Agents' own trainer drive a task, as it would drive a Unity build."""

from gridworld_sensors import validation

validation.require_extra("mlagents", "grpc", "google.protobuf")

from gridworld_sensors.adapters.mlagents.serving import connect  # noqa: E402

__all__ = ["connect"]
