"""Bit operations that Numba has no public name for."""

from typing import Any

from numba.cpython.unsafe.numbers import trailing_zeros

from gridworld_sensors.compiling.kernels import INTERPRETED

# The index of the lowest bit that is set in a number other than 0.
lowest_bit: Any = (lambda bits: int(bits & -bits).bit_length() - 1) if INTERPRETED else trailing_zeros
