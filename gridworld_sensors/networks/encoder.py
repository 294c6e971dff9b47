"""One network for a whole Dict observation, chosen from the sensors' specs."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from gridworld_sensors import validation
from gridworld_sensors.networks.layers import SetEncoder, VectorEncoder, VisualEncoder
from gridworld_sensors.sensors.naming import check_names
from gridworld_sensors.sensors.spec import DimensionProperty, ObservationSpec, ObservationType

Description = Mapping[str, Mapping[str, Any]]

KINDS = {"vector": VectorEncoder, "visual": VisualEncoder, "set": SetEncoder}


def describe(specs: Mapping[str, ObservationSpec]) -> dict[str, dict[str, Any]]:
    """What `SensorEncoder` needs to know about `specs`, a dict by sensor, as plain JSON-safe data."""
    check_names(specs)
    return {
        name: {
            "kind": _kind(spec),
            "shape": list(spec.shape),
            "scale": _scale(spec),
            "goal": spec.observation_type == ObservationType.GOAL,
        }
        for name, spec in sorted(specs.items())
    }


def _kind(spec: ObservationSpec) -> str:
    leading = set(spec.dimension_properties[:-1])
    if leading == {DimensionProperty.TRANSLATIONAL_EQUIVARIANCE} and len(spec.shape) <= 3:
        return "visual"
    if leading == {DimensionProperty.VARIABLE_SIZE} and len(spec.shape) == 2:
        return "set"
    return "vector"


def _scale(spec: ObservationSpec) -> list[float]:
    """A factor for each channel that brings it within [-1, 1]. Nothing is shifted, so padding stays zero."""
    reach = np.maximum(np.abs(spec.low), np.abs(spec.high))
    return (1 / np.where(np.isfinite(reach) & (reach > 0), reach, 1)).tolist()


class SensorEncoder(nn.Module):
    """Turns a batch of observations into features, with an encoder for each sensor in a `description`.

    `describe` gives that. Goal-typed sensors are encoded first, and their features condition every other
    encoder.

    Attributes:
        size: The number of features.
    """

    def __init__(self, description: Description) -> None:
        super().__init__()
        self.goals = self._encoders({n: d for n, d in description.items() if d["goal"]}, goal_size=0)
        goal_size = sum(encoder.size for encoder in self.goals.values())
        self.sensors = self._encoders({n: d for n, d in description.items() if not d["goal"]}, goal_size)
        self.size = goal_size + sum(encoder.size for encoder in self.sensors.values())

    def forward(self, observations: Mapping[str, Tensor]) -> Tensor:
        """From `observations`, a dict of (batch, *the spec's shape), to features: (batch, size).

        Observations are as the environment gives them: channels last, and pictures from 0 to 255.
        """
        goals = [encode(observations[name].float(), None) for name, encode in self.goals.items()]
        goal = torch.cat(goals, dim=1) if goals else None
        features = [encode(observations[name].float(), goal) for name, encode in self.sensors.items()]
        return torch.cat(goals + features, dim=1)

    @staticmethod
    def _encoders(description: Description, goal_size: int) -> Any:
        encoders = nn.ModuleDict()
        for name, sensor in sorted(description.items()):
            kind = KINDS[validation.one_of("kind of encoder", sensor["kind"], KINDS)]
            encoders[name] = kind(sensor["shape"], sensor["scale"], goal_size, **sensor.get("options", {}))
        return encoders
