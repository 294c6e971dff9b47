"""A world under a line that says how its game stands."""

from collections.abc import Iterable

import numpy as np
import pygame
from pygame import Rect

from gridworld_sensors.drawing import theme
from gridworld_sensors.drawing.text import Typeface
from gridworld_sensors.drawing.viewport import Viewport, bounds_of
from gridworld_sensors.world.bodies import Bodies

LETTERS = 15  # pixels
BAND = 32  # the line's height
NARROWEST = 320  # so that the line fits above a corridor


def fitting_size(sides: Iterable[float], longest: int, has_line: bool) -> tuple[int, int]:
    """The width and height of a picture for an arena's sides. Both are even, as video wants."""
    sides = list(sides)
    width, height = (max(2 * round(side * longest / max(sides) / 2), 2) for side in sides)
    return (max(width, NARROWEST), height + BAND) if has_line else (width, height)


def write_line(surface: pygame.Surface, line: str | None, face: Typeface) -> Rect:
    """Clear a surface, write the line at its top if there is one, and return the area that is left."""
    surface.fill(theme.BACK)
    whole = surface.get_rect()
    if line is None:
        return whole
    face.write(surface, line, Rect(8, 0, whole.width - 16, BAND), theme.TEXT, "center")
    return Rect(0, BAND, whole.width, whole.height - BAND)


def draw_whole(
    surface: pygame.Surface, rect: Rect, world: Bodies, finished: Iterable[int], face: Typeface
) -> None:
    """All of one world, as large as fits in `rect`."""
    centre, sides = bounds_of(world)
    scale = float(min(rect.size / sides))
    floor = Rect(0, 0, *np.minimum(sides * scale + 2, rect.size))
    floor.center = rect.center
    surface.set_clip(floor)
    surface.fill(theme.FLOOR)
    viewport = Viewport(floor, centre, scale)
    viewport.draw(surface, world, viewport.shown(world), finished)
    viewport.write_labels(surface, world, face)
    surface.set_clip(None)


def pixels_of(surface: pygame.Surface) -> np.ndarray:
    """A fresh array of shape (height, width, 3)."""
    width, height = surface.get_size()
    return np.frombuffer(bytearray(pygame.image.tobytes(surface, "RGB")), np.uint8).reshape(height, width, 3)
