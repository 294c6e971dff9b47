"""The description of a world, and the arrays that follow from it."""

import functools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gridworld_sensors import limits, validation
from gridworld_sensors.geometry.outline import measure
from gridworld_sensors.geometry.teams import split_tag
from gridworld_sensors.world.description import Description
from gridworld_sensors.world.layout import Layout
from gridworld_sensors.world.placement.tiles import TileGrid
from gridworld_sensors.world.placement.walls import most_boxes
from gridworld_sensors.world.shapes import Agent, Box, Boxes, Point, Shape, require_shape, starting_values

WALL = 1.0  # the thickness of the arena's walls, which stand outside it


@dataclass(frozen=True, kw_only=True)
class Scene(Description):
    """An arena, centred on the origin, and the bodies in it.

    Bodies that start with the same tag form a group of that name, with a fixed range of slots. A field is
    declared by its value at the start of an episode, which also fixes its type and shape.

    Args:
        size: The arena's width and height. By default it is 20 x 20, or the size of the map.
        bodies: Shapes, with at least one `Agent`.
        walls: Whether four boxes tagged "wall" stand just outside the arena.
        tags: Any that no body starts with, for `world.retag`.
        body_fields: The fields that every body has, by name, each with its starting value.
        world_fields: The fields that every world has, likewise.
        label: A body field that the viewer writes on the bodies where it is not zero.
        dt: The seconds in a step.
        substeps: The substeps of physics that a step is cut into.
        max_speed: No body goes faster.
        tiles: The (rows, columns) of the map that `world.set_map` takes.
        tile_size: The side of one of the map's tiles.
        max_walls: The most boxes that a map may take. By default there are enough for any.
    """

    size: Sequence[float] = ()
    bodies: Sequence[Shape]
    walls: bool = True
    tags: Sequence[str] = ()
    body_fields: Mapping[str, Any] = field(default_factory=dict)
    world_fields: Mapping[str, Any] = field(default_factory=dict)
    label: str | None = None
    dt: float = 0.1
    substeps: int = 4
    max_speed: float = 10.0
    tiles: Sequence[int] | None = None
    tile_size: float = 2.0
    max_walls: int | None = None

    def __post_init__(self) -> None:
        self._check_map()
        validation.store(
            self,
            bodies=tuple(self.bodies),
            walls=validation.flag("walls", self.walls),
            tags=validation.names("the scene's tags", self.tags),
            body_fields=starting_values("body_fields", self.body_fields),
            world_fields=starting_values("world_fields", self.world_fields),
            dt=validation.positive("dt", self.dt),
            substeps=validation.whole("substeps", self.substeps, limits.SUBSTEPS),
            max_speed=validation.positive("max_speed", self.max_speed),
        )
        validation.names("the scene's fields", [*self.body_fields, *self.world_fields])
        if self.label is not None:
            validation.one_of("body field", self.label, self.body_fields)
        for body in self.bodies:
            self._check_body(body)
        self._check_population()
        self._check_ignored()

    def _check_map(self) -> None:
        """Settle the map's keywords, and the size, which follows from them."""
        side, usual = validation.positive("tile_size", self.tile_size), (20.0, 20.0)
        if self.tiles is not None:
            rows, columns = (
                validation.whole("a side of tiles", n, limits.MAP_SIDE)
                for n in validation.pair("tiles", self.tiles)
            )
            validation.store(self, tiles=(rows, columns))
            usual = columns * side, rows * side
        if self.max_walls is not None:
            validation.store(
                self, max_walls=validation.whole("max_walls", self.max_walls, limits.BODIES_IN_BATCH)
            )
        unset = isinstance(self.size, tuple) and not self.size
        size = validation.size("the scene's size", usual if unset else self.size)
        if self.tiles and (np.multiply(size, 1 + 1e-9) < usual).any():
            raise ValueError(
                f"the {usual[0]:g} x {usual[1]:g} map does not fit in the {size[0]:g} x {size[1]:g} arena. "
                "Leave `size` out, or change `tile_size`."
            )
        validation.store(self, size=size, tile_size=side)

    def _check_body(self, body: Shape) -> None:
        require_shape(body)
        if body.resolved_kind in ("static", "decor") and body.moving:
            raise ValueError(
                f"body {body.tag!r} is {body.resolved_kind}, so it cannot have a velocity or a spin"
            )
        for name, value in (body.fields or {}).items():
            self._check_field(body, name, value)
        if body.region:
            self._require_inside(body, f"the region {body.region} of body {body.tag!r} reaches", *body.region)
        if body.position is None or not body.alive or isinstance(body, Boxes):
            return
        if body.count > 1:
            raise ValueError(
                f"{body.count} bodies {body.tag!r} cannot share a position. Give a region instead."
            )
        self._require_inside(body, f"body {body.tag!r} at {body.position} is", body.position)

    def _check_field(self, body: Shape, name: str, value: Any) -> None:
        validation.one_of(
            f"field of body {body.tag!r}, not in the scene's body_fields:", name, self.body_fields
        )
        usual, own = np.asarray(self.body_fields[name]), np.asarray(value)
        if own.shape != usual.shape or (usual.dtype.kind != "f" and (own.astype(usual.dtype) != own).any()):
            raise ValueError(
                f"field {name!r} of body {body.tag!r} cannot start as {value!r}: the scene's body_fields "
                f"make it {usual.dtype} of shape {usual.shape}"
            )

    def _check_ignored(self) -> None:
        tags = dict.fromkeys([*(body.tag for body in (*self.bodies, *self._walls())), *self.tags])
        for body in self.bodies:
            for name in body.ignore:
                validation.one_of(f"tag for body {body.tag!r} to ignore:", split_tag(name, tags)[0], tags)

    def _require_inside(self, body: Shape, what: str, *points: Point) -> None:
        outside = (np.abs(points) > np.divide(self.size, 2)).any()
        if outside and self.walls and body.resolved_kind not in ("static", "decor"):
            width, height = self.size
            raise ValueError(f"{what} outside the {width:g} x {height:g} arena, whose centre is (0, 0)")

    def _check_population(self) -> None:
        count = sum(body.count for body in self.bodies if not isinstance(body, Boxes))
        validation.whole("the number of bodies", count, limits.BODIES, low=0)
        behaviours = {body.tag for body in self.bodies if isinstance(body, Agent) and body.count}
        if not behaviours:
            raise ValueError("a scene needs at least one Agent among its bodies")
        for body in (*self.bodies, *self._walls()):
            if body.tag in behaviours and not isinstance(body, Agent):
                raise ValueError(f"tag {body.tag!r} names a behaviour, so only an Agent may start with it")
        scattered = [body for body in self.bodies if body.position is None and body.alive and not body.region]
        area = sum(body.count * measure(body.outline).area for body in scattered if body.kind != "decor")
        if area > math.prod(self.size):
            raise ValueError(
                f"the {self.size[0]:g} x {self.size[1]:g} arena is too small for its bodies, which cover an "
                f"area of {area:g}. Enlarge it, or use fewer or smaller bodies."
            )

    def _walls(self) -> list[Shape]:
        """The slots for the map's boxes, then the arena's walls."""
        spare = np.zeros((self.map_slots, 2))
        boxes: list[Shape] = (
            [Boxes(tag="wall", centres=spare, sizes=spare + self.tile_size, alive=False)]
            if self.tiles
            else []
        )
        if not self.walls:
            return boxes
        width, height = self.size
        x, y = (width + WALL) / 2, (height + WALL) / 2
        return [
            *boxes,
            *(Box(tag="wall", position=(0, side), size=(width + 2 * WALL, WALL)) for side in (y, -y)),
            *(Box(tag="wall", position=(side, 0), size=(WALL, height)) for side in (x, -x)),
        ]

    @property
    def map_slots(self) -> int:
        """The number of slots that are kept for the map's boxes."""
        most = most_boxes(*self.tiles) if self.tiles else 0
        return min(most, self.max_walls or most)

    @property
    def extent(self) -> tuple[float, float]:
        """The width and height of the arena with its walls."""
        return self.size[0] + 2 * WALL * self.walls, self.size[1] + 2 * WALL * self.walls

    @functools.cached_property
    def layout(self) -> Layout:
        return Layout(
            [*self.bodies, *self._walls()],
            size=(self.size[0], self.size[1]),
            tags=self.tags,
            fields=(self.body_fields, self.world_fields),
            timing=(self.dt, self.substeps, self.max_speed),
            tiles=(TileGrid(self.tiles[0], self.tiles[1], self.tile_size), self.map_slots, self.walls)
            if self.tiles
            else None,
        )
