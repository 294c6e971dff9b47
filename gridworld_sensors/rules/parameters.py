"""A task's numbers that may change from one episode to the next."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from gridworld_sensors import validation
from gridworld_sensors.rules.declarations import Declarations
from gridworld_sensors.world.world import World

EXACT = 2**53  # floats hold every whole number up to this


@dataclass(frozen=True)
class Uniform:
    """A parameter's value, drawn from `low` to `high` for each world at each reset.

    For a parameter of whole numbers, both ends can be drawn.
    """

    low: float
    high: float

    def __post_init__(self) -> None:
        for end in ("low", "high"):
            value = getattr(self, end)
            number = validation.number(f"the {end} of a Uniform", value, -EXACT, EXACT)
            vars(self)[end] = int(value) if isinstance(value, Integral) else number
        if self.low > self.high:
            raise ValueError(f"a Uniform's low must not be above its high, as in {self}")


Setting = float | Uniform


def as_uniform(value: Any) -> Uniform | None:
    """A Uniform from itself, or from the dict that JSON and saved states make of one."""
    if isinstance(value, Mapping) and value.keys() == {"low", "high"}:
        return Uniform(**value)
    return value if isinstance(value, Uniform) else None


def declared_parameters(task: Declarations) -> dict[str, Setting]:
    """Their defaults, `shaping` included."""
    if not isinstance(task.parameters, Mapping):
        raise TypeError(f'`parameters` must be a dict, such as {{"speed": 1.0}}, not {task.parameters!r}')
    defaults = {**task.parameters, "shaping": task.parameters.get("shaping", 1.0)}
    for name, value in defaults.items():
        validation.text("the name of a parameter", name)
        if not isinstance(value, Real | Uniform | np.bool_):
            raise TypeError(f"parameter {name!r} must be a number, a flag or a Uniform, not {value!r}")
        if name in task.scene.body_fields or name in task.scene.world_fields:
            raise ValueError(f"{name!r} is a parameter, so no field of the scene may have that name")
    return defaults


class Parameters:
    """The settings from which each world takes its values at a reset."""

    def __init__(self, task: Declarations) -> None:
        self.defaults = declared_parameters(task)
        self.types = {name: _type_of(default) for name, default in self.defaults.items()} | {"shaping": float}
        if not isinstance(task.parameter_ranges, Mapping):
            raise TypeError(f"`parameter_ranges` must be a dict by parameter, not {task.parameter_ranges!r}")
        self.ranges = {}
        for name, ends in task.parameter_ranges.items():
            validation.one_of("parameter in `parameter_ranges`:", name, self.defaults)
            if not (isinstance(ends, Sequence) and len(ends) == 2 and all(isinstance(e, Real) for e in ends)):
                raise TypeError(f"the range of parameter {name!r} must be (lowest, highest), not {ends!r}")
            self.ranges[name] = tuple(ends)
        self.settings = self.checked(self.defaults)

    def checked(self, values: Mapping[str, Any]) -> dict[str, Setting]:
        return {name: self._setting(name, value) for name, value in values.items()}

    def from_options(self, options: Mapping[str, Any] | None) -> dict[str, Setting]:
        """The parameters among a reset's options. Other libraries pass their own, so others only warn."""
        if not isinstance(options, Mapping | None):
            raise TypeError(f"options must be a dict of parameters, not {options!r}")
        known = {}
        for name, value in (options or {}).items():
            try:
                known[validation.one_of("option", name, self.defaults)] = value
            except ValueError as error:
                warnings.warn(f"reset ignores the {error}", stacklevel=3)
        return self.checked(known)

    def draw(self, world: World, overrides: Mapping[str, Any]) -> None:
        """Give new worlds their values. Each has a random stream of its own, and so moves no other draw."""
        for name, setting in {**self.settings, **overrides}.items():
            if not isinstance(setting, Uniform):
                world.fields[name][:] = setting
            elif self.types[name] is float:
                world.fields[name][:] = setting.low + (setting.high - setting.low) * _draws(world, name)
            else:
                count = setting.high - setting.low + 1
                world.fields[name][:] = setting.low + np.floor(count * _draws(world, name))

    def _setting(self, name: str, value: Any) -> Setting:
        validation.one_of("parameter", name, self.defaults)
        if uniform := as_uniform(value):
            return Uniform(self._number(name, uniform.low), self._number(name, uniform.high))
        return self._number(name, value)

    def _number(self, name: str, value: Any) -> float:
        kind, what = self.types[name], f"parameter {name!r}"
        if isinstance(value, bool | np.bool_) and _type_of(self.defaults[name]) is bool:
            return int(value)
        number = validation.number(
            what, value, *self.ranges.get(name, (0, 1) if kind is bool else (-EXACT, EXACT))
        )
        if kind is float:
            return number
        if not number.is_integer():
            raise ValueError(f"{what} must be a whole number, as its default is, not {value}")
        return int(number)


def _type_of(default: Setting) -> type:
    ends = (default.low, default.high) if isinstance(default, Uniform) else (default,)
    if isinstance(default, bool | np.bool_):
        return bool
    return int if all(isinstance(end, Integral) for end in ends) else float


def _draws(world: World, name: str) -> np.ndarray:
    return world.random(f"parameter {name}")
