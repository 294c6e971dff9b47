"""The render modes of a task's environments."""

from typing import Any

import numpy as np

from gridworld_sensors import validation
from gridworld_sensors.core.simulation import Simulation
from gridworld_sensors.drawing.camera import overview


def with_frame_rate(
    metadata: dict[str, Any], render_mode: str | None, simulation: Simulation
) -> dict[str, Any]:
    """An environment's own copy of its class's metadata, once `render_mode` is found there."""
    if render_mode is not None:
        validation.one_of("render_mode", render_mode, metadata["render_modes"])
    return metadata | {"render_fps": max(round(1 / (simulation.task.scene.dt * simulation.frameskip)), 1)}


def pictures(simulation: Simulation) -> np.ndarray:
    """(worlds, height, width, 3)"""
    return overview(simulation.world, simulation.task.scene.extent)
