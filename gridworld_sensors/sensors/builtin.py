"""What the built-in sensors share: their common settings, and how they are stored."""

import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from gridworld_sensors import limits, signatures, validation
from gridworld_sensors.compiling.chains import Link
from gridworld_sensors.geometry.sight import ALL_ROUND, cone_of, field_of_view
from gridworld_sensors.sensors import png
from gridworld_sensors.sensors.detect.draws import NO_DROPOUT, Dropout
from gridworld_sensors.sensors.encoding import Encoder
from gridworld_sensors.sensors.noise import Noise, checked_noise
from gridworld_sensors.sensors.sensor import Sensor
from gridworld_sensors.sensors.spec import Bound, ObservationSpec, ObservationType
from gridworld_sensors.sensors.view import View

# What `__post_init__` derives from the settings.
_DERIVED = frozenset(
    "spec __dataclass_fields__ _bounds _combine _cone _encoder _fills_out _frame_shape _layout "  # noqa: SIM905
    "_knows_flags _noise _unready _wants_view _warned".split()
)


class Writer(NamedTuple):
    links: list[Link]
    dropped: np.ndarray | None = None  # where they count the rows that did not fit


class BuiltInSensor(Sensor):
    """A base for frozen dataclasses of settings, which are stored as those settings alone."""

    stack: int
    goal: bool
    noise: Bound
    dropout: float
    delay: int
    _encoder: Encoder
    _noise: Noise
    _knows_flags: bool  # whether `_noise` spares all flags yet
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

    def _check_noise(self, bounds: np.ndarray, flags: Any = (), **rows: Any) -> None:
        """`bounds` are of the columns of one row, of which `flags` are exact. See `Noise` for `rows`."""
        noise = checked_noise(self.name, self.noise, bounds.shape[1])
        deviations = np.full(bounds.shape[1], noise, float)
        deviations[list(flags)] = 0
        validation.store(self, noise=noise, _noise=Noise(deviations, bounds, **rows), _knows_flags=False)

    def _refuse(self, setting: str, reason: str) -> None:
        if getattr(self, setting):
            raise ValueError(f"sensor {self.name!r} cannot have {setting}, as {reason}")

    def _finish(self, frame: ObservationSpec) -> None:
        """Take the spec of one frame, and check the settings that all sensors have."""
        validation.text("a sensor's name", self.name)
        of = f"of sensor {self.name!r}"
        dropout = validation.number(f"the dropout {of}", self.dropout, 0, 1)
        delay = validation.whole(f"the delay {of}", self.delay, limits.DELAY, low=0)
        validation.store(self, dropout=dropout, delay=delay)
        padded = frame.with_zero() if delay else frame
        spec = padded.stacked(validation.whole(f"the stack {of}", self.stack, limits.STACK))
        compression = validation.one_of("compression", self.compression, ("none", "png"))
        if compression == "png" and not png.is_normalised(spec):
            warnings.warn(
                f"sensor {self.name!r} stays uncompressed: PNG needs values from 0 to 1, and its bounds are "
                f"{min(spec.low):g} to {max(spec.high):g}",  # type: ignore[arg-type]
                stacklevel=4,
            )
            validation.store(self, compression="none")
        validation.store(self, spec=spec, _frame_shape=frame.shape, stack=spec.stack, goal=bool(self.goal))

    def writer(self, view: View, out: np.ndarray) -> Writer | None:
        """`write` as links of a chain, for a view whose arrays last, if it has such a form.

        They have scratch space of their own, and also do the work of `update`, on the `view.memory` of now.
        """
        return None

    def _dropout(self, view: View) -> Dropout:
        return (*view.stream(self.name, "dropout"), self.dropout) if self.dropout else NO_DROPOUT

    def _add_noise(self, view: View, out: np.ndarray) -> None:
        self._learn_flags(view)
        self._noise.add(self.name, view, out)

    def _learn_flags(self, *evidence: Any) -> None:
        if not self._knows_flags and (noise := self._sparing_flags(*evidence)):
            validation.store(self, _noise=noise, _knows_flags=True)

    def _sparing_flags(self, view: View) -> Noise | None:
        """`_noise`, less the columns for which a user's function gives bools. None until it gives any."""
        return self._noise

    def _noisy(self, view: View, out: np.ndarray, *links: Link, dropped: np.ndarray | None = None) -> Writer:
        """A writer of some links, which then adds the noise, if there is any."""
        if not self.noise:
            return Writer([*links], dropped)
        self._learn_flags(view)
        return Writer([*links, self._noise.adding(self.name, view, out)], dropped)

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
