"""The contract that every sensor keeps."""

import inspect
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

import numpy as np

from gridworld_sensors import limits, validation
from gridworld_sensors.sensors import png
from gridworld_sensors.sensors.spec import ObservationSpec, ObservationType
from gridworld_sensors.sensors.view import View


class Sensor(ABC):
    """Turns a `View` into one array for each observer. A subclass needs `name`, `spec` and `write`.

    A sensor is settings, and never changes: many environments and threads may share one. What it must
    remember lives in `view.memory`, which the environment copies, saves and resets with the world.
    A spec with `stack` above 1 is stacked by the environment; the sensor writes single frames.
    """

    name: str
    spec: ObservationSpec
    compression: str = "none"  # or "png", for transports that take it; observations are never compressed
    tags: Sequence[str] = ()  # those that it reads; an environment checks that its scene has them
    occluders: Sequence[str] = ()
    _keeps_bounds = False  # True where the environment need not check what `write` wrote

    @property
    def _needs_bodies(self) -> bool:
        """Whether it is certain to see nothing in a wrapped environment that gives no bodies."""
        return bool(self.tags)

    def reset(self) -> Mapping[str, Any]:
        """One observer's memory at the start of an episode: numbers or arrays, by name."""
        return {}

    def update(self, view: View) -> None:  # noqa: B027
        """Advance `view.memory` in place. Called once for each decision, before `write`."""

    @abstractmethod
    def write(self, view: View, out: np.ndarray) -> np.ndarray | None:
        """Fill `out`, which is zeros of shape (observers, *spec.frame_shape), and change nothing else.

        It may return how many rows did not fit, for each observer, which `info` then reports.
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
            cls._keeps_bounds = False


def settle_spec(sensor: Any, frame: ObservationSpec) -> None:
    """Finish a built-in sensor, from the spec of one frame and the settings that all of them share."""
    validation.text("a sensor's name", sensor.name)
    spec = frame.stacked(validation.whole(f"the stack of sensor {sensor.name!r}", sensor.stack, limits.STACK))
    compression = validation.one_of("compression", sensor.compression, ("none", "png"))
    if compression == "png" and not png.is_normalised(spec):
        warnings.warn(
            f"sensor {sensor.name!r} stays uncompressed: PNG needs values from 0 to 1, and its bounds are "
            f"{min(spec.low):g} to {max(spec.high):g}",  # type: ignore[arg-type]
            stacklevel=4,
        )
        compression = "none"
    validation.settle(sensor, spec=spec, compression=compression, stack=spec.stack, goal=bool(sensor.goal))


def observation_type(goal: bool) -> ObservationType:
    return ObservationType.GOAL if validation.flag("goal", goal) else ObservationType.DEFAULT


def settle_tags(sensor: Any) -> None:
    tags = validation.names(f"the tags of sensor {sensor.name!r}", sensor.tags)
    if not tags:
        raise ValueError(f"sensor {sensor.name!r} needs at least one tag to detect")
    occluders = validation.names(f"the occluders of sensor {sensor.name!r}", sensor.occluders)
    validation.settle(sensor, tags=tags, occluders=occluders)


def takes_view(what: str, callback: Callable, others: int = 0) -> bool:
    """Whether a user's callback wants the view, after `others` arguments. It may leave it out."""
    if not callable(callback):
        raise TypeError(f"{what} must be a function, not {callback!r}")
    try:
        inspect.signature(callback).bind(*[None] * others)
    except TypeError:
        return True
    except ValueError:  # a built-in with no signature, such as pygame.display.get_surface
        pass
    return False
