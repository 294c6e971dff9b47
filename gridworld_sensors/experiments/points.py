"""The points of a sweep, each of which gives every swept key one value."""

import functools
import itertools
import json
import math
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from gridworld_sensors import validation
from gridworld_sensors.rules.parameters import as_uniform
from gridworld_sensors.training.given import as_data
from gridworld_sensors.training.setup import OPEN_TABLES

Point = dict[str, Any]

MOST_RUNS = 10_000


def points_of(over: Mapping[str, Iterable[Any]], runs_each: int = 1) -> list[Point]:
    """Every combination, with the last key changing fastest."""
    if not isinstance(over, Mapping):
        raise TypeError(f'a sweep is a dict of lists, such as {{"food": [5, 10]}}, not {over!r}')
    lists = {key: distinct(f"the values of {validation.text('a swept key', key)}", over[key]) for key in over}
    if (runs := runs_each * math.prod(map(len, lists.values()))) > MOST_RUNS:
        raise ValueError(f"a sweep has at most {MOST_RUNS:,} runs, and this one would have {runs:,} or more")
    return [dict(zip(lists, values, strict=True)) for values in itertools.product(*lists.values())]


def distinct(what: str, values: Any) -> list[Any]:
    """A list of values, as data. No more are read than show that there are too many."""
    if isinstance(values, str | Mapping) or not isinstance(values, Iterable):
        raise TypeError(f"{what} must be a list, not {values!r}")
    found = [as_data(value) for value in itertools.islice(values, MOST_RUNS + 1)]
    if not found:
        raise ValueError(f"{what} must not be an empty list")
    validation.names(what, [text_of(value) for value in found])
    return found


def settings_at(key: str, value: Any, known: Collection[str]) -> dict[str, Any]:
    """One value as a configuration. A key whose first part is not `known` is one of the environment's."""
    first, _, rest = key.partition(".")
    if first not in known:
        first, rest = "parameters" if as_uniform(value) else "keywords", key
    inner = [rest] if first in OPEN_TABLES else rest.split(".")
    path = [first, *filter(None, inner)]
    return functools.reduce(lambda inside, name: {name: inside}, reversed(path), value)


def text_of(value: Any) -> str:
    """As --sweep takes it. Equal numbers have one text."""
    if isinstance(value, list) and value and all(isinstance(each, str) for each in value):
        return "+".join(value)
    if isinstance(value, dict) and value.keys() == {"low", "high"}:
        return f"{text_of(value['low'])}..{text_of(value['high'])}"
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        return str(int(value))
    return value if isinstance(value, str) and value else json.dumps(value, ensure_ascii=False, default=repr)


def label_of(point: Point) -> str:
    return ", ".join(f"{key}={text_of(value)}" for key, value in point.items())
