"""One step of a batch's physics, as links of a chain: its mechanics, its motion and its new contacts."""

import weakref
from typing import Any

import numpy as np

from gridworld_sensors import limits
from gridworld_sensors.compiling import Entries, kernel
from gridworld_sensors.compiling.chains import AGAIN, Call, Link, Prefix, filling
from gridworld_sensors.geometry.arrays import read_only
from gridworld_sensors.physics.attachments import COMPOUND, prepare, share_motion
from gridworld_sensors.physics.contacts import NO_CONTACTS, contacts_of, with_contacts
from gridworld_sensors.physics.step import TOUCHES, WANTED, advance, workspace_for
from gridworld_sensors.world.stage import ANY, PHYSICS

_MOST = float(limits.MAGNITUDE)


@kernel
def _check_tuning(mechanics: np.ndarray) -> int:
    fit = True
    for world in range(len(mechanics)):
        for state in mechanics[world]:
            if state.retuned:
                fit &= (
                    1 / _MOST <= state.mass <= _MOST
                    and 0 <= state.drag <= _MOST
                    and 0 <= state.thrust <= _MOST
                )
    return 0 if fit else -1


@kernel
def _count_down(mechanics: np.ndarray, resting: np.ndarray, due: np.ndarray) -> int:
    """Mark the agents whose suspensions are over: (worlds, agents). Returns minus their number."""
    found = 0
    for world in range(len(due)):
        for agent in range(due.shape[1]):
            state = mechanics[world, agent]
            due[world, agent] = state.suspended == 1 and not resting[world]
            found += due[world, agent]
            state.suspended -= state.suspended > 0 and not resting[world]
    return -found


_ADVANCE, _PREPARE, _SHARE_MOTION, _CHECK_TUNING, _COUNT_DOWN = map(
    Entries, (advance, prepare, share_motion, _check_tuning, _count_down)
)


def check_tuning(batch: Any) -> None:
    """Refuse a mass, drag or thrust that a task has written into an array."""
    if _CHECK_TUNING[False](batch.mechanics):
        for name, values in batch.tuning().items():
            batch.tables.check(name, values)


class Stepper:
    """The working space of one batch, for as long as its tables stay the same arrays.

    Fill `drive`, run the `links`, and `publish`. In between, the batch's stage has the new contacts, and the
    batch itself does not.
    """

    def __init__(self, batch: Any) -> None:
        layout, worlds = batch.scene.layout, len(batch)
        self.batch: Any = weakref.proxy(batch)
        self.stage, self.layout = batch.stage, layout
        self.drive = np.zeros((worlds, layout.agents.stop, 3))  # forward, turn and side. A step changes it
        self.resting, self.any_resting = np.zeros(worlds, bool), np.zeros(1, bool)
        self._progress, self._due = np.zeros(3, np.int64), np.zeros(self.drive.shape[:2], bool)
        self._counts = self._progress.data  # Python reads a memoryview faster than an array
        self._reserve(pairs=32, contacts=np.empty((256 + 4 * worlds, 3), np.int32))

    def links(self) -> list[Link]:
        batch, layout, used = self.batch, self.layout, self.stage.used
        records, mechanics, resting, shapes = batch.records, batch.mechanics, self.resting, batch.shapes[:]
        altered = used[PHYSICS:]

        def motion(is_altered: bool) -> tuple:
            traits = read_only(batch.tables.working) if is_altered else batch.traits
            settings = layout.altered_settings if is_altered else layout.settings
            state = records, batch.episodes, self.drive, resting, shapes, traits
            return *state, layout.ignores, settings[:], self.workspace[:], self._progress

        def preparation() -> tuple:
            traits = batch.traits, layout.model.traits, batch.tables.working
            stale = batch.count if "traits" in batch.tables.own else layout.mobile
            compounds = np.empty(layout.mobile, COMPOUND)
            return records, mechanics, self.drive, resting, shapes, *traits, compounds, stale

        def sharing() -> tuple:
            return records, resting, shapes[2], batch.tables.working, layout.mobile, layout.max_speed

        return [
            filling(self._progress),
            Call(_ADVANCE, lambda: motion(False), self._grow, when=altered, wanted=False),
            Call(_CHECK_TUNING, (mechanics,), lambda: check_tuning(batch), when=altered),
            Call(_PREPARE, preparation, when=altered),
            Call(_ADVANCE, lambda: motion(True), self._grow, when=altered),
            Call(_SHARE_MOTION, sharing, when=altered),
            Link(self._keep_contacts_of_resting, self.any_resting),
            self.stage.listing(lambda: Prefix(self.workspace.contacts, self._progress[TOUCHES:])),
            Call(_COUNT_DOWN, (mechanics, resting, self._due), self._end_suspensions, when=used[ANY:]),
        ]

    def publish(self) -> None:
        """Give the batch the step's contacts, unless that is done."""
        count = self._counts[TOUCHES]
        if count >= 0:
            contacts = self.workspace.contacts[:count].copy() if count else NO_CONTACTS
            self.batch.contacts = self.stage.contacts = contacts
            self._counts[TOUCHES] = -1

    def _reserve(self, pairs: int, contacts: np.ndarray) -> None:
        layout = self.layout
        self.workspace = workspace_for(layout.start.count, layout.movers, layout.fixed_tree, pairs, contacts)

    def _grow(self) -> Any:
        wanted, touches, space = self._counts[WANTED], self._counts[TOUCHES], self.workspace
        rows = max(2 * (touches + wanted), len(space.contacts))
        self._reserve(max(wanted + wanted // 2, len(space.pairs)), np.resize(space.contacts, (rows, 3)))
        return AGAIN

    def _keep_contacts_of_resting(self) -> Any:
        before, worlds, space = self.stage.standing_contacts(), self.resting.nonzero()[0], self.workspace
        if not len(before):
            return None
        found = space.contacts[: self._counts[TOUCHES]]
        contacts = with_contacts(found, len(self.resting), worlds, contacts_of(before, worlds))
        if len(contacts) > len(space.contacts):
            self._reserve(len(space.pairs), np.resize(space.contacts, (2 * len(contacts), 3)))
            return AGAIN
        space.contacts[: len(contacts)], self._counts[TOUCHES] = contacts, len(contacts)
        return None

    def _end_suspensions(self) -> None:
        """Respawn the agents whose time is up. One that finds no place tries again after the next step."""
        batch, agents = self.batch, self.layout.agents
        self.publish()
        batch.respawn(batch.agents, self._due)
        batch.mechanics["suspended"][:, agents][self._due & ~batch.alive[:, agents]] = 1
