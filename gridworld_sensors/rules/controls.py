"""What an agent can do: the controls that a task declares in `actions`.

Inside, a control's setting is a *command*: a row of `width` floats, zero when idle.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass

import numpy as np

from gridworld_sensors import limits, validation


class Control(ABC):
    """One branch of a discrete action, or some columns of a continuous one."""

    keys: Sequence[str] | None = None
    width = 1  # columns of its command

    @property
    @abstractmethod
    def labels(self) -> tuple[str, ...]:
        """A name for each value of its branch."""

    @property
    def table(self) -> np.ndarray:
        """The command of each value of its branch: (values, width)."""
        return np.arange(len(self.labels), dtype=float)[:, None]

    @property
    def box_width(self) -> int:
        """Its columns in a continuous action."""
        return self.width

    def from_box(self, columns: np.ndarray) -> np.ndarray:
        return columns.clip(-1, 1)

    def to_box(self, command: np.ndarray) -> np.ndarray:
        return command.clip(-1, 1)

    def to_task(self, command: np.ndarray) -> np.ndarray:
        """What `act` gets."""
        return command[..., 0]

    def from_task(self, what: str, values: np.ndarray) -> np.ndarray:
        """The command for what `script` returned."""
        return values.clip(-1, 1)

    def _check_keys(self, count: int) -> None:
        if self.keys is None:
            return
        keys = [" " if key == "space" else key for key in ([" "] if self.keys == "space" else self.keys)]
        if len(keys) != count or not all(isinstance(key, str) and len(key) == 1 for key in keys):
            raise ValueError(
                f'this {type(self).__name__} takes {count} keys, each one character or "space", '
                f"not {self.keys!r}"
            )
        vars(self)["keys"] = tuple(key.lower() for key in keys)


@dataclass(frozen=True, kw_only=True)
class Axis(Control):
    """A number from -1 to 1. Its branch is idle, +1, -1; in a continuous action it is one column.

    `keys` are the viewer's for +1 and for -1, such as "ws".
    """

    keys: Sequence[str] | None = None

    def __post_init__(self) -> None:
        self._check_keys(2)

    @property
    def labels(self) -> tuple[str, ...]:
        return "idle", "+1", "-1"

    @property
    def table(self) -> np.ndarray:
        return np.array([[0.0], [1.0], [-1.0]])


@dataclass(frozen=True, kw_only=True)
class Button(Control):
    """True or False. Its branch is idle, pressed; in a continuous action it is a column, pressed above 0.

    `keys` is the viewer's key for it, such as "f" or "space".
    """

    keys: Sequence[str] | None = None

    def __post_init__(self) -> None:
        self._check_keys(1)

    @property
    def labels(self) -> tuple[str, ...]:
        return "idle", "pressed"

    def from_box(self, columns: np.ndarray) -> np.ndarray:
        return columns > 0

    def to_box(self, command: np.ndarray) -> np.ndarray:
        return 2 * command - 1

    def to_task(self, command: np.ndarray) -> np.ndarray:
        return command[..., 0] > 0

    def from_task(self, what: str, values: np.ndarray) -> np.ndarray:
        return values > 0


@dataclass(frozen=True)
class Choice(Control):
    """The index of one of `options`, of which the first is idle.

    Its branch has a value for each. A continuous action has a column for each, and the largest wins.
    `keys` are the viewer's, one for each option.
    """

    options: Sequence[str]
    _: KW_ONLY
    keys: Sequence[str] | None = None

    def __post_init__(self) -> None:
        vars(self)["options"] = validation.names("the options of a Choice", self.options)
        validation.whole("the number of options of a Choice", len(self.options), limits.CHANNELS)
        self._check_keys(len(self.options))

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(self.options)

    @property
    def box_width(self) -> int:
        return len(self.options)

    def from_box(self, columns: np.ndarray) -> np.ndarray:
        return columns.argmax(axis=-1, keepdims=True)

    def to_box(self, command: np.ndarray) -> np.ndarray:
        return np.where(command == np.arange(len(self.options)), 1.0, -1.0)

    def to_task(self, command: np.ndarray) -> np.ndarray:
        return command[..., 0].astype(np.int64)

    def from_task(self, what: str, values: np.ndarray) -> np.ndarray:
        stray = ~np.isin(values, np.arange(len(self.options)))
        if stray.any():
            raise ValueError(f"{what} holds {values[stray][0]:g}, which is no index of {list(self.options)}")
        return values


class Moves(Control):
    """The one control of a task that has no `actions`. Its command is (ahead, left)."""

    width = 2

    def __init__(self, moves: Mapping[str, Sequence[float]]) -> None:
        if not isinstance(moves, Mapping) or not moves:
            raise TypeError(f'`moves` must be a dict by name, such as {{"forward": (1, 0)}}, not {moves!r}')
        self._moves = {name: validation.point(f"move {name!r}", move) for name, move in moves.items()}

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(self._moves)

    @property
    def table(self) -> np.ndarray:
        return np.array(list(self._moves.values()))
