"""Tags that are relative to a team: "ally:TAG" and "enemy:TAG"."""

import functools
from collections.abc import Collection

import numpy as np

from gridworld_sensors import validation
from gridworld_sensors.compiling import helper
from gridworld_sensors.geometry.arrays import Record

NEITHER, ALLY, ENEMY = 0, 1, 2  # how one body stands to another
RELATIONS = {"ally": ALLY, "enemy": ENEMY}


def split_tag(name: str, tags: Collection[str]) -> tuple[str, tuple[int, ...]]:
    """The plain tag in a name, and the relations that the name covers. One of `tags` is never split."""
    prefix, _, tag = name.partition(":")
    if name not in tags and prefix in RELATIONS and tag:
        return tag, (RELATIONS[prefix],)
    return name, (NEITHER, ALLY, ENEMY)


@functools.lru_cache(maxsize=1024)
def match_tags(names: tuple[str, ...], tags: tuple[str, ...], strict: bool = True) -> np.ndarray:
    """The index of the name that each tag answers to in each relation, or -1: (tags, 3), read-only.

    A relative name wins over a plain one. A name whose tag is not among `tags` is refused if `strict`.
    """
    table = np.full((len(tags), 3), -1, np.int32)
    for index, name in enumerate(names):
        tag, relations = split_tag(name, tags)
        if strict or tag in tags:
            row = table[tags.index(validation.one_of("tag", tag, tags))]
            for each in relations:
                if row[each] < 0 or len(relations) == 1:
                    row[each] = index
    table.setflags(write=False)
    return table


@helper
def relation(body: Record, other: Record) -> int:
    """A body with no team is nobody's ally and nobody's enemy."""
    if body.team < 0 or other.team < 0:
        return NEITHER
    return ALLY if body.team == other.team else ENEMY
