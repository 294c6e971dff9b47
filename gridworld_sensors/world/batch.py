"""The arrays of a batch of worlds: stepping them, splitting and joining them, saving and restoring them.

None of this is for tasks. What they may do is in world.py.
"""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from gridworld_sensors import limits, validation
from gridworld_sensors.compiling.chains import Chain
from gridworld_sensors.geometry.arrays import ShapeTables, read_only
from gridworld_sensors.physics.attachments import MECHANICS
from gridworld_sensors.physics.contacts import NO_CONTACTS, contacts_of, with_contacts
from gridworld_sensors.world.bodies import Bodies
from gridworld_sensors.world.placement.placer import Draft, Placer
from gridworld_sensors.world.randomness import EPISODE
from gridworld_sensors.world.scene import Scene
from gridworld_sensors.world.stage import ANY, PHYSICS, Stage
from gridworld_sensors.world.stepping import Stepper
from gridworld_sensors.world.tables import TUNABLE, Tables

_NUMBERS = read_only(np.arange(limits.WORLDS))


class Batch(Bodies):
    __slots__ = (
        "__weakref__",
        "_bytes",
        "_source",
        "_stage",
        "_views",
        "bound",
        "contacts",
        "draft",
        "episodes",
        "mechanics",
        "parameters",
        "placer",
        "programs",
        "scene",
        "tables",
        "traits",
        "used",
    )

    _bytes: tuple[np.ndarray, ...]
    _source: tuple[np.ndarray, slice] | None  # the records that a view is a slice of
    _stage: Stage | None
    contacts: np.ndarray
    mechanics: np.ndarray  # (worlds, bodies) of MECHANICS; nothing reads or copies them until they are `used`
    used: bytearray  # the flags ANY and PHYSICS, which stay set, and which a batch's parts share
    bound: dict[Any, Any]  # what physics and the sensors' compiled functions have bound to these arrays
    programs: (
        dict[Any, Any] | None
    )  # and their code, which a batch's parts share; None if nothing is to compile
    _views: dict[tuple[int, int], tuple]  # the arrays of each group that has been asked for, by its slots
    draft: Draft | None  # None once the episodes are under way

    def __init__(
        self,
        scene: Scene,
        worlds: int,
        parameters: Mapping[str, Any] | None = None,
        placer: Placer | None = None,
    ) -> None:
        """`parameters` are further world fields, by their starting values. `placer` replaces the scene's."""
        layout, start = scene.layout, scene.layout.start
        worlds = validation.whole("the number of worlds", worlds, limits.WORLDS)
        validation.whole("worlds times bodies", worlds * start.count, limits.BODIES_IN_BATCH)
        self.parameters = {name: np.asarray(value) for name, value in (parameters or {}).items()}
        validation.names("the scene's fields and the task's parameters", [*layout.fields, *self.parameters])
        for name, value in (layout.fields | self.parameters).items():
            validation.affordable(f"field {name!r}", worlds * value.nbytes)
        self.scene, self.extent, self.slots = scene, scene.extent, start.slots
        self.tags, self.sided, self._stage = start.tags, start.sided, None
        self.bound, self.programs, self.placer = {}, {}, placer or layout.placer
        self.used = bytearray(2)
        self._blank(worlds)

    def __len__(self) -> int:
        return len(self.records)

    @property
    def fixed_tree(self) -> np.ndarray:
        return self.scene.layout.fixed_tree

    @property
    def stage(self) -> Stage:
        """What the verbs take."""
        stage = self._stage = self._stage or Stage(self.scene.layout, self)
        if stage.contacts is not self.contacts:
            stage.load(self.contacts)
        return stage

    def advance(self, drive: np.ndarray) -> None:
        """Step the physics. `drive` is (worlds, agents, 2 or 3): forward, turn and side."""
        if Stepper not in self.bound:
            self.bound[Stepper] = (stepper := Stepper(self)), Chain(stepper.links())
        stepper, chain = self.bound[Stepper]
        stepper.drive.fill(0)
        stepper.drive[..., : drive.shape[2]] = drive
        stepper.stage.contacts = None  # should the step be interrupted, its lists are made anew
        chain.run()
        stepper.publish()

    def fresh(
        self, keys: np.ndarray, generators: Sequence[np.random.Generator] = (), spare: Self | None = None
    ) -> Self:
        """New worlds for a task to reset, one for each episode key, with their bodies placed.

        A `spare`, which an earlier call gave for as many keys, is used again with all that is bound to it.
        """
        new = spare or self._sibling()
        if spare:
            new._clear()
        else:
            new._blank(len(keys))
        new.episodes["key"] = keys
        new.draft = self.placer.begin(new, generators)
        return new

    def settle(self) -> None:
        """Once a task has reset each fresh world, follow its changes, and refuse what cannot be."""
        draft, layout, own = self.draft, self.scene.layout, self.tables.own
        if draft and (own or np.count_nonzero(draft.lost)):
            self.follow_properties()
            self.tables.drop_unchanged()
            self.placer.settle(self, draft, self.scale != 1 if "scale" in own else None, "ready")
            if np.count_nonzero(draft.lost) and len(lost := (draft.lost & ~self.alive).nonzero()[1]):
                raise self.placer.no_space(lost[0])
            if layout.map and (buried := layout.map.buried(self.records, layout.dynamic, own["areas"])):
                x, y = self.position[buried]
                raise ValueError(
                    f"the map leaves no space for body {layout.tag_of(buried[1])!r}: it has a wall at "
                    f"({x:g}, {y:g}), where the body was put"
                )
        self.draft = None

    def part(self, worlds: slice | np.ndarray, earlier: Self | None = None) -> Self:
        """Some of the worlds: a view for a slice, and a copy for an array of indices.

        Either has contacts of its own, and shares the tables, which only a reset changes.
        An `earlier` view of the same worlds is brought up to date instead.
        """
        part, rows = earlier or self._sibling(), self.shapes.rows[worlds]
        if earlier:
            part.contacts = NO_CONTACTS
        elif isinstance(worlds, slice):
            part.records, part.episodes = self.records[worlds], self.episodes[worlds]
            part.fields = {name: values[worlds] for name, values in self.fields.items()}
            part.mechanics, part._source = self.mechanics[worlds], (self.records, worlds)
            if self.draft:
                part.draft = Draft(self.draft.drawn[worlds], self.draft.lost[worlds])
        else:
            part.records, part.episodes = self.records.take(worlds, axis=0), self.episodes.take(worlds)
            part.fields = {name: values.take(worlds, axis=0) for name, values in self.fields.items()}
            part.mechanics = (
                self.mechanics.take(worlds, axis=0)
                if self.used[ANY]
                else np.zeros(part.records.shape, MECHANICS)
            )
            rows.setflags(write=False)
        if earlier and earlier.tables is self.tables:
            part._follow_tables()
        else:
            part.use(self.tables, rows)
        if len(self.contacts):
            part.contacts = contacts_of(self.contacts, _NUMBERS[: len(self.records)][worlds])
        return part

    def put(self, worlds: slice | np.ndarray, part: "Batch") -> None:
        """Make some of the worlds those of a part, or of a fresh batch."""
        source = part._source
        if not (source and source[0] is self.records and isinstance(worlds, slice) and source[1] == worlds):
            if self.tables.own or part.tables.own:
                self.tables.put(self.shapes.rows[worlds], part.tables, part.shapes.rows)
                self._follow_tables()
            for ours, theirs in zip(self._in_bytes(), part._in_bytes(), strict=True):
                ours[worlds] = theirs
            for name, values in self.fields.items():
                values[worlds] = part.fields[name]
        if len(self.contacts) or len(part.contacts):
            count = len(self.records)
            self.contacts = with_contacts(self.contacts, count, _NUMBERS[:count][worlds], part.contacts)

    def use(self, tables: Tables, rows: np.ndarray) -> None:
        """Read these rows of some tables, as the tables now are."""
        self.tables, self.traits = tables, tables.traits
        self.shapes = ShapeTables(tables.hulls, tables.corners, rows)
        self.bound.pop(Stepper, None)
        if self._stage:
            self._stage.follow_tables(self)

    def _follow_tables(self) -> None:
        """A table may have come to have a row for each world."""
        tables, (hulls, corners, rows) = self.tables, self.shapes
        if hulls is not tables.hulls or corners is not tables.corners or self.traits is not tables.traits:
            self.use(tables, rows)

    def property_of(self, name: str, slots: slice) -> np.ndarray:
        if self.draft:
            return self.tables.writable(name)[self._own_rows(), slots]
        return self.tables.read(name, self.shapes.rows)[:, slots]

    def check_property(self, name: str, values: np.ndarray, slots: slice) -> None:
        if not self.draft:  # `settle` checks all that a reset wrote
            self.tables.check(name, values, slots.start)

    def tuning(self) -> dict[str, np.ndarray]:
        """Each of TUNABLE that has changed since the reset, as it is now: (worlds, bodies)."""
        changed = {}
        for name in TUNABLE if self.used[PHYSICS] else ():
            before = self.tables.read(name, self.shapes.rows)
            now = np.where(self.mechanics["retuned"], self.mechanics[name], before)
            if (now != before).any():
                changed[name] = now
        return changed

    def property_at(self, name: str, world: int, slot: int) -> float:
        own = self.tables.own.get(name)
        return float(
            self.scene.layout.usual(name)[slot] if own is None else own[self.shapes.rows[world], slot]
        )

    def set_property(self, name: str, world: int, slot: int, value: float) -> None:
        if value != self.property_at(name, world, slot):
            self.tables.writable(name)[self.shapes.rows[world], slot] = value

    def follow_properties(self) -> None:
        """Bring the tables into line with what a reset has written so far."""
        if self.draft and self.tables.own:
            self.tables.derive(self._own_rows())
            self._follow_tables()

    def read(self, field: str, worlds: np.ndarray, slots: np.ndarray) -> np.ndarray:
        values = self[field]
        return values[worlds, slots] if field in self.scene.body_fields else values.take(worlds, 0)

    def note_sought(self, what: Any) -> None:
        """A hook that runs as Python looks for some bodies. `check_task` wants to know."""

    def _in_bytes(self) -> tuple[np.ndarray, ...]:
        """Its records, its episodes and any mechanics, as (worlds, bytes), which copy many times faster."""
        if not self._bytes:
            arrays = self.records, self.episodes[:, None], self.mechanics
            self._bytes = tuple(each.view(np.uint8) for each in arrays)
        return self._bytes[: 2 + self.used[ANY]]

    def _own_rows(self) -> slice:
        """Where worlds that are being reset are in their tables."""
        return slice(self.shapes.rows[0], self.shapes.rows[-1] + 1)

    def _blank(self, worlds: int) -> None:
        """Become worlds in which no episode has begun."""
        layout = self.scene.layout
        self.use(Tables(layout, worlds), _NUMBERS[:worlds])
        self.records, self.episodes = layout.start.records.repeat(worlds, axis=0), np.zeros(worlds, EPISODE)
        self.mechanics = np.zeros(self.records.shape, MECHANICS)
        starts = layout.fields | self.parameters
        self.fields = {name: value[None].repeat(worlds, axis=0) for name, value in starts.items()}
        self.contacts, self.draft, self._source = NO_CONTACTS, None, None
        self._views, self._columns, self._bytes = {}, {}, ()

    def _clear(self) -> None:
        """The same, in the arrays that it has."""
        layout = self.scene.layout
        if self.tables.own:
            self.use(Tables(layout, len(self)), self.shapes.rows)
        records, *others = self._in_bytes()
        records[:] = layout.start_bytes
        for each in others:
            each.fill(0)
        for name, value in (layout.fields | self.parameters).items():
            self.fields[name][:] = value
        self.contacts, self.draft = NO_CONTACTS, None

    def _sibling(self) -> Self:
        """A batch of the same scene, which has yet to be given its arrays."""
        new = object.__new__(type(self))
        new.scene, new.extent, new.slots = self.scene, self.extent, self.slots
        new.tags, new.sided, new.parameters = self.tags, self.sided, self.parameters
        new.contacts, new.draft, new._source = NO_CONTACTS, None, None
        new._views, new._columns, new._bytes, new._stage = {}, {}, (), None
        new.bound, new.programs, new.placer, new.used = {}, self.programs, self.placer, self.used
        return new
