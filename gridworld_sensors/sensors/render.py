"""A picture of the world."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from gridworld_sensors import limits, validation
from gridworld_sensors.compiling import kernel
from gridworld_sensors.drawing.resizing import resized
from gridworld_sensors.sensors.builtin import BuiltInSensor, takes_view
from gridworld_sensors.sensors.camera.camera import draw_views
from gridworld_sensors.sensors.camera.lens import Lens
from gridworld_sensors.sensors.painting import bounds_of
from gridworld_sensors.sensors.spec import Bound, ObservationSpec
from gridworld_sensors.sensors.view import View


@dataclass(frozen=True, kw_only=True)
class RenderSensor(BuiltInSensor):
    """A picture, with row 0 at the top: uint8, (height, width, 3), or (height, width, 1) in grey.

    Args:
        name: Its key in the observation.
        shape: (height, width).
        grayscale: Whether it has one channel, the plain mean of red, green and blue.
        extent: The width of the world that it shows, if it follows.
        follow: Whether it is centred on the observer. Otherwise it frames the whole arena.
        rotate: Whether ahead is up, if it follows.
        source: "bodies", drawn; "frame", a wrapped environment's own; or `function()` or `function(view)`,
            which gives a Surface or an RGB array. The last two are resized. By default it is the bodies,
            where there are any.
        occluders: Among bodies, the tags behind which it shows bare floor.
        fov: Among bodies, its field of view: the whole angle in radians, centred on the observer's heading.
            Outside it is bare floor. By default it sees all round.
        noise: The standard deviation of Gaussian noise, on the scale from 0 to 255: one number, or one for
            each channel.
        dropout: Among bodies, the chance that one is not drawn in one look. The observer and decor always
            are.
        delay: It shows what it saw so many steps ago, and zeros before that.
        stack: How many frames it joins on the last axis, oldest first.
        compression: "none", or "png" for transports that take it.
        goal: Whether a network should take it for a goal.
    """

    kind: str = field(default="render", init=False, repr=False)
    name: str = "camera"
    shape: Sequence[int] = (64, 64)
    grayscale: bool = False
    extent: float = 20.0
    follow: bool = True
    rotate: bool = True
    source: str | Callable[..., Any] | None = None
    occluders: Sequence[str] = ()
    fov: float | None = None
    noise: Bound = 0.0
    dropout: float = 0.0
    delay: int = 0
    stack: int = 1
    compression: str = "none"
    goal: bool = False

    _keeps_bounds = _fills_out = True
    _dtype = np.dtype(np.uint8)

    if TYPE_CHECKING:  # derived from the settings, and so no part of the dict form
        _cone: complex = field(init=False)
        _wants_view: bool = field(init=False)

    def __post_init__(self) -> None:
        of = f"of sensor {self.name!r}"
        sides = validation.pair(f"the shape {of}", self.shape)
        shape = tuple(validation.whole(f"each side {of}", side, limits.PICTURE_SIDE) for side in sides)
        validation.store(self, shape=shape, extent=validation.positive(f"the extent {of}", self.extent))
        for name in ("grayscale", "follow", "rotate"):
            validation.store(self, **{name: validation.flag(f"{name} {of}", getattr(self, name))})
        if isinstance(self.source, str):
            validation.one_of(f"source {of}:", self.source, ("bodies", "frame"))
        elif self.source is not None:
            validation.store(self, _wants_view=takes_view(f"`source` {of}", self.source))
        self._check_names("occluders")
        if self.source not in (None, "bodies"):
            self._refuse("dropout", "its source is a picture, and not bodies that it could miss")
        validation.store(self, _cone=self._check_fov(self.fov))
        if self.needs_bodies and self.source not in (None, "bodies"):
            setting = "occluders" if self.occluders else "a fov"
            raise ValueError(f"sensor {self.name!r} can have {setting} only if its source is the bodies")
        channels = ("grey",) if self.grayscale else ("red", "green", "blue")
        spec = ObservationSpec.visual(
            shape=(*shape, len(channels)),
            observation_type=self._observation_type,
            dtype=np.uint8,
            channels=channels,
        )
        self._check_noise(bounds_of(spec))
        self._finish(spec)

    @property
    def needs_bodies(self) -> bool:
        return self.source == "bodies" or bool(self.occluders or self.dropout) or self.fov is not None

    def reads_frame(self, has_bodies: bool) -> bool:
        return self.source == "frame" or (self.source is None and not has_bodies)

    def lens(self, view: View) -> Lens:
        height, width = self.shape
        if self.follow:
            return Lens(height, width, width / self.extent, True, self.rotate, 0j, self._cone)
        centre, size = view.world.arena
        scale = min(width / size[0], height / size[1]) if size else width / self.extent
        return Lens(height, width, scale, False, False, centre, self._cone)

    def write(self, view: View, out: np.ndarray) -> None:
        if not self._suits(view, out):
            return self._write_aside(RenderSensor.write, view, out)
        colour = np.empty((*out.shape[:-1], 3), np.uint8) if self.grayscale else out
        world, source = view.world, self.source
        if callable(source) and self._wants_view:
            for picture, observer in zip(colour, view.each(), strict=True):
                picture[:] = self._fitted(source(observer), "its `source`")
        elif callable(source):
            colour[:] = self._fitted(source(), "its `source`")
        elif self.reads_frame(world.has_bodies):
            colour[:] = self._fitted(world.frame, "a wrapped environment's frame")
        else:
            occluders, dropout = tuple(self.occluders), self._dropout(view)
            draw_views(world, view.records, self.lens(view), colour, world.sided, occluders, dropout)
        if self.grayscale:
            _grey(colour.reshape(-1), out.reshape(-1))
        if self.noise:
            self._add_noise(view, out)

    def _fitted(self, picture: Any, origin: str) -> np.ndarray:
        if picture is None:
            raise ValueError(f"sensor {self.name!r} has nothing to read: {origin} is None")
        return resized(f"what sensor {self.name!r} reads from {origin}", picture, *self.shape)


@kernel
def _grey(colour: np.ndarray, out: np.ndarray) -> None:
    """The mean of each three values, rounded."""
    for k in range(len(out)):
        total = np.int32(colour[3 * k]) + np.int32(colour[3 * k + 1]) + np.int32(colour[3 * k + 2])
        out[k] = (total + 1) // 3
