"""A batch of worlds as a task sees it: what it may ask, and what it may change."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from gridworld_sensors import validation
from gridworld_sensors.geometry.arrays import NONE, read_only
from gridworld_sensors.geometry.sight import field_of_view
from gridworld_sensors.world import changes, mechanics, queries, states
from gridworld_sensors.world.batch import Batch
from gridworld_sensors.world.bodies import Group
from gridworld_sensors.world.placement.walls import MapSlots
from gridworld_sensors.world.queries import Found
from gridworld_sensors.world.randomness import fill_uniform, stream_number
from gridworld_sensors.world.selection import of_slots, select
from gridworld_sensors.world.stage import ANY
from gridworld_sensors.world.tables import TUNABLE


class World(Batch):
    """Every world of a batch at once. `len(world)` is their number, and the first axis of every array.

    Methods name a group by its tag, or take one, such as `world.agents`. A `where` picks bodies: it is
    (worlds, bodies of the group), or (worlds,) for the whole group in some worlds, or None for all.

    The world is itself the `Group` of all bodies. `world["name"]` is a world field or a parameter:
    (worlds, ...).
    """

    __slots__ = ()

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

    @property
    def walls(self) -> np.ndarray:
        """Each world's map, as `set_map` was given it: (worlds, rows, columns), read-only."""
        return read_only(self._map().walls(self.tables.own["areas"][self.shapes.rows]))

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
            self.stage.choose([of_slots(columns.start, columns.stop)])
            queries.tabulate_touches(self.stage, rows.start, columns.start, table)
        return table

    def touched(self, a: str | Group, b: Any, *, count: bool = False) -> np.ndarray:
        """Which bodies of a touched any of b in this step, or with `count` how many: (worlds, bodies of a).

        `b` is a tag that bodies have now, "ally:TAG" or "enemy:TAG", a group, or a list of those. A body that
        has been removed since still counts.
        """
        slots, selectors = self._slots(a), select(b, self.tags)
        shape = len(self.records), slots.stop - slots.start
        if not len(self.contacts):
            return np.zeros(shape, np.int64 if count else bool)
        stage, counts = self.stage, np.empty(shape, np.int64)
        queries.count_touches(stage, slots.start, stage.choose(selectors), counts)
        return counts if count else counts.astype(bool)

    def nearest(self, a: str | Group, b: Any) -> Found:
        """For each body of a, the other body of b whose position is nearest. `b` is as for `touched`.

        A tie goes to the earlier slot. The result's arrays are (worlds, bodies of a, ...).
        """
        slots, stage = self._slots(a), self.stage
        answers = np.zeros((len(self.records), slots.stop - slots.start), queries.ANSWER)
        queries.find_nearest(stage, slots.start, stage.choose(select(b, self.tags)), answers)
        return Found(self, answers)

    def raycast(self, a: str | Group, *, length: Any = math.inf, ignore: Any = ()) -> Found:
        """For each body of a, the first other body on a line from its position, straight ahead.

        Triggers stop the line too. `length` is a number, (worlds,) or (worlds, bodies of a), and `ignore` is
        as `b` is for `touched`. The result's arrays are (worlds, bodies of a, ...).
        """
        slots, ignored = self._slots(a), select(ignore, self.tags)
        lengths = self._for_each("length", length, slots, 0, math.inf)
        answers = np.zeros(lengths.shape, queries.ANSWER)
        self.follow_properties()
        queries.cast_rays(self.stage, slots.start, self.stage.choose(ignored), lengths, answers)
        return Found(self, answers)

    def sees(
        self,
        a: str | Group,
        b: Any,
        *,
        occluders: Any = (),
        fov: Any = None,
        range: Any = math.inf,
        pairs: bool = False,
    ) -> np.ndarray:
        """Which bodies of a see any of b, as a `BufferSensor` of these settings would: (worlds, bodies of a).

        `b` and `occluders` are as `b` is for `touched`. `fov` and `range` are numbers, (worlds,) or (worlds,
        bodies of a). With `pairs`, b is a group, and the result is (worlds, bodies of a, bodies of b).
        """
        slots, stage, screens = self._slots(a), self.stage, select(occluders, self.tags)
        fovs = self._for_each("fov", math.tau if fov is None else fov, slots, -math.inf, math.inf)
        for extreme in (fovs.min(initial=1), fovs.max(initial=1)):
            field_of_view("fov", extreme)
        ranges = self._for_each("range", range, slots, 0, math.inf)
        if pairs:
            others = np.arange(self.count)[self._slots(b)]
            wanted = of_slots(others, others + 1)  # type: ignore[arg-type]
        else:
            wanted = np.array(select(b, self.tags), np.int64)  # type: ignore[assignment]
        table = np.empty((*fovs.shape, np.size(wanted)), bool)
        self.follow_properties()
        queries.tabulate_sight(stage, slots.start, stage.choose(screens), wanted, fovs, ranges, table)
        return table if pairs else np.asarray(table.any(axis=2))

    def tally(self, group: str | Group, slots: Any, where: Any = None) -> np.ndarray:
        """How often each body of a group is among `slots`, where `where`: (worlds, bodies of the group).

        `slots` is (worlds, any), such as a group's `owner` or the `slot` of what `raycast` found.
        """
        own, slots = self._slots(group), np.asarray(slots)
        if slots.dtype.kind != "i" or slots.ndim != 2 or len(slots) != len(self):
            raise ValueError(
                f"slots must be whole numbers of shape (worlds, any), not {slots.dtype} {slots.shape}"
            )
        count = own.stop - own.start
        counted = self._mask(slice(0, slots.shape[1]), where) & (own.start <= slots) & (slots < own.stop)
        places = counted.nonzero()[0] * count + (slots[counted] - own.start)
        return np.bincount(places, minlength=len(self) * count).reshape(len(self), count)

    def offsets(self, a: str | Group, b: str | Group) -> np.ndarray:
        """Where each body of b is from each body of a, as (right, ahead): (worlds, a, b, 2)."""
        ours, theirs = self._slots(a), self._slots(b)
        angles = self.records["angle"][:, ours].copy()
        offsets = np.empty((*angles.shape, theirs.stop - theirs.start, 2))
        queries.fill_offsets(self.records, ours.start, theirs.start, np.cos(angles), np.sin(angles), offsets)
        return offsets

    def random(self, stream: str, shape: int | tuple[int, ...] = ()) -> np.ndarray:
        """Numbers in [0, 1) of shape (worlds, *shape), fixed by the episode, the step and the stream."""
        worlds = len(self.records)
        out = np.empty((worlds, *shape) if hasattr(shape, "__iter__") else (worlds, shape))
        fill_uniform(self.episodes, stream_number(stream), out.reshape(worlds, out.size // worlds))
        return out

    def remove(self, group: str | Group, where: Any = None) -> None:
        """Take a group's bodies out, where `where`: nothing sees or touches them. A removed agent idles."""
        slots = self._slots(group)
        mask = self._mask(slots, where)
        if not np.count_nonzero(mask):
            return
        if self.draft:
            self.draft.lost[:, slots][mask] = False
        self.records["alive"][:, slots][mask] = False
        if self.used[ANY]:
            self.mechanics["suspended"][:, slots][mask] = 0

    def retag(self, group: str | Group, tag: str, where: Any = None) -> None:
        """Give a group's bodies another tag, and its colour, where `where`. They stay in their group."""
        slots = self._slots(group)
        mask = self._mask(slots, where)
        number = self.tags.index(validation.one_of("tag", tag, self.tags))
        if np.count_nonzero(mask):
            queries.retag(self.stage, slots.start, number, mask.copy())

    def respawn(self, group: str | Group, where: Any = None, *, at: Any = None) -> None:
        """Bring a group's bodies back as they began, where `where`, but at new free places in their region.

        `at` gives places instead: one point, one for each world, or one for each body of each world. Fields
        keep their values. If the region is full, the bodies stay removed; but no episode starts without a
        declared body.
        """
        slots = self._slots(group)
        mask = self._mask(slots, where)
        if not np.count_nonzero(mask):
            return
        mask = mask.copy()  # it may be a view of what is about to change
        if at is None:
            self.follow_properties()
            if self.used[ANY]:
                self._alter(queries.RELEASE, slots, mask)
            self.placer.respawn(self, slots, mask)
            return
        points = np.asarray(at, float)
        if points.shape not in ((2,), (len(self), 2), (*mask.shape, 2)):
            raise ValueError(f"at has shape {points.shape}, not (2,), (worlds, 2) or {(*mask.shape, 2)}")
        places = np.empty((*mask.shape, 2))
        places[...] = points[:, None] if points.ndim == 2 else points
        if not np.isfinite(places[mask]).all():
            raise ValueError("at holds NaN or infinity")
        queries.start_at(self.stage, slots.start, mask, places)

    def place(self, world: int, slot: int) -> None:
        """`respawn`, for one body."""
        self.respawn(self._group(slice(slot, slot + 1)), np.arange(len(self)) == world)

    def spawn(self, group: str | Group, count: Any = 1, *, at: Any = None) -> np.ndarray:
        """Respawn up to `count` of a group's absent bodies. Returns which came: (worlds, bodies).

        `count` is a number or (worlds,), and `at` is as for `respawn`.
        """
        counts, alive = np.asarray(count), self.alive[:, self._slots(group)]
        if counts.shape not in ((), (len(alive),)):
            raise ValueError(f"count has shape {counts.shape}, not () or (worlds,) = ({len(self)},)")
        if not np.count_nonzero(counts):
            return np.zeros(alive.shape, bool)
        chosen = ~alive & ((~alive).cumsum(axis=1) <= counts.reshape(-1, 1))
        self.respawn(group, chosen, at=at)
        return chosen & alive

    def emit(
        self,
        group: str | Group,
        *,
        source: str | Group,
        where: Any = None,
        speed: Any = 0.0,
        lifetime: Any = None,
    ) -> np.ndarray:
        """Launch one of a group's absent bodies from each living body of `source` that `where` picks.

        It starts at its source's position and angle, goes straight ahead, joins the source's team, and never
        touches the source, which is its `owner`. It lasts for `lifetime` steps of physics. `speed` and
        `lifetime` are numbers, (worlds,) or (worlds, sources).

        Returns which fired: (worlds, sources). When the spares run out, the later sources do not.
        """
        layout, spares, sources = self.scene.layout, self._slots(group), self._slots(source)
        fired, top = self._mask(sources, where) & self.alive[:, sources], self.scene.max_speed
        speeds = self._for_each("speed, which the scene's max_speed limits,", speed, sources, -top, top)
        if layout.immobile(spares) and speeds.any():
            raise ValueError(
                f"body {layout.tag_of(spares.start)!r} is static or decor, so it cannot have a speed"
            )
        lifetimes = np.full(fired.shape, float(NONE))
        if lifetime is not None:
            lifetimes = np.ceil(self._for_each("lifetime", lifetime, sources, 0, changes.LONGEST_LIFE))
        if np.count_nonzero(fired):
            fired = np.ascontiguousarray(fired)
            queries.emit(self.stage, sources.start, spares.start, spares.stop, speeds, lifetimes, fired)
            self.contacts = self.stage.standing_contacts()
        return fired

    def attach(self, group: str | Group, to: Any, where: Any = None) -> None:
        """Join each body of a group `to` another as they stand, where `where`, so that they move as one.

        `to` is slots, (worlds, bodies of the group), such as the `slot` of what `nearest` found, where -1
        attaches nothing. It may also be a group of as many bodies, or of one.
        """
        slots = self._slots(group)
        mask = self._mask(slots, where)
        others = (
            np.arange(self.count)[None, self._slots(to)] if isinstance(to, str | Group) else np.asarray(to)
        )
        fits = others.ndim == 2 and all(n in (1, m) for n, m in zip(others.shape, mask.shape, strict=True))
        if others.dtype.kind != "i" or not fits or ((others < NONE) | (others >= self.count)).any():
            raise ValueError(
                f"`to` must be a group of 1 or {mask.shape[1]} bodies, or slots from -1 to {self.count - 1} "
                f"of shape (worlds, bodies) = {mask.shape}, not {others.dtype} of shape {others.shape}"
            )
        fault, *pair = queries.attach(
            self.stage, slots.start, np.where(mask, others, NONE).astype(np.int64, "C")
        )
        if fault:
            one, other = map(self.scene.layout.tag_of, pair)
            raise ValueError(f"cannot attach body {one!r} to body {other!r}: {mechanics.OBJECTIONS[fault]}")

    def detach(self, group: str | Group, where: Any = None) -> None:
        """Free a group's bodies from all that they are attached to, where `where`. Each keeps its motion."""
        slots = self._slots(group)
        self._alter(queries.DETACH, slots, self._mask(slots, where))

    def freeze(self, group: str | Group, where: Any = None) -> None:
        """Stop a group's bodies, where `where`. Nothing moves them, or what they are attached to."""
        slots = self._slots(group)
        if self.scene.layout.immobile(slots):
            tag = self.scene.layout.tag_of(slots.start)
            raise ValueError(f"body {tag!r} is static or decor, so it cannot be frozen. Give it a mass.")
        self._alter(queries.FREEZE, slots, self._mask(slots, where), 1)

    def unfreeze(self, group: str | Group, where: Any = None) -> None:
        """Let a group's frozen bodies move again, where `where`."""
        slots = self._slots(group)
        self._alter(queries.FREEZE, slots, self._mask(slots, where), 0)

    def suspend(self, group: str | Group, steps: Any, where: Any = None) -> None:
        """Take a group's agents out for some `steps` of physics, where `where`, and then respawn them.

        Meanwhile they observe zeros. `steps` is a number, (worlds,) or (worlds, agents of the group).
        """
        slots = self._slots(group)
        if slots.stop > self.scene.layout.agents.stop:
            raise TypeError(
                f"body {self.scene.layout.tag_of(slots.stop - 1)!r} is no agent, so it cannot be suspended"
            )
        mask = self._mask(slots, where).copy()
        counts = np.ceil(self._for_each("steps", steps, slots, 0, mechanics.LONGEST_SUSPENSION))
        mask &= counts > 0
        self.remove(group, mask)
        self._alter(queries.SUSPEND, slots, mask, counts)

    def property_of(self, name: str, slots: slice) -> np.ndarray:
        shape = len(self.records), slots.stop - slots.start
        if name in ("frozen", "suspended"):
            return read_only(self.mechanics[name][:, slots].copy())
        if name == "attached":
            queries.find_attached(self.stage, slots.start, answers := np.empty(shape, bool))
            return read_only(answers)
        if name == "size":
            self.follow_properties()
            queries.find_sizes(self.stage, slots.start, sizes := np.empty((*shape, 2)))
            return read_only(sizes)
        if name in TUNABLE and not self.draft:
            self._alter(queries.RETUNE, slots, np.ones(shape, bool))
            return self.mechanics[name][:, slots]
        return super().property_of(name, slots)

    def _alter(self, verb: int, slots: slice, mask: np.ndarray, values: Any = 0) -> None:
        if np.count_nonzero(mask):
            queries.alter(self.stage, slots.start, verb, mask.copy(), np.full(mask.shape, values, float))

    def set_map(self, walls: Any) -> None:
        """In `reset`, give the world its walls: bools of shape (rows, columns), with row 0 at the top.

        Bodies whose places were drawn at random move clear of them, and to where an agent can walk.
        """
        tiled, own = self._map(), self.tables.own
        if not self.draft:
            raise ValueError("a map lasts for an episode, so set_map works only in a task's `reset`")
        for bodies, row, each in zip(
            self.records, self.shapes.rows, tiled.checked(walls, len(self)), strict=True
        ):
            tiled.build(each, bodies, own["hulls"][row], own["corners"][row], own["areas"][row])
        if np.count_nonzero(self.records["position"] == self.draft.drawn):
            self.follow_properties()
            changed = np.zeros(self.records.shape, bool)
            changed[:, tiled.slots] = True
            self.placer.settle(self, self.draft, changed, "map")

    def state(self) -> dict[str, np.ndarray]:
        """Copies of all that differs from one episode, or one step, to another."""
        return states.save(self)

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        """Go back to a `state`. If it does not fit, or is damaged, nothing changes."""
        states.restore(self, state)

    __setstate__ = restore

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.scene, len(self), self.parameters), self.state()

    def _map(self) -> MapSlots:
        if self.scene.layout.map is None:
            raise ValueError("this scene has no map. Give it one with Scene(tiles=(rows, columns)).")
        return self.scene.layout.map

    def _for_each(self, what: str, value: Any, slots: slice, low: float, high: float) -> np.ndarray:
        """One number, one for each world or one for each body, as the last: (worlds, bodies)."""
        values, given = np.empty((len(self.records), slots.stop - slots.start)), np.asarray(value)
        if given.dtype.kind not in "iuf":
            raise TypeError(f"{what} must be a number or an array of numbers, not {value!r}")
        if given.shape not in ((), values.shape[:1], values.shape):
            raise ValueError(
                f"{what} has shape {given.shape}, not (), (worlds,) or (worlds, bodies) = {values.shape}"
            )
        values[...] = given.reshape(-1, 1) if given.ndim == 1 else given
        if given.size:
            for extreme in (given.min(), given.max()) if given.size > 1 else (given.item(),):
                validation.number(what, float(extreme), low, high)
        return values

    def _slots(self, group: str | Group) -> slice:
        if isinstance(group, Group):
            return group.slots
        groups = self.scene.layout.groups
        if group in groups:
            return groups[group]
        if str(group).startswith(("ally:", "enemy:")):
            raise ValueError(
                f"{group!r} is no group: its bodies depend on who asks. Use `touched` or `nearest`."
            )
        return groups[validation.one_of("group", group, groups)]

    def _group(self, slots: slice) -> Group:
        """Only its arrays are kept: a Group refers to its world, whose memory would then linger."""
        ends = slots.start, slots.stop
        if ends not in self._views:
            fields = {name: self.fields[name][:, slots] for name in self.scene.body_fields}
            self._views[ends] = self.records[:, slots], fields, {}
        records, fields, columns = self._views[ends]
        return Group(self, slots, records, fields, columns)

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
        whole = np.empty(shape, bool)
        whole.T[...] = mask
        return whole
