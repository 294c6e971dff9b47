"""A surface with the few widgets that the viewer needs, and what the mouse is over."""

import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
import pygame
from pygame import Rect

from gridworld_sensors.drawing import theme
from gridworld_sensors.drawing.text import Typeface
from gridworld_sensors.drawing.theme import Color

TIP_ROWS = 14


@dataclass
class Focus:
    """What the mouse points at."""

    title: str = ""
    rows: Sequence[tuple[str, str]] = ()  # names and values
    slots: list[int] = field(default_factory=list)  # of bodies
    sensor: str = ""
    cell: int = -1  # of that sensor: a flat cell, a row or a ray


class Canvas:
    """Each frame is drawn afresh, and notes as it goes which areas take a click or the wheel."""

    def __init__(self, size: tuple[int, int], letters: int) -> None:
        self.surface = pygame.Surface(size, depth=32)
        self.layer = self.surface.copy()  # to draw on what will be blended in
        self.plain, self.bold = Typeface(letters), Typeface(letters, bold=True)
        self.line = round(letters * 1.45)  # the height of a line of text
        self.gap = round(letters * 0.65)
        self.begin(None)

    def begin(self, mouse: tuple[int, int] | None) -> None:
        self.mouse, self.focus = mouse, Focus()
        self.buttons: list[tuple[Rect, Callable[[], object]]] = []
        self.wheels: list[tuple[Rect, Callable[[int, int], object]]] = []

    def hovers(self, rect: Rect) -> bool:
        return self.mouse is not None and rect.collidepoint(self.mouse)

    def box(self, rect: Rect, color: Color, width: int = 0) -> None:
        pygame.draw.rect(self.surface, color, rect, width, border_radius=self.gap * 3 // 4)

    def text(
        self, text: str, rect: Rect, color: Color = theme.TEXT, side: str = "midleft", bold: bool = False
    ) -> Rect:
        """Write inside `rect`, against one side, and return the area that it took."""
        face = self.bold if bold else self.plain
        place = face.write(self.surface, text, rect, color, side)
        if self.hovers(rect) and not self.focus.title and face.width(text) > rect.width:
            self.focus = Focus(text)
        return place

    def take(self, rect: Rect, text: str, color: Color, side: str = "midleft", bold: bool = False) -> None:
        """Write at one end of `rect`, and shrink `rect` to what is left."""
        used = min(self.text(text, rect, color, side, bold).width + self.gap * 3 // 2, rect.width)
        rect.width -= used
        rect.left += used if side == "midleft" else 0

    def chips(
        self,
        rect: Rect,
        labels: Sequence[str],
        look: Callable[[int], tuple[Color | None, bool]],
        click: Callable[[int], object] | None = None,
        first: int = 0,
    ) -> int:
        """Labels with a dot each, on as many lines as `rect` has, then a count of the rest.

        `look` gives each one's colour and whether it is lit. Returns the index after the last that fitted.
        """
        dot, more = self.gap + self.gap // 2, self.plain.width(f"+{len(labels)}") + self.gap
        x, y = rect.topleft
        for index in range(first, len(labels)):
            color, lit = look(index)
            width = min(
                self.plain.width(labels[index]), (7 if color else 14) * self.line, rect.width - more - dot
            )
            width += dot if color else 0
            if x + width > rect.right and y + 2 * self.line <= rect.bottom:
                x, y = rect.left, y + self.line
            counted = y + 2 * self.line > rect.bottom and index + 1 < len(labels)
            if x + width + more * counted > rect.right:
                self.text(f"+{len(labels) - index}", Rect(x, y, rect.right - x, self.line), theme.FAINT)
                return index
            chip = Rect(x, y, width, self.line)
            if color:
                shade = color if lit else theme.mix(theme.CARD, color, 0.35)
                pygame.draw.aacircle(self.surface, shade, (x + self.gap // 2, chip.centery), self.gap // 2)
            words = Rect(x + dot, y, width - dot, self.line) if color else chip
            self.text(labels[index], words, theme.TEXT if lit else theme.FAINT)
            if click:
                self.buttons.append((chip, lambda index=index: click(index)))  # type: ignore[misc]
            x += width + self.gap * (1 if color else 2)
        return len(labels)

    def image(self, pixels: np.ndarray, rect: Rect, aspect: float | None = None) -> Rect:
        return draw_image(self.surface, pixels, rect, aspect)

    def dim(self) -> None:
        """Put all that has been drawn in the background, where it takes no click."""
        self.surface.fill((90, 90, 90), special_flags=pygame.BLEND_RGB_MULT)
        self.begin(None)

    def notice(self, text: str) -> None:
        """A message across the foot of the window, on as many lines as it needs."""
        whole = self.surface.get_rect()
        letters = len(text) * (whole.width - 4 * self.gap) // max(self.plain.width(text), 1)
        lines = textwrap.wrap(text, max(letters * 9 // 10, 1))[:6]
        for place, words in enumerate(lines):
            line = Rect(0, whole.bottom - (len(lines) - place) * self.line, whole.width, self.line)
            self.surface.fill(theme.BACK, line)
            self.text(words, line, theme.NOTICE, "center")

    def sheet(
        self, title: str, rows: Sequence[tuple[str, str]], corner: tuple[int, int] | None
    ) -> list[Rect]:
        """A floating list of names and values: beside a point, or else as prose in the middle.

        Returns each row's area.
        """
        whole, pad = self.surface.get_rect().inflate(-4, -4), self.gap * (1 if corner else 2)
        names = min(max((self.plain.width(name) for name, _ in rows), default=0), whole.width // 3)
        values = max((self.plain.width(value) for _, value in rows), default=0)
        width = min(max(names + 2 * self.gap + values, self.bold.width(title)) + 2 * pad, whole.width)
        card = Rect(0, 0, width, (len(rows) + 1) * self.line + 2 * pad)
        card.center = whole.center
        if corner:
            x, y = corner
            card.topleft = x + 16 if x + 16 + width < whole.right else x - 16 - width, y + 16
        card.clamp_ip(whole)
        self.box(card, theme.BACK)
        self.box(card, theme.FAINT, 1)
        line = Rect(card.left + pad, card.top + pad, width - 2 * pad, self.line)
        self.text(title, line, bold=True)
        lines = [line.move(0, row * self.line) for row in range(1, len(rows) + 1)]
        for line, (name, value) in zip(lines, rows, strict=True):
            self.text(name, Rect(line.topleft, (names, self.line)), theme.DIM if corner else theme.POSITIVE)
            rest = Rect(
                line.left + names + 2 * self.gap, line.top, line.width - names - 2 * self.gap, self.line
            )
            self.text(value, rest, side="midright" if corner else "midleft")
        return lines


def draw_image(surface: pygame.Surface, pixels: np.ndarray, rect: Rect, aspect: float | None = None) -> Rect:
    """Show RGB pixels as large as fits, with sharp edges. Returns where."""
    height, width = pixels.shape[:2]
    tall = height * (aspect or 1)
    scale = min(rect.width / width, rect.height / tall)
    scale = int(scale) if int(scale) > 0.85 * scale > 0 else scale  # equal pixels, if that costs little
    place = Rect(0, 0, max(width * scale, 1), max(tall * scale, 1))
    place.center = rect.center
    rgb = np.ascontiguousarray(pixels[..., :3], np.uint8)
    resize = pygame.transform.scale if scale >= 1 else pygame.transform.smoothscale
    surface.blit(resize(pygame.image.frombuffer(rgb.data, (width, height), "RGB"), place.size), place)
    return place


def listing(names: Sequence[str], values: np.ndarray) -> list[tuple[str, str]]:
    """Rows for a tooltip. Of many channels, it gives the first that are not zero."""
    shown = np.arange(len(values)) if len(values) <= TIP_ROWS else np.flatnonzero(values)[: TIP_ROWS - 1]
    rows = [(names[index], f"{values[index] + 0.0:.5g}") for index in shown]
    if len(rows) < len(values):
        rest = "0" if np.count_nonzero(values) == len(rows) else "…"
        rows.append((f"{len(values) - len(rows)} more", rest))
    return rows
