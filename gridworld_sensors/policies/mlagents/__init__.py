"""Unity's side of the ML-Agents protocol. It needs the `mlagents` extra, and never imports ML-Agents."""

from gridworld_sensors import validation

validation.require_extra("mlagents", "grpc", "google", "google.protobuf")
