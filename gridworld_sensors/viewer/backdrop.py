"""A wrapped game's own frame, laid under the bodies that it gave us, so that a mismatch shows."""

from typing import Any, NamedTuple

import numpy as np
import pygame
from pygame import Rect

from gridworld_sensors.drawing.viewport import Viewport

SHADE = (125, 125, 125)  # the frame is multiplied by this, so that lines show on a white one


class Backdrop(NamedTuple):
    pixels: np.ndarray  # (height, width, 3)
    centre: complex  # of the part of the world that they show
    sides: np.ndarray
    is_guess: bool


def backdrop_of(world: Any, pixels: np.ndarray) -> Backdrop:
    """The frame shows the wrapper's `arena`. Without one, the bodies are in its pixels, or else fill it."""
    (centre, sides), size = world.arena, np.array(pixels.shape[1::-1], float)
    if world.arena_is_given:
        return Backdrop(pixels, centre, np.array(sides), False)
    middle = complex(size[0], -size[1] if world.conventions.y_down else size[1]) / 2
    fills = 0.5 < max(sides / size) < 1.25 and abs(centre - middle) < max(size) / 2
    if fills:
        return Backdrop(pixels, middle, size, False)
    return Backdrop(pixels, centre, size * max(sides / size), True)


def draw_backdrop(surface: pygame.Surface, viewport: Viewport, backdrop: Backdrop) -> None:
    """Only the part that is in sight is scaled, however far the viewport is zoomed."""
    height, width = backdrop.pixels.shape[:2]
    half = complex(*backdrop.sides).conjugate() / 2
    corner, far = np.array(viewport.pixels(np.array([backdrop.centre - half, backdrop.centre + half])))
    scale = np.maximum(far - corner, 1) / (width, height)
    first = np.floor((viewport.rect.topleft - corner) / scale).clip(0, (width, height)).astype(int)
    last = np.ceil((viewport.rect.bottomright - corner) / scale).clip(0, (width, height)).astype(int)
    if (last <= first).any():
        return
    part = np.ascontiguousarray(backdrop.pixels[first[1] : last[1], first[0] : last[0], :3], np.uint8)
    place = Rect(*np.rint(corner + first * scale), *np.maximum(np.rint((last - first) * scale), 1))
    source = pygame.image.frombuffer(part.data, part.shape[1::-1], "RGB").convert(surface)
    resize = pygame.transform.scale if scale.min() >= 1 else pygame.transform.smoothscale
    surface.blit(resize(source, place.size), place)
    shade = pygame.Surface(place.clip(viewport.rect).size, 0, surface)
    shade.fill(SHADE)
    surface.blit(shade, place.clip(viewport.rect), special_flags=pygame.BLEND_RGB_MULT)
