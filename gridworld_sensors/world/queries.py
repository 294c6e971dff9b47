"""The verbs as a task has them: each loops over some bodies of every world."""

import math

import numpy as np

from gridworld_sensors import validation
from gridworld_sensors.compiling import kernel, record
from gridworld_sensors.compiling.verbs import Verb
from gridworld_sensors.geometry.arrays import NONE
from gridworld_sensors.geometry.teams import match_tags, relation
from gridworld_sensors.geometry.vectors import length, rotation
from gridworld_sensors.world import changes, mechanics, searches, touches
from gridworld_sensors.world.batch import Batch
from gridworld_sensors.world.bodies import Column
from gridworld_sensors.world.stage import Stage

ANSWER = record(offset=complex, distance=float, slot=np.int64, tag=np.int32, relation=np.int32)


class Found:
    """The body that each of a group's bodies found, if any, by `world.nearest` or `world.raycast`.

    Arrays are (worlds, bodies of the group, ...). Brackets give the found body's fields, or zeros.

    Attributes:
        slot: Its place among all the world's bodies, or -1. An agent's is its index on the agent axis.
        distance: To its position, or to the point that the ray hits. With nothing found it is infinite, or
            the ray's length.
        offset: The same as (right, ahead) in the finder's frame, as `steer` takes it, or zeros.
    """

    __slots__ = ("_world", "records")

    slot = Column()
    distance = Column()
    offset = Column()

    def __init__(self, world: Batch, records: np.ndarray) -> None:
        self._world, self.records = world, records

    @property
    def found(self) -> np.ndarray:
        """Whether there is such a body: (worlds, bodies of the group)."""
        return self.slot >= 0

    def has_tag(self, tag: str) -> np.ndarray:
        """Whether there is one, and it had this tag, which may be relative to the finder's team."""
        matches = match_tags((tag,), self._world.tags)
        return self.found & (matches[self.records["tag"], self.records["relation"]] >= 0)

    def __getitem__(self, field: str) -> np.ndarray:
        validation.one_of("body field", field, self._world.scene.body_fields)
        values = self._world[field][np.arange(len(self.records))[:, None], self.slot]
        values[~self.found] = 0
        return values


# In each of these, the arrays are (worlds, slots from `first` on, ...).


@Verb
def count_touches(stage: Stage, first: int, chosen: int, counts: np.ndarray) -> None:
    for world in range(len(counts)):
        for k in range(counts.shape[1]):
            counts[world, k] = touches.count_touches(stage, world, first + k, chosen)


@Verb
def tabulate_touches(stage: Stage, first: int, first_other: int, table: np.ndarray) -> None:
    """The stage's first selector picks the slots from `first_other` on, which are the last axis."""
    for world in range(len(table)):
        for k in range(table.shape[1]):
            other = touches.next_touching(stage, world, first + k, 1, NONE)
            while other >= 0:
                table[world, k, other - first_other] = True
                other = touches.next_touching(stage, world, first + k, 1, other)


@Verb
def find_nearest(stage: Stage, first: int, chosen: int, answers: np.ndarray) -> None:
    searches.forget_searches(stage)
    for world in range(len(answers)):
        for k in range(answers.shape[1]):
            answer, asker = answers[world, k], stage.records[world, first + k]
            answer.slot, answer.distance = searches.nearest(stage, world, first + k, chosen), math.inf
            if answer.slot >= 0:
                body = stage.records[world, answer.slot]
                answer.tag, answer.relation = body.tag, relation(asker, body)
                answer.distance = length(body.position - asker.position)
                answer.offset = (body.position - asker.position) * rotation(-asker.angle)


@Verb
def cast_rays(stage: Stage, first: int, ignored: int, lengths: np.ndarray, answers: np.ndarray) -> None:
    searches.forget_searches(stage)
    for world in range(len(answers)):
        for k in range(answers.shape[1]):
            answer = answers[world, k]
            answer.slot, answer.distance = searches.first_ahead(
                stage, world, first + k, ignored, lengths[world, k]
            )
            if answer.slot >= 0:
                body = stage.records[world, answer.slot]
                answer.tag, answer.relation = body.tag, relation(stage.records[world, first + k], body)
                answer.offset = complex(0.0, answer.distance)


@Verb
def tabulate_sight(
    stage: Stage,
    first: int,
    occluders: int,
    wanted: np.ndarray,
    fovs: np.ndarray,
    ranges: np.ndarray,
    table: np.ndarray,
) -> None:
    """The last axis of `table` has an answer for each of the selectors `wanted`."""
    searches.forget_searches(stage)
    for world in range(len(table)):
        for k in range(table.shape[1]):
            for column in range(len(wanted)):
                table[world, k, column] = searches.sees(
                    stage, world, first + k, occluders, wanted[column], fovs[world, k], ranges[world, k]
                )


@Verb
def emit(
    stage: Stage,
    first: int,
    start: int,
    stop: int,
    speeds: np.ndarray,
    lifetimes: np.ndarray,
    fired: np.ndarray,
) -> None:
    """Launch one of the slots from `start` to `stop` from each source that is `fired`, or unmark it."""
    searches.forget_searches(stage)
    for world in range(len(fired)):
        for k in range(fired.shape[1]):
            spare = changes.first_absent(stage, world, start, stop) if fired[world, k] else NONE
            fired[world, k] = spare >= 0
            if spare >= 0:
                changes.launch(stage, world, spare, first + k, speeds[world, k], int(lifetimes[world, k]))


@Verb
def retag(stage: Stage, first: int, tag: int, wanted: np.ndarray) -> None:
    searches.forget_searches(stage)
    for world in range(len(wanted)):
        for k in range(wanted.shape[1]):
            if wanted[world, k]:
                changes.retag(stage, world, first + k, tag)


@Verb
def start_at(stage: Stage, first: int, wanted: np.ndarray, places: np.ndarray) -> None:
    searches.forget_searches(stage)
    for world in range(len(wanted)):
        for k in range(wanted.shape[1]):
            if wanted[world, k]:
                changes.start_at(stage, world, first + k, places[world, k, 0], places[world, k, 1])


@Verb
def attach(stage: Stage, first: int, others: np.ndarray) -> tuple[int, int, int]:
    """Attach each body to a slot that is not NONE. Or attach none, and return an objection and its pair."""
    for trying in (True, False):
        for world in range(len(others)):
            for k in range(others.shape[1]):
                other = others[world, k]
                if other >= 0 and not trying:
                    mechanics.attach(stage, world, first + k, other)
                elif other >= 0 and mechanics.objection(stage, world, first + k, other):
                    return mechanics.objection(stage, world, first + k, other), first + k, other
    return 0, 0, 0


DETACH, FREEZE, SUSPEND, RELEASE, RETUNE = range(5)


@Verb
def alter(stage: Stage, first: int, verb: int, wanted: np.ndarray, values: np.ndarray) -> None:
    """Do one of those five. `values` are whether to freeze, or the steps of a suspension."""
    for world in range(len(wanted)):
        for k in range(wanted.shape[1]):
            if not wanted[world, k]:
                continue
            if verb == DETACH:
                mechanics.detach(stage, world, first + k)
            elif verb == FREEZE:
                mechanics.set_frozen(stage, world, first + k, values[world, k] > 0)
            elif verb == SUSPEND:
                mechanics.suspend(stage, world, first + k, int(values[world, k]))
            elif verb == RELEASE:
                mechanics.release(stage, world, first + k)
            else:
                mechanics.retune(stage, world, first + k)


@Verb
def find_attached(stage: Stage, first: int, answers: np.ndarray) -> None:
    for world in range(len(answers)):
        for k in range(answers.shape[1]):
            answers[world, k] = mechanics.is_attached(stage, world, first + k)


@Verb
def find_sizes(stage: Stage, first: int, sizes: np.ndarray) -> None:
    for world in range(len(sizes)):
        for k in range(sizes.shape[1]):
            sizes[world, k, 0], sizes[world, k, 1] = mechanics.size_of(stage, world, first + k)


@kernel
def fill_offsets(
    worlds: np.ndarray, first: int, first_other: int, cos: np.ndarray, sin: np.ndarray, offsets: np.ndarray
) -> None:
    """`offsets` is (worlds, slots from `first` on, slots from `first_other` on, 2)."""
    for world in range(len(worlds)):
        for k in range(offsets.shape[1]):
            origin, c, s = worlds[world, first + k].position, cos[world, k], sin[world, k]
            for other in range(offsets.shape[2]):
                away = worlds[world, first_other + other].position - origin
                offsets[world, k, other, 0] = c * away.real + s * away.imag
                offsets[world, k, other, 1] = c * away.imag - s * away.real
