"""From keys to actions: by a task's controls, by an environment's own table, or by a guess."""

import copy
import enum
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from gridworld_sensors.core.actions import ActionCodec
from gridworld_sensors.core.keys import ControlKeys, KeySupply
from gridworld_sensors.policies.observations import branch_sizes, parts_of
from gridworld_sensors.rules.controls import Axis, Choice
from gridworld_sensors.viewer.keyboard import ARROWS, KeyMap, key_name, spelt

DIRECTIONS = {"forward": "forward, back", "turn": "turn left, right", "side": "step left, right"}
BY_NAME = {**ARROWS, "forward": "w", "back": "s", "backward": "s"}  # the keys of actions with these names
IDLE_NAMES = {"noop", "no_op", "idle", "stay", "still", "none", "nothing", "wait"}


class TaskKeys(ControlKeys):
    """A behaviour's controls."""

    def __init__(self, codec: ActionCodec) -> None:
        super().__init__(codec)
        self.help = [(spelt(*keys) or "no key", self._effect(name)) for name, keys in self.bindings.items()]

    def _effect(self, name: str) -> str:
        control = self.codec.controls.get(name)
        if isinstance(control, Choice):
            options = [control.options[int(command.sum())] for command in self.bindings[name].values()]
            return f"{name}: {', '.join(options)}"
        if control is None:  # the task has `moves`
            (moves,) = self.codec.controls.values()
            nearest = (
                ((moves.table - each) ** 2).sum(axis=1).argmin() for each in self.bindings[name].values()
            )
            return ", ".join(moves.labels[move] for move in nearest)
        return DIRECTIONS.get(name, f"{name}: +1, -1") if isinstance(control, Axis) else name


class TableKeys:
    """The action of the largest combination that is held, from a table as `gymnasium.utils.play` takes it."""

    def __init__(self, table: Mapping[Any, Any], space: spaces.Space, names: Mapping[int, str]) -> None:
        self.actions = {_combination(held): action for held, action in table.items()}
        self.idle, self.keys = idle_action(space), set().union(*self.actions)
        simplest = [
            held for held in self.actions if held and not any(held > k > frozenset() for k in self.actions)
        ]
        self.help = [
            (spelt(*sorted(held), between="+"), in_words(self.actions[held], names, "action "))
            for held in simplest
        ]

    def action(self, held: list[str]) -> Any:
        keys = set(held)
        for opposites in ({"w", "s"}, {"a", "d"}):
            if opposites <= keys and frozenset(opposites) not in self.actions:
                keys -= opposites
        matching = [combination for combination in self.actions if combination <= keys]
        return copy.deepcopy(self.actions[max(matching, key=len)] if matching else self.idle)


class PartKeys:
    """Each key sets one number of the action, so that any may be held together."""

    def __init__(self, space: spaces.Space) -> None:
        self.space, self.help, supply = space, [], KeySupply()
        self.settings: dict[str, tuple[int, int, Any]] = {}  # a part, a flat index in it, and its value
        preferred = ["ad"] if isinstance(space, spaces.Box) and space.shape == (1,) else []
        for part, (path, leaf) in enumerate(parts_of(space)):
            name = "/".join(map(str, path if isinstance(space, spaces.Dict) else ("action", *path)))
            for index, values in enumerate(_values(leaf)):
                is_axis = len(values) == 2
                keys = supply.pair(*preferred) if is_axis else supply.some(len(values))
                if not keys:
                    break
                keys = "sw" if keys == "ws" and isinstance(leaf, spaces.Box) else keys  # down is the low end
                self.settings |= {key: (part, index, value) for key, value in zip(keys, values, strict=False)}
                where = f"{name}[{index}]" if leaf.shape else name
                self.help.append((spelt(*keys), f"{where}: {in_words(values[: len(keys)], {})}"))
        self.keys = set(self.settings)

    def action(self, held: list[str]) -> Any:
        parts = [np.array(idle_action(leaf)) for _, leaf in parts_of(self.space)]
        for part, index, value in (self.settings[key] for key in held if key in self.settings):
            parts[part].flat[index] = value
        return _assembled(self.space, iter(parts))


def keys_for(space: spaces.Space, table: Mapping[Any, Any] | None, names: Mapping[int, str]) -> KeyMap | None:
    """None if the keyboard cannot give such actions. The guesses suit CartPole, Pendulum and LunarLander."""
    if idle_action(space) is None:
        return None
    if table is None and isinstance(space, spaces.Discrete):
        table = _guessed(space, names)
    return PartKeys(space) if table is None else TableKeys(table, space, names)


def check_table(table: Mapping[Any, Any], space: spaces.Space) -> Mapping[Any, Any]:
    for held, action in table.items():
        if action not in space:
            raise ValueError(f"keys gives {held!r} the action {action!r}, which is not in {space}")
    return table


def action_names(game: Any) -> dict[int, str]:
    """The names that a game gives its discrete actions, as Atari's and MiniGrid's do."""
    if hasattr(game, "get_action_meanings"):
        return {number: str(name).lower() for number, name in enumerate(game.get_action_meanings())}
    actions = getattr(game, "actions", None)
    named = isinstance(actions, type) and issubclass(actions, enum.Enum)
    return {action.value: action.name.lower() for action in actions} if named else {}  # type: ignore[union-attr]


def in_words(action: Any, names: Mapping[int, str], prefix: str = "") -> str:
    """An action's name, or its first few numbers. Empty if it is made of other things."""
    if isinstance(action, Mapping | tuple) or action is None:
        parts = action.values() if isinstance(action, Mapping) else action or ()
        return "; ".join(in_words(part, {}) for part in parts)
    values = np.ravel(action)
    if values.dtype.kind not in "biuf":
        return ""
    name = names.get(values.item()) if values.size == 1 else None
    return name or prefix + ", ".join(f"{value:.3g}" for value in values[:8])


def idle_action(space: spaces.Space) -> Any:
    """The nearest thing to doing nothing in somebody else's action space, if there is one."""
    if isinstance(space, spaces.Dict | spaces.Tuple):
        parts = [idle_action(leaf) for _, leaf in parts_of(space)]
        return None if any(part is None for part in parts) else _assembled(space, iter(parts))
    if isinstance(space, spaces.Discrete):
        return int(space.start)
    if isinstance(space, spaces.Box):
        return np.zeros(space.shape).clip(space.low, space.high).astype(space.dtype)
    if isinstance(space, spaces.MultiDiscrete):
        return space.start.copy()
    return np.zeros(space.shape, space.dtype) if isinstance(space, spaces.MultiBinary) else None


def _combination(held: Any) -> frozenset[str]:
    names = map(key_name, [held] if isinstance(held, int) else held)
    return frozenset(ARROWS.get(name, name) for name in names)


def _guessed(space: spaces.Discrete, names: Mapping[int, str]) -> dict[str, int]:
    """Directions by name, or else by number. Spare keys take the other actions, the first of them last."""
    actions = range(int(space.start), int(space.start + space.n))
    table = {BY_NAME[name]: action for action, name in names.items() if name in BY_NAME and action in actions}
    table = table or dict(zip("ad" if space.n <= 3 else "awds", actions[int(space.n > 2) :], strict=False))
    rest = [action for action in (*actions[1:100], actions[0]) if action not in table.values()]
    return table | dict(zip(KeySupply().some(len(rest)), rest, strict=False))


def _assembled(space: spaces.Space, parts: Iterator[Any]) -> Any:
    """An action, from a value for each of its `parts_of`."""
    if isinstance(space, spaces.Dict):
        return {key: _assembled(part, parts) for key, part in space.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(_assembled(part, parts) for part in space)
    return int(next(parts)) if isinstance(space, spaces.Discrete) else next(parts)


def _values(leaf: Any) -> Iterator[list[Any]]:
    """For each number of an action, the values that get a key."""
    if isinstance(leaf, spaces.Box):
        for low, high in zip(leaf.low.flat, leaf.high.flat, strict=True):
            yield [low if np.isfinite(low) else min(high, -1), high if np.isfinite(high) else max(low, 1)]
    elif isinstance(leaf, spaces.MultiBinary):
        yield from [[1]] * int(np.prod(leaf.shape))
    else:
        for start, size in zip(np.ravel(leaf.start), branch_sizes(leaf), strict=True):
            yield list(range(start + 1, start + min(size, 100))) or [start]
