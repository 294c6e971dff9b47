"""Which bodies a question is about: a list of selectors, each one integer.

A selector stands for a tag as bodies have it now, for a tag of allies or of enemies, or for a range of slots.
"""

import functools
from typing import Any

import numpy as np

from gridworld_sensors import validation
from gridworld_sensors.compiling import helper, shared
from gridworld_sensors.geometry.arrays import Record
from gridworld_sensors.geometry.teams import NEITHER, RELATIONS, relation, split_tag
from gridworld_sensors.world.bodies import Group

_SLOTS = 1 << 31


@shared
def of_slots(start: int, stop: int) -> int:
    return -1 - (start * _SLOTS + stop)


@shared
def tag_in(selector: int) -> int:
    """It is negative for a range of slots."""
    return selector >> 2


@shared
def relation_in(selector: int) -> int:
    """NEITHER stands for any."""
    return selector & 3


class Selectors(dict[str, int]):
    """Those of a scene's tags, by name: "TAG", "ally:TAG" and "enemy:TAG"."""

    def __init__(self, tags: tuple[str, ...]) -> None:
        self.tags = tags
        for prefix, side in (*((f"{word}:", each) for word, each in RELATIONS.items()), ("", NEITHER)):
            self.update({prefix + tag: number << 2 | side for number, tag in enumerate(tags)})

    def __missing__(self, name: Any) -> int:
        validation.one_of("tag", split_tag(validation.text("a tag", name), self.tags)[0], self.tags)
        raise KeyError(name)


selectors_of = functools.lru_cache(maxsize=256)(Selectors)


def select(what: Any, tags: tuple[str, ...]) -> list[int]:
    """The selectors of a tag, a group or a list of them."""
    if isinstance(what, str):
        return [selectors_of(tags)[what]]
    if isinstance(what, Group):
        return [of_slots(what.slots.start, what.slots.stop)]
    if not isinstance(what, list | tuple | set | frozenset):
        raise TypeError(f"bodies are picked by a tag, a group or a list of them, not by {what!r}")
    return list({selector for each in what for selector in select(each, tags)})


@helper
def slots_in(selector: int, count: int) -> tuple[int, int]:
    """The range in which a selector's bodies lie, among `count` slots."""
    return ((-1 - selector) // _SLOTS, (-1 - selector) % _SLOTS) if selector < 0 else (0, count)


@helper
def picks(selector: int, slot: int, asker: Record, bodies: np.ndarray) -> bool:
    if selector < 0:
        start, stop = slots_in(selector, len(bodies))
        return start <= slot < stop
    return tag_in(selector) == bodies[slot].tag and (
        relation_in(selector) == NEITHER or relation_in(selector) == relation(asker, bodies[slot])
    )


@helper
def is_selected(slot: int, asker: Record, bodies: np.ndarray, selectors: np.ndarray) -> bool:
    for k in range(len(selectors)):  # noqa: SIM110
        if picks(selectors[k], slot, asker, bodies):
            return True
    return False


@helper
def tag_filter(selectors: np.ndarray) -> int:
    """A quick first test: a body may be selected only if this has the bit `tag % 64`."""
    bits = 0
    for k in range(len(selectors)):
        bits |= -1 if selectors[k] < 0 else 1 << (tag_in(selectors[k]) & 63)
    return bits
