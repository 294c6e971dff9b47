"""Checks of users' arguments. Each returns the value in its plain form, or raises an error that names it."""

import difflib
import importlib.util
from collections import Counter
from collections.abc import Collection, Iterable
from numbers import Integral, Real
from typing import Any

import numpy as np

from gridworld_sensors import limits


def number(what: str, value: Any, low: float = -limits.MAGNITUDE, high: float = limits.MAGNITUDE) -> float:
    if not isinstance(value, float) and (isinstance(value, bool) or not isinstance(value, Real)):
        raise TypeError(f"{what} must be a number, not {value!r}")
    if not low <= value <= high:  # type: ignore[operator]  # float() of a huge int overflows
        raise ValueError(f"{what} must be a number from {low:g} to {high:g}, not {value}")
    return float(value)


def positive(what: str, value: Any) -> float:
    checked = number(what, value)
    if checked <= 0:
        raise ValueError(f"{what} must be positive, not {value}")
    return checked if checked >= 1 / limits.MAGNITUDE else number(what, value, low=1 / limits.MAGNITUDE)


def whole(what: str, value: Any, limit: int, low: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, int | Integral):
        raise TypeError(f"{what} must be a whole number, not {value!r}")
    if int(value) < low:
        raise ValueError(f"{what} must be at least {low}, not {value}")
    if int(value) > limit:
        raise ValueError(f"{what} is {value}, past the limit of {limit:,}")
    return int(value)


def seed(value: Any) -> int:
    return whole("seed", value, 2**128, low=0)


def time_limit(value: Any) -> int:
    return whole("max_episode_steps", value, 2**62)


def flag(what: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{what} must be True or False, not {value!r}")
    return bool(value)


def text(what: str, value: Any) -> str:
    if not isinstance(value, str) or not value:
        raise TypeError(f"{what} must be a non-empty string, not {value!r}")
    return value


def pair(what: str, value: Any) -> tuple[Any, Any]:
    try:
        first, second = value.tolist() if type(value) is np.ndarray else value
    except (TypeError, ValueError):
        raise ValueError(f"{what} must be two numbers, as the world is 2D, not {value!r}") from None
    return first, second


def point(what: str, value: Any) -> tuple[float, float]:
    x, y = pair(what, value)
    return number(what, x), number(what, y)


def size(what: str, value: Any) -> tuple[float, float]:
    """A (width, height), where one number stands for both."""
    width, height = (value, value) if isinstance(value, Real) else pair(what, value)
    return positive(what, width), positive(what, height)


def names(what: str, values: Any) -> tuple[str, ...]:
    """Distinct strings. A bare string is refused, since it would be read letter by letter."""
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise TypeError(f"{what} must be a list of names, such as [{values!r}]")
    listed = tuple(text(f"each of {what}", value) for value in values)
    for name, count in Counter(listed).items():
        if count > 1:
            raise ValueError(f"duplicate name {name!r} in {what}")
    return listed


def one_of(what: str, value: Any, known: Collection[str]) -> str:
    if isinstance(value, str) and value in known:
        return value
    raise ValueError(unknown(what, value, known))


def unknown(what: str, value: Any, known: Collection[str]) -> str:
    close = difflib.get_close_matches(str(value), known, n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    return f"unknown {what} {value!r}.{hint} Known: {', '.join(known) or 'none'}"


def affordable(what: str, size_in_bytes: int) -> None:
    if size_in_bytes > limits.BATCH_BYTES:
        raise ValueError(
            f"{what} would take {size_in_bytes / 2**30:,.1f} GiB, past the limit of "
            f"{limits.BATCH_BYTES >> 30} GiB. Use fewer worlds or a smaller shape."
        )


def require_extra(extra: str, *modules: str) -> None:
    for module in modules:
        if importlib.util.find_spec(module) is None:
            raise ModuleNotFoundError(
                f"{module} is not installed. Install gridworld-sensors again, with its {extra} extra. "
                f'In a clone, that is: pip install ".[{extra}]"',
                name=module,
            )


def store(frozen: object, **values: Any) -> None:
    """Store checked values on a frozen dataclass, from its `__post_init__`."""
    vars(frozen).update(values)
