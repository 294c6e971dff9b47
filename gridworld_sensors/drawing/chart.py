"""One world from above, with smooth edges: for people, where the camera's picture is for agents."""

import cmath
import math
from collections.abc import Iterable

import numpy as np
import pygame
from pygame import Rect

from gridworld_sensors.drawing import theme
from gridworld_sensors.drawing.text import Typeface
from gridworld_sensors.drawing.theme import Color
from gridworld_sensors.world.bodies import Bodies
from gridworld_sensors.world.world import World

GRIP = 4  # pixels by which the mouse may miss a body
RIM = 0.025  # of an arena's size: how much of its walls shows
DART = np.array([0.72j, -0.5 - 0.45j, -0.15j, 0.5 - 0.45j])  # marks the way that an agent faces
CROSS = 0.5 * np.array([[-1 - 1j, 1 + 1j], [-1 + 1j, 1 - 1j]])  # marks where one finished


def is_walled(world: Bodies) -> bool:
    return isinstance(world, World) and world.scene.walls


def bounds_of(world: Bodies) -> tuple[complex, np.ndarray]:
    """The centre, and the width and height, of what is worth showing."""
    centre, size = world.arena
    sides = np.maximum(size or 0, np.max(size or 1) / 1000)
    if isinstance(world, World) and world.scene.walls:
        sides = np.minimum(sides, np.add(world.size, max(world.size) * RIM))
    return centre, sides


class Chart:
    """Maps the first world of a batch to an area of a surface, and draws its bodies there."""

    def __init__(self, rect: Rect, centre: complex, scale: float) -> None:
        self.rect, self.centre, self.scale = rect, centre, scale  # pixels to a unit

    def pixels(self, points: Iterable[complex] | np.ndarray) -> list:
        """Points of the world, in an array of any shape, as (x, y) on the surface."""
        moved = (np.asarray(points) - self.centre).conjugate() * self.scale + complex(*self.rect.center)
        return moved[..., None].view(float).clip(-1e5, 1e5).tolist()

    def place(self, pixel: tuple[int, int]) -> complex:
        return self.centre + (complex(*pixel) - complex(*self.rect.center)).conjugate() / self.scale

    def in_sight(self, points: np.ndarray, reach: np.ndarray | float) -> np.ndarray:
        away = points - self.centre
        width, height = np.divide(self.rect.size, 2 * self.scale)
        return (np.abs(away.real) <= width + reach) & (np.abs(away.imag) <= height + reach)

    def shown(self, world: Bodies) -> np.ndarray:
        """The slots in sight, in the camera's order: the ground and then the rest, each largest first."""
        bodies, forms = world.records[0], world.shapes_of(0).forms
        slots = np.flatnonzero(bodies["alive"] & self.in_sight(bodies["position"], forms["reach"]))
        area, ground = forms["area"][slots], forms["decor"][slots]
        if forms["decor"].any():  # markings lie on pads, which are the triggers larger than any agent
            ground |= forms["trigger"][slots] & (area > forms["area"][forms["pointed"]].max(initial=0))
        return slots[np.lexsort((-area, ~ground))]

    def body_at(self, world: Bodies, pixel: tuple[int, int]) -> int | None:
        """The slot of the topmost body under a pixel."""
        slots = self.shown(world)
        away = np.abs(world.records["position"][0, slots] - self.place(pixel))
        for slot in slots[away <= world.shapes_of(0).forms["reach"][slots] + GRIP / self.scale][::-1]:
            spokes = np.array(self.outline(world, slot, GRIP)) @ (1, 1j) - complex(*pixel)
            if ((spokes * np.roll(spokes, 1).conjugate()).imag < 1e-6).all():  # on one side of every edge
                return int(slot)
        return None

    def outline(self, world: Bodies, slot: int, margin: float = 0.0) -> list:
        """A body's edge on the surface, grown by `margin` pixels."""
        (forms, corners), body = world.shapes_of(0), world.records[0, slot]
        own = corners[forms["first"][slot] : forms["last"][slot]]
        core = body["position"] + own["point"] * cmath.rect(1, body["angle"])
        after = np.angle(own["normal"]) + body["angle"]
        before = np.concatenate([after[-1:], after[:-1]])
        bends = (after - before) % math.tau if len(core) > 1 else np.array([math.tau])
        steps = max(48 // len(core), 3)
        arcs = before[:, None] + bends[:, None] * (np.arange(steps) / (steps - 1))
        radius = max(forms["radius"][slot] + margin / self.scale, 0.5 / self.scale)
        return self.pixels((core[:, None] + radius * np.exp(1j * arcs)).ravel())

    def draw(self, surface: pygame.Surface, world: Bodies, finished: Iterable[int] = ()) -> None:
        """Fill every body in its colour. The agents in `finished` leave a cross."""
        bodies, forms, slots = world.records[0], world.shapes_of(0).forms, self.shown(world)
        for slot, color, radius, core in self._shapes(world, slots):
            if len(core) == 1:
                pygame.draw.aacircle(surface, color, core[0], min(max(radius, 1.5), 1e4))
            elif radius >= 1 or (radius >= 0.5 and len(core) > 2):
                _fill(surface, color, self.outline(world, slot))
            elif len(core) == 2:
                pygame.draw.aaline(surface, color, *core)
            else:
                _fill(surface, color, core)
        for slot in finished:
            body, color = bodies[slot], theme.mix(theme.FLOOR, bodies["color"][slot], 0.8)
            self.ring(surface, world, slot, color, 0)
            for ends in self.pixels(body["position"] + CROSS * forms["reach"][slot]):
                pygame.draw.aaline(surface, color, *ends)
        for slot in slots[forms["pointed"][slots]]:
            body, size = bodies[slot], max(forms["reach"][slot] - 1.5 / self.scale, 0)  # smoothing adds some
            dart = self.pixels(body["position"] + DART * cmath.rect(size, body["angle"]))
            _fill(surface, theme.mix(theme.BACK, body["color"], 0.15), dart)

    def trace(self, surface: pygame.Surface, world: Bodies) -> None:
        """Outline every body in its colour, so that what lies under it shows."""
        for slot, color, radius, core in self._shapes(world, self.shown(world)):
            if len(core) == 1:
                pygame.draw.aacircle(surface, color, core[0], min(max(radius, 2), 1e4), 2)
            else:
                pygame.draw.aalines(surface, color, True, core if radius < 0.5 else self.outline(world, slot))

    def _shapes(self, world: Bodies, slots: np.ndarray) -> Iterable[tuple[int, Color, float, list]]:
        """Each body's slot and colour, and in pixels its radius and the corners of its core."""
        (forms, corners), bodies = world.shapes_of(0), world.records[0, slots]
        sizes = forms["last"][slots] - forms["first"][slots]
        ends, owners = sizes.cumsum(), np.arange(len(slots)).repeat(sizes)
        own = corners["point"][np.arange(len(owners)) + (forms["last"][slots] - ends)[owners]]
        points = self.pixels(bodies["position"][owners] + own * np.exp(1j * bodies["angle"])[owners])
        cores = (points[start:end] for start, end in zip((ends - sizes).tolist(), ends.tolist(), strict=True))
        radii = (forms["radius"][slots] * self.scale).tolist()
        return zip(slots.tolist(), bodies["color"].tolist(), radii, cores, strict=True)

    def ring(self, surface: pygame.Surface, world: Bodies, slot: int, color: Color, margin: int = 3) -> None:
        pygame.draw.aalines(surface, color, True, self.outline(world, slot, margin))

    def write_labels(self, surface: pygame.Surface, world: Bodies, face: Typeface) -> None:
        """The scene's `label` field, on each body where it is not zero."""
        if not isinstance(world, World) or world.scene.label is None:
            return
        values, slots = world[world.scene.label][0].reshape(world.count, -1)[:, 0], self.shown(world)
        for slot in slots[values[slots] != 0]:
            text = theme.number(float(values[slot]))
            place = Rect(0, 0, face.width(text), face.height)
            place.center = self.pixels(world.records["position"][0, slot])
            across = 2 * world.shapes_of(0).forms["reach"][slot] * self.scale
            dark = across >= max(place.width, 8) and np.dot(world.color[0, slot], (0.3, 0.6, 0.1)) > 100
            if self.rect.contains(place):
                face.write(surface, text, place, theme.BACK if dark else theme.WHITE, "center")


def _fill(surface: pygame.Surface, color: Color, outline: list) -> None:
    """pygame fills between whole pixels, so the smooth edge must run between the same ones."""
    points = [(round(x), round(y)) for x, y in outline]
    if len(points) == 4:
        (x0, y0), (x1, y1), (x2, y2), (x3, y3) = points
        if (x0, y1, x2, y3) == (x1, y2, x3, y0) or (y0, x1, y2, x3) == (y1, x2, y3, x0):  # an upright box
            upright = Rect(min(x0, x2), min(y0, y2), abs(x2 - x0) + 1, abs(y2 - y0) + 1)
            surface.fill(color, upright.clip(surface.get_clip()))
            return
    pygame.draw.polygon(surface, color, points)
    pygame.draw.aalines(surface, color, True, points)
