"""A batch as the verbs take it: its arrays in one pack, with the indexes that make one body's question quick.

A verb is written once, for one body of one world. A game's hooks call it, and a task's methods loop over it.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from gridworld_sensors.compiling import Entries, kernel, record
from gridworld_sensors.compiling.chains import AGAIN, Call, Prefix
from gridworld_sensors.compiling.verbs import Host
from gridworld_sensors.geometry.arrays import NONE
from gridworld_sensors.geometry.broad_phase import NODE
from gridworld_sensors.physics.contacts import NO_CONTACTS
from gridworld_sensors.world.layout import Layout

TEAM_CLASSES = 8  # no team, each of the first six, and all others
ANY, PHYSICS = (
    0,
    1,
)  # a batch's `used`: whether its `mechanics` may be other than zeros, and matter to physics

# One of a contact's two directions, in the list of the body that it starts from. Row 0 ends every list.
TOUCH = record(
    world=np.int32,
    slot=np.int32,
    other=np.int32,
    following=np.int32,
    void=bool,  # whether one of the two slots has since gone to a new body
)

NOTES = record(
    touches=np.int64,  # the rows of them that are in use
    voided=bool,  # whether any is void
    searched=np.int64,  # the world that the next two are about, or NONE
    searches=np.int64,
    planted=np.int64,  # the nodes of its forest, or 0 if it has none
    crowded=np.int64,  # the world in which no body is absent from slot `first_spare` up to `next_spare`
    first_spare=np.int64,
    next_spare=np.int64,
)
_BLANK_NOTES = np.array([(0, False, NONE, 0, 0, NONE, 0, 0)], NOTES)


class Stage(Host):
    """`chosen` holds the selectors of the question in hand. Each thread's share of a batch has its own."""

    records: np.ndarray
    episodes: np.ndarray
    mechanics: np.ndarray
    used: np.ndarray
    shapes: Any
    traits: np.ndarray
    start: np.ndarray  # (bodies,) the records as the scene declares them
    tinted: np.ndarray
    palette: np.ndarray
    groups: np.ndarray  # (tags, 2) the slots of the bodies that start with each
    max_speed: float
    first_touch: np.ndarray  # (worlds, bodies)
    touches: np.ndarray
    forest: np.ndarray
    roots: np.ndarray  # (tags, TEAM_CLASSES)
    chosen: np.ndarray
    notes: np.ndarray

    def __init__(self, layout: Layout, batch: Any) -> None:
        self.placer, self.tables = batch.placer, batch.tables
        self.contacts: Any = NO_CONTACTS  # those that are listed
        tags, bodies = len(layout.tags), batch.records.shape[1]
        super().__init__(
            {name: getattr(batch, name) for name in ("records", "episodes", "mechanics", "shapes", "traits")}
            | {name: getattr(layout, name) for name in ("tinted", "palette", "max_speed")}
            | {
                "start": layout.start.records[0],
                "groups": layout.spans,
                "used": np.frombuffer(batch.used, bool),
                "first_touch": np.zeros(batch.records.shape, np.int32),
                "touches": np.empty(33, TOUCH),
                "forest": np.empty(2 * bodies, NODE),
                "roots": np.empty((tags, TEAM_CLASSES), np.int32),
                "chosen": np.empty(4 * tags + 64, np.int64),
                "notes": _BLANK_NOTES.copy(),
            }
        )

        self._voided = self.notes.view(bool).data[NOTES.fields["voided"][1] :]  # type: ignore[index]

    def follow_tables(self, batch: Any) -> None:
        self.tables = batch.tables
        self.replace("shapes", batch.shapes)
        self.replace("traits", batch.traits)
        for verb in [verb for verb in self.calls if verb.operand]:
            del self.calls[verb]
            verb.link(self)

    def load(self, contacts: np.ndarray) -> None:
        """List each body's contacts."""
        while _LIST_TOUCHES[self._numba_type_](self, contacts):
            self.replace("touches", np.empty(4 * len(contacts), TOUCH))
        self.contacts = contacts

    def listing(self, contacts: Callable[[], Prefix]) -> Call:
        """A link that lists some contacts, and leaves it to its chain's owner to set `contacts`."""

        def grow() -> Any:
            self.replace("touches", np.empty(4 * contacts().rows[0], TOUCH))
            return AGAIN

        return Call(_LIST_TOUCHES, lambda: (self, contacts()), grow, variant=self._numba_type_)

    def standing_contacts(self) -> np.ndarray:
        """Those that were loaded, less the ones that `emit` has made void."""
        if self._voided[0]:
            self.load(self.contacts[~self.touches["void"][1 : 2 * len(self.contacts) + 1 : 2]])
        return self.contacts

    def choose(self, selectors: list[int]) -> int:
        self.chosen[: len(selectors)] = selectors
        return len(selectors)


@kernel
def _list_touches(stage: Stage, contacts: np.ndarray) -> int:
    """Returns -1, and lists none, if they do not fit."""
    notes, touches, first = stage.notes[0], stage.touches, stage.first_touch
    for row in range(1, notes.touches + 1):
        first[touches[row].world, touches[row].slot] = 0
    fits = 2 * len(contacts) < len(touches)
    notes.touches, notes.voided = 2 * len(contacts) * fits, False
    for k in range(notes.touches):
        touch, world = touches[k + 1], contacts[k // 2, 0]
        touch.world, touch.slot, touch.other = world, contacts[k // 2, 1 + k % 2], contacts[k // 2, 2 - k % 2]
        touch.following, touch.void = first[world, touch.slot], False
        first[world, touch.slot] = k + 1
    return fits - 1


_LIST_TOUCHES = Entries(_list_touches)
