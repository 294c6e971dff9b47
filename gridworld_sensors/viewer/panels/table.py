"""Panels for rows of values: buffers, rays and any other table."""

import bisect
import math
from collections.abc import Sequence

import numpy as np
import pygame
from pygame import Rect

from gridworld_sensors.drawing import theme
from gridworld_sensors.drawing.theme import Color
from gridworld_sensors.sensors.ray import RaySensor
from gridworld_sensors.sensors.spec import DimensionProperty
from gridworld_sensors.viewer.canvas import Canvas, Focus, listing
from gridworld_sensors.viewer.panels.panel import SensorPanel, span


class TablePanel(SensorPanel):
    wide = True
    left = 0  # the first column in sight
    columns: Sequence[str]

    def prepare(self) -> None:
        self.columns, self.count = self.spec.channels, math.prod(self.spec.shape[:-1])
        self.padded = DimensionProperty.VARIABLE_SIZE in self.spec.dimension_properties
        self.lines = min(self.count, 6) + 1, min(self.count, 16) + 1

    def rows(self, values: np.ndarray) -> np.ndarray:
        return values.reshape(self.count, -1)

    def label(self, row: int) -> str:
        return str(row)

    def scroll(self, right: int, down: int) -> None:
        self.left, self.top = self.left + right, self.top + down

    def body(self, canvas: Canvas, rect: Rect) -> tuple[str, Color]:
        values, shares = self.rows(self.reading.values), self.rows(self.reading.shares)
        present = (np.count_nonzero(values, axis=1) > 0) | (not self.padded)
        margin = max(canvas.plain.width(self.label(row)) for row in (0, self.count - 1)) + canvas.gap * 3 // 2
        cells = self._columns(canvas, Rect(rect.left + margin, rect.top, rect.width - margin, canvas.line))
        for column, cell in cells.items():
            canvas.text(self.columns[column], cell.inflate(-canvas.gap, 0), theme.DIM, "midright")
        marked = self.reading.cells_of(canvas.focus.slots)
        shown = self.window(self.count, rect.height // canvas.line - 1)
        for place, row in enumerate(shown, 1):
            line = Rect(rect.left, rect.top + place * canvas.line, rect.width, canvas.line)
            canvas.text(
                self.label(row),
                Rect(line.topleft, (margin - canvas.gap, line.height)),
                theme.FAINT,
                "midright",
            )
            for column, cell in cells.items():
                cell.top = line.top
                self._cell(
                    canvas, cell, column, values.item(row, column), shares.item(row, column), present[row]
                )
            if canvas.hovers(line):
                title = f"{self.name}[{self.label(row)}]" + ("" if present[row] else ": padding")
                listed = listing(self.columns, values[row]) if present[row] else []
                canvas.focus = Focus(title, listed, self.reading.slots_in(row), self.name, row)
            if canvas.hovers(line) or row in marked:
                pygame.draw.rect(canvas.surface, theme.WHITE, line, 1, 3)

        spare = rect.width - canvas.bold.width(self.name) - canvas.gap
        in_sight = {
            "rows": (shown, self.count),
            "columns": (range(min(cells), max(cells) + 1), len(self.columns)),
        }
        cut = {name: (part, count) for name, (part, count) in in_sight.items() if len(part) < count}
        dropped = [f"{self.reading.dropped} dropped"] if self.reading.dropped else []
        filled = [f"{np.count_nonzero(present)} of {self.count} filled"] if self.padded else []
        note = ", ".join([*dropped, *filled, *(f"{name} {span(*cut[name])}" for name in cut)])
        if canvas.plain.width(note) > spare and cut:
            note = ", ".join(
                [*dropped, *(f"{len(part)}/{count} {name}" for name, (part, count) in cut.items())]
            )
        return note or self.shape, theme.NEGATIVE if dropped else theme.DIM

    def _columns(self, canvas: Canvas, rect: Rect) -> dict[int, Rect]:
        """Where the columns in sight go. Names are cut short only as far as lets more columns fit."""
        least = max(map(canvas.plain.width, ("-8888", "-8e88"))) + canvas.gap
        capacity = max(rect.width // least, 1)
        self.left = max(min(self.left, len(self.columns) - capacity), 0)
        shown = range(self.left, min(self.left + capacity, len(self.columns)))
        wanted = np.array([max(canvas.plain.width(self.columns[c]) + canvas.gap + 2, least) for c in shown])
        caps = range(least, rect.width + 1)  # the longest names give way first
        fitting = bisect.bisect(caps, rect.width, key=lambda cap: np.minimum(wanted, cap).sum())
        widths = np.minimum(wanted, least + max(fitting - 1, 0))
        widths = widths + min((rect.width - widths.sum()) / len(shown), 2 * least)
        edges = (rect.left + np.append(0, widths.cumsum())).astype(int).tolist()
        return {
            c: Rect(edges[k], rect.top, edges[k + 1] - edges[k], rect.height) for k, c in enumerate(shown)
        }

    def _cell(
        self, canvas: Canvas, cell: Rect, column: int, value: float, share: float, present: bool
    ) -> None:
        tag = self.tag_color(self.columns[column])
        shade = theme.mix(theme.FLOOR, tag or theme.signed(share), abs(share) * (0.5 if tag else 0.4))
        if present:
            canvas.surface.fill(shade, cell.inflate(-2, -2))
        color = theme.TEXT if value else theme.FAINT if present else theme.LINE
        canvas.text(theme.number(value), cell.inflate(-canvas.gap, 0), color, "midright")


class RayPanel(TablePanel):
    """The newest frame, with a row for each ray."""

    def prepare(self) -> None:
        sensor = self.reading.sensor
        assert isinstance(sensor, RaySensor)
        self.angles = np.degrees(sensor.angles)
        self.count, self.padded = len(self.angles), False
        newest = self.spec.channels[-self.spec.frame_shape[-1] // self.count :]
        self.columns = [*sensor.tags, *(name.partition("/")[2] for name in newest[len(sensor.tags) :])]
        self.lines = min(self.count, 7) + 1, min(self.count, 16) + 1

    def rows(self, values: np.ndarray) -> np.ndarray:
        return values[-self.spec.frame_shape[-1] :].reshape(self.count, -1)

    def label(self, row: int) -> str:
        degrees = round(self.angles[row])
        return f"{degrees:+}°" if degrees else "0°"
