"""Calling a kernel without Numba's check of its arguments, which takes longer than one world's work."""

from collections.abc import Callable
from typing import Any

from gridworld_sensors.compiling import unchecked


class Entries(dict[bool, Callable[..., Any]]):
    """A kernel, as `entries[variant](*arguments)`. `variant` tells two sets of types apart, if it has two.

    A variant's first call settles its types. So every array must be contiguous, and keep its dtype and axes:
    a `World`'s always are, `View` checks its own, and `BuiltInSensor` sees to `out`.
    """

    def __init__(self, kernel: Callable[..., Any]) -> None:
        self.kernel = kernel

    def __missing__(self, variant: bool) -> Callable[..., Any]:
        def first(*arguments: Any) -> Any:
            self[variant] = unchecked(self.kernel, *arguments)
            return self[variant](*arguments)

        return first
