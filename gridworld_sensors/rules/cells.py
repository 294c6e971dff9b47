"""What a game reads and writes by name: fields, parameters, actions, reward terms and `info`.

Each name has an array over all worlds, inside one of these classes, which says what its elements are.
"""

import math
from typing import Any

import numpy as np

from gridworld_sensors import validation
from gridworld_sensors.compiling.classes import (
    by_type,
    compiled_as,
    compiles,
    flattened,
    real,
    refuse,
    tuple_like,
    whole,
)

_FRACTION = "{!r} is no whole number, and this started as one. For fractions, declare it as 1.0, not 1."


class Cells:
    __slots__ = ("values",)

    def __init__(self, values: np.ndarray) -> None:
        self.values = values


@compiles("values")
class Floats(Cells):
    def read(self, index: Any) -> float:
        return real(self.values[index])

    def write(self, index: Any, value: float) -> None:
        self.values[index] = value + 0.0


@compiles("values")
class Wholes(Cells):
    def read(self, index: Any) -> int:
        return whole(self.values[index])

    def write(self, index: Any, value: int) -> None:
        if value % 1:
            refuse(ValueError, _FRACTION, value)
        self.values[index] = int(value)
        if self.values[index] != value:  # NumPy has refused it already, but compiled code wraps round
            refuse(OverflowError, "{} is too large", value)


@compiles("values")
class Flags(Cells):
    def read(self, index: Any) -> bool:
        return bool(self.values[index])

    def write(self, index: Any, value: bool) -> None:
        if value != 0 and value != 1:
            refuse(ValueError, "{!r} is neither True nor False, and this is a flag", value)
        self.values[index] = value


@compiles("values")
class Axes(Floats):
    def write(self, index: Any, value: float) -> None:
        if not math.isfinite(value):
            refuse(ValueError, "an action cannot be {}", value)
        self.values[index] = min(max(value, -1.0), 1.0)


@compiles("values", "count")
class Options(Wholes):
    __slots__ = ("count",)

    def __init__(self, values: np.ndarray, count: int) -> None:
        self.values, self.count = values, count

    def write(self, index: Any, value: int) -> None:
        if value % 1 or not 0 <= value < self.count:
            refuse(ValueError, "{!r} is no index of a Choice's {} options", value, self.count)
        self.values[index] = value


class _WholeArray(np.ndarray):
    """An array of whole numbers that refuses a fraction, which NumPy would cut off without a word."""

    def __setitem__(self, index: Any, value: Any) -> None:
        if np.asarray(value).dtype.kind not in "biu" and np.any(np.asarray(value) % 1):
            refuse(ValueError, _FRACTION, value)
        super().__setitem__(index, value)

    def __array_wrap__(self, array: np.ndarray, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else array


@compiled_as(lambda array: array)
def _guarded(array: np.ndarray) -> np.ndarray:
    return array if array.dtype.kind == "f" else array.view(_WholeArray)


def _assign_numbers(array: np.ndarray, value: Any) -> None:
    numbers = flattened(value)
    if len(numbers) not in (1, array.shape[-1]):
        refuse(ValueError, "")
    for k in range(array.size):
        _assign_element(array, k, numbers[k % len(numbers)])


def _assign_array(array: np.ndarray, value: np.ndarray) -> None:
    if value.shape != array.shape:
        refuse(ValueError, "")
    copy = value.copy()  # it may be a view of the same elements
    for k in range(array.size):
        _assign_element(array, k, copy.flat[k])


def _assign_element(array: np.ndarray, k: int, number: float) -> None:
    array.flat[k] = number
    if abs(array.flat[k] - number) > 1e-6 * abs(number) or (number % 1 and not array.flat[k] % 1):
        refuse(ValueError, "")


# Numba's own assignment to a slice takes seconds to compile.
@compiled_as(by_type(_assign_numbers, {np.ndarray: _assign_array}))
def _assign(array: np.ndarray, value: Any) -> None:
    array[...] = value


@compiles("values")
class Arrays(Cells):
    def read(self, index: Any) -> np.ndarray:
        return _guarded(self.values[index])

    def write(self, index: Any, value: Any) -> None:
        _assign(self.read(index), value)


@compiles("values", "example")
class Tuples(Cells):
    """What was declared as a tuple is read as one, so that it keeps its value when the field is set."""

    __slots__ = ("example",)

    def __init__(self, values: np.ndarray, example: tuple) -> None:
        self.values, self.example = values, example

    def read(self, index: Any) -> tuple:
        return tuple_like(self.example, self.values[index])

    def write(self, index: Any, value: Any) -> None:
        _assign(_guarded(self.values[index]), value)


_BY_KIND = {"f": Floats, "i": Wholes, "u": Wholes, "b": Flags}


def cells_of(values: np.ndarray, axes: int, declared: Any = None) -> Cells:
    """For an array whose first `axes` pick a world, or a world and a body."""
    if isinstance(declared, tuple) and declared and values.ndim == axes + 1:
        return Tuples(values, tuple(np.zeros(len(declared), values.dtype).tolist()))
    return (Arrays if values.ndim > axes else _BY_KIND[values.dtype.kind])(values)


class Named(dict[str, Any]):
    """A dict that says `what` its keys are, and which is closest, when one is missing."""

    def __init__(self, what: str, entries: Any) -> None:
        super().__init__(entries)
        self.what = what

    def __missing__(self, key: Any) -> Any:
        try:
            validation.one_of(self.what, key, self)
        except ValueError as error:
            raise UnknownKey(str(error)) from None


class UnknownKey(KeyError):
    """Its message is shown as it is, and not in quotes."""

    __str__ = Exception.__str__
