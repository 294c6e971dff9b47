"""The part of the viewer that shows the world."""

from collections.abc import Callable, Mapping

import numpy as np
import pygame
from pygame import Rect

from gridworld_sensors.drawing import theme
from gridworld_sensors.drawing.viewport import Viewport, bounds_of, is_walled
from gridworld_sensors.sensors.view import View
from gridworld_sensors.viewer import parameters
from gridworld_sensors.viewer.backdrop import Backdrop, backdrop_of, draw_backdrop
from gridworld_sensors.viewer.canvas import Canvas
from gridworld_sensors.viewer.legends import Legend, describe_body, entry_name
from gridworld_sensors.viewer.overlays import Overlay, draw_overlays
from gridworld_sensors.viewer.panels.panel import SensorPanel
from gridworld_sensors.viewer.sessions import Session

NOTCH = 1.25  # of the wheel
ZOOMS = (-4, 28)  # notches
SMALLEST_AGENT = 2.5  # its radius in pixels, below which the viewport starts zoomed in
HEADING = 14  # pixels by which the line that shows the observer's heading passes its edge


class WorldPane:
    """The viewport fits the arena, or when zoomed in follows the watched agent."""

    def __init__(self, session: Session) -> None:
        self.session, self.viewport = session, Viewport(Rect(), 0j, 1.0)
        self.zoom: int | None = None
        self.still = False  # while a body is dragged, or the world would slide under the mouse
        self.shows_frame = True  # a wrapped game's own, under its bodies
        self.hidden: set[str] = set()  # overlays, by sensor
        self.overlays: Mapping[SensorPanel, str] = {}  # the kind of each
        self.open_parameters: Callable[[], object] = lambda: None

    @property
    def is_empty(self) -> bool:
        session = self.session
        return session.view is None and session.picture is None and session.caption is None

    def zoom_by(self, right: int, down: int) -> None:
        self.zoom = min(max((self.zoom or 0) - down, ZOOMS[0]), ZOOMS[1])

    def toggle(self, overlay: int) -> None:
        self.hidden ^= {panel.name for panel in list(self.overlays)[overlay : overlay + 1]}

    def toggle_all(self) -> None:
        self.hidden = set() if self.hidden else {panel.name for panel in self.overlays}

    def draw(self, canvas: Canvas, rect: Rect, legend: Legend) -> None:
        session = self.session
        canvas.box(rect, theme.CARD)
        inner = rect.inflate(-2 * canvas.gap, -2 * canvas.gap)
        view, caption, picture = session.view, session.caption, session.picture
        band = 0 if caption is None else canvas.line + canvas.gap // 2
        inner.update(inner.left, inner.top + band, inner.width, inner.height - band)
        if view is not None:
            shown = self.shows_frame and picture is not None
            backdrop = backdrop_of(view.world, picture) if shown else None  # type: ignore[arg-type]
            self._legends(canvas, inner, legend, backdrop)
            canvas.wheels.append((inner, self.zoom_by))
            self._frame(view, inner, backdrop)
            self._contents(canvas, view, backdrop)
            top = self.viewport.rect.top
        else:
            top = inner.top if picture is None else canvas.image(picture, inner).top
        canvas.text(
            caption or "", Rect(inner.left, top - band, inner.width, canvas.line), side="center", bold=True
        )

    def _frame(self, view: View, rect: Rect, backdrop: Backdrop | None) -> None:
        """Settle the viewport's area, scale and centre."""
        world, viewport = view.world, self.viewport
        centre, sides = (backdrop.centre, backdrop.sides) if backdrop else bounds_of(world)
        whole = float(min(rect.size / sides))
        if self.zoom is None:
            radius = world.shapes_of(0).hulls["reach"][view.slots[0]] * whole
            tiny = self.session.simulation is not None and 0 < radius < SMALLEST_AGENT
            self.zoom = min(int(np.log(SMALLEST_AGENT / radius) / np.log(NOTCH)) + 1, ZOOMS[1]) if tiny else 0
        viewport.scale = whole * NOTCH**self.zoom
        snug = (is_walled(world) or backdrop) and self.zoom >= 0
        viewport.rect = Rect(
            0, 0, *(np.minimum(sides * viewport.scale + 1, rect.size) if snug else rect.size)
        )
        viewport.rect.center = rect.center
        half, agent = np.divide(viewport.rect.size, 2 * viewport.scale), view.position[0]
        middle, slack = (centre.real, centre.imag), np.maximum(sides / 2 - half, 0)
        near = agent.clip(middle - slack, middle + slack)
        if not self.still:  # a frame stays in sight, even if faulty glue puts the agent far from it
            viewport.centre = complex(*(near if backdrop else near.clip(agent - half, agent + half)))

    def _contents(self, canvas: Canvas, view: View, backdrop: Backdrop | None) -> None:
        world, viewport, surface = view.world, self.viewport, canvas.surface
        mouse = canvas.mouse if canvas.hovers(viewport.rect) else None
        if mouse and (slot := viewport.body_at(world, mouse)) is not None:
            canvas.focus = describe_body(world, slot)
        surface.set_clip(viewport.rect)
        surface.fill(theme.FLOOR)
        if backdrop:
            draw_backdrop(surface, viewport, backdrop)
            self._overlays(canvas)
            viewport.trace(surface, world)
        else:
            ground, rest = viewport.layers(world)
            viewport.draw(surface, world, ground)
            self._overlays(canvas)
            viewport.draw(surface, world, rest, self.session.finished)
            viewport.write_labels(surface, world, canvas.bold)
        _mark_observer(surface, viewport, view)
        for slot in canvas.focus.slots[:100]:
            viewport.ring(surface, world, slot, theme.WHITE)
        surface.set_clip(None)

    def _overlays(self, canvas: Canvas) -> None:
        """They are drawn on black and added as light, so that the ground shows through."""
        layer, rect = canvas.layer, self.viewport.rect
        layer.set_clip(rect)
        layer.fill(theme.BLACK)
        hidden = self.hidden - {canvas.focus.sensor}
        shown = [
            Overlay(canvas, self.viewport, *each)
            for each in self.overlays.items()
            if each[0].name not in hidden
        ]
        draw_overlays(shown)
        canvas.surface.blit(layer, rect, rect, pygame.BLEND_RGB_ADD)

    def _legends(self, canvas: Canvas, rect: Rect, legend: Legend, backdrop: Backdrop | None) -> None:
        """Write lines at the foot of `rect`, from the last upward, and shrink it to what is left."""

        def line(heading: str = "") -> Rect:
            rect.height -= canvas.line
            place = Rect(rect.left, rect.bottom + canvas.gap // 2, rect.width, canvas.line)
            if heading:
                canvas.take(place, heading, theme.FAINT)
            return place

        if values := parameters.summaries(self.session.simulation):
            canvas.chips(
                line("parameters (M)"), values, lambda _: (None, True), lambda _: self.open_parameters()
            )
        if backdrop and backdrop.is_guess:
            canvas.text("The frame's place is a guess: give arena=", line(), theme.NOTICE)
        if shown := list(self.overlays.items()):
            canvas.chips(
                line("overlays"),
                [f"{number} {panel.name}" for number, (panel, _) in enumerate(shown, 1)],
                lambda index: (theme.OVERLAYS[shown[index][1]], shown[index][0].name not in self.hidden),
                self.toggle,
            )
        colors = list(legend.values())
        canvas.chips(line(), [entry_name(*entry) for entry in legend], lambda index: (colors[index], True))
        rect.height -= canvas.gap // 2


def _mark_observer(surface: pygame.Surface, viewport: Viewport, view: View) -> None:
    """A ring, and a line along its heading unless its body shows that."""
    world, slot, color = view.world, int(view.slots[0]), theme.mix(theme.FLOOR, theme.WHITE, 0.8)
    viewport.ring(surface, world, slot, color)
    hull, observer = world.shapes_of(0).hulls[slot], view.records[0]
    if not hull["pointed"]:
        ahead = 1j * observer["axes"] * np.array([0, hull["reach"] + HEADING / viewport.scale])
        pygame.draw.aaline(surface, theme.WHITE, *viewport.pixels(observer["position"] + ahead))
