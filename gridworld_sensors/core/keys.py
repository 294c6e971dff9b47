"""The keys that work a behaviour's controls."""

import itertools
import math
from typing import Any

import numpy as np

from gridworld_sensors.core.actions import ActionCodec
from gridworld_sensors.tasks.controls import Axis, Button, Moves

USUAL = {"forward": "ws", "turn": "ad", "side": "qe"}
SPARE = "fgzxcvbjkluiyt"  # for controls that name none, in the order of their declaration
MOVES = {"w": (1, 0), "s": (-1, 0), "a": (0, 1), "d": (0, -1)}
COMBINATIONS = 4096  # past this many, keys work alone and in pairs


def key_groups(codec: ActionCodec) -> dict[str, dict[str, np.ndarray]]:
    """For each control, the command that each of its keys adds. One key of a group counts at a time."""
    named = {key for control in codec.controls.values() for key in control.keys or ()}
    spare, groups = (key for key in SPARE if key not in named), {}
    for name, control in codec.controls.items():
        if isinstance(control, Moves):
            return {
                axis: {key: np.array(MOVES[key], float) for key in USUAL[axis]}
                for axis in ("forward", "turn")
            }
        commands = codec.table[codec.branches[name]]
        commands = commands[1:] if isinstance(control, Axis | Button) else commands
        usual = USUAL.get(name, "")[: len(commands)]
        keys = control.keys or (
            usual if usual and named.isdisjoint(usual) else itertools.islice(spare, len(commands))
        )
        groups[name] = dict(zip(keys, commands, strict=False))
    return groups


def keys_to_action(codec: ActionCodec) -> dict[tuple[str, ...], Any]:
    """The action of each combination of keys, as `gymnasium.utils.play` takes it."""
    groups = list(key_groups(codec).values())
    most = len(groups) if math.prod(len(group) + 1 for group in groups) <= COMBINATIONS else 2
    held = [
        dict(entries)
        for count in range(1, most + 1)
        for some in itertools.combinations(groups, count)
        for entries in itertools.product(*(group.items() for group in some))
    ]
    return {tuple(keys): codec.encode(sum(keys.values(), np.zeros(codec.width)))[()] for keys in held}
