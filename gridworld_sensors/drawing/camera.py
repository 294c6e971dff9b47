"""Pictures of bodies, drawn by pygame straight into NumPy memory, with no display."""

import itertools

import numpy as np
import pygame

from gridworld_sensors.drawing.projection import OUTLINE_POINTS, POLYGON, DrawList, Lens, project, sprite_of
from gridworld_sensors.geometry.arrays import EYE
from gridworld_sensors.world.bodies import Bodies

FLOOR = 24  # a dark grey
ROWS = 4096  # of one surface: few enough to stay in the cache, and for SDL's 16-bit coordinates


def _rgb(color: int) -> tuple[int, int, int]:
    return color >> 16, color >> 8 & 255, color & 255


class _Sprites(dict[int, pygame.Surface]):
    """Discs by key, each made when first asked for: the pixels whose centres a circle covers."""

    def __missing__(self, key: int) -> pygame.Surface:
        if len(self) > 8192:
            self.clear()
        color, diameter, above, below = sprite_of(key)
        across = np.arange(diameter) - (diameter - 1) / 2
        inside = np.hypot(across, across[above : diameter - below, None]) <= diameter / 2
        clear = _rgb(color ^ 0xFFFFFF)
        pixels = np.where(inside[..., None], _rgb(color), clear).astype(np.uint8)
        sprite = pygame.image.frombytes(pixels.tobytes(), pixels.shape[1::-1], "RGB")
        sprite.set_colorkey(clear)
        self[key] = sprite
        return sprite


_SPRITES = _Sprites()


def draw_views(bodies: Bodies, eyes: np.ndarray, lens: Lens, out: np.ndarray) -> None:
    """Draw what each eye sees into `out`, uint8 of shape (eyes, height, width, 3): large bodies first."""
    views = max(ROWS // lens.height, 1)
    for first in range(0, len(eyes), views):
        pixels = out[first : first + views]
        pixels.fill(FLOOR)
        surface = pygame.image.frombuffer(pixels.data, (lens.width, len(pixels) * lens.height), "RGB")
        _draw(surface, *_list(bodies, eyes[first : first + views], lens))


def _list(bodies: Bodies, eyes: np.ndarray, lens: Lens) -> tuple[list[int], list[list[int]], list[list[int]]]:
    room = 256 + 32 * len(eyes)
    while True:
        listed = DrawList(
            np.empty(room, np.int64),
            np.empty((2, room), np.int32),
            np.empty((OUTLINE_POINTS + room, 2), np.int32),
            np.empty((2, OUTLINE_POINTS), complex),
        )
        count, used = project(
            bodies.records, bodies.shapes[:], bodies.largest_first, eyes, lens[:], listed[:]
        )
        if count >= 0:
            return (
                listed.sprites[:count].tolist(),
                listed.places[:, :count].tolist(),
                listed.points[:used].tolist(),
            )
        room *= 4


def _draw(
    surface: pygame.Surface, sprites: list[int], places: list[list[int]], points: list[list[int]]
) -> None:
    """Each run of sprites between two polygons takes one call."""
    pairs = zip(*places, strict=True)
    start = used = 0
    sprites.append(POLYGON)
    while True:
        end = sprites.index(POLYGON, start)
        if end > start:
            images = map(_SPRITES.__getitem__, sprites[start:end])
            surface.fblits(zip(images, itertools.islice(pairs, end - start), strict=True))
        if end == len(sprites) - 1:
            return
        color, size = next(pairs)
        rgb, outline = _rgb(color), points[used : used + size]
        pygame.draw.polygon(surface, rgb, outline)
        pygame.draw.lines(surface, rgb, True, outline)  # a fill alone leaves gaps in a sliver
        start, used = end + 1, used + size


def overview(bodies: Bodies, extent: tuple[float, float], longest: int = 512) -> np.ndarray:
    """A picture of all of each world: (worlds, height, width, 3), with even sides, as video wants."""
    scale = longest / max(extent)
    width, height = (max(2 * round(side * scale / 2), 2) for side in extent)
    eyes = np.zeros(len(bodies.records), EYE)
    eyes["world"] = np.arange(len(eyes))
    out = np.empty((len(eyes), height, width, 3), np.uint8)
    draw_views(bodies, eyes, Lens(height, width, scale, False, False, 0j), out)
    return out
