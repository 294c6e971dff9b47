"""What a step came to, with every value in its full shape."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

Arrays = dict[str, np.ndarray]


class Result(NamedTuple):
    reward: np.ndarray  # (worlds, agents)
    terms: Arrays  # its named parts, each of that shape
    terminated: np.ndarray  # (worlds,)
    truncated: np.ndarray
    finished: np.ndarray  # (worlds, agents): in this step or an earlier one of the episode
    info: Arrays  # the task's own, each (worlds, agents, ...)

    @classmethod
    def blank(cls, worlds: int, agents: int) -> "Result":
        shape = worlds, agents
        return cls(
            np.zeros(shape), {}, np.zeros(worlds, bool), np.zeros(worlds, bool), np.zeros(shape, bool), {}
        )

    @property
    def ended(self) -> np.ndarray:
        return self.terminated | self.truncated

    def with_worlds(self, worlds: np.ndarray | slice, part: "Result") -> "Result":
        """A copy in which some worlds are those of `part`. An entry that one lacks is zero there."""
        count = len(self.reward)
        return Result(
            *[_with_rows(whole, worlds, rows, count) for whole, rows in zip(self, part, strict=True)]
        )

    def unpaid(self) -> "Result":
        """The same, with nothing earned."""
        shape = self.reward.shape
        return Result(np.zeros(shape), {name: np.zeros(shape) for name in self.terms}, *self[2:])

    def after(self, earlier: "Result") -> "Result":
        """The same, with what was earned earlier added."""
        return self._replace(reward=earlier.reward + self.reward, terms=summed(earlier.terms, self.terms))

    def report(self, agents: slice | np.ndarray) -> Arrays:
        """The entries of `info` for some agents, in fresh arrays with a row for each, world by world."""
        entries = {"reward/" + name: term[:, agents].flatten() for name, term in self.terms.items()}
        return entries | {key: rows_of(values, agents) for key, values in self.info.items()}

    def report_one(self, agent: int) -> dict[str, Any]:
        """The same for one agent of the first world, in Python's own numbers."""
        entries: dict[str, Any] = {}
        for name, term in self.terms.items():
            entries["reward/" + name] = term.item(agent)
        for key, values in self.info.items():
            entries[key] = values.item(agent) if values.ndim == 2 else values[0, agent].copy()
        return entries


def summed(totals: dict[str, Any], terms: Mapping[str, Any]) -> dict[str, Any]:
    """Reward terms, as numbers or as arrays, added to their totals so far. A missing one is zero."""
    return totals | {name: totals.get(name, 0.0) + term for name, term in terms.items()}


def terms_in(info: Mapping[Any, Any]) -> dict[str, Any]:
    """The reward terms that an `info` names as "reward/NAME"."""
    return {key.removeprefix("reward/"): info[key] for key in info if str(key).startswith("reward/")}


def _with_rows(whole: Any, worlds: np.ndarray | slice, rows: Any, count: int) -> Any:
    if type(whole) is dict:
        return {name: _with_rows(whole.get(name), worlds, rows.get(name), count) for name in whole | rows}
    if whole is None:
        whole = np.zeros((count, *rows.shape[1:]), rows.dtype)
    elif rows is None or rows.dtype == whole.dtype:
        whole = whole.copy()
    else:
        whole = whole.astype(np.promote_types(whole.dtype, rows.dtype))
    whole[worlds] = 0 if rows is None else rows
    return whole


def first_rows(*parts: Arrays) -> None:
    """Replace each array of some dicts by its first row."""
    for part in parts:
        for key, rows in part.items():
            part[key] = rows[0]


def rows_of(values: np.ndarray, agents: slice | np.ndarray) -> np.ndarray:
    """Some agents' part of (worlds, agents, ...), as a fresh array with a row for each, world by world."""
    part = values[:, agents].copy()
    return part.reshape(part.shape[0] * part.shape[1], *part.shape[2:])


def joined(parts: Sequence[Any]) -> Any:
    """Arrays, dicts of arrays or Results, one after another along their first axis."""
    if isinstance(parts[0], Result):
        return Result(*map(joined, zip(*parts, strict=True)))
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
