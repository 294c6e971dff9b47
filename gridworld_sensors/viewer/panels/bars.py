"""Panels of labelled bars: vectors, and the reward."""

from collections.abc import Sequence

import numpy as np
import pygame
from pygame import Rect

from gridworld_sensors.drawing import theme
from gridworld_sensors.drawing.theme import Color
from gridworld_sensors.viewer.canvas import Canvas, Focus
from gridworld_sensors.viewer.panels.panel import Panel, SensorPanel, span
from gridworld_sensors.viewer.sessions.session import Score


def _name_width(canvas: Canvas, rect: Rect, names: Sequence[str]) -> int:
    return min(max(map(canvas.plain.width, names), default=0), rect.width * 2 // 5)


def _bar(canvas: Canvas, line: Rect, names: int, name: str, value: float, share: float, signed: bool) -> None:
    """A name in a column `names` wide, a bar from zero, and the value."""
    digits = canvas.plain.width("-8e888")
    track = Rect(line.left + names + canvas.gap, 0, line.width - names - digits - 2 * canvas.gap, canvas.gap)
    track.centery = line.centery
    zero, reach = (track.centerx, track.width / 2) if signed else (track.left, track.width)
    bar = Rect(zero, track.top, round(share * reach), track.height)
    bar.normalize()
    pygame.draw.rect(canvas.surface, theme.FLOOR, track, border_radius=2)
    canvas.surface.fill(theme.signed(share), bar.clip(track))
    canvas.surface.fill(theme.FAINT, (zero, track.top - 2, 1, track.height + 4))
    canvas.text(name, Rect(line.topleft, (names, line.height)), theme.DIM)
    canvas.text(
        theme.number(value), Rect(line.right - digits, line.top, digits, line.height), side="midright"
    )


class BarsPanel(SensorPanel):
    def prepare(self) -> None:
        self.lines = min(self.spec.size, 4), min(self.spec.size, 16)
        self.low, self.high = np.array(self.spec.low), np.array(self.spec.high)

    def body(self, canvas: Canvas, rect: Rect) -> tuple[str, Color]:
        count, down = self.spec.size, max(rect.height // canvas.line, 1)
        across = max(min(-(-count // down), rect.width // (10 * canvas.line)), 1)
        column = Rect(rect.topleft, ((rect.width + 2 * canvas.gap) // across - 2 * canvas.gap, canvas.line))
        shown = self.window(count, down * across)
        names = _name_width(canvas, column, self.spec.channels[shown.start : shown.stop])
        for place, index in enumerate(shown):
            line = column.move(place // down * (column.width + 2 * canvas.gap), place % down * canvas.line)
            name, value = self.spec.channels[index], self.reading.values.item(index)
            _bar(canvas, line, names, name, value, self.reading.shares.item(index), self.low[index] < 0)
            if canvas.hovers(line):
                bounds = f"{self.low[index]:.4g} to {self.high[index]:.4g}"
                canvas.focus = Focus(f"{self.name}[{index}]", [(name, f"{value:.5g}"), ("bounds", bounds)])
        return self.shape if len(shown) == count else span(shown, count), theme.DIM


class RewardPanel(Panel):
    """The sum of each term over the episode, above the return's curve."""

    name = "reward"
    score = Score()
    terms = 1  # the most that an episode has had, so that the layout does not jump at each reset

    @property
    def lines(self) -> tuple[int, int]:  # type: ignore[override]
        self.terms = max(self.terms, len(self.score.terms))
        return max(min(self.terms, 4), 3), min(self.terms, 12) + 2

    def body(self, canvas: Canvas, rect: Rect) -> tuple[str, Color]:
        terms = list(self.score.terms.items())
        shown = self.window(len(terms), rect.height // canvas.line)
        names = _name_width(canvas, rect, list(self.score.terms))
        largest = max([abs(total) for _, total in terms if np.isfinite(total)], default=0) or 1
        for place, (name, total) in enumerate(terms[shown.start : shown.stop]):
            line = Rect(rect.left, rect.top + place * canvas.line, rect.width, canvas.line)
            _bar(canvas, line, names, name, total, total / largest if np.isfinite(total) else 0, True)
            if canvas.hovers(line):
                latest = self.score.latest.get(name, 0)
                canvas.focus = Focus(name, [("this step", f"{latest:.5g}"), ("this episode", f"{total:.5g}")])
        used = len(shown) * canvas.line + canvas.gap // 2
        self._curve(canvas, Rect(rect.left, rect.top + used, rect.width, rect.height - used).inflate(-2, -4))
        latest = sum(self.score.latest.values())
        more = f"{span(shown, len(terms))}, " if len(shown) < len(terms) else ""
        return f"{more}this step {theme.number(latest, 4)}", theme.DIM

    def _curve(self, canvas: Canvas, rect: Rect) -> None:
        curve = np.array(self.score.curve)
        if rect.height < canvas.gap or len(curve) < 2 or not np.isfinite(curve).all():
            return
        low, high = min(curve.min(), 0), max(curve.max(), 0)
        heights = rect.bottom - (np.append(curve, 0) - low) / (high - low or 1) * rect.height
        canvas.surface.fill(theme.LINE, (rect.left, heights[-1], rect.width, 1))
        points = np.column_stack([np.linspace(rect.left, rect.right, len(curve)), heights[:-1]])
        pygame.draw.aalines(canvas.surface, theme.POSITIVE, False, points.tolist())
