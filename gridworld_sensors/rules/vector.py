"""A point or a direction in the plane."""

import math
import operator
from typing import Any, Self

from gridworld_sensors.compiling.classes import compiles

Pair = Any  # a Vector, or any two numbers


@compiles("x", "y")
class Vector(tuple[float, float]):
    """An immutable pair of floats, `x` and `y`, with arithmetic. Any pair of numbers is taken for one.

    Vectors add and subtract, and a number multiplies or divides them.
    """

    __slots__ = ()
    __array_ufunc__ = None  # or a NumPy number times a Vector would be an array

    x = property(operator.itemgetter(0), doc="To the right.")
    y = property(operator.itemgetter(1), doc="Up, or in a body's frame, ahead.")

    def __new__(cls, x: float, y: float) -> Self:
        return tuple.__new__(cls, (float(x), float(y)))  # type: ignore[arg-type]

    def __getnewargs__(self) -> tuple[float, float]:
        return self.x, self.y

    def __repr__(self) -> str:
        return f"Vector({self.x!r}, {self.y!r})"

    def __add__(self, other: Pair) -> "Vector":  # type: ignore[override]
        x, y = other
        return Vector(self.x + x, self.y + y)

    def __sub__(self, other: Pair) -> "Vector":
        x, y = other
        return Vector(self.x - x, self.y - y)

    def __rsub__(self, other: Pair) -> "Vector":
        x, y = other
        return Vector(x - self.x, y - self.y)

    def __mul__(self, factor: float) -> "Vector":  # type: ignore[override]
        return Vector(self.x * factor, self.y * factor)

    def __truediv__(self, divisor: float) -> "Vector":
        return Vector(self.x / float(divisor), self.y / float(divisor))

    def __neg__(self) -> "Vector":
        return Vector(-self.x, -self.y)

    __radd__, __rmul__ = __add__, __mul__  # type: ignore[assignment]

    def length(self) -> float:
        """Its distance from (0, 0)."""
        return math.sqrt(self.x * self.x + self.y * self.y)

    __abs__ = length

    def dot(self, other: Pair) -> float:
        """The dot product with an `other` vector."""
        x, y = other
        return self.x * x + self.y * y

    def cross(self, other: Pair) -> float:
        """The cross product, which is positive if the `other` vector points to the left of this one."""
        x, y = other
        return self.x * y - self.y * x

    def rotated(self, angle: float) -> "Vector":
        """The same, turned counter-clockwise by an `angle` in radians."""
        cos, sin = math.cos(angle), math.sin(angle)
        return Vector(cos * self.x - sin * self.y, sin * self.x + cos * self.y)

    def normalized(self) -> "Vector":
        """The same direction with a length of 1. A zero vector stays zero."""
        length = self.length()
        return Vector(self.x / length, self.y / length) if length else self

    def heading(self) -> float:
        """The angle of a body that faces this way: 0 is up, and it grows counter-clockwise."""
        return math.atan2(-self.x, self.y + 0.0)  # adding makes -0.0 plain 0.0
