"""One whole frame: the heading, the world, and the panels."""

import functools
from typing import Any

import pygame
from pygame import Rect

from gridworld_sensors.drawing import theme
from gridworld_sensors.geometry.arrays import NONE
from gridworld_sensors.viewer import layout
from gridworld_sensors.viewer.canvas import Canvas
from gridworld_sensors.viewer.legends import Legend, channel_colors, legend_of
from gridworld_sensors.viewer.overlays import overlay_kind
from gridworld_sensors.viewer.panels import panel_for
from gridworld_sensors.viewer.panels.bars import RewardPanel
from gridworld_sensors.viewer.panels.cells import CellsPanel
from gridworld_sensors.viewer.panels.panel import Panel, SensorPanel
from gridworld_sensors.viewer.sessions import Session
from gridworld_sensors.viewer.world_pane import WorldPane

SIZE = (1280, 720)
SMALLEST = (640, 480)


class Screen:
    """Draws a session, with no need of a display."""

    def __init__(self, session: Session, size: tuple[int, int]) -> None:
        self.session, self.world, self.reward = session, WorldPane(session), RewardPanel()
        self.enlarged: str | None = None
        self.first_row = 0
        self.legend: Legend = {}
        self.places: list[tuple[Panel, Rect]] = []
        self._panels: dict[tuple, SensorPanel] = {}
        self._colors: dict[int, dict[str, theme.Color]] = {}  # of channels, by the observer's team
        self.resize(size)
        self._gather()

    @property
    def surface(self) -> pygame.Surface:
        return self.canvas.surface

    def resize(self, size: tuple[int, int]) -> None:
        size = max(size[0], SMALLEST[0]), max(size[1], SMALLEST[1])
        self.canvas = Canvas(size, max(round(13 * min(size[0] / SIZE[0], size[1] / SIZE[1]) ** 0.75), 11))

    def _gather(self) -> None:
        """A panel for each reading. Teammates with like sensors share them, and so keep their settings."""
        view, team = self.session.view, NONE
        if view is not None:
            team = int(view.world.records["team"][0, view.slots[0]])
            if not (self.legend and self.session.simulation):  # a scene's never changes
                self.legend |= legend_of(view.world) | self.legend  # the first colours stay
        colors = self._colors.setdefault(team, {})
        colors |= channel_colors(self.legend, team)
        self.panels: list[SensorPanel] = []
        for reading in self.session.readings:
            key = team, reading.name, tuple(reading.spec.channels), reading.spec.shape, reading.spec.dtype
            if key not in self._panels:
                self._panels[key] = panel_for(reading, colors)
            self._panels[key].reading = reading
            self.panels.append(self._panels[key])
        self.panels.sort(key=lambda panel: (not isinstance(panel, CellsPanel), not panel.wide))
        self.world.overlays = {panel: kind for panel in self.panels if (kind := overlay_kind(panel.reading))}
        self.reward.score = self.session.score

    def _areas(self) -> tuple[Rect, Rect, Rect]:
        """Those of the heading, the world and the panels."""
        gap, whole = self.canvas.gap, self.canvas.surface.get_rect()
        heading = Rect(2 * gap, 0, whole.width - 4 * gap, self.canvas.line + 2 * gap)
        world = Rect(gap, heading.bottom, 0, whole.height - heading.bottom - gap)
        if not self.world.is_empty:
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
        parts: list[tuple[Any, Rect]] = [
            (self._side, side),
            (functools.partial(self.world.draw, legend=self.legend), world),
        ]
        if canvas.hovers(world):
            parts.reverse()
        for draw, rect in parts:
            if rect.width:
                draw(canvas, rect)
        if canvas.focus.title:
            canvas.sheet(canvas.focus.title, canvas.focus.rows, mouse)
        return canvas.surface

    def _heading(self, canvas: Canvas, rect: Rect, status: str, hint: str) -> None:
        session = self.session
        canvas.take(rect, f"return {theme.number(session.score.total, 6)}", theme.TEXT, "midright", bold=True)
        canvas.take(rect, f"episode {session.episode}, step {session.steps}", theme.DIM, "midright")
        for notice in filter(None, (session.ending, status)):
            canvas.take(rect, notice, theme.NOTICE, "midright", bold=True)
        title = Rect(rect.topleft, (rect.width // 2, rect.height))
        used = canvas.text(session.title, title, bold=True).width + 2 * canvas.gap
        rect.update(rect.left + used, rect.top, rect.width - used, rect.height)
        canvas.take(rect, ": ".join(filter(None, (session.watched_name, session.driver))), theme.POSITIVE)
        if session.demonstrations:
            canvas.take(rect, f"{session.demonstrations.episodes} saved", theme.NOTICE)
        for words, color in (
            (hint, theme.FAINT),
            (session.action and f"action: {session.action}", theme.DIM),
        ):
            if words and canvas.plain.width(words) <= rect.width:
                canvas.take(rect, words, color)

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
