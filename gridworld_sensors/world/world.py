"""A batch of worlds: all the state that changes, and what a task may do to it."""

import copy
import math
from typing import Any, Self

import numpy as np

from gridworld_sensors import limits, validation
from gridworld_sensors.geometry.tiles import Tiles, tiles_for
from gridworld_sensors.world import physics
from gridworld_sensors.world.bodies import Bodies, Group
from gridworld_sensors.world.placement import scatter
from gridworld_sensors.world.randomness import EPISODE, fill_uniform, stream_number
from gridworld_sensors.world.scene import Scene

ATTEMPTS = 32  # at laying out one world, as the first bodies can leave the last no room
_NO_CONTACTS = np.empty(0, physics.PAIR)
_STATE = (*Group.__slots__, *Bodies.__slots__, "episodes", "scene")  # a copy takes no scratch space


class World(Bodies):
    """Every world of a batch at once. `len(world)` is their number, and the first axis of every array.

    Methods name a group by its tag, or take one, such as `world.agents`. A `where` picks bodies: it is
    (worlds, bodies of the group), or (worlds,) for the whole group in some worlds, or None for all.
    """

    __slots__ = ("_contacts", "_filed", "_scratch", "episodes", "scene")

    _scratch: physics.Scratch | None
    _filed: Tiles | None
    _contacts: np.ndarray

    def __init__(self, scene: Scene, worlds: int) -> None:
        start = scene.layout.start
        worlds = validation.whole("the number of worlds", worlds, limits.WORLDS)
        validation.whole("worlds times bodies", worlds * start.count, limits.BODIES_IN_BATCH)
        values = {
            name: np.asarray(value) for name, value in {**scene.body_fields, **scene.world_fields}.items()
        }
        leading = {name: (worlds, start.count) if name in scene.body_fields else (worlds,) for name in values}
        for name, value in values.items():
            validation.affordable(f"field {name!r}", math.prod(leading[name]) * value.nbytes)
        super().__init__(start.records.repeat(worlds, axis=0), start.shapes, start.tags)
        self.fields = {name: np.full(leading[name] + value.shape, value) for name, value in values.items()}
        self.scene, self.extent = scene, scene.extent
        self.episodes = np.zeros(worlds, EPISODE)
        self._drop_scratch()

    def __len__(self) -> int:
        return len(self.records)

    @property
    def size(self) -> tuple[float, float]:
        """The arena's width and height."""
        return self.scene.size[0], self.scene.size[1]

    @property
    def steps(self) -> np.ndarray:
        """The steps that each world's episode has taken, the current one included: (worlds,)."""
        return self.episodes["steps"].copy()

    @property
    def agents(self) -> Group:
        """The agents of all behaviours, in the order of the agent axis of commands and rewards."""
        return self._group(self.scene.layout.agents)

    def group(self, tag: str) -> Group:
        """The bodies that start with this tag."""
        return self._group(self._slots(tag))

    def touching(self, a: str | Group, b: str | Group) -> np.ndarray:
        """Which pairs touched at any time in this step: (worlds, bodies of a, bodies of b).

        One of the two must be dynamic or moving.
        """
        rows, columns = self._slots(a), self._slots(b)
        table = np.zeros((len(self.records), rows.stop - rows.start, columns.stop - columns.start), bool)
        if len(self._contacts):
            physics.tabulate_contacts(self._contacts, rows.start, columns.start, table)
        return table

    def offsets(self, a: str | Group, b: str | Group) -> np.ndarray:
        """Where each body of b is from each body of a, as (right, ahead): (worlds, a, b, 2)."""
        ours, theirs = self.records[:, self._slots(a), None], self.records[:, None, self._slots(b)]
        away = theirs["position"] - ours["position"]
        cos, sin = np.cos(ours["angle"]), np.sin(ours["angle"])
        return np.stack([cos * away.real + sin * away.imag, cos * away.imag - sin * away.real], axis=-1)

    def random(self, stream: str, shape: int | tuple[int, ...] = ()) -> np.ndarray:
        """Numbers in [0, 1) of shape (worlds, *shape), fixed by the episode, the step and the stream."""
        out = np.empty((len(self), *np.atleast_1d(shape).astype(int)))
        fill_uniform(self.episodes, stream_number(stream), out.reshape(len(self), out[0].size))
        return out

    def remove(self, group: str | Group, where: Any = None) -> None:
        """Take bodies out of the world: nothing sees or touches them. A removed agent idles."""
        slots = self._slots(group)
        self.alive[:, slots] &= ~self._mask(slots, where)

    def retag(self, group: str | Group, tag: str, where: Any = None) -> None:
        """Give bodies another tag, and its colour. They stay in their group."""
        slots = self._slots(group)
        mask = self._mask(slots, where)
        self.records["tag"][:, slots][mask] = self.tags.index(validation.one_of("tag", tag, self.tags))
        self.color[:, slots][mask] = self.scene.layout.colors[tag]

    def respawn(self, group: str | Group, where: Any = None, *, at: Any = None) -> None:
        """Bring bodies back as they began, but at new free places in their region, or `at` given ones.

        `at` is one point, one for each world, or one for each body of each world. Fields keep their values.
        If the region has no room, the bodies stay removed.
        """
        slots = self._slots(group)
        mask = self._mask(slots, where)
        if not np.count_nonzero(mask):
            return
        mask = mask.copy()  # it may be a view of what is about to change
        if at is None:
            self._scatter(np.arange(slots.start, slots.stop), mask, "respawn")
            return
        points = np.asarray(at, float)
        if points.shape not in ((2,), (len(self), 2), (*mask.shape, 2)):
            raise ValueError(f"at has shape {points.shape}, not (2,), (worlds, 2) or {(*mask.shape, 2)}")
        points = np.broadcast_to(points[:, None] if points.ndim == 2 else points, (*mask.shape, 2))[mask]
        if not np.isfinite(points).all():
            raise ValueError("at holds NaN or infinity")
        self.records[:, slots][mask] = self.scene.layout.start.records[0, slots][mask.nonzero()[1]]
        self.position[:, slots][mask] = points
        self.alive[:, slots] |= mask

    def spawn(self, group: str | Group, count: Any = 1, *, at: Any = None) -> np.ndarray:
        """Respawn up to `count` of a group's absent bodies; `count` may be (worlds,). Returns which came."""
        if np.shape(count) not in ((), (len(self),)):
            raise ValueError(f"count has shape {np.shape(count)}, not () or (worlds,) = ({len(self)},)")
        alive = self.alive[:, self._slots(group)]
        chosen = ~alive & ((~alive).cumsum(axis=1) <= np.reshape(count, (-1, 1)))
        self.respawn(group, chosen, at=at)
        return chosen & alive

    # What follows is for the simulation and the sensors, not for tasks.

    def begin(self, keys: np.ndarray) -> None:
        """Start the episodes of new worlds: draw the places and angles that the scene leaves open."""
        layout = self.scene.layout
        self.episodes["key"] = keys
        if len(layout.spun):
            self.angle[:, layout.spun] = (self.random("angles", len(layout.spun)) - 0.5) * math.tau
        wanted = np.ones((len(self), len(layout.scattered)), bool)
        for attempt in range(ATTEMPTS):
            slot = self._scatter(layout.scattered, wanted, f"placement {attempt}")
            if slot < 0:
                return
            wanted[:] = ~self.alive[:, layout.scattered].all(axis=1, keepdims=True)  # these worlds start over
        raise ValueError(
            f"found no room for body {self.tags[self.records[0, slot]['tag']]!r}: the arena, or the body's "
            "region, is too small. Enlarge it, or use fewer or smaller bodies."
        )

    def advance(self, drive: np.ndarray) -> None:
        """One step of physics. `drive` is (worlds, agents, 2), contiguous float64."""
        layout, worlds = self.scene.layout, self.records
        shared = layout.model[:], layout.pace[:], self._tiles()[:]
        scratch = self._scratch or physics.scratch_for(self.count, 64 + 2 * len(self))
        done = contacts = 0
        while True:
            done, contacts = physics.advance(
                worlds, self.episodes, drive, *shared, scratch[:], done, contacts
            )
            if done == len(worlds):
                break
            full, scratch = scratch, physics.scratch_for(self.count, 4 * len(scratch.pairs))
            scratch.pairs[:contacts] = full.pairs[:contacts]
        self._scratch, self._contacts = scratch, scratch.pairs[:contacts]

    def part(self, worlds: slice | np.ndarray) -> Self:
        """Some of the worlds: a view for a slice, and a copy for an array of indices."""
        part = copy.copy(self)
        part.records, part.episodes = self.records[worlds], self.episodes[worlds]
        part.fields = {name: values[worlds] for name, values in self.fields.items()}
        return part

    def put(self, worlds: slice | np.ndarray, part: "World") -> None:
        self.records[worlds], self.episodes[worlds] = part.records, part.episodes
        for name, values in self.fields.items():
            values[worlds] = part.fields[name]

    def read(self, field: str, worlds: np.ndarray, slots: np.ndarray) -> np.ndarray:
        return self[field][worlds] if field in self.scene.world_fields else super().read(field, worlds, slots)

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name, value in state.items():
            setattr(self, name, value)
        self._drop_scratch()

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _STATE}

    def _drop_scratch(self) -> None:
        self._scratch = self._filed = None
        self._contacts = _NO_CONTACTS

    def _tiles(self) -> Tiles:
        self._filed = self._filed or tiles_for(self.size, self.shapes.forms["reach"])
        return self._filed

    def _scatter(self, slots: np.ndarray, wanted: np.ndarray, stream: str) -> int:
        model, start = self.scene.layout.model, self.scene.layout.start.records[0]
        return scatter(
            self.records, self.episodes, model, self._tiles(), start, slots, wanted, stream_number(stream)
        )

    def _slots(self, group: str | Group) -> slice:
        if isinstance(group, Group):
            return group.slots
        groups = self.scene.layout.groups
        return groups.get(group) or groups[validation.one_of("group", group, groups)]

    def _group(self, slots: slice) -> Group:
        fields = {name: self.fields[name][:, slots] for name in self.scene.body_fields}
        return Group(self.records[:, slots], self.tags, fields, slots)

    def _mask(self, slots: slice, where: Any) -> np.ndarray:
        shape = len(self.records), slots.stop - slots.start
        mask = np.asarray(True if where is None else where, order="C")
        if mask.dtype.kind != "b":
            raise TypeError(f"where must hold True and False, not {mask.dtype} values")
        if mask.shape == shape:
            return mask
        if mask.shape not in ((), shape[:1]):
            raise ValueError(
                f"where has shape {mask.shape}, not (worlds, bodies of the group) = {shape} or (worlds,). "
                "From `touching(a, b)`, `.any(axis=1)` picks bodies of b and `.any(axis=2)` bodies of a."
            )
        return np.broadcast_to(mask.reshape(-1, 1), shape).copy()
