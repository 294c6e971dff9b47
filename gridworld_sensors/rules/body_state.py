"""Where a `Body` keeps its numbers, and the properties that read and check them."""

import math
from typing import Any

from gridworld_sensors.compiling.classes import compiled_as, refuse
from gridworld_sensors.compiling.verbs import Verb
from gridworld_sensors.rules.vector import Pair, Vector
from gridworld_sensors.world import mechanics
from gridworld_sensors.world.tables import PROPERTIES

_RETUNE = Verb(mechanics.retune)


@compiled_as(lambda body: body.world.play.stage.records[body.world.index, body.slot])
def record_of(body: Any) -> Any:
    return body.world.play.plain_records[body.world.index, body.slot]


def mechanics_of(body: Any) -> Any:
    return body.world.play.stage.mechanics[body.world.index, body.slot]


def finite(value: float, name: str) -> float:
    if not math.isfinite(value):
        refuse(ValueError, "a body's {} cannot be {}. Look for a division by a zero distance.", name, value)
    return value


def vector_property(name: str, moves: bool) -> Any:
    def get(self: Any) -> Vector:
        value = record_of(self)[name]
        return Vector(value.real, value.imag)

    def set(self: Any, value: Pair) -> None:
        x, y = value
        record_of(self)[name] = complex(finite(x, name), finite(y, name))
        if moves:
            self._note_change()

    return property(get, set)


def number_property(name: str, moves: bool) -> Any:
    def get(self: Any) -> float:
        return float(record_of(self)[name])

    def set(self: Any, value: float) -> None:
        record_of(self)[name] = finite(value, name)
        if moves:
            self._note_change()

    return property(get, set)


def fixed_property(name: str) -> Any:
    """A number that only `reset` can set."""

    def get(self: Any) -> float:
        if is_resetting(self.world):
            return _drafted(self, name)
        return float(mechanics.traits_of(self.world.play.stage, self.world.index, self.slot)[name])

    def set(self: Any, value: float) -> None:
        if not is_resetting(self.world):
            refuse(ValueError, "a body's {} lasts for an episode, so only a game's `reset` can set it", name)
        _draft(self, name, value)

    return property(get, set)


def tunable_property(name: str) -> Any:
    low, high = map(float, PROPERTIES[name])

    def get(self: Any) -> float:
        if is_resetting(self.world):
            return _drafted(self, name)
        stage, index = self.world.play.stage, self.world.index
        if mechanics_of(self)["retuned"]:
            return float(mechanics_of(self)[name])
        return float(mechanics.traits_of(stage, index, self.slot)[name])

    def set(self: Any, value: float) -> None:
        if is_resetting(self.world):
            _draft(self, name, value)
            return
        if not low <= value <= high:
            refuse(ValueError, "the {} of {} must be from {:g} to {:g}, not {}", name, self, low, high, value)
        _RETUNE(self.world.play.stage, self.world.index, self.slot)
        mechanics_of(self)[name] = value

    return property(get, set)


# While a game resets a world, the placer keeps track of what chance has placed. No compiled hook runs then.


@compiled_as(lambda world: False)
def is_resetting(world: Any) -> bool:
    return world.batch.draft is not None


@compiled_as(lambda body: None)
def give_up(body: Any) -> None:
    body.world.batch.draft.lost[body.world.index, body.slot] = False


@compiled_as(lambda body: None)
def place_in_draft(body: Any) -> None:
    body.world.batch.place(body.world.index, body.slot)


@compiled_as(lambda body, name: 0.0)
def _drafted(body: Any, name: str) -> float:
    return body.world.batch.property_at(name, body.world.index, body.slot)


@compiled_as(lambda body, name, value: None)
def _draft(body: Any, name: str, value: float) -> None:
    body.world.batch.set_property(name, body.world.index, body.slot, value)


@compiled_as(lambda world: None)
def follow_draft(world: Any) -> None:
    world.batch.follow_properties()
