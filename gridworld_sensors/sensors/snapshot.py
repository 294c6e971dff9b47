"""Someone else's world at one moment, in the form and the conventions that sensors read."""

import cmath
import functools
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from gridworld_sensors import validation
from gridworld_sensors.geometry.arrays import BODY, FORM, Shapes, shared
from gridworld_sensors.geometry.intake import embody, restate
from gridworld_sensors.geometry.outline import Outline, tabulate
from gridworld_sensors.sensors.view import View
from gridworld_sensors.world.bodies import Bodies
from gridworld_sensors.world.colors import Color, color_by_name
from gridworld_sensors.world.listing import BodyList

DIRECTIONS = {"+x": 1 + 0j, "-x": -1 + 0j, "+y": 1j, "-y": -1j}


class Habits(NamedTuple):
    """How a world's conventions differ from ours."""

    y_down: bool = False
    forward: complex = 1j  # in a body's own frame, once y points up
    colors: tuple[tuple[str, Color], ...] = ()  # by tag


class Arena(NamedTuple):
    centre: complex
    size: tuple[float, float]


class Snapshot(Bodies):
    """One world of outside bodies, with y up and each body facing its +y.

    `tags` are numbered first, whether or not a body has them now.
    """

    has_bodies = True  # False where one unseen body stands in for an environment that gives none
    render: Callable[[], Any] | None = None  # a wrapped environment's

    def __init__(self, listed: BodyList, tags: tuple[str, ...], habits: Habits) -> None:
        tags, looks = _looks(tags, listed.tags, habits)
        records, turn = np.empty(len(listed.tags), BODY), cmath.phase(habits.forward / 1j)
        restate(listed.records, listed.parts, looks, habits.y_down, turn, records)
        super().__init__(records[None], _table(listed.outlines, habits), tags)
        self._parts, self._tags, self._habits = listed.parts, listed.tags, habits

    def view(self, observer: int | str, env: Any = None) -> View:
        """The view from the body with an index, or from the first with a tag.

        If it is one shape of an engine's body, all of that body is the observer, and looks from its origin.
        """
        slot = self.slot_of(observer)
        view = View.of(self, slice(slot, slot + 1), env=env)
        forms = np.empty(len(self._parts), FORM)  # the table's own are shared
        embody(self._parts, self._habits.y_down, self.shapes.forms[0], forms, view.records)
        self.shapes = shared(Shapes(forms, self.shapes.corners[0]))
        return view

    def slot_of(self, observer: int | str) -> int:
        if isinstance(observer, str):
            if observer not in self._tags:
                raise ValueError(
                    f"the observer is missing: none of the {self.count} bodies has tag {observer!r}"
                )
            return self._tags.index(observer)
        slot = validation.whole("the observer, unless it is a tag,", observer, 2**62, low=0)
        if slot >= self.count:
            raise ValueError(f"the observer is missing: its index is {slot}, among {self.count} bodies")
        return slot

    @functools.cached_property
    def frame(self) -> Any:
        """The environment's own picture, drawn when a sensor first asks."""
        return self.render and self.render()

    @functools.cached_property
    def arena(self) -> Arena:
        """What a camera frames if it does not follow. Unless it is set, the box round the bodies."""
        points = []
        for body, form in zip(self.records[0], self.shapes.forms[0], strict=True):
            if body.alive:
                core = body.position + self.shapes.corners["point"][0, form.first : form.last] * np.exp(
                    1j * body.angle
                )
                points += [core - form.radius * (1 + 1j), core + form.radius * (1 + 1j)]
        cloud = np.concatenate(points) if points else np.zeros(1)
        return arena_between((cloud.real.min(), cloud.imag.min()), (cloud.real.max(), cloud.imag.max()))


def arena_of(world: Bodies) -> tuple[complex, tuple[float, float] | None]:
    """The centre and the size of all that there is to see, in our own worlds and in others."""
    return world.arena if isinstance(world, Snapshot) else (0j, world.extent)


def arena_between(corner: tuple[float, float], opposite: tuple[float, float]) -> Arena:
    a, b = complex(*corner), complex(*opposite)
    return Arena((a + b) / 2, (max(abs(b.real - a.real), 1e-9), max(abs(b.imag - a.imag), 1e-9)))


def tags_of(sensors: Iterable[Any]) -> tuple[str, ...]:
    """The tags that some sensors read, in an order that does not depend on theirs."""
    return tuple(sorted({tag for sensor in sensors for tag in (*sensor.tags, *sensor.occluders)}))


@functools.lru_cache(maxsize=64)
def _looks(
    first: tuple[str, ...], each: tuple[str, ...], habits: Habits
) -> tuple[tuple[str, ...], np.ndarray]:
    """All the tags, and a row for each body: its tag's number and colour. No colour depends on other tags."""
    tags, chosen = tuple(dict.fromkeys(first + each)), dict(habits.colors)
    rows = {tag: (number, *(chosen.get(tag) or color_by_name(tag))) for number, tag in enumerate(tags)}
    return tags, np.array([rows[tag] for tag in each], np.int32).reshape(-1, 4)


@functools.lru_cache(maxsize=32)
def _table(outlines: tuple[Outline, ...], habits: Habits) -> Shapes:
    def converted(core: tuple[complex, ...]) -> tuple[complex, ...]:
        upright = [point.conjugate() for point in reversed(core)] if habits.y_down else core
        return tuple(point * 1j / habits.forward for point in upright)

    return tabulate(Outline(converted(core), radius) for core, radius in outlines)
