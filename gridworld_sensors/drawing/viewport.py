"""One world from above, with smooth edges: for people, where the camera's picture is for agents."""

import cmath
import itertools
import math
from collections.abc import Iterable

import numpy as np
import pygame
from pygame import Rect

from gridworld_sensors.drawing import theme
from gridworld_sensors.drawing.text import Typeface
from gridworld_sensors.drawing.theme import Color
from gridworld_sensors.geometry.arrays import NONE
from gridworld_sensors.world.bodies import Bodies
from gridworld_sensors.world.colors import team_color
from gridworld_sensors.world.world import World

GRIP = 4  # pixels by which the mouse may miss a body
RIM = 0.025  # of an arena's size: how much of its walls shows
SMALL = 1_600  # pixels. A polygon in a box this small would look lumpy with its corners on whole pixels,
SAMPLES = 4  # so it is drawn this many times larger, and shrunk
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


def corners_of(world: Bodies, slots: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where the corners of some bodies' cores are, body after body, and how many each has."""
    (hulls, corners), bodies = world.shapes_of(0), world.records[0, slots]
    sizes = hulls["last"][slots] - hulls["first"][slots]
    own = corners["point"][np.arange(sizes.sum()) + (hulls["last"][slots] - sizes.cumsum()).repeat(sizes)]
    return bodies["position"].repeat(sizes) + own * np.exp(1j * bodies["angle"]).repeat(sizes), sizes


def colors_of(world: Bodies, bodies: np.ndarray) -> list:
    """The colours of some of a world's records. A wrapped game's carry their tags', even on a team."""
    colors = bodies["color"].tolist()
    if world.sided and not isinstance(world, World):
        for row in np.flatnonzero(bodies["team"] != NONE):
            if (tag := world.tags[bodies["tag"][row]]) in world.sided:
                colors[row] = team_color(tag, int(bodies["team"][row]))
    return colors


class Viewport:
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

    def layers(self, world: Bodies) -> tuple[np.ndarray, np.ndarray]:
        """The slots in sight, in the camera's order: the ground and the rest, each largest first."""
        bodies, hulls = world.records[0], world.shapes_of(0).hulls
        slots = np.flatnonzero(bodies["alive"] & self.in_sight(bodies["position"], hulls["reach"]))
        slots = slots[np.argsort(-hulls["area"][slots], kind="stable")]
        ground = hulls["decor"][slots]
        if hulls["decor"].any():  # markings lie on pads, which are the triggers larger than any agent
            largest = hulls["area"][hulls["pointed"]].max(initial=0)
            ground |= hulls["trigger"][slots] & (hulls["area"][slots] > largest)
        return slots[ground], slots[~ground]

    def shown(self, world: Bodies) -> np.ndarray:
        return np.concatenate(self.layers(world))

    def body_at(self, world: Bodies, pixel: tuple[int, int]) -> int | None:
        """The slot of the topmost body under a pixel."""
        slots = self.shown(world)
        away = np.abs(world.records["position"][0, slots] - self.place(pixel))
        for slot in slots[away <= world.shapes_of(0).hulls["reach"][slots] + GRIP / self.scale][::-1]:
            spokes = np.array(self.outline(world, slot, GRIP)) @ (1, 1j) - complex(*pixel)
            if abs(np.angle(spokes * np.roll(spokes, 1).conjugate()).sum()) > 1:  # the edge goes round it
                return int(slot)
        return None

    def outline(self, world: Bodies, slot: int, margin: float = 0.0) -> list:
        """A body's edge on the surface, grown by `margin` pixels."""
        (hulls, corners), body = world.shapes_of(0), world.records[0, slot]
        own = corners[hulls["first"][slot] : hulls["last"][slot]]
        core = body["position"] + own["point"] * cmath.rect(1, body["angle"])
        after = np.angle(own["normal"]) + body["angle"]
        before = np.concatenate([after[-1:], after[:-1]])
        bends = (after - before) % math.tau if len(core) > 1 else np.array([math.tau])
        steps = max(48 // len(core), 3)
        arcs = before[:, None] + bends[:, None] * (np.arange(steps) / (steps - 1))
        radius = max(hulls["radius"][slot] + margin / self.scale, 0.5 / self.scale)
        spokes = np.exp(1j * arcs)
        if hulls["parts"][slot]:  # in a notch, two sides meet at a point
            mitres = (spokes[:, 0] + spokes[:, -1]) / np.maximum(1 + np.cos(bends), 0.2)
            spokes[bends > math.pi] = mitres[bends > math.pi, None]
        return self.pixels((core[:, None] + radius * spokes).ravel())

    def draw(
        self, surface: pygame.Surface, world: Bodies, slots: np.ndarray, finished: Iterable[int] = ()
    ) -> None:
        """Fill some bodies in their colours. The agents in `finished` leave a cross."""
        bodies, hulls = world.records[0], world.shapes_of(0).hulls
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
            for ends in self.pixels(body["position"] + CROSS * hulls["reach"][slot]):
                pygame.draw.aaline(surface, color, *ends)
        for slot in slots[hulls["pointed"][slots]]:
            body, size = bodies[slot], max(hulls["reach"][slot] - 0.5 / self.scale, 0)
            dart = self.pixels(body["position"] + DART * cmath.rect(size, body["angle"]))
            _fill(surface, theme.mix(theme.BACK, body["color"], 0.15), dart)

    def trace(self, surface: pygame.Surface, world: Bodies) -> None:
        """Outline every body in its colour, so that what lies under it shows."""
        for slot, color, radius, core in self._shapes(world, self.shown(world)):
            if len(core) == 1:
                pygame.draw.aacircle(surface, color, core[0], min(max(radius, 2), 1e4), 2)
            else:
                pygame.draw.lines(
                    surface, color, True, core if radius < 0.5 else self.outline(world, slot), 2
                )

    def _shapes(self, world: Bodies, slots: np.ndarray) -> Iterable[tuple[int, Color, float, list]]:
        """Each body's slot and colour, and in pixels its radius and the corners of its core."""
        corners, sizes = corners_of(world, slots)
        points = iter(self.pixels(corners))
        cores = (list(itertools.islice(points, size)) for size in sizes.tolist())
        radii = (world.shapes_of(0).hulls["radius"][slots] * self.scale).tolist()
        return zip(slots.tolist(), colors_of(world, world.records[0, slots]), radii, cores, strict=True)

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
            across = 2 * world.shapes_of(0).hulls["reach"][slot] * self.scale
            dark = across >= max(place.width, 8) and np.dot(world.color[0, slot], (0.3, 0.6, 0.1)) > 100
            if self.rect.contains(place):
                face.write(surface, text, place, theme.BACK if dark else theme.WHITE, "center")


def _fill(surface: pygame.Surface, color: Color, outline: list) -> None:
    points = [(round(x), round(y)) for x, y in outline]
    xs, ys = zip(*points, strict=True)
    box = Rect(min(xs), min(ys), max(xs) - min(xs) + 1, max(ys) - min(ys) + 1)
    if len(points) == 4 and _is_upright(outline):
        surface.fill(color, box.clip(surface.get_clip()))
    elif box.width * box.height <= SMALL:
        fine = pygame.Surface((box.width * SAMPLES, box.height * SAMPLES), pygame.SRCALPHA)
        fine.fill((*color, 0))
        left, top = box.left - 0.5, box.top - 0.5
        pygame.draw.polygon(fine, color, [((x - left) * SAMPLES, (y - top) * SAMPLES) for x, y in outline])
        surface.blit(pygame.transform.smoothscale(fine, box.size), box)
    else:  # pygame fills between whole pixels, so the smooth edge must run between the same ones
        pygame.draw.polygon(surface, color, points)
        pygame.draw.aalines(surface, color, True, points)


def _is_upright(corners: list) -> bool:
    sides = zip(corners, corners[1:] + corners[:1], strict=True)
    return all(min(abs(a[0] - b[0]), abs(a[1] - b[1])) < 0.01 for a, b in sides)
