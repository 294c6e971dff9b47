"""The description of a world, and the arrays that follow from it."""

import functools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gridworld_sensors import limits, validation
from gridworld_sensors.geometry.outline import measure
from gridworld_sensors.world.bodies import Bodies
from gridworld_sensors.world.colors import Color, tag_colors
from gridworld_sensors.world.physics import Pace
from gridworld_sensors.world.shapes import Agent, Box, Point, Shape, require_shape
from gridworld_sensors.world.traits import TRAITS, Model, traits_of

WALL = 1.0  # the thickness of the arena's walls, which stand outside it


@dataclass(frozen=True, kw_only=True)
class Scene:
    """An arena, centred on the origin, and the bodies in it.

    Bodies that start with the same tag form a group of that name, with a fixed range of slots.
    A field is declared by its value at the start of an episode, which also fixes its type and shape.
    """

    size: Sequence[float] = (20.0, 20.0)
    bodies: Sequence[Shape]
    walls: bool = True
    tags: Sequence[str] = ()  # any that no body starts with, for `world.retag`
    body_fields: Mapping[str, Any] = field(default_factory=dict)
    world_fields: Mapping[str, Any] = field(default_factory=dict)
    label: str | None = None  # a body field that the viewer writes on the bodies where it is not zero
    dt: float = 0.1  # the seconds in a step
    substeps: int = 4
    max_speed: float = 10.0

    def __post_init__(self) -> None:
        validation.settle(
            self,
            size=validation.size("the scene's size", self.size),
            bodies=tuple(self.bodies),
            walls=validation.flag("walls", self.walls),
            tags=validation.names("the scene's tags", self.tags),
            dt=validation.positive("dt", self.dt),
            substeps=validation.whole("substeps", self.substeps, limits.SUBSTEPS),
            max_speed=validation.positive("max_speed", self.max_speed),
        )
        validation.names("the scene's fields", [*self.body_fields, *self.world_fields])
        for name, value in {**self.body_fields, **self.world_fields}.items():
            if np.asarray(value).dtype.kind not in "biuf":
                raise TypeError(
                    f"field {name!r} must start as a number or an array of numbers, not {value!r}"
                )
        if self.label is not None:
            validation.one_of("body field", self.label, self.body_fields)
        for body in self.bodies:
            self._check_body(body)
        self._check_population()

    def _check_body(self, body: Shape) -> None:
        require_shape(body)
        if body.resolved_kind == "static" and body.moving:
            raise ValueError(f"body {body.tag!r} is static, so it cannot have a velocity or a spin")
        if body.region:
            self._require_inside(body, f"the region {body.region} of body {body.tag!r} reaches", *body.region)
        if body.position is None or not body.alive:
            return
        if body.count > 1:
            raise ValueError(
                f"{body.count} bodies {body.tag!r} cannot share a position. Give a region instead."
            )
        self._require_inside(body, f"body {body.tag!r} at {body.position} is", body.position)

    def _require_inside(self, body: Shape, what: str, *points: Point) -> None:
        outside = (np.abs(points) > np.divide(self.size, 2)).any()
        if outside and self.walls and body.resolved_kind != "static":
            width, height = self.size
            raise ValueError(f"{what} outside the {width:g} x {height:g} arena, whose centre is (0, 0)")

    def _check_population(self) -> None:
        validation.whole(
            "the number of bodies", sum(body.count for body in self.bodies), limits.BODIES, low=0
        )
        behaviours = {body.tag for body in self.bodies if isinstance(body, Agent) and body.count}
        if not behaviours:
            raise ValueError("a scene needs at least one Agent among its bodies")
        for body in (*self.bodies, *self._walls()):
            if body.tag in behaviours and not isinstance(body, Agent):
                raise ValueError(f"tag {body.tag!r} names a behaviour, so only an Agent may start with it")
        scattered = [body for body in self.bodies if body.position is None and body.alive and not body.region]
        area = sum(body.count * measure(body.outline).area for body in scattered)
        if area > math.prod(self.size):
            raise ValueError(
                f"the {self.size[0]:g} x {self.size[1]:g} arena is too small for its bodies, which cover an "
                f"area of {area:g}. Enlarge it, or use fewer or smaller bodies."
            )

    def _walls(self) -> list[Shape]:
        if not self.walls:
            return []
        width, height = self.size
        x, y = (width + WALL) / 2, (height + WALL) / 2
        return [
            *(Box(tag="wall", position=(0, side), size=(width + 2 * WALL, WALL)) for side in (y, -y)),
            *(Box(tag="wall", position=(side, 0), size=(WALL, height)) for side in (x, -x)),
        ]

    @property
    def extent(self) -> tuple[float, float]:
        """The width and height of the arena with its walls."""
        return self.size[0] + 2 * WALL * self.walls, self.size[1] + 2 * WALL * self.walls

    @functools.cached_property
    def layout(self) -> "Layout":
        return Layout(self, [*self.bodies, *self._walls()])


class Layout:
    """A scene's bodies in slots: agents first, then group by group."""

    def __init__(self, scene: Scene, declared: list[Shape]) -> None:
        members: dict[str, list[Shape]] = {}
        for body in sorted(declared, key=lambda body: not isinstance(body, Agent)):
            members.setdefault(body.tag, []).extend([body] * body.count)
        slots: list[Shape] = []
        self.groups: dict[str, slice] = {}
        for tag, group in members.items():
            self.groups[tag] = slice(len(slots), len(slots) + len(group))
            slots += group
        agents = [body for body in slots if isinstance(body, Agent)]
        self.agents = slice(0, len(agents))
        self.teams = {agent.tag: agent.team for agent in agents}  # by behaviour

        self.start = Bodies.of(slots, tags=[*members, *scene.tags])
        self.tags = self.start.tags
        self.colors: dict[str, Color] = dict(zip(self.tags, tag_colors(self.tags), strict=True))
        self.colors |= {tag: self.start.color[0, self.groups[tag].start] for tag in members if members[tag]}
        traits = np.array([traits_of(body, (scene.size[0], scene.size[1])) for body in slots], TRAITS)
        self.model = Model(*self.start.shapes, traits)
        self.area = float(self.model.forms["area"].sum())
        self.pace = Pace(scene.dt / scene.substeps, scene.substeps, scene.max_speed)

        unplaced = np.flatnonzero([body.position is None and body.alive for body in slots])
        # Large bodies go first, while there is still room for them.
        self.scattered = unplaced[np.argsort(-self.model.forms["area"][unplaced], kind="stable")]
        self.spun = np.flatnonzero([body.position is not None and body.angle is None for body in slots])
