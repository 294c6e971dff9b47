"""A step of physics for a batch in which rules have used some of the mechanics."""

from typing import Any

import numpy as np

from gridworld_sensors import limits
from gridworld_sensors.compiling import Entries, kernel
from gridworld_sensors.geometry.arrays import read_only
from gridworld_sensors.physics.attachments import COMPOUND, prepare, share_motion

_MOST = float(limits.MAGNITUDE)


@kernel
def _any_unfit(mechanics: np.ndarray) -> bool:
    fit = True
    for world in range(len(mechanics)):
        for state in mechanics[world]:
            if state.retuned:
                fit &= (
                    1 / _MOST <= state.mass <= _MOST
                    and 0 <= state.drag <= _MOST
                    and 0 <= state.thrust <= _MOST
                )
    return not fit


@kernel
def _count_down(mechanics: np.ndarray, resting: np.ndarray, due: np.ndarray) -> bool:
    """Mark the agents whose suspensions are over: (worlds, agents). Returns whether there are any."""
    found = False
    for world in range(len(due)):
        for agent in range(due.shape[1] if not (len(resting) and resting[world]) else 0):
            state = mechanics[world, agent]
            due[world, agent] = state.suspended == 1
            found |= state.suspended == 1
            state.suspended -= state.suspended > 0
    return found


_PREPARE, _SHARE_MOTION, _ANY_UNFIT, _COUNT_DOWN = map(
    Entries, (prepare, share_motion, _any_unfit, _count_down)
)


def check_tuning(batch: Any) -> None:
    """Refuse a mass, drag or thrust that a task has written into an array."""
    if _ANY_UNFIT[False](batch.mechanics):
        for name, values in batch.tuning().items():
            batch.tables.check(name, values)


def advance(batch: Any, drive: np.ndarray, resting: np.ndarray) -> np.ndarray:
    """Step with the traits that follow from the batch's `mechanics`. Returns the contacts."""
    check_tuning(batch)
    layout, records, shapes, working = (
        batch.scene.layout,
        batch.records,
        batch.shapes[:],
        batch.tables.working,
    )
    wide, mobile = np.zeros((*drive.shape[:2], 3)), layout.mobile
    wide[..., : drive.shape[2]] = drive
    traits = batch.traits, layout.model.traits, working
    stale = batch.count if "traits" in batch.tables.own else mobile
    _PREPARE[False](
        records, batch.mechanics, wide, resting, shapes, *traits, np.empty(mobile, COMPOUND), stale
    )
    contacts = layout.altered_stepper.advance(
        (records, batch.episodes, wide, resting, shapes, read_only(working))
    )
    _SHARE_MOTION[False](records, resting, shapes[2], working, mobile, layout.max_speed)
    return contacts


def end_suspensions(batch: Any, resting: np.ndarray) -> None:
    """Respawn the agents whose time is up. One that finds no free place tries again after the next step."""
    agents = batch.scene.layout.agents
    due = np.zeros((len(batch), agents.stop), bool)
    if _COUNT_DOWN[False](batch.mechanics, resting, due):
        batch.respawn(batch.agents, due)
        batch.mechanics["suspended"][:, agents][due & ~batch.alive[:, agents]] = 1
