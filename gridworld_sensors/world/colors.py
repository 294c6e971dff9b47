"""The colours of tags and of teams.

Tags have Okabe and Ito's colour-blind-safe palette, then some of Paul Tol's.
"""

import colorsys
import functools
import itertools
import zlib
from collections.abc import Iterable, Sequence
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
# Hue, saturation and value: a light blue, then a darker red, so that the first two differ in grey too.
_FAMILIES = ((0.58, 0.55, 1.0), (0.02, 0.9, 0.9), (0.14, 0.8, 1.0), (0.8, 0.6, 0.9), (0.4, 0.8, 0.8))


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


def sided_tags(tags: Iterable[str], members: Iterable[tuple[str, int | None]]) -> tuple[str, ...]:
    """The tags whose bodies take their look from their team. `members` is each body's tag and team.

    There are none unless some tag starts on several teams. Then they are all but those that start on exactly
    one, since a body that starts on none, such as a shot, may join any.
    """
    teams: dict[str, set[int]] = {tag: set() for tag in tags}
    for tag, team in members:
        if team is not None:
            teams[tag].add(team)
    if all(len(each) < 2 for each in teams.values()):
        return ()
    return tuple(tag for tag, each in teams.items() if len(each) != 1)


def team_color(tag: str, team: int) -> Color:
    """A team's colour, in a shade that depends on the tag alone."""
    turns, family = divmod(team, len(_FAMILIES))
    hue, saturation, value = _FAMILIES[family]
    a, b, c = (byte / 255 for byte in zlib.crc32(tag.encode()).to_bytes(4)[:3])
    hue += 0.1 * (a - 0.5) + 0.382 * turns
    shade = colorsys.hsv_to_rgb(hue % 1, saturation - 0.2 * b, value - 0.2 * c)
    return tuple(round(255 * part) for part in shade)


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
