"""Bringing bodies into a world: launched from others, or at given places."""

import math

import numpy as np

from gridworld_sensors.compiling import kernel
from gridworld_sensors.geometry.arrays import NONE
from gridworld_sensors.geometry.vectors import rotation, scaled

LONGEST_LIFE = 2**31 - 1


@kernel
def launch(
    worlds: np.ndarray,
    looks: tuple[np.ndarray, np.ndarray, np.ndarray],
    first_spare: int,
    first_source: int,
    speeds: np.ndarray,
    lifetimes: np.ndarray,
    fired: np.ndarray,
    born: np.ndarray,
) -> None:
    """Give each source that is `fired` the next absent body, and mark that as `born`; or unmark the source.

    `speeds`, `lifetimes` and `fired` are (worlds, sources), and `born` is (worlds, slots from `first_spare`).
    `looks` is the layout's starting records, `tinted` and `palette`.
    """
    start, tinted, palette = looks
    for world in range(len(worlds)):
        bodies, spare = worlds[world], 0
        for k in range(fired.shape[1]):
            if not fired[world, k]:
                continue
            while spare < born.shape[1] and bodies[first_spare + spare].alive:
                spare += 1
            if spare == born.shape[1]:
                fired[world, k] = False
                continue
            slot, source = first_spare + spare, bodies[first_source + k]
            bodies[slot] = start[slot]
            body, born[world, spare] = bodies[slot], True
            body.alive, body.owner, body.position, body.angle = (
                True,
                first_source + k,
                source.position,
                source.angle,
            )
            body.velocity = scaled(rotation(source.angle) * 1j, speeds[world, k])
            body.lifetime = NONE if lifetimes[world, k] == math.inf else int(lifetimes[world, k])
            if source.team != NONE:
                body.team = source.team
                for channel in range(3 if tinted[slot] else 0):
                    body.color[channel] = palette[body.tag, body.team, channel]


@kernel
def put_back(worlds: np.ndarray, start: np.ndarray, first: int, wanted: np.ndarray, at: np.ndarray) -> bool:
    """Start the `wanted`, (worlds, slots from `first` on), afresh; or none, if a place is not finite."""
    for world in range(len(worlds)):
        for k in range(wanted.shape[1]):
            if wanted[world, k] and not (math.isfinite(at[world, k, 0]) and math.isfinite(at[world, k, 1])):
                return False
    for world in range(len(worlds)):
        for k in range(wanted.shape[1]):
            if wanted[world, k]:
                worlds[world, first + k] = start[first + k]
                body = worlds[world, first + k]
                body.position, body.alive = complex(at[world, k, 0], at[world, k, 1]), True
    return True


@kernel
def keep_contacts(contacts: np.ndarray, first: int, born: np.ndarray, kept: np.ndarray) -> int:
    """List in `kept` the contacts of bodies that were not just `born`. Returns how many."""
    count = 0
    for k in range(len(contacts)):
        world, stale = contacts[k, 0], False
        for slot in (contacts[k, 1], contacts[k, 2]):
            stale |= 0 <= slot - first < born.shape[1] and born[world, slot - first]
        for column in range(3):
            kept[count, column] = contacts[k, column]
        count += not stale
    return count
