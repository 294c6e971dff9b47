"""Torch encoders for sensors' observations, for any trainer.

Saved models hold a description from `describe`, and weights under these layers' names, and pickles hold
the layers' attributes. All are a stored format: add a new kind of encoder instead of changing one.
"""

from gridworld_sensors import public_paths, validation

validation.require_extra("train", "torch")

from gridworld_sensors.networks.encoder import SensorEncoder, describe  # noqa: E402
from gridworld_sensors.networks.layers import Conditioning, SetEncoder, VectorEncoder, VisualEncoder  # noqa: E402
from gridworld_sensors.networks.polar import ApproachEncoder, PolarEncoder  # noqa: E402

__all__ = [
    "ApproachEncoder",
    "Conditioning",
    "PolarEncoder",
    "SensorEncoder",
    "SetEncoder",
    "VectorEncoder",
    "VisualEncoder",
    "describe",
]
public_paths.claim(__name__)
