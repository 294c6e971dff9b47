"""A panel for each array of an observation, chosen by its spec."""

from collections.abc import Mapping

import numpy as np

from gridworld_sensors.drawing.theme import Color
from gridworld_sensors.sensors.ray import RaySensor
from gridworld_sensors.viewer.panels.bars import BarsPanel
from gridworld_sensors.viewer.panels.cells import GridPanel, PicturePanel
from gridworld_sensors.viewer.panels.panel import SensorPanel
from gridworld_sensors.viewer.panels.table import RayPanel, TablePanel
from gridworld_sensors.viewer.sensor_readings import Reading


def panel_for(reading: Reading, colors: Mapping[str, Color]) -> SensorPanel:
    """`colors` are those of the world's tags, for channels that are named after one."""
    spec = reading.spec
    if len(spec.shape) == 3:
        picture = spec.dtype == np.uint8 and spec.frame_shape[-1] in (1, 3) and max(spec.high) == 255  # type: ignore[arg-type]
        return (PicturePanel if picture else GridPanel)(reading, colors)
    if len(spec.shape) > 1:
        return TablePanel(reading, colors)
    return (RayPanel if isinstance(reading.sensor, RaySensor) else BarsPanel)(reading, colors)
