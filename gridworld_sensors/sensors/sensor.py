"""The contract that every sensor keeps."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from gridworld_sensors.sensors import png
from gridworld_sensors.sensors.spec import ObservationSpec
from gridworld_sensors.sensors.view import View


class Sensor(ABC):
    """Turns a `View` into one array for each observer. A subclass needs `name`, `spec` and `write`.

    A sensor is settings, and never changes: many environments and threads may share one. What it must
    remember lives in `view.memory`, which the environment copies, saves and resets with the world.

    Attributes:
        name: Its key in the observation.
        spec: Its `ObservationSpec`. The environment keeps any stack, and the sensor writes single frames.
        compression: "none", or "png" for transports that take it. Observations are never compressed.
        tags: Those that it reads. An environment checks that its scene has them.
        occluders: Those that hide bodies from it, which are checked likewise.
    """

    name: str
    spec: ObservationSpec
    compression: str = "none"
    tags: Sequence[str] = ()
    occluders: Sequence[str] = ()
    _keeps_bounds = False  # True where the environment need not check what `write` wrote
    _fills_out = False  # True where `write` sets every value, so that `out` need not be zeros

    @property
    def needs_bodies(self) -> bool:
        """Whether it is certain to see nothing in a wrapped environment that gives no bodies."""
        return bool(self.tags)

    @property
    def named_tags(self) -> tuple[str, ...]:
        """Every tag that it names, as written."""
        return (*self.tags, *self.occluders)

    def reset(self) -> Mapping[str, Any]:
        """One observer's memory at the start of an episode: numbers or arrays, by name."""
        return {}

    def update(self, view: View) -> None:  # noqa: B027
        """Advance `view.memory` in place. Called once for each step and each reset, before `write`."""

    @abstractmethod
    def write(self, view: View, out: np.ndarray) -> np.ndarray | None:
        """Fill `out` from `view`, in place, and change nothing else: `out[:] = ...`, as `out = ...` raises.

        `out` is zeros of shape (observers, *spec.frame_shape), and its values are checked against the spec's
        bounds. It may return how many rows did not fit, for each observer, which `info` then reports.
        """

    def bind(self) -> Self:
        """The object that one environment will use: a copy, if the sensor holds a resource."""
        return self

    def close(self) -> None:  # noqa: B027
        """Release what `bind` took. Called when the environment closes."""

    def compress(self, observation: np.ndarray) -> bytes:
        """One observer's observation as PNG data, which `decompress` reads."""
        return png.compress(observation, self.spec)

    def __init_subclass__(cls) -> None:
        if "write" in vars(cls) and "_keeps_bounds" not in vars(cls):
            cls._keeps_bounds = cls._fills_out = False
