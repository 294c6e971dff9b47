"""The world from above, with smooth edges."""

import cmath
import math
from collections.abc import Iterable

import numpy as np
import pygame
from pygame import Rect

from gridworld_sensors.sensors.view import View
from gridworld_sensors.viewer import theme
from gridworld_sensors.viewer.canvas import Canvas, Focus, listing
from gridworld_sensors.viewer.theme import Color
from gridworld_sensors.world.bodies import Bodies
from gridworld_sensors.world.world import World

GRIP = 4  # pixels by which the mouse may miss a body
RIM = 0.025  # of an arena's size: how much of its walls shows
ZOOMS = (-4, 16)  # notches of the wheel


class Chart:
    """Maps between the world and an area of the canvas. It fits the arena, or follows the watched agent."""

    def __init__(self) -> None:
        self.rect, self.scale, self.centre, self.zoom = Rect(), 1.0, 0j, 0
        self.still = False  # while a body is dragged, or the world would slide under the mouse

    def frame(self, view: View, rect: Rect) -> None:
        world = view.world
        centre, size = world.arena
        sides = np.maximum(size or 0, np.max(size or 1) / 1000)
        walled = isinstance(world, World) and world.scene.walls
        if isinstance(world, World) and walled:
            sides = np.minimum(sides, np.add(world.size, max(world.size) * RIM))
        self.scale = float(min(rect.size / sides)) * 1.25**self.zoom
        room = np.minimum(sides * self.scale + 1, rect.size) if walled and self.zoom >= 0 else rect.size
        self.rect = Rect(0, 0, *room)
        self.rect.center = rect.center
        half, eye = np.divide(self.rect.size, 2 * self.scale), view.position[0]
        middle = centre.real, centre.imag
        slack = np.maximum(sides / 2 - half, 0)
        if not self.still:
            self.centre = complex(*eye.clip(middle - slack, middle + slack).clip(eye - half, eye + half))

    def zoom_by(self, right: int, down: int) -> None:
        self.zoom = min(max(self.zoom - down, ZOOMS[0]), ZOOMS[1])

    def pixels(self, points: Iterable[complex] | np.ndarray) -> list:
        """Points of the world, in an array of any shape, as (x, y) on the canvas."""
        moved = (np.asarray(points) - self.centre).conjugate() * self.scale + complex(*self.rect.center)
        return moved[..., None].view(float).clip(-1e5, 1e5).tolist()

    def place(self, pixel: tuple[int, int]) -> complex:
        return self.centre + (complex(*pixel) - complex(*self.rect.center)).conjugate() / self.scale

    def in_sight(self, points: np.ndarray, reach: np.ndarray | float) -> np.ndarray:
        away = points - self.centre
        width, height = np.divide(self.rect.size, 2 * self.scale)
        return (np.abs(away.real) <= width + reach) & (np.abs(away.imag) <= height + reach)

    def body_at(self, world: Bodies, pixel: tuple[int, int]) -> int | None:
        """The slot of the smallest body under a pixel."""
        away = np.abs(world.records["position"][0] - self.place(pixel))
        near = world.alive[0] & (away <= world.shapes_of(0).forms["reach"] + GRIP / self.scale)
        for slot in world.drawing_order(0)[near[world.drawing_order(0)]][::-1]:
            spokes = np.array(self.outline(world, slot, GRIP)) @ (1, 1j) - complex(*pixel)
            if ((spokes * np.roll(spokes, 1).conjugate()).imag < 1e-6).all():  # on one side of every edge
                return int(slot)
        return None

    def draw_bodies(self, canvas: Canvas, view: View) -> None:
        world, surface = view.world, canvas.surface
        bodies, forms = world.records[0], world.shapes_of(0).forms
        order = world.drawing_order(0)
        order = order[(bodies["alive"] & self.in_sight(bodies["position"], forms["reach"]))[order]]
        centres, colors = self.pixels(bodies["position"][order]), bodies["color"][order].tolist()
        radii = (forms["radius"][order] * self.scale).tolist()
        rounds = (forms["last"] - forms["first"] == 1) & (
            world.shapes_of(0).corners["point"][forms["first"]] == 0
        )
        for slot, centre, color, radius in zip(order.tolist(), centres, colors, radii, strict=True):
            if rounds[slot]:
                pygame.draw.aacircle(surface, color, centre, min(max(radius, 1.5), 1e4))
            else:
                _fill(surface, color, self.outline(world, slot))
        for slot in order[forms["pointed"][order]]:
            self._arrow(canvas, bodies[slot], forms["reach"][slot])
        self._labels(canvas, world, order)
        self.ring(canvas, world, int(view.slots[0]), theme.mix(theme.FLOOR, theme.WHITE, 0.7))

    def outline(self, world: Bodies, slot: int, margin: float = 0.0) -> list:
        """A body's edge on the canvas, grown by `margin` pixels."""
        form, core = world.shapes_of(0).forms[slot], _core(world, slot)
        radius = form["radius"] + margin / self.scale
        if radius * self.scale < 0.5 and len(core) > 2:
            return self.pixels(core)
        after = np.angle(world.shapes_of(0).corners["normal"][form["first"] : form["last"]])
        after += world.angle[0, slot]
        before = np.roll(after, 1)
        bends = (after - before) % math.tau if len(core) > 1 else np.array([math.tau])
        arcs = before[:, None] + bends[:, None] * np.linspace(0, 1, max(48 // len(core), 3))
        return self.pixels((core[:, None] + max(radius, 0.5 / self.scale) * np.exp(1j * arcs)).ravel())

    def ring(self, canvas: Canvas, world: Bodies, slot: int, color: Color) -> None:
        pygame.draw.aalines(canvas.surface, color, True, self.outline(world, slot, 3))

    def _arrow(self, canvas: Canvas, body: np.void, reach: float) -> None:
        size = max(reach - 1.5 / self.scale, 0)  # less what smoothing adds
        dart = np.array([0.72j, -0.5 - 0.45j, -0.15j, 0.5 - 0.45j]) * cmath.rect(size, body["angle"])
        _fill(
            canvas.surface, theme.mix(theme.BACK, body["color"], 0.15), self.pixels(body["position"] + dart)
        )

    def _labels(self, canvas: Canvas, world: Bodies, slots: np.ndarray) -> None:
        if not isinstance(world, World) or world.scene.label is None:
            return
        values = world[world.scene.label][0].reshape(world.count, -1)[:, 0]
        for slot in slots[values[slots] != 0]:
            text = theme.number(float(values[slot]))
            place = Rect(0, 0, canvas.bold.width(text), canvas.line)
            place.center = self.pixels(world.records["position"][0, slot])
            covered = 2 * world.shapes_of(0).forms["reach"][slot] * self.scale >= max(place.width, canvas.gap)
            dark = covered and np.dot(world.color[0, slot], (0.3, 0.6, 0.1)) > 100
            if self.rect.contains(place):
                canvas.text(text, place, theme.BACK if dark else theme.WHITE, "center", bold=True)


def _fill(surface: pygame.Surface, color: Color, outline: list) -> None:
    """pygame fills between whole pixels, so the smooth edge must run between the same ones."""
    points = np.rint(outline).tolist()
    pygame.draw.polygon(surface, color, points)
    pygame.draw.aalines(surface, color, True, points)


def _core(world: Bodies, slot: int) -> np.ndarray:
    form, body = world.shapes_of(0).forms[slot], world.records[0, slot]
    points = world.shapes_of(0).corners["point"][form["first"] : form["last"]]
    return body["position"] + points * cmath.rect(1, body["angle"])


def describe_body(world: Bodies, slot: int) -> Focus:
    body = world.records[0, slot]
    rows = [(name, f"{body[name].real:.2f}, {body[name].imag:.2f}") for name in ("position", "velocity")]
    rows.append(("angle", f"{math.remainder(body['angle'], math.tau):.2f}"))
    fields = (
        [name for name in world.scene.body_fields if world[name].ndim == 2]
        if isinstance(world, World)
        else []
    )
    rows += listing(fields, np.array([world[name][0, slot] for name in fields], float))
    return Focus(world.tags[body["tag"]], rows, [slot])


def tag_legend(world: Bodies) -> dict[str, Color]:
    """The colour of each tag that a body has, or in a scene may come to have."""
    if isinstance(world, World):
        return {tag: tuple(map(int, color)) for tag, color in world.scene.layout.colors.items()}
    tags, first = np.unique(world.records["tag"][0], return_index=True)
    return {
        world.tags[tag]: tuple(world.color[0, slot].tolist()) for tag, slot in zip(tags, first, strict=True)
    }
