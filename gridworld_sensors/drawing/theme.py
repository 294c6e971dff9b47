"""The colours of pictures for people. Bodies have their tags', from the same colour-blind-safe palette."""

from collections.abc import Sequence

Color = tuple[int, ...]

BACK = (15, 17, 21)
CARD = (27, 30, 37)
FLOOR = (20, 22, 27)
LINE = (48, 53, 64)
FAINT = (96, 103, 118)
DIM = (152, 159, 174)
TEXT = (232, 235, 241)
BLACK = (0, 0, 0)
WHITE = (255, 255, 255)
POSITIVE = (86, 180, 233)
NEGATIVE = (230, 159, 0)
NOTICE = (240, 228, 66)
OVERLAYS = {"grid": (130, 150, 200), "camera": NOTICE, "links": (204, 121, 167), "rays": (200, 205, 215)}


def mix(under: Sequence[int], over: Sequence[int], share: float) -> Color:
    return tuple(int(a + (int(b) - a) * share) for a, b in zip(under, over, strict=True))


def signed(value: float) -> Color:
    return NEGATIVE if value < 0 else POSITIVE


def number(value: float, digits: int = 3) -> str:
    """A value in few letters: to two decimals at most, and no more than `digits` + 1 digits."""
    size = abs(value)
    if size < 10 ** (digits + 1) - 0.5:
        decimals = 0 if value == int(value) else digits - len(str(int(size + 0.005)))
        return f"{value:z.{min(max(decimals, 0), 2)}f}"
    return f"{value:.{digits - 3}e}".replace("e+0", "e").replace("e+", "e")
