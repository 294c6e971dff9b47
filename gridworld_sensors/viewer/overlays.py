"""Where each sensor looks, drawn on black, to be added to the ground of the viewport."""

import functools
import math
from typing import Any

import numpy as np
import pygame

from gridworld_sensors.drawing import theme
from gridworld_sensors.drawing.theme import Color
from gridworld_sensors.drawing.viewport import Viewport
from gridworld_sensors.geometry.teams import split_tag
from gridworld_sensors.sensors.buffer import BufferSensor
from gridworld_sensors.sensors.grid import GridSensor
from gridworld_sensors.sensors.ray import RaySensor
from gridworld_sensors.sensors.render import RenderSensor
from gridworld_sensors.sensors.view import View
from gridworld_sensors.viewer.canvas import Canvas
from gridworld_sensors.viewer.panels.cells import GridPanel
from gridworld_sensors.viewer.panels.panel import SensorPanel
from gridworld_sensors.viewer.sensor_readings import Reading

_SQUARE = np.array([0, 1, 1 + 1j, 1j])
LAYERS = ("grid", "camera", "links", "rays")  # from the floor up
GHOST_GAP = 4  # pixels by which its ring is wider than a body, which may still be there
SIGHT_LINES = 720
SMOOTH_LINES = 48  # of a grid, at most, since a smooth line takes six times as long


def overlay_kind(reading: Reading) -> str | None:
    sensor = reading.sensor
    if reading.view is None:
        return None
    if isinstance(sensor, RenderSensor):
        return "camera" if sensor.source in (None, "bodies") else None
    if isinstance(sensor, BufferSensor):
        return "links" if sensor.tags else None
    return "grid" if isinstance(sensor, GridSensor) else "rays" if isinstance(sensor, RaySensor) else None


def _square(rows: int, columns: int) -> np.ndarray:
    return _SQUARE.real * columns + 1j * _SQUARE.imag * rows


@functools.lru_cache(maxsize=16)
def _sight_lines(tags: tuple[str, ...], occluders: tuple[str, ...], length: float) -> RaySensor:
    blocking = {split_tag(name, tags)[0] for name in occluders}
    halves = [f"{side}:{tag}" for tag in blocking.difference(occluders) for side in ("ally", "enemy")]
    ignore = [*(tag for tag in tags if tag not in blocking), *(n for n in halves if n not in occluders)]
    angles = np.linspace(-np.pi, np.pi, SIGHT_LINES, endpoint=False)
    return RaySensor(angles=angles, rotate=False, length=length, ignore=ignore)


class Overlay:
    """One sensor's overlay in one frame."""

    def __init__(self, canvas: Canvas, viewport: Viewport, panel: SensorPanel, kind: str) -> None:
        assert panel.reading.view is not None
        self.surface, self.viewport, self.panel, self.kind = canvas.layer, viewport, panel, kind
        self.view: View = panel.reading.view
        self.position, self.axes = (complex(self.view.records[name][0]) for name in ("position", "axes"))
        self.color = theme.OVERLAYS[kind]
        self.focus = canvas.focus.cell if canvas.focus.sensor == panel.name else None

    def fill(self) -> None:
        """Light the area that a grid covers, or that a camera with occluders or a cone has in sight."""
        sensor: Any = self.panel.reading.sensor
        if isinstance(sensor, RaySensor):
            return
        if sensor.fov is not None or (isinstance(sensor, RenderSensor) and sensor.occluders):
            pygame.draw.polygon(self.surface, self._faded(0.1), self.viewport.pixels(self._in_sight(sensor)))
        elif isinstance(sensor, GridSensor):
            pygame.draw.polygon(self.surface, self._faded(0.06), self.viewport.pixels(self._border(sensor)))

    def draw(self) -> None:
        sensor = self.panel.reading.sensor
        draw: Any = {"grid": self._grid, "camera": self._camera, "links": self._links, "rays": self._rays}
        draw[self.kind](sensor)
        if (fov := getattr(sensor, "fov", None)) and fov < math.tau:
            border = self._border(sensor)
            edges = 1j * self.axes * np.exp([-0.5j * fov, 0.5j * fov]) * np.abs(border - self.position).max()
            self._lines(
                np.insert(self._cut(self.position + edges, border), 1, self.position), self._faded(0.6)
            )

    def _lines(self, points: np.ndarray, color: Color, closed: bool = False) -> None:
        pygame.draw.aalines(self.surface, color, closed, self.viewport.pixels(points))

    def _faded(self, share: float, color: Color | None = None) -> Color:
        return theme.mix(theme.BLACK, color or self.color, 0.9 * share)

    def _cells(self, sensor: GridSensor, cells: np.ndarray) -> np.ndarray:
        """From a grid's column + row * 1j to the world."""
        (rows, columns), (width, height) = sensor.shape, np.broadcast_to(sensor.cell_size, 2)
        local = (cells.real - columns / 2) * width + 1j * (rows / 2 - cells.imag) * height
        return self.position + (local + complex(*sensor.offset)) * (self.axes if sensor.rotate else 1)

    def _pixels(self, sensor: RenderSensor, pixels: np.ndarray) -> np.ndarray:
        """The same for a camera."""
        lens = sensor.lens(self.view)
        centre, axes = (self.position, self.axes if lens.rotate else 1) if lens.follow else (lens.centre, 1)
        return centre + (pixels - complex(lens.width, lens.height) / 2).conjugate() / lens.scale * axes

    def _grid(self, sensor: GridSensor) -> None:
        (rows, columns), (width, height) = sensor.shape, np.broadcast_to(sensor.cell_size, 2)
        at = functools.partial(self._cells, sensor)
        if min(width, height) * self.viewport.scale >= 4 and isinstance(self.panel, GridPanel):
            pixels = self.panel.pixels()
            down, across = (pixels != theme.FLOOR).any(axis=-1).nonzero()
            near = self.viewport.in_sight(at(across + 1j * down), width + height)
            down, across = down[near], across[near]
            shades = (pixels[down, across] * 0.28).astype(int).tolist()
            squares = self.viewport.pixels(at((across + 1j * down)[:, None] + _SQUARE))
            for shade, square in zip(shades, squares, strict=True):
                pygame.draw.polygon(self.surface, shade, square)
            ends = [[c, c + rows * 1j] for c in range(1, columns)]
            ends += [[r * 1j, columns + r * 1j] for r in range(1, rows)]
            faint = self._faded(0.2 if len(ends) <= SMOOTH_LINES else 0.16)
            line = pygame.draw.aaline if len(ends) <= SMOOTH_LINES else pygame.draw.line
            for start, end in self.viewport.pixels(at(np.array(ends, complex))):
                line(self.surface, faint, start, end)
        self._lines(at(_square(rows, columns)), self._faded(0.8), closed=True)
        if self.focus is not None:
            self._lines(at(complex(*divmod(self.focus, columns)[::-1]) + _SQUARE), theme.WHITE, closed=True)

    def _camera(self, sensor: RenderSensor) -> None:
        """Four corner marks, which stay clear of a grid of the same size."""
        corners = self._pixels(sensor, _square(*sensor.shape))
        self._lines(corners, self._faded(0.3), closed=True)
        for k, corner in enumerate(corners):
            bracket = corner + 0.1 * (corners[[k - 1, k, (k + 1) % 4]] - corner)
            self._lines(bracket, self.color)
        if self.focus is not None:
            pixel = complex(*divmod(self.focus, sensor.shape[1])[::-1])
            self._lines(self._pixels(sensor, pixel + _SQUARE), theme.WHITE, closed=True)

    def _border(self, sensor: Any) -> np.ndarray:
        """Of all that a sensor could see, clockwise. A buffer's is an arc if it has a field of view."""
        if isinstance(sensor, BufferSensor):
            turns = np.linspace(0.5, -0.5, 97) * (sensor.fov or math.tau)
            return self.position + sensor.range * 1j * self.axes * np.exp(1j * turns)
        to_world = self._cells if isinstance(sensor, GridSensor) else self._pixels
        return to_world(sensor, _square(*sensor.shape))

    def _cut(self, ends: np.ndarray, border: np.ndarray) -> np.ndarray:
        """The ends of lines from the observer, cut where they leave a grid's or a camera's border."""
        if len(border) != 4:  # a buffer's arc
            return ends
        for corner, edge in zip(border, np.roll(border, -1) - border, strict=True):
            inside, beyond = -((self.position - corner) / edge).imag, ((ends - corner) / edge).imag
            if inside > 0:
                ends = self.position + (ends - self.position) * inside / (inside + beyond.clip(0))
        return ends

    def _in_sight(self, sensor: Any) -> np.ndarray:
        """The outline of what is in a sensor's cone and not hidden, by a fan of rays that occluders stop."""
        border = self._border(sensor)
        length = float(np.abs(border - self.position).max())
        rays = _sight_lines(self.view.world.tags, tuple(sensor.occluders), 2.0 ** np.ceil(np.log2(length)))
        directions, lengths = rays.aim(self.view)[1][0], rays.detect(self.view)[2][0].clip(max=length)
        lengths[np.abs(np.angle(directions / (1j * self.axes))) > (sensor.fov or math.tau) / 2] = 0
        return self._cut(self.position + directions * lengths, border)

    def _links(self, sensor: BufferSensor) -> None:
        """A line to each row's body. One that is only remembered is a ring, which fades with its age."""
        self._lines(self._border(sensor), self._faded(0.3))
        rows, detected = self.panel.reading.values, self.panel.reading.detected
        rows = rows[rows[:, 0] > 0].astype(float)
        if not sensor.encode:  # as the observation has them, with any noise and delay
            x = 1 + len(sensor.tags)  # the column after the tags'
            tags, places = rows[:, 1:x].argmax(axis=1), (rows[:, x] + 1j * rows[:, x + 1]) * sensor.range
        elif detected:
            tags, places = detected[0].records["tag"], detected[0].records["position"]
        else:
            return
        origin, *ends = self.viewport.pixels(self.position + self.axes * np.append(0, places))
        areas = detected[0].area if detected else ()
        for row, (values, tag, end) in enumerate(zip(rows, tags, ends, strict=False)):
            age = float(values[-1]) if sensor.memory else 0
            color = theme.WHITE if row == self.focus else self._faded(0.25 if age else 0.75)
            pygame.draw.aaline(self.surface, color, origin, end)
            if age:
                radius = math.sqrt(areas[row] / math.pi) * self.viewport.scale if row < len(areas) else 0
                color = self._faded(1 - 0.6 * age, self.panel.tag_color(sensor.tags[tag]))
                pygame.draw.aacircle(self.surface, color, end, min(max(radius, 6) + GHOST_GAP, 1e4), 2)

    def _rays(self, sensor: RaySensor) -> None:
        """Each ray is as long as the observation says, in the colour of the tag that it reports."""
        table = self.panel.reading.newest.reshape(len(sensor.angles), -1)[:, : len(sensor.tags) + 2]
        (start,), (directions,) = sensor.aim(self.view)
        origin = self.viewport.pixels(np.array(start))
        ends = start + directions * sensor.length * table[:, -1]
        if any(sensor.offset):
            pygame.draw.aacircle(self.surface, self.color, origin, 2)
        for ray, (row, end) in enumerate(zip(table, self.viewport.pixels(ends), strict=True)):
            hit = self.panel.tag_color(sensor.tags[int(row[:-2].argmax())]) if row[:-2].any() else None
            color = theme.WHITE if ray == self.focus else self._faded(0.3 if row[-2] else 0.9, hit)
            pygame.draw.aaline(self.surface, color, origin, end)
            if not row[-2]:
                pygame.draw.aacircle(
                    self.surface, color, end, min(max(sensor.radius * self.viewport.scale, 3), 1e4), 1
                )


def draw_overlays(overlays: list[Overlay]) -> None:
    """Areas go under all lines."""
    overlays = sorted(overlays, key=lambda overlay: LAYERS.index(overlay.kind))
    for overlay in overlays:
        overlay.fill()
    for overlay in overlays:
        overlay.draw()
