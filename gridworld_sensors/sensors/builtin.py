"""What the built-in sensors share: their common settings, and how they are stored."""

import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from gridworld_sensors import limits, signatures, validation
from gridworld_sensors.geometry.sight import ALL_ROUND, cone_of, field_of_view
from gridworld_sensors.sensors import png
from gridworld_sensors.sensors.encoding import Encoder
from gridworld_sensors.sensors.sensor import Sensor
from gridworld_sensors.sensors.spec import ObservationSpec, ObservationType
from gridworld_sensors.sensors.view import View

# What `__post_init__` derives from the settings.
_DERIVED = frozenset(
    "spec __dataclass_fields__ _bounds _combine _cone _encoder _fills_out _frame_shape _layout "  # noqa: SIM905
    "_unready _wants_view _warned".split()
)


class BuiltInSensor(Sensor):
    """A base for frozen dataclasses of settings, which are stored as those settings alone."""

    stack: int
    goal: bool
    _frame_shape: tuple[int, ...]
    _dtype: np.dtype = np.dtype(np.float32)

    def __post_init__(self) -> None:
        """Check the settings, and derive all else from them."""

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in _DERIVED}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({name: value for name, value in state.items() if name not in _DERIVED})
        # An encoder may have to be called to learn its channels, and what it reads may not be unpickled yet.
        if isinstance(state.get("encode"), Encoder):
            vars(self)["_unready"] = True
        else:
            self.__post_init__()

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            if name in _DERIVED and "_unready" in vars(self):
                ready = object.__new__(type(self))
                vars(ready).update(self.__getstate__())
                ready.__post_init__()
                vars(self).update(vars(ready))
                vars(self).pop("_unready", None)
            return object.__getattribute__(self, name)

    @property
    def _observation_type(self) -> ObservationType:
        return ObservationType.GOAL if validation.flag("goal", self.goal) else ObservationType.DEFAULT

    def _check_names(self, *settings: str) -> None:
        for setting in settings:
            names = validation.names(f"the {setting} of sensor {self.name!r}", getattr(self, setting))
            validation.store(self, **{setting: names})

    def _check_detected(self) -> None:
        self._check_names("tags", "occluders")
        if not self.tags:
            raise ValueError(f"sensor {self.name!r} needs at least one tag to detect")

    def _check_fov(self, fov: Any) -> complex:
        """Returns the cone that kernels take."""
        if fov is None:
            return ALL_ROUND
        validation.store(self, fov=(fov := field_of_view(f"the fov of sensor {self.name!r}", fov)))
        return cone_of(fov)

    def _finish(self, frame: ObservationSpec) -> None:
        """Take the spec of one frame, and check the settings that all sensors have."""
        validation.text("a sensor's name", self.name)
        spec = frame.stacked(validation.whole(f"the stack of sensor {self.name!r}", self.stack, limits.STACK))
        compression = validation.one_of("compression", self.compression, ("none", "png"))
        if compression == "png" and not png.is_normalised(spec):
            warnings.warn(
                f"sensor {self.name!r} stays uncompressed: PNG needs values from 0 to 1, and its bounds are "
                f"{min(spec.low):g} to {max(spec.high):g}",  # type: ignore[arg-type]
                stacklevel=4,
            )
            validation.store(self, compression="none")
        validation.store(self, spec=spec, _frame_shape=frame.shape, stack=spec.stack, goal=bool(self.goal))

    def writer(self, view: View) -> Callable[[np.ndarray], Any] | None:
        """`write` as a quicker function of `out` alone, for a view whose arrays last, if there is one.

        It has scratch space of its own, and what it returns is written over by its next call.
        """
        return None

    def _suits(self, view: View, out: np.ndarray) -> bool:
        """Whether a kernel may be handed `out`."""
        shape = out.shape
        fits = shape[1:] == self._frame_shape and shape[0] == len(view.records)
        return fits and out.dtype == self._dtype and out.flags.carray

    def _write_aside(self, write: Callable[..., Any], view: View, out: np.ndarray) -> Any:
        """For an `out` that does not suit, as when a user's sensor passes on part of its own."""
        plain = np.zeros((len(view), *self._frame_shape), self._dtype)
        if out.shape != plain.shape:
            raise ValueError(
                f"`write` of sensor {self.name!r} needs an `out` of shape {plain.shape}, not {out.shape}"
            )
        dropped = write(self, view, plain)
        out[:] = plain
        return dropped


def takes_view(what: str, callback: Callable, others: int = 0) -> bool:
    """Whether a user's callback wants the view, after `others` arguments. It may leave it out."""
    if not callable(callback):
        raise TypeError(f"{what} must be a function, not {callback!r}")
    try:
        signatures.signature(callback).bind(*[None] * others)
    except TypeError:
        return True
    except ValueError:  # a built-in with no signature, such as pygame.display.get_surface
        pass
    return False
