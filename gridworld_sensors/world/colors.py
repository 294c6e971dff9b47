"""The colours of tags: Okabe and Ito's colour-blind-safe palette, then some of Paul Tol's."""

import functools
import itertools
from collections.abc import Sequence
from typing import Any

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


def as_color(what: str, value: Any) -> Color:
    """Red, green and blue from 0 to 255, from three such numbers or from a CSS colour."""
    try:
        parts = ImageColor.getrgb(value)[:3] if isinstance(value, str) else value
        red, green, blue = (validation.whole(what, part, 255, low=0) for part in parts)
    except (TypeError, ValueError):
        raise ValueError(
            f'{what} must be three whole numbers from 0 to 255, "#rrggbb" or a CSS colour name, not {value!r}'
        ) from None
    return red, green, blue
