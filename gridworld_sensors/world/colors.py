"""The colours of tags: Okabe and Ito's colour-blind-safe palette, then some of Paul Tol's."""

import colorsys
import functools
import itertools
import zlib
from collections.abc import Sequence
from typing import Any

import pygame
from PIL import ImageColor

from gridworld_sensors import validation

Color = Sequence[int]

_BLUE, _GREEN, _RED = (86, 180, 233), (0, 158, 115), (213, 94, 0)
_PALETTE = (
    (230, 159, 0),
    (204, 121, 167),
    (240, 228, 66),
    _GREEN,
    _RED,
    _BLUE,
    (0, 114, 178),
    (238, 238, 238),
    (170, 68, 153),
    (153, 153, 51),
    (136, 34, 85),
)
_CUSTOMARY = {"wall": (128, 132, 140), "agent": _BLUE, "food": _GREEN, "poison": _RED}


@functools.lru_cache(maxsize=256)
def tag_colors(tags: tuple[str, ...]) -> tuple[Color, ...]:
    """A colour for each tag. A few common tags always have theirs; the rest take the free ones in order."""
    taken = {_CUSTOMARY.get(tag) for tag in tags}
    free = itertools.cycle(color for color in _PALETTE if color not in taken)
    return tuple(_CUSTOMARY.get(tag) or next(free) for tag in tags)


def color_by_name(tag: str) -> Color:
    """A colour that depends on the tag alone, for worlds whose tags are not known in advance."""
    hue, saturation, value = (byte / 255 for byte in zlib.crc32(tag.encode()).to_bytes(4)[:3])
    bright = colorsys.hsv_to_rgb(hue, 0.3 + 0.4 * saturation, 0.75 + 0.25 * value)
    return _CUSTOMARY.get(tag) or tuple(round(255 * part) for part in bright)


def as_color(what: str, value: Any) -> Color:
    """Red, green and blue from 0 to 255, from three such numbers, a CSS colour or a pygame.Color."""
    try:
        parts = ImageColor.getrgb(value)[:3] if isinstance(value, str) else value
        if isinstance(value, pygame.Color):
            parts = value.r, value.g, value.b
        red, green, blue = (validation.whole(what, part, 255, low=0) for part in parts)
    except (TypeError, ValueError):
        raise ValueError(
            f'{what} must be three whole numbers from 0 to 255, "#rrggbb" or a CSS colour name, not {value!r}'
        ) from None
    return red, green, blue
