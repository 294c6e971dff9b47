"""A 2D vector is a complex number, x + iy. A unit vector turns what it multiplies; its conjugate, back."""

import math

from gridworld_sensors.compiling import helper


@helper
def dot(a: complex, b: complex) -> float:
    return a.real * b.real + a.imag * b.imag


@helper
def cross(a: complex, b: complex) -> float:
    return a.real * b.imag - a.imag * b.real


@helper
def length(a: complex) -> float:
    return math.sqrt(dot(a, a))


@helper
def scaled(a: complex, factor: float) -> complex:
    return complex(a.real * factor, a.imag * factor)


@helper
def rotation(angle: float) -> complex:
    return complex(math.cos(angle), math.sin(angle)) if angle else 1 + 0j


@helper
def within(offset: complex, distance: float) -> bool:
    return dot(offset, offset) <= distance * distance


@helper
def clamp(value: float, low: float, high: float) -> float:
    """NaN comes out as `low`, so the result is always safe to index with."""
    return min(value, high) if value > low else low


@helper
def squash(value: float) -> float:
    """Any number as one from -1 to 1, in the same order."""
    return value / (1 + abs(value))
