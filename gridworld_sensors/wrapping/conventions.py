"""How a game's coordinates and colours differ from ours."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from gridworld_sensors import validation
from gridworld_sensors.geometry.outline import Outline
from gridworld_sensors.world.colors import Color, as_color

DIRECTIONS = {"+x": 1 + 0j, "-x": -1 + 0j, "+y": 1j, "-y": -1j}


class Arena(NamedTuple):
    """A rectangle of the world, with y up."""

    centre: complex
    size: tuple[float, float]

    @classmethod
    def between(cls, corner: complex, opposite: complex) -> "Arena":
        diagonal = opposite - corner
        return cls((corner + opposite) / 2, (max(abs(diagonal.real), 1e-9), max(abs(diagonal.imag), 1e-9)))


class Conventions(NamedTuple):
    y_down: bool = False
    forward: complex = 1j  # in a body's own frame, once y points up
    colors: tuple[tuple[str, Color], ...] = ()  # by tag

    @classmethod
    def of(cls, forward: str | None, y_down: bool, colors: Mapping[str, Color | str] | None) -> "Conventions":
        """From a wrapper's keywords."""
        y_down = validation.flag("y_down", y_down)
        if forward is None:
            forward = "-y" if y_down else "+y"
        direction = DIRECTIONS[validation.one_of("forward", forward, DIRECTIONS)]
        colors = colors or {}
        if not isinstance(colors, Mapping):
            raise TypeError(f'colors must be a dict by tag, such as {{"coin": "gold"}}, not {colors!r}')
        checked = tuple((tag, as_color(f"the color of tag {tag!r}", color)) for tag, color in colors.items())
        return cls(y_down, direction.conjugate() if y_down else direction, checked)

    def outline(self, given: Outline) -> Outline:
        """A game's outline with y up, and with its forward direction along +y."""
        upright = [point.conjugate() for point in reversed(given.core)] if self.y_down else given.core
        return Outline(tuple(point * 1j / self.forward for point in upright), given.radius)

    def arena(self, corners: Any) -> Arena:
        """From two opposite corners in the game's coordinates."""
        if not isinstance(corners, Sequence) or len(corners) != 2:
            raise ValueError(
                f"arena must be two opposite corners, such as ((0, 0), (640, 480)), not {corners!r}"
            )
        first, second = (validation.point("a corner of arena", corner) for corner in corners)
        if first[0] == second[0] or first[1] == second[1]:
            raise ValueError(
                f"arena must have a width and a height, but its corners are {first} and {second}"
            )
        centre, size = Arena.between(complex(*first), complex(*second))
        return Arena(centre.conjugate() if self.y_down else centre, size)
