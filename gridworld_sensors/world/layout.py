"""The arrays that follow from a scene."""

import functools
import hashlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from gridworld_sensors import validation
from gridworld_sensors.geometry.arrays import NONE, Shapes, corner_counts, read_only
from gridworld_sensors.geometry.fixed_tree import NO_TREE, fixed_tree
from gridworld_sensors.geometry.outline import measure
from gridworld_sensors.geometry.teams import match_tags
from gridworld_sensors.physics.pairs import ordering_grid
from gridworld_sensors.physics.traits import DECOR, DYNAMIC, KINDS, STATIC, TRAITS, TRIGGER, Model, Settings
from gridworld_sensors.world.bodies import Bodies, usual_color
from gridworld_sensors.world.colors import Color, tag_colors
from gridworld_sensors.world.placement.placer import Placer
from gridworld_sensors.world.placement.reach import Reach
from gridworld_sensors.world.placement.tiles import TileGrid, bordered
from gridworld_sensors.world.placement.walls import MapSlots
from gridworld_sensors.world.shapes import Agent, Boxes, Shape
from gridworld_sensors.world.sides import Side


class Layout:
    """A scene's bodies in slots: agents first, then group by group."""

    def __init__(
        self,
        declared: list[Shape],
        size: tuple[float, float],
        tags: Sequence[str],
        fields: tuple[Mapping[str, Any], Mapping[str, Any]],
        timing: tuple[float, int, float],
        tiles: tuple[TileGrid, int, bool] | None,
    ) -> None:
        """`fields` are those of bodies and of worlds, and `timing` is dt, substeps and max_speed.

        `tiles` is the map's grid, the number of its slots, and whether the arena has walls.
        """
        members: dict[str, list[Shape]] = {}
        for body in sorted(declared, key=lambda body: not isinstance(body, Agent)):
            members.setdefault(body.tag, []).append(body)
        self.groups: dict[str, slice] = {}
        count = 0
        for tag, group in members.items():
            self.groups[tag] = slice(count, count + sum(body.count for body in group))
            count = self.groups[tag].stop
        ordered = [body for group in members.values() for body in group if body.count]
        agents = [body for body in ordered if isinstance(body, Agent) for _ in range(body.count)]
        self.agents = slice(0, len(agents))
        self.behaviours = tuple(dict.fromkeys(agent.tag for agent in agents))
        self.sides = _sides(declared, agents)
        self.size = size

        shapes, which = _distinct(ordered)
        self.start = _start(ordered, Bodies.of(shapes, tags=[*members, *tags], limit=len(shapes)), which)
        self.tags = self.start.tags
        self.colors: dict[str, Color] = dict(zip(self.tags, tag_colors(self.tags), strict=True))
        self.colors |= {
            tag: self.start.color[0, at.start] for tag, at in self.groups.items() if at.stop > at.start
        }
        self.fields = _fields(*fields, shapes, which)  # what one world starts with

        rows = {names: row for row, names in enumerate(dict.fromkeys([(), *(b.ignore for b in shapes)]))}
        # Whether a body with each row passes through each tag in each relation: (rows, tags, 3).
        self.ignores = read_only(np.array([match_tags(names, self.tags) >= 0 for names in rows]))
        traits = np.array([_traits_of(body, self.size, rows[body.ignore]) for body in shapes], TRAITS)
        self.traits = read_only(traits.take(which)[None])
        self.model = Model(*self.start.shapes_of(0), self.traits[0])
        self.area = float(self.model.hulls["area"].sum())
        self.dt, self.substeps, self.max_speed = timing

        unplaced = [body.position is None and body.alive for body in shapes]
        self.scattered = np.flatnonzero(np.take(unplaced, which))
        spun = [body.position is not None and body.angle is None for body in shapes]
        self.spun = np.flatnonzero(np.take(spun, which))

        self.dynamic = np.flatnonzero(self.model.traits["kind"] == DYNAMIC)
        self.tinted = np.take([body.color is None and body.tag in self.start.sided for body in shapes], which)
        self.map = tiles and _map(*tiles, size, self.groups["wall"])
        self.fixed_tree = _fixed_tree(ordered)
        self._usual: dict[str, np.ndarray] = {}
        self._mobile_before = np.append(0, np.isin(self.model.traits["kind"], (DYNAMIC, TRIGGER)).cumsum())
        self.mobile = int(self._mobile_before.argmax())  # no slot from this one on can move

    def tag_of(self, slot: int) -> str:
        """The tag that a slot starts with."""
        return self.tags[self.start.records["tag"][0, slot]]

    def immobile(self, slots: slice) -> bool:
        """Whether any of some slots is static or decor."""
        return self._mobile_before[slots.stop] - self._mobile_before[slots.start] < slots.stop - slots.start

    def usual(self, name: str) -> np.ndarray:
        """What a world's row of one of `Tables.own` holds, unless the task changes it."""
        if name not in self._usual:
            self._usual[name] = read_only(self._make_usual(name))
        return self._usual[name]

    def _make_usual(self, name: str) -> np.ndarray:
        if name in ("hulls", "corners"):
            return getattr(_unshared(self.start.shapes_of(0)), name)
        if name == "traits":
            return self.model.traits
        if name == "areas" and self.map:
            areas = bordered(np.zeros(self.map.floor[:2], bool))
            areas[1:-1, 1:-1] = 0
            return areas
        return self.model.traits[name].copy()

    @functools.cached_property
    def palette(self) -> np.ndarray:
        """The colour of each tag on each team, and last on none: (tags, teams + 1, 3)."""
        start = self.start
        teams = [*range(start.team.max() + 1), None]
        palette = np.array([self.colors[tag] for tag in self.tags], np.uint8)[:, None].repeat(
            len(teams), axis=1
        )
        for tag in start.sided:
            row, slots = palette[self.tags.index(tag)], self.groups.get(tag, slice(0))
            row[:] = [usual_color(tag, team, start.sided, self.colors[tag]) for team in teams]
            members, first = np.unique(start.team[0, slots], return_index=True)
            row[members] = start.color[0, slots][first]
        return palette

    @functools.cached_property
    def placer(self) -> Placer:
        """A task's rules are unknown, so only its map's walls are barriers. A scene file has its own."""
        reach = self.map and Reach.by_world(self.map.floor, self.agents.stop, self.start.count)
        return Placer(self.start, self.scattered, self.spun, reach)

    @functools.cached_property
    def spans(self) -> np.ndarray:
        """The first slot of each group and the one after its last, in the order of the tags: (groups, 2)."""
        return np.array([(slots.start, slots.stop) for slots in self.groups.values()])

    @functools.cached_property
    def settings(self) -> Settings:
        return self._settings(int(self.dynamic[-1]) + 1)

    @functools.cached_property
    def altered_settings(self) -> Settings:
        """Those with which physics also looks at resting triggers, as they may be attached."""
        return self._settings(self.mobile)

    @functools.cached_property
    def start_bytes(self) -> np.ndarray:
        return self.start.records.view(np.uint8)

    @property
    def movers(self) -> int:
        """How many bodies can move."""
        return int(self._mobile_before[-1])

    def _settings(self, dynamic: int) -> Settings:
        grid = ordering_grid(self.size, self.model.hulls["reach"])
        return Settings(self.dt / self.substeps, self.substeps, self.max_speed, self.mobile, dynamic, *grid)

    @functools.cached_property
    def fingerprint(self) -> str:
        """A hash of the arena and of each slot's tag, team, shape, kind and declared place."""
        (hulls, corners, traits), start = self.model, self.start.records[0]
        columns = [
            self.size,
            *(start[name] for name in ("tag", "team", "position", "angle")),
            *(hulls[name] for name in ("radius", "first", "last")),
            corners["point"],
            traits["kind"],
            self.scattered,
        ]
        digest = hashlib.sha256("\0".join(self.tags).encode())
        for column in columns:
            digest.update((np.asarray(column) + 0j).astype("<c16").tobytes())  # adding makes -0.0 plain 0.0
        return digest.hexdigest()[:16]


def _traits_of(body: Shape, arena: tuple[float, float], ignores: int) -> tuple:
    kind = KINDS.index(body.resolved_kind)
    measures = measure(body.outline)
    inverse_mass = 0.0 if kind in (STATIC, DECOR) else 1 / (body.mass or 1.0)
    spins = 0.0 if isinstance(body, Agent) else inverse_mass / measures.gyration**2
    motor = (body.thrust * inverse_mass, body.turn_speed) if isinstance(body, Agent) else (0.0, 0.0)
    corner = complex(*arena) / 2
    region = [complex(*point) for point in body.region] if body.region else [-corner, corner]
    inertia = inverse_mass, spins, measures.centre, measures.gyration
    surface = body.drag, body.floor_friction, body.friction, body.bounce
    placing = *region, body.clearance, body.angle is None
    given = 1.0, body.mass or 1.0, body.thrust if isinstance(body, Agent) else 0.0
    return kind, *inertia, *surface, *motor, *placing, ignores, NONE, 0j, 0.0, *given


def _distinct(ordered: list[Shape]) -> tuple[list[Shape], np.ndarray]:
    """Shapes that stand for one or more slots each, and which of them is in each slot."""
    shapes: list[Shape] = []
    which = []
    for body in ordered:
        more, indices = body.by_size() if isinstance(body, Boxes) else ([body], np.zeros(body.count, int))
        which.append(len(shapes) + indices)
        shapes += more
    return shapes, np.concatenate(which)


def _start(ordered: list[Shape], distinct: Bodies, which: np.ndarray) -> Bodies:
    """One world as it is declared."""
    hulls, corners = distinct.shapes_of(0)
    records, hulls = distinct.records.take(which, axis=1), hulls.take(which)
    hulls["owner"] = hulls["wearer"] = np.arange(len(hulls))
    start, first = Bodies(records, Shapes(hulls, corners), distinct.tags, distinct.sided), 0
    for body in ordered:
        if isinstance(body, Boxes):
            start.position[0, first : first + body.count] = body.centres
        first += body.count
    return start


def _fixed_tree(ordered: list[Shape]) -> np.ndarray:
    first = 0
    for body in ordered:
        if isinstance(body, Boxes) and body.alive:
            return fixed_tree(first, body.centres, body.sizes)
        first += body.count
    return NO_TREE


def _unshared(shapes: Shapes) -> Shapes:
    """The same shapes, each with corners of its own."""
    hulls, counts = shapes.hulls.copy(), corner_counts(shapes)
    hulls["first"] = counts.cumsum() - counts
    hulls["last"] += hulls["first"] - shapes.hulls["first"]
    sources = (shapes.hulls["first"] - hulls["first"]).repeat(counts) + np.arange(counts.sum())
    return Shapes(hulls, shapes.corners.take(sources))


def _map(grid: TileGrid, count: int, walled: bool, size: tuple[float, float], walls: slice) -> MapSlots:
    stop = walls.stop - 4 * walled  # the arena's own come last
    return MapSlots.of(grid, slice(stop - count, stop), size if walled else (np.inf, np.inf))


def _sides(declared: list[Shape], agents: list[Agent]) -> dict[Side, np.ndarray]:
    """The slots of each behaviour on each of its teams, in the order declared."""
    sides: dict[Side, list[int]] = {
        Side(body.tag, body.team): [] for body in declared if isinstance(body, Agent) and body.count
    }
    for slot, agent in enumerate(agents):
        sides[Side(agent.tag, agent.team)].append(slot)
    return {side: read_only(np.array(slots, np.int64)) for side, slots in sides.items()}


def _fields(
    of_bodies: Mapping[str, Any], of_worlds: Mapping[str, Any], shapes: list[Shape], which: np.ndarray
) -> dict[str, np.ndarray]:
    fields = {}
    for name, value in of_bodies.items():
        usual = np.asarray(value)
        validation.affordable(f"field {name!r}", len(which) * usual.nbytes)
        fields[name] = np.array([(body.fields or {}).get(name, usual) for body in shapes], usual.dtype)[which]
    return fields | {name: np.array(value) for name, value in of_worlds.items()}
