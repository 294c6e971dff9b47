"""A sensor's function that is written for one body, and compiled as a game's hooks are."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from gridworld_sensors.compiling.chains import Link, resolved
from gridworld_sensors.compiling.classes import flattened, refuse
from gridworld_sensors.compiling.programs import Program
from gridworld_sensors.rules.body import body_at
from gridworld_sensors.rules.one_world import Play, world_at
from gridworld_sensors.sensors.encoding import BodyFunction, make_findable
from gridworld_sensors.world.searches import forget_searches
from gridworld_sensors.world.world import World


def per_body(function: Callable[..., Any]) -> "PerBody":
    """Declare a `function` of one body, for a sensor of a game or a task. It is compiled, as hooks are.

    As the `read` of a VectorSensor it takes the agent. Under `encoder`, with `channels`, it takes the agent
    and a body that the agent sees. It returns a number, or a tuple of numbers, flags and Vectors.
    """
    if not callable(function):
        raise TypeError(f"per_body takes a function, not {function!r}")
    return PerBody(function)


def _store(values: Any, row: np.ndarray) -> None:
    if len(values) != len(row):
        refuse(
            ValueError,
            "a sensor's function returned {} values, and it has {} channels",
            len(values),
            len(row),
        )
    for k in range(len(values)):
        row[k] = values[k]


def _read(function: Any, play: Any, arrays: tuple[np.ndarray, ...]) -> None:
    observers, out = arrays
    forget_searches(play.stage)
    for row in range(len(observers)):
        agent = body_at(world_at(play, int(observers[row]["world"])), int(observers[row]["slot"]))
        _store(flattened(function(agent)), out[row])


def _encode(function: Any, play: Any, arrays: tuple[np.ndarray, ...]) -> None:
    observers, sightings, out = arrays
    forget_searches(play.stage)
    for row in range(len(sightings)):
        world, observer = world_at(play, int(sightings[row]["world"])), observers[sightings[row]["observer"]]
        values = function(body_at(world, int(observer["slot"])), body_at(world, int(sightings[row]["slot"])))
        _store(flattened(values), out[row])


class PerBody(BodyFunction):
    """What `per_body` makes of a `function`."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function

    def __call__(self, *bodies: Any) -> Any:
        return self.function(*bodies)

    def __reduce__(self) -> tuple[Any, ...]:
        make_findable(self.function)
        return per_body, (self.function,), vars(self)

    def fill(self, world: Any, arrays: tuple[np.ndarray, ...]) -> None:
        compiled, plain = self._bound(world, arrays)
        world.stage  # noqa: B018  # it takes up the latest contacts
        if compiled:
            try:
                return compiled(arrays)
            except Exception:
                pass  # Python has the last word
        plain(arrays)

    def link(self, world: Any, arrays: Callable[[], tuple]) -> Link:
        compiled, plain = self._bound(world, resolved(arrays()))

        def in_python() -> None:
            plain(resolved(arrays()))

        return compiled.link(arrays, in_python) if compiled else Link(in_python)

    def flags(self, world: Any, arrays: tuple[np.ndarray, ...]) -> list[bool]:
        play, (observers, *seen) = Play(world, (), agents=0), arrays
        records = [observers[seen[0][0]["observer"]], seen[0][0]] if seen else [observers[0]]
        forget_searches(play.stage)  # type: ignore[attr-defined]
        bodies = (body_at(world_at(play, int(each["world"])), int(each["slot"])) for each in records)
        return [isinstance(value, bool | np.bool_) for value in flattened(self.function(*bodies))]

    def _bound(self, world: Any, arrays: tuple[np.ndarray, ...]) -> tuple[Any, Any]:
        if not isinstance(world, World):
            raise TypeError("a `per_body` function needs a scene's world. In a wrapped game, take arrays.")
        key = self, len(arrays)
        return world.bound.get(key) or world.bound.setdefault(key, self._bind(world, arrays))

    def _bind(self, world: World, arrays: tuple[np.ndarray, ...]) -> tuple[Any, Any]:
        runner, program = _read if len(arrays) == 2 else _encode, None
        if world.programs is not None:
            if self not in world.programs:
                world.programs[self] = Program(
                    getattr(self.function, "__self__", None), {"read": self.function}
                )
            program = world.programs[self]
        play = Play(world, program.strings if program else (), agents=0)
        return program and program.compile("read", runner, play, arrays), functools.partial(
            runner, self.function, play
        )
