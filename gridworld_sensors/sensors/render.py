"""A picture of the world."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gridworld_sensors import limits, validation
from gridworld_sensors.compiling import kernel
from gridworld_sensors.drawing.camera import draw_views
from gridworld_sensors.drawing.projection import Lens
from gridworld_sensors.sensors.sensor import Sensor, observation_type, settle_spec
from gridworld_sensors.sensors.spec import ObservationSpec
from gridworld_sensors.sensors.view import View


@dataclass(frozen=True, kw_only=True)
class RenderSensor(Sensor):
    """A uint8 picture of shape (height, width), with row 0 at the top. Grey is the mean of R, G and B.

    If it follows the observer, `extent` is the width that it shows, and with `rotate` ahead is up. If not,
    it frames the whole arena. With `source`, it reads the Surface that the function gives, resized.
    """

    kind: str = field(default="render", init=False, repr=False)
    name: str = "camera"
    shape: Sequence[int] = (64, 64)
    grayscale: bool = False
    extent: float = 20.0
    follow: bool = True
    rotate: bool = True
    source: Callable[..., Any] | None = None
    stack: int = 1
    compression: str = "none"
    goal: bool = False

    _keeps_bounds = True

    def __post_init__(self) -> None:
        of = f"of sensor {self.name!r}"
        sides = validation.pair(f"the shape {of}", self.shape)
        shape = tuple(validation.whole(f"each side {of}", side, limits.PICTURE_SIDE) for side in sides)
        validation.settle(self, shape=shape, extent=validation.positive(f"the extent {of}", self.extent))
        for name in ("grayscale", "follow", "rotate"):
            validation.settle(self, **{name: validation.flag(f"{name} {of}", getattr(self, name))})
        channels = ("grey",) if self.grayscale else ("red", "green", "blue")
        spec = ObservationSpec.visual(
            shape=(*shape, len(channels)),
            observation_type=observation_type(self.goal),
            dtype=np.uint8,
            channels=channels,
        )
        settle_spec(self, spec)

    def lens(self, view: View) -> Lens:
        height, width = self.shape
        scale, arena = width / self.extent, view.world.extent
        if arena and not self.follow:
            scale = min(width / arena[0], height / arena[1])
        return Lens(height, width, scale, self.follow, self.rotate, 0j)

    def write(self, view: View, out: np.ndarray) -> None:
        colour = np.empty((*out.shape[:-1], 3), np.uint8) if self.grayscale else out
        draw_views(view.world, view.records, self.lens(view), colour)
        if self.grayscale:
            _grey(colour.reshape(-1), out.reshape(-1))


@kernel
def _grey(colour: np.ndarray, out: np.ndarray) -> None:
    """The mean of each three values, rounded."""
    for k in range(len(out)):
        out[k] = (
            np.int32(colour[3 * k]) + np.int32(colour[3 * k + 1]) + np.int32(colour[3 * k + 2]) + 1
        ) // 3
