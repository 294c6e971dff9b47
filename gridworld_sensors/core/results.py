"""What a step came to, in one table with a row for each agent of each world."""

import functools
import math
import struct
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from gridworld_sensors import validation
from gridworld_sensors.compiling import Entries, kernel

Arrays = dict[str, np.ndarray]
Entry = tuple[str, str, tuple[int, ...]]  # of `info`: its key, the kind of its dtype, and its further axes

REWARD, TERMINATED, TRUNCATED, FINISHED, TERMS = range(5)  # the first cells of a row, which are floats
# Keys of `info` that are ours, Gymnasium's or stable-baselines3's.
RESERVED = ("action_mask", "active", "episode", "final_info", "final_obs", "terminal_observation")
RESERVED_PREFIXES = ("_", "dropped/", "reward/")
_KINDS: dict[str, tuple[Any, str]] = {"b": (bool, "?7x"), "i": (np.int64, "q"), "f": (float, "d")}


class Form:
    """Where the reward's `terms`, and then the entries of `info`, lie among the 8-byte cells of a row."""

    def __init__(self, terms: tuple[str, ...], info: tuple[Entry, ...]) -> None:
        self.terms, self.info, self.cells = terms, {}, TERMS + len(terms)
        keys, codes = [f"reward/{name}" for name in terms], "d" * self.cells
        for key, kind, shape in info:
            if validation.text("a key of `info`", key) in RESERVED or key.startswith(RESERVED_PREFIXES):
                raise ValueError(f"info {key!r} needs another name, as environments use that one themselves")
            self.info[key] = self.cells, kind, shape
            self.cells += math.prod(shape)
            keys += [] if shape else [key]
            codes += f"{8 * math.prod(shape)}x" if shape else _KINDS[kind][1]
        self.numbers = list(enumerate(keys, TERMS))  # where in what `read_row` gives each key's value is
        self.read_row: Any = struct.Struct("=" + codes).unpack_from
        self.row_bytes = 8 * self.cells
        self.arrays = [key for key, _, shape in info if shape]

    def entry(self, table: np.ndarray, key: str) -> np.ndarray:
        """A view of one entry of `info`: (worlds, agents, ...)."""
        start, kind, shape = self.info[key]
        cells = table.view(_KINDS[kind][0])[..., :: 8 if kind == "b" else 1]
        return cells[..., start : start + math.prod(shape)].reshape(*table.shape[:2], *shape)


form_of = functools.lru_cache(maxsize=256)(Form)


def entry_of(key: str, values: np.ndarray, axes: int) -> Entry:
    """For values whose first `axes` are not the entry's own."""
    return key, values.dtype.kind.replace("u", "i"), values.shape[axes:]


class Result:
    """Once it has been handed out, its table never changes. `reward`, `terms` and `info` are views of it."""

    __slots__ = ("form", "table")

    def __init__(self, form: Form, table: np.ndarray) -> None:
        self.form, self.table = form, table  # (worlds, agents, cells)

    @classmethod
    def blank(cls, worlds: int, agents: int, form: Form | None = None) -> "Result":
        form = form or form_of((), ())
        return cls(form, np.zeros((worlds, agents, form.cells)))

    @classmethod
    def of(
        cls, reward: Any, terms: Arrays, terminated: Any, truncated: Any, finished: Any, info: Arrays
    ) -> "Result":
        form = form_of(tuple(terms), tuple(entry_of(key, values, 2) for key, values in info.items()))
        worlds, agents = np.shape(reward)
        result = cls.blank(worlds, agents, form)
        table = result.table
        table[..., REWARD], table[..., FINISHED] = reward, finished
        table[..., TERMINATED].T[:], table[..., TRUNCATED].T[:] = terminated, truncated
        for view, values in zip(
            (*result.terms.values(), *result.info.values()), (*terms.values(), *info.values()), strict=True
        ):
            view[...] = values
        return result

    def parts(self) -> dict[str, Any]:
        """What `of` takes."""
        names = "reward", "terms", "terminated", "truncated", "finished", "info"
        return {name: getattr(self, name) for name in names}

    def replace(self, **parts: Any) -> "Result":
        return Result.of(**self.parts() | parts)

    @property
    def reward(self) -> np.ndarray:
        return self.table[..., REWARD]

    @property
    def terms(self) -> Arrays:
        return {name: self.table[..., TERMS + k] for k, name in enumerate(self.form.terms)}

    @property
    def info(self) -> Arrays:
        """The task's own, each (worlds, agents, ...)."""
        return {key: self.form.entry(self.table, key) for key in self.form.info}

    @property
    def terminated(self) -> np.ndarray:
        """(worlds,), as are the next two."""
        return self.table[:, 0, TERMINATED].astype(bool)

    @property
    def truncated(self) -> np.ndarray:
        return self.table[:, 0, TRUNCATED].astype(bool)

    @property
    def ended(self) -> np.ndarray:
        return np.logical_or(self.table[:, 0, TERMINATED], self.table[:, 0, TRUNCATED])

    @property
    def finished(self) -> np.ndarray:
        """In this step or an earlier one of the episode: (worlds, agents)."""
        return self.table[..., FINISHED].astype(bool)

    def like(self, other: "Result") -> "Result":
        """A copy that has all of another's terms and entries too. Those that it lacked are zero."""
        if other.form is self.form:
            return Result(self.form, self.table.copy())
        shape, ours = self.table.shape[:2], self.info
        info = {key: np.zeros((*shape, *each.shape[2:]), each.dtype) for key, each in other.info.items()}
        info |= {
            key: each.astype(np.promote_types(each.dtype, info.get(key, each).dtype))
            for key, each in ours.items()
        }
        return self.replace(terms=dict.fromkeys(other.form.terms, 0.0) | self.terms, info=info)

    def with_worlds(self, worlds: np.ndarray | slice, part: "Result") -> "Result":
        """A copy in which some worlds are those of `part`."""
        whole = self.like(part)
        whole.table[worlds] = part.table if part.form is whole.form else part.like(whole).table
        return whole

    def unpaid(self) -> "Result":
        """The same, with nothing earned."""
        table = self.table.copy()
        table[..., REWARD] = table[..., TERMS : TERMS + len(self.form.terms)] = 0
        return Result(self.form, table)

    def after(self, earlier: "Result") -> "Result":
        """The same, with what was earned earlier added."""
        whole = self.like(earlier)
        theirs = earlier.table if earlier.form is whole.form else earlier.like(whole).table
        for cells in (REWARD, slice(TERMS, TERMS + len(whole.form.terms))):
            whole.table[..., cells] += theirs[..., cells]
        return whole

    def report(self, agents: slice | np.ndarray) -> Arrays:
        """The entries of `info` for some agents, in fresh arrays with a row for each, world by world."""
        entries = {"reward/" + name: term[:, agents].flatten() for name, term in self.terms.items()}
        return entries | {key: rows_of(values, agents) for key, values in self.info.items()}

    def report_one(self, agent: int, info: dict[str, Any]) -> tuple[Any, ...]:
        """Add the same to `info` for one agent of the first world, in plain numbers. Returns its row."""
        form = self.form
        row = form.read_row(self.table, agent * form.row_bytes)
        for place, key in form.numbers:
            info[key] = row[place]
        for key in form.arrays:
            info[key] = form.entry(self.table, key)[0, agent].copy()
        return row


def summed(totals: dict[str, Any], terms: Mapping[str, Any]) -> dict[str, Any]:
    """Reward terms, as numbers or as arrays, added to their totals so far. A missing one is zero."""
    return totals | {name: totals.get(name, 0.0) + term for name, term in terms.items()}


def terms_in(info: Mapping[Any, Any]) -> dict[str, Any]:
    """The reward terms that an `info` names as "reward/NAME"."""
    return {key.removeprefix("reward/"): info[key] for key in info if str(key).startswith("reward/")}


def rows_of(values: np.ndarray, agents: slice | np.ndarray) -> np.ndarray:
    """Some agents' part of (worlds, agents, ...), as a fresh array with a row for each, world by world."""
    part = values[:, agents].copy()
    return part.reshape(part.shape[0] * part.shape[1], *part.shape[2:])


def joined(parts: Sequence[Any]) -> Any:
    """Dicts of arrays, or Results, one after another along their first axis."""
    if isinstance(parts[0], Result) and all(part.form is parts[0].form for part in parts):
        return Result(parts[0].form, np.concatenate([part.table for part in parts]))
    if isinstance(parts[0], Result):
        return Result.of(**joined([part.parts() for part in parts]))
    if not isinstance(parts[0], dict):
        return np.concatenate(parts)
    for part in parts:
        if stray := part.keys() ^ parts[0].keys():
            raise ValueError(f"{min(stray)!r} is returned for some worlds only. Return it at every step.")
    return {name: joined([part[name] for part in parts]) for name in parts[0]}


def by_agent(what: str, value: Any, worlds: int, agents: int) -> np.ndarray:
    """A task's value, in a shape that broadcasts to (worlds, agents)."""
    value = np.asarray(value)
    if value.dtype.kind not in "biuf":
        raise TypeError(f"{what} must hold numbers, or True and False, not {value.dtype} values")
    if value.shape == (worlds,):
        return value[:, None]
    if value.shape in ((worlds, agents), (worlds, 1), ()):
        return value
    raise ValueError(
        f"{what} has shape {value.shape}, not (worlds, agents) = {(worlds, agents)} or (worlds,). Reduce "
        "over the bodies, as in `.sum(axis=-1)` or `.any(axis=-1)`."
    )


@kernel
def _truncate(episodes: np.ndarray, frames: int, table: np.ndarray) -> None:
    """Mark, in the table of a step that is still under way, the worlds that are past so many frames."""
    for world in range(len(table)):
        for agent in range(table.shape[1] if episodes[world].steps > frames else 0):
            table[world, agent, TRUNCATED] = 1


TRUNCATE = Entries(_truncate)
