"""One network for a whole Dict observation, chosen from the sensors' specs."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from gridworld_sensors import validation
from gridworld_sensors.networks.layers import SetEncoder, VectorEncoder, VisualEncoder
from gridworld_sensors.networks.polar import ApproachEncoder, PolarEncoder
from gridworld_sensors.sensors.naming import check_names
from gridworld_sensors.sensors.spec import DimensionProperty, ObservationSpec, ObservationType

Description = Mapping[str, Mapping[str, Any]]

KINDS = {
    "vector": VectorEncoder,
    "visual": VisualEncoder,
    "set": SetEncoder,
    "polar": PolarEncoder,
    "approach": ApproachEncoder,
}
FEW = 16  # the largest capacity of a buffer whose polar features are taken to tell enough


def describe(specs: Mapping[str, ObservationSpec]) -> dict[str, dict[str, Any]]:
    """What `SensorEncoder` needs to know about `specs`, a dict by sensor, as plain JSON-safe data."""
    check_names(specs)
    return {
        name: {
            **_encoder(spec),
            "shape": list(spec.shape),
            "scale": _scale(spec),
            "goal": spec.observation_type == ObservationType.GOAL,
        }
        for name, spec in sorted(specs.items())
    }


def _encoder(spec: ObservationSpec) -> dict[str, Any]:
    leading = set(spec.dimension_properties[:-1])
    if leading == {DimensionProperty.TRANSLATIONAL_EQUIVARIANCE} and len(spec.shape) <= 3:
        return {"kind": "visual"}
    if leading != {DimensionProperty.VARIABLE_SIZE} or len(spec.shape) != 2:
        return {"kind": "vector"}
    if spec.reach is None:
        return {"kind": "set"}
    options = {"reach": spec.reach, "aged": spec.channels[-1] == "age"}
    return {"kind": "polar" if spec.shape[0] <= FEW else "approach", "options": options}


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
        self.goals = _encoders({n: d for n, d in description.items() if d["goal"]}, 0)
        goal_size = sum(encoder.size for encoder in self.goals.values())
        others = {n: d for n, d in description.items() if not d["goal"]}
        vector_size = sum(math.prod(each["shape"]) for each in others.values() if each["kind"] == "vector")
        self.sensors = _encoders(others, goal_size, vector_size)
        self.size = goal_size + sum(encoder.size for encoder in self.sensors.values())

    def forward(self, observations: Mapping[str, Tensor]) -> Tensor:
        """From `observations`, a dict of (batch, *the spec's shape), to features: (batch, size).

        Observations are as the environment gives them: channels last, and pictures from 0 to 255.
        """
        goals = [encode(observations[name].float(), None) for name, encode in self.goals.items()]
        goal = _joined(goals)
        vectors = {
            name: encode(observations[name].float(), goal)
            for name, encode in self.sensors.items()
            if isinstance(encode, VectorEncoder)
        }
        features = []
        for name, encode in self.sensors.items():
            given = _joined([*goals, *vectors.values()]) if isinstance(encode, ApproachEncoder) else goal
            features.append(vectors[name] if name in vectors else encode(observations[name].float(), given))
        return torch.cat(goals + features, dim=1)


def _encoders(description: Description, goal_size: int, vector_size: int = 0) -> Any:
    encoders = nn.ModuleDict()
    for name, sensor in sorted(description.items()):
        kind = KINDS[validation.one_of("kind of encoder", sensor["kind"], KINDS)]
        given = goal_size + vector_size if kind is ApproachEncoder else goal_size
        encoders[name] = kind(sensor["shape"], sensor["scale"], given, **sensor.get("options", {}))
    return encoders


def _joined(features: list[Tensor]) -> Tensor | None:
    return torch.cat(features, dim=1) if features else None
