"""The keys that work a behaviour's controls."""

import itertools
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from gridworld_sensors.core.actions import ActionCodec
from gridworld_sensors.rules.controls import Axis, Choice, Moves

USUAL = {"forward": "ws", "turn": "ad", "side": "qe"}
SPARE = "fgzxjkuibly,.;'[]/\\0"  # in the order in which they are given out. The viewer uses none of them
MOVES = {"w": (1, 0), "s": (-1, 0), "a": (0, 1), "d": (0, -1)}
MOST_COMBINED = 12  # keys. Of more, a table lists only the combinations of up to three


class KeySupply:
    """Gives out keys, each once, until there are no more."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self.taken = set(taken)

    def pair(self, *preferred: str) -> str:
        """Two keys for opposite directions: a pair that is preferred or usual, or else spare ones."""
        free = (pair for pair in preferred or USUAL.values() if self.taken.isdisjoint(pair))
        return self.some(2, next(free, SPARE))

    def some(self, count: int, among: str = SPARE) -> str:
        keys = "".join(key for key in among if key not in self.taken)[:count]
        self.taken.update(keys)
        return keys


class ControlKeys:
    """`bindings` gives, for each control, the command of each of its keys."""

    def __init__(self, codec: ActionCodec) -> None:
        self.codec, self.bindings = codec, dict(_bindings(codec))
        self.keys = {key for commands in self.bindings.values() for key in commands}

    def action(self, held: Iterable[str]) -> Any:
        """The action for some keys, oldest first. Opposite keys cancel, and of options the newest wins."""
        held, command = list(held), np.zeros(self.codec.width)
        for name, commands in self.bindings.items():
            asked = [commands[key] for key in held if key in commands]
            command += sum(asked[-1:] if isinstance(self.codec.controls.get(name), Choice) else asked)
        return self.codec.encode(command)[()]

    def table(self) -> dict[Any, Any]:
        """The action of each combination of keys, as `gymnasium.utils.play` takes it."""
        keys = list(dict.fromkeys(key for commands in self.bindings.values() for key in commands))
        most = len(keys) if len(keys) <= MOST_COMBINED else 3
        combinations: list[Any] = [
            held for count in range(1, most + 1) for held in itertools.combinations(keys, count)
        ]
        if any(isinstance(control, Moves) for control in self.codec.controls.values()):
            combinations = [*((key,) for key in keys), *itertools.product("ws", "ad")]
        else:
            combinations.append("")  # for no key, since `play` would send 0, and it refuses an empty tuple
        return {held: self.action(held) for held in combinations}


def _bindings(codec: ActionCodec) -> Iterator[tuple[str, dict[str, np.ndarray]]]:
    controls = codec.controls
    supply = KeySupply(key for control in controls.values() for key in control.keys or ())
    chosen = {
        name: supply.pair(USUAL[name])
        for name, control in controls.items()
        if name in USUAL and not (control.keys or isinstance(control, Choice))
    }
    for name, control in controls.items():
        commands = codec.table[codec.branches[name]]
        if isinstance(control, Moves):
            for axis in ("forward", "turn"):
                yield axis, {key: np.array(MOVES[key], float) for key in USUAL[axis]}
        elif control.keys:  # only a Choice names a key for its idle value
            yield name, dict(zip(control.keys, commands[-len(control.keys) :], strict=True))
        else:
            keys = chosen.get(name) or (
                supply.pair() if isinstance(control, Axis) else supply.some(len(commands) - 1)
            )
            yield name, dict(zip(keys, commands[1:], strict=False))


def keys_to_action(codec: ActionCodec) -> dict[Any, Any]:
    return ControlKeys(codec).table()
