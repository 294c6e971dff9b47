"""A batch of worlds: all the state that changes, and what a task may do to it."""

import math
from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from gridworld_sensors import limits, validation
from gridworld_sensors.geometry.arrays import read_only
from gridworld_sensors.world import physics, states
from gridworld_sensors.world.bodies import Bodies, Group
from gridworld_sensors.world.contacts import NO_CONTACTS, contacts_of, with_contacts
from gridworld_sensors.world.randomness import EPISODE, fill_uniform, stream_number
from gridworld_sensors.world.scene import Scene

ATTEMPTS = 32  # at laying out one world, as the first bodies can leave the last no room


class World(Bodies):
    """Every world of a batch at once. `len(world)` is their number, and the first axis of every array.

    Methods name a group by its tag, or take one, such as `world.agents`. A `where` picks bodies: it is
    (worlds, bodies of the group), or (worlds,) for the whole group in some worlds, or None for all.
    """

    __slots__ = ("_checkpoint", "_source", "contacts", "episodes", "parameters", "scene", "traits")

    _checkpoint: states.Checkpoint | None
    _source: tuple[np.ndarray, slice] | None  # the records that a view is a slice of

    def __init__(self, scene: Scene, worlds: int, parameters: Mapping[str, Any] | None = None) -> None:
        """`parameters` are further world fields, by their starting values."""
        layout, start = scene.layout, scene.layout.start
        worlds = validation.whole("the number of worlds", worlds, limits.WORLDS)
        validation.whole("worlds times bodies", worlds * start.count, limits.BODIES_IN_BATCH)
        self.parameters = {name: np.asarray(value) for name, value in (parameters or {}).items()}
        validation.names("the scene's fields and the task's parameters", [*layout.fields, *self.parameters])
        for name, value in (layout.fields | self.parameters).items():
            validation.affordable(f"field {name!r}", worlds * value.nbytes)
        self.scene, self.extent, self.tags, self.slots = scene, scene.extent, start.tags, start.slots
        self.sided = start.sided
        self._blank(worlds)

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
        if len(self.contacts):
            physics.tabulate_contacts(self.contacts, rows.start, columns.start, table)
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
            self.scene.layout.stepper.scatter(self, np.arange(slots.start, slots.stop), mask, "respawn")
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

    def fresh(self, keys: np.ndarray) -> Self:
        """New worlds of the same scene, one for each episode key, with their bodies placed."""
        fresh = self._sibling()
        fresh._blank(len(keys))
        fresh.begin(keys)
        return fresh

    def ready(self) -> None:
        """Finish fresh worlds, once the task has reset each."""

    def begin(self, keys: np.ndarray) -> None:
        """Start the episodes of new worlds: draw the places and angles that the scene leaves open."""
        layout = self.scene.layout
        self.episodes["key"] = keys
        if len(layout.spun):
            self.angle[:, layout.spun] = (self.random("angles", len(layout.spun)) - 0.5) * math.tau
        wanted = np.ones((len(self), len(layout.scattered)), bool)
        for attempt in range(ATTEMPTS):
            slot = layout.stepper.scatter(self, layout.scattered, wanted, f"placement {attempt}", give_up=True)
            if slot < 0:
                return
            wanted[:] = ~self.alive[:, layout.scattered].all(axis=1, keepdims=True)  # these worlds start over
        raise ValueError(
            f"found no room for body {self.tags[self.records[0, slot]['tag']]!r}: the arena, or the body's "
            "region, is too small. Enlarge it, or use fewer or smaller bodies."
        )

    def place(self, slots: np.ndarray, stream: str, region: tuple[complex, complex] | None = None) -> None:
        """Start some slots afresh in every world, within `region` if given. One with no room stays out."""
        wanted, view = np.ones((len(self), len(slots)), bool), self.part(slice(None))
        if region:
            traits = self.traits.copy()
            traits["low"][:, slots], traits["high"][:, slots] = region
            view.traits = read_only(traits)
        self.scene.layout.stepper.scatter(view, np.asarray(slots, np.int64), wanted, stream)

    def advance(self, drive: np.ndarray) -> None:
        """Step the physics. `drive` is contiguous float64, (worlds, agents, 2 or 3): forward, turn, side."""
        layout = self.scene.layout
        if drive.shape[:2] != (len(self.records), layout.agents.stop) or drive.shape[2:] not in ((2,), (3,)):
            raise ValueError(f"drive has shape {drive.shape}, not (worlds, agents, 2 or 3)")
        self.contacts = layout.stepper.advance(self, drive)

    def part(self, worlds: slice | np.ndarray) -> Self:
        """Some of the worlds: a view for a slice, and a copy for an array of indices."""
        part = self._sibling()
        if isinstance(worlds, slice):
            part.records, part.episodes = self.records[worlds], self.episodes[worlds]
            part.fields = {name: values[worlds] for name, values in self.fields.items()}
            part._source = self.records, worlds
        else:
            part.records, part.episodes = self.records.take(worlds, axis=0), self.episodes.take(worlds)
            part.fields = {name: values.take(worlds, axis=0) for name, values in self.fields.items()}
        if len(self.contacts):
            part.contacts = contacts_of(self.contacts, np.arange(len(self.records))[worlds])
        return part

    def put(self, worlds: slice | np.ndarray, part: "World") -> None:
        """Make some of the worlds those of a part, or of `fresh`."""
        source = part._source
        if not (source and source[0] is self.records and isinstance(worlds, slice) and source[1] == worlds):
            self.records.view(np.uint8)[worlds] = part.records.view(np.uint8)  # many times faster as bytes
            self.episodes[worlds] = part.episodes
            for name, values in self.fields.items():
                values[worlds] = part.fields[name]
        if len(self.contacts) or len(part.contacts):
            count = len(self.records)
            self.contacts = with_contacts(self.contacts, count, np.arange(count)[worlds], part.contacts)

    def state(self) -> dict[str, np.ndarray]:
        """Copies of all that differs from one episode, or one step, to another."""
        return {name: array.copy() for name, array in states.arrays_of(self).items()}

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        """Go back to a `state`. If it does not fit, or is damaged, nothing changes."""
        states.check(self, state)
        for name, array in states.arrays_of(self).items():
            if name != "contacts":
                array[...] = state[name]
        self.contacts = np.array(state["contacts"], order="C")

    def checkpoint(self) -> None:
        """Remember all that a step can change, for `rollback`."""
        if self._checkpoint is None:
            self._checkpoint = states.Checkpoint(self)
        kept = self._checkpoint
        kept.contacts = self.contacts
        for live, copy in kept.arrays:
            copy[...] = live

    def rollback(self) -> None:
        """Go back to the last `checkpoint`."""
        if self._checkpoint is None:
            raise RuntimeError("there is no checkpoint to go back to")
        self.contacts = self._checkpoint.contacts
        for live, copy in self._checkpoint.arrays:
            live[...] = copy

    def read(self, field: str, worlds: np.ndarray, slots: np.ndarray) -> np.ndarray:
        return self[field][worlds, slots] if field in self.scene.body_fields else self[field][worlds]

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.scene, len(self), self.parameters), self.state()

    def __setstate__(self, state: dict[str, np.ndarray]) -> None:
        self.restore(state)

    def _blank(self, worlds: int) -> None:
        """Become worlds in which no episode has begun."""
        layout, start = self.scene.layout, self.scene.layout.start
        self.records, self.episodes = start.records.repeat(worlds, axis=0), np.zeros(worlds, EPISODE)
        starts = layout.fields | self.parameters
        self.fields = {name: value[None].repeat(worlds, axis=0) for name, value in starts.items()}
        self.shapes, self.largest_first, self.traits = start.shapes, start.largest_first, layout.traits
        self.contacts, self._checkpoint, self._source = NO_CONTACTS, None, None

    def _sibling(self) -> Self:
        """A World of the same scene, which has yet to be given its records, episodes and fields."""
        new = object.__new__(type(self))
        new.scene, new.extent, new.tags, new.slots = self.scene, self.extent, self.tags, self.slots
        new.shapes, new.largest_first, new.traits = self.shapes, self.largest_first, self.traits
        new.parameters, new.contacts, new._checkpoint, new._source = self.parameters, NO_CONTACTS, None, None
        new.sided = self.sided
        return new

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
