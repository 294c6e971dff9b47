"""One whole frame: the heading, the world, and the panels."""

import functools

import numpy as np
import pygame
from pygame import Rect

from gridworld_sensors.viewer import layout, theme
from gridworld_sensors.viewer.canvas import Canvas
from gridworld_sensors.viewer.chart import Chart, describe_body, tag_legend
from gridworld_sensors.viewer.overlays import LAYERS, Overlay, overlay_kind
from gridworld_sensors.viewer.panels import panel_for
from gridworld_sensors.viewer.panels.bars import RewardPanel
from gridworld_sensors.viewer.panels.cells import CellsPanel
from gridworld_sensors.viewer.panels.panel import Panel, SensorPanel
from gridworld_sensors.viewer.session import Session

SIZE = (1280, 720)
SMALLEST = (640, 480)


class Screen:
    """Draws a session, with no need of a display."""

    def __init__(self, session: Session, size: tuple[int, int]) -> None:
        self.session, self.chart, self.reward = session, Chart(), RewardPanel()
        self.hidden: set[str] = set()  # overlays, by sensor
        self.enlarged: str | None = None
        self.first_row = 0
        self.legend: dict[str, theme.Color] = {}
        self.places: list[tuple[Panel, Rect]] = []
        self._panels: dict[tuple[str, tuple[str, ...], tuple[int, ...]], SensorPanel] = {}
        self.resize(size)
        self._gather()

    def resize(self, size: tuple[int, int]) -> None:
        size = max(size[0], SMALLEST[0]), max(size[1], SMALLEST[1])
        self.canvas = Canvas(size, max(round(13 * min(size[0] / SIZE[0], size[1] / SIZE[1]) ** 0.75), 11))

    def _gather(self) -> None:
        """A panel for each reading. Agents with like sensors share them, and so keep their settings."""
        view = self.session.view
        self.legend |= (
            tag_legend(view.world) if view is not None else {}
        ) | self.legend  # first colours stay
        self.panels: list[SensorPanel] = []
        for reading in self.session.readings:
            key = reading.name, tuple(reading.spec.channels), reading.spec.shape
            if key not in self._panels:
                self._panels[key] = panel_for(reading, self.legend)
            self._panels[key].reading = reading
            self.panels.append(self._panels[key])
        self.panels.sort(key=lambda panel: (not isinstance(panel, CellsPanel), not panel.wide))
        self.overlays = {panel: kind for panel in self.panels if (kind := overlay_kind(panel.reading))}
        self.reward.score = self.session.score

    def _areas(self) -> tuple[Rect, Rect, Rect]:
        """Those of the heading, the world and the panels."""
        gap, whole = self.canvas.gap, self.canvas.surface.get_rect()
        heading = Rect(2 * gap, 0, whole.width - 4 * gap, self.canvas.line + 2 * gap)
        world = Rect(gap, heading.bottom, 0, whole.height - heading.bottom - gap)
        if self.session.view is not None or self.session.picture is not None:
            world.width = min(whole.width // 2, whole.height * 5 // 4)
        left = world.right + gap if world.width else gap
        return heading, world, Rect(left, world.top, whole.width - left - gap, world.height)

    def shortfall(self) -> int:
        """The height that is lacking for every panel to show."""
        side, line, gap = self._areas()[2], self.canvas.line, self.canvas.gap
        rows = layout.rows_of([*self.panels, self.reward], side.width, line)
        return max(sum(layout.height_of(row, line, gap) for row in rows) + line - side.height, 0)

    def draw(self, mouse: tuple[int, int] | None = None, status: str = "", hint: str = "") -> pygame.Surface:
        canvas = self.canvas
        self._gather()
        canvas.begin(mouse)
        canvas.surface.fill(theme.BACK)
        heading, world, side = self._areas()
        self._heading(canvas, heading, status, hint)
        # What the mouse is over goes first, so that the other part can mark it.
        parts = [(self._side, side), (self._world, world)]
        for draw, rect in parts[:: -1 if canvas.hovers(world) else 1]:
            if rect.width:
                draw(canvas, rect)
        if canvas.focus.title:
            canvas.sheet(canvas.focus.title, canvas.focus.rows, mouse)
        return canvas.surface

    def pixels(self) -> np.ndarray:
        """The last frame drawn: (height, width, 3)."""
        surface = self.canvas.surface
        return np.frombuffer(pygame.image.tobytes(surface, "RGB"), np.uint8).reshape(
            -1, surface.get_width(), 3
        )

    def _heading(self, canvas: Canvas, rect: Rect, status: str, hint: str) -> None:
        session = self.session
        canvas.take(rect, f"return {theme.number(session.score.total, 6)}", theme.TEXT, "midright", bold=True)
        canvas.take(rect, f"episode {session.episode}, step {session.steps}", theme.DIM, "midright")
        for notice in filter(None, (session.ending, status)):
            canvas.take(rect, notice, theme.NOTICE, "midright", bold=True)
        who = f"{session.agents[session.watched]}: " if len(session.agents) > 1 else ""
        title = Rect(rect.topleft, (rect.width // 2, rect.height))
        used = canvas.text(session.title, title, bold=True).width + 2 * canvas.gap
        rect.update(rect.left + used, rect.top, rect.width - used, rect.height)
        canvas.take(rect, who + session.driver, theme.POSITIVE)
        if canvas.plain.width(hint) <= rect.width:
            canvas.text(hint, rect, theme.FAINT)

    def _world(self, canvas: Canvas, rect: Rect) -> None:
        canvas.box(rect, theme.CARD)
        inner, view = rect.inflate(-2 * canvas.gap, -2 * canvas.gap), self.session.view
        if view is None:
            canvas.image(self.session.picture, inner)
            return
        inner.height -= 2 * canvas.line + canvas.gap // 2
        self._legends(canvas, Rect(inner.left, inner.bottom + canvas.gap, inner.width, canvas.line))
        canvas.wheels.append((inner, self.chart.zoom_by))
        self.chart.frame(view, inner)
        inner = self.chart.rect
        canvas.surface.fill(theme.FLOOR, inner)
        slot = self.chart.body_at(view.world, canvas.mouse) if canvas.mouse and canvas.hovers(inner) else None
        if slot is not None:
            canvas.focus = describe_body(view.world, slot)
        canvas.surface.set_clip(inner)
        for panel, kind in sorted(self.overlays.items(), key=lambda item: LAYERS.index(item[1])):
            if panel.name not in self.hidden or panel.name == canvas.focus.sensor:
                Overlay(canvas, self.chart, panel, kind).draw()
        self.chart.draw_bodies(canvas, view)
        for slot in canvas.focus.slots[:100]:
            self.chart.ring(canvas, view.world, slot, theme.WHITE)
        canvas.surface.set_clip(None)

    def _legends(self, canvas: Canvas, line: Rect) -> None:
        colors, shown = list(self.legend.values()), list(self.overlays.items())
        canvas.chips(line, list(self.legend), lambda index: (colors[index], True))
        line = line.move(0, canvas.line)
        if self.session.action and line.width > 25 * canvas.line:
            line.width -= 8 * canvas.line
            action = Rect(line.topright, (8 * canvas.line, canvas.line))
            canvas.text(f"action: {self.session.action}", action, theme.DIM, "midright")
        if shown:
            canvas.take(line, "overlays", theme.FAINT)
        canvas.chips(
            line,
            [f"{number} {panel.name}" for number, (panel, _) in enumerate(shown, 1)],
            lambda index: (theme.OVERLAYS[shown[index][1]], shown[index][0].name not in self.hidden),
            self.toggle,
        )

    def _side(self, canvas: Canvas, rect: Rect) -> None:
        panels: list[Panel] = [*self.panels, self.reward]
        alone = [panel for panel in panels if panel.name == self.enlarged]
        rows = [alone] if alone else layout.rows_of(panels, rect.width, canvas.line)
        self.places = layout.arrange(rows, rect, canvas.line, canvas.gap)
        if len(self.places) < len(panels) and not alone:
            self._page(canvas, rect, rows)
        for panel, place in self.places:
            canvas.buttons.append((panel.draw(canvas, place), functools.partial(self.enlarge, panel.name)))

    def _page(self, canvas: Canvas, rect: Rect, rows: list[list[Panel]]) -> None:
        """Place the rows from `first_row` on, above a line that names the other panels."""
        foot = Rect(
            rect.left + canvas.gap, rect.bottom - canvas.line, rect.width - 2 * canvas.gap, canvas.line
        )
        rect.height -= canvas.line + canvas.gap // 2
        self.first_row %= len(rows)
        self.places = layout.arrange(rows[self.first_row :], rect, canvas.line, canvas.gap)
        others = [panel.name for row in rows for panel in row if panel not in dict(self.places)]
        canvas.text(f"Page Down: {', '.join(others)}", foot, theme.DIM)
        canvas.buttons.append((foot, lambda: self.page(1)))

    def page(self, rows: int) -> None:
        self.first_row += rows

    def enlarge(self, name: str) -> None:
        self.enlarged = None if self.enlarged == name else name

    def toggle(self, overlay: int) -> None:
        self.hidden ^= {panel.name for panel in list(self.overlays)[overlay : overlay + 1]}

    def toggle_all(self) -> None:
        self.hidden = set() if self.hidden else {panel.name for panel in self.overlays}
