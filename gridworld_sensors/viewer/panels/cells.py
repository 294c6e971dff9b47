"""Panels for arrays of (rows, columns, channels): grids and pictures."""

import math

import numpy as np
import pygame
from pygame import Rect

from gridworld_sensors.drawing import theme
from gridworld_sensors.drawing.theme import Color
from gridworld_sensors.sensors.grid import GridSensor
from gridworld_sensors.viewer.canvas import Canvas, Focus, listing
from gridworld_sensors.viewer.panels.panel import SensorPanel
from gridworld_sensors.world.colors import tag_colors


class CellsPanel(SensorPanel):
    def prepare(self) -> None:
        self.lines = 7, 24

    def point(self, canvas: Canvas, place: Rect) -> None:
        """Give the values under the mouse, and outline the cells of the bodies in focus."""
        rows, columns, _ = self.spec.shape
        width, height = place.width / columns, place.height / rows
        marked = self.reading.cells_of(canvas.focus.slots)
        if canvas.mouse and canvas.hovers(place):
            x, y = canvas.mouse
            row, column = int((y - place.top) / height), int((x - place.left) / width)
            marked = [cell := row * columns + column]
            values = listing(self.spec.channels, self.reading.values[row, column])
            title = f"{self.name}[{row}, {column}]"
            canvas.focus = Focus(title, values, self.reading.slots_in(cell), self.name, cell)
        for row, column in (divmod(cell, columns) for cell in marked[:2_000]):
            outline = place.left + column * width, place.top + row * height, width + 1, height + 1
            pygame.draw.rect(canvas.surface, theme.WHITE, outline, 1)


class PicturePanel(CellsPanel):
    """The frames of a stack stand in reading order, oldest first."""

    def body(self, canvas: Canvas, rect: Rect) -> tuple[str, Color]:
        frames = np.split(self.reading.values, self.spec.stack, axis=-1)
        rows, columns, _ = self.spec.shape
        across = max(
            range(1, len(frames) + 1),
            key=lambda n: min(rect.width / (n * columns), rect.height / (math.ceil(len(frames) / n) * rows)),
        )
        width, height = rect.width // across, rect.height // math.ceil(len(frames) / across)
        for index, frame in enumerate(frames):
            tile = Rect(
                rect.left + index % across * width, rect.top + index // across * height, width, height
            )
            place = canvas.image(np.broadcast_to(frame, (rows, columns, 3)), tile.inflate(-4, -4))
            pygame.draw.rect(canvas.surface, theme.LINE, place.inflate(2, 2), 1)
            self.point(canvas, place)
        return self.shape, theme.DIM


class GridPanel(CellsPanel):
    """Together, a cell has the colour of its strongest channel. Singly, negative values are orange."""

    chosen = 0  # among the labels: all, then each channel
    _after = 1  # the label after the last in sight

    def prepare(self) -> None:
        self.lines, self.labels = (8, 26), ("all", *self.spec.channels)
        newest = self.spec.channels[-self.spec.frame_shape[-1] :]
        spare = [
            color for color in tag_colors(tuple(map(str, range(11)))) if color not in self.colors.values()
        ]
        spare = spare or [theme.POSITIVE]
        frame = [
            self.tag_color(name) or tuple(spare[index % len(spare)]) for index, name in enumerate(newest)
        ]
        self.palette = np.array(frame * self.spec.stack, np.float32)
        self.fading = np.repeat([0.4] * (self.spec.stack - 1) + [1.0], len(newest)).astype(np.float32)

    def scroll(self, right: int, down: int) -> None:
        self.choose((self.chosen + down + right) % len(self.labels))

    def choose(self, label: int) -> None:
        self.chosen = label

    def pixels(self) -> np.ndarray:
        if self.chosen:
            channel = self.chosen - 1
            share = self.reading.shares[..., channel, None]
            signed = np.array(self.spec.low)[channel] < 0
            color = np.where(share < 0, theme.NEGATIVE, theme.POSITIVE) if signed else self.palette[channel]
            strength = np.abs(share)
        else:
            strengths = np.abs(self.reading.shares) * self.fading
            strongest = strengths.argmax(axis=-1)
            color, strength = self.palette[strongest], np.take_along_axis(strengths, strongest[..., None], -1)
        strength = np.where(strength > 0, 0.2 + 0.8 * strength, 0)  # so that a small value still shows
        return (theme.FLOOR + (color - theme.FLOOR) * strength).astype(np.uint8)

    def body(self, canvas: Canvas, rect: Rect) -> tuple[str, Color]:
        needed = sum(canvas.plain.width(label) + canvas.gap * 5 // 2 for label in self.labels[:12])
        legend = rect.copy()
        legend.height = canvas.line * (1 if needed - 2 * canvas.gap < rect.width else 2)
        legend.bottom = rect.bottom
        rect.height -= legend.height + canvas.gap // 2
        self._legend(canvas, legend)

        sensor = self.reading.sensor
        width, height = np.broadcast_to(sensor.cell_size if isinstance(sensor, GridSensor) else 1, 2)
        place = canvas.image(self.pixels(), rect, height / width)
        rows, columns, _ = self.spec.shape
        if min(place.width / columns, place.height / rows) >= 5:
            for x in np.linspace(place.left, place.right, columns + 1):
                canvas.surface.fill(theme.CARD, (x, place.top, 1, place.height))
            for y in np.linspace(place.top, place.bottom, rows + 1):
                canvas.surface.fill(theme.CARD, (place.left, y, place.width, 1))
        if isinstance(sensor, GridSensor):
            x, y = sensor.offset
            observer = (
                place.centerx - x * place.width / (columns * width),
                place.centery + y * place.height / (rows * height),
            )
            if place.collidepoint(observer):
                pygame.draw.aacircle(canvas.surface, theme.DIM, observer, 2)
        self.point(canvas, place)
        return self.shape, theme.DIM

    def _legend(self, canvas: Canvas, rect: Rect) -> None:
        def look(label: int) -> tuple[Color | None, bool]:
            color = tuple(map(int, self.palette[label - 1])) if label else None
            return color, self.chosen in (0, label)

        if self.chosen < self.top or self.chosen >= self._after:
            self.top = self.chosen
        self._after = canvas.chips(rect, self.labels, look, self.choose, self.top)
