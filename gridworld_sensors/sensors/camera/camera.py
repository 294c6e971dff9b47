"""Pictures of bodies, drawn by pygame straight into NumPy memory, with no display."""

import functools
from threading import get_ident

import numpy as np
import pygame

from gridworld_sensors.compiling import Entries
from gridworld_sensors.geometry.arrays import OBSERVER, read_only
from gridworld_sensors.geometry.sight import ALL_ROUND
from gridworld_sensors.geometry.teams import ALLY, ENEMY
from gridworld_sensors.sensors.camera.hidden import clear_hidden, masks_for
from gridworld_sensors.sensors.camera.lens import Lens
from gridworld_sensors.sensors.camera.projection import SHOWN, project
from gridworld_sensors.sensors.camera.seams import FLOOR, close_seams
from gridworld_sensors.sensors.camera.things import OUTLINE_POINTS, POLYGON, THING, TILE, disc_of, tile_of
from gridworld_sensors.sensors.detect.draws import NO_DROPOUT, Dropout
from gridworld_sensors.sensors.detect.nearby import scratch_for
from gridworld_sensors.sensors.detect.observers import roles_of
from gridworld_sensors.sensors.detect.shade import occlusion_for
from gridworld_sensors.world.bodies import Bodies
from gridworld_sensors.world.colors import team_color

ROWS = 4096  # of one surface: few enough to stay in the cache, and for SDL's 16-bit coordinates
_PROJECT, _CLOSE_SEAMS, _CLEAR_HIDDEN = Entries(project), Entries(close_seams), Entries(clear_hidden)


def _rgb(color: int) -> tuple[int, int, int]:
    return color >> 16, color >> 8 & 255, color & 255


@functools.lru_cache(maxsize=4096)
def _pixel(color: int) -> int:
    """A colour as an RGB surface holds it, which pygame takes with no conversion."""
    return pygame.image.frombuffer(bytes(3), (1, 1), "RGB").map_rgb(_rgb(color))


def _draw_polygon(surface: pygame.Surface, pixel: int, points: list[tuple[int, int]]) -> None:
    pygame.draw.polygon(surface, pixel, points)
    pygame.draw.lines(surface, pixel, True, points)  # a fill alone leaves gaps in a sliver


def _disc(color: int, diameter: int, above: int, below: int) -> pygame.Surface:
    """The pixels whose centres a circle covers."""
    across = np.arange(diameter) - (diameter - 1) / 2
    inside = np.hypot(across, across[above : diameter - below, None]) <= diameter / 2
    pixels = np.where(inside[..., None], _rgb(color), _rgb(color ^ 0xFFFFFF)).astype(np.uint8)
    sprite = pygame.image.frombytes(pixels.tobytes(), pixels.shape[1::-1], "RGB")
    sprite.set_colorkey(_rgb(color ^ 0xFFFFFF))
    return sprite


def _tile(color: int, points: list[tuple[int, int]]) -> pygame.Surface:
    (width, height), clear = (max(each) + 1 for each in zip(*points, strict=True)), _rgb(color ^ 0xFFFFFF)
    sprite = pygame.image.frombytes(bytes(clear) * width * height, (width, height), "RGB")
    _draw_polygon(sprite, sprite.map_rgb(_rgb(color)), points)
    sprite.set_colorkey(clear)
    return sprite


class _Sprites(dict[int, pygame.Surface]):
    """Discs and tiles, each made when first asked for."""

    def __missing__(self, key: int) -> pygame.Surface:
        if len(self) > 16_384:
            self.clear()
        sprite = self[key] = _tile(*tile_of(key)) if key & TILE else _disc(*disc_of(key))
        return sprite


_SPRITES = _Sprites()


@functools.lru_cache(maxsize=256)
def _palette(tags: tuple[str, ...], sided: tuple[str, ...]) -> np.ndarray:
    """The colours of allies and of enemies, as `color_of` takes them: the same to either side."""
    palette = np.full((len(tags) if sided else 0, 3), -1, np.int32)
    for colors, tag in zip(palette, tags, strict=False):
        if tag in sided:
            colors[[ALLY, ENEMY]] = [int.from_bytes(bytes(team_color(tag, team))) for team in (0, 1)]
    return palette


@functools.lru_cache(maxsize=64)
def _lists_for(thread: int, bits: int) -> tuple[tuple[np.ndarray, ...], np.ndarray, np.ndarray]:
    """A thread's DrawList for 2**bits things, those as a table of numbers, and `close_seams`' boxes."""
    size = 1 << bits
    points, outline = np.empty((OUTLINE_POINTS + size, 2), np.int32), np.empty((2, OUTLINE_POINTS), complex)
    things = np.empty(size, THING)
    table = things.view(np.int64).reshape(size, -1)
    return (things, np.empty(size, SHOWN), points, outline), table, np.empty((size, 4))


def draw_views(
    bodies: Bodies,
    observers: np.ndarray,
    lens: Lens,
    out: np.ndarray,
    sided: tuple[str, ...] = (),
    occluders: tuple[str, ...] = (),
    dropout: Dropout = NO_DROPOUT,
) -> None:
    """Draw what each observer sees into `out`, contiguous uint8 of shape (observers, height, width, 3).

    Bodies with a tag in `sided` are coloured as the observer's allies or enemies.
    """
    thread, bits, palette = get_ident(), bodies.records.shape[1].bit_length(), _palette(bodies.tags, sided)
    scratch, views, list_bits = scratch_for(thread, bits), max(ROWS // lens.height, 1), 12
    roles = roles_of(bodies.tags, (), occluders)
    settings, worlds, shapes = lens[:], bodies.records, bodies.shapes[:]
    for first in range(0, len(observers), views):
        pixels, some = out[first : first + views], observers[first : first + views]
        while True:
            listed, table, boxes = _lists_for(thread, list_bits)
            count, shown, used = _PROJECT[False](
                worlds, shapes, some, roles, dropout, palette, settings, scratch, listed
            )
            if count >= 0:
                break
            list_bits += 2
        things = (
            table[:count] if len(pixels) == 1 else table.take(table[:count, -1].argsort(kind="stable"), 0)
        )
        pixels.fill(FLOOR)
        surface = pygame.image.frombuffer(pixels.data, (lens.width, len(pixels) * lens.height), "RGB")
        _draw(surface, things.T[:-1].tolist(), list(zip(*listed[2][:used].T.tolist(), strict=True)))
        _CLOSE_SEAMS[False](worlds, shapes, some, settings, listed[1][:shown], scratch[1], boxes, pixels)
        if occluders or lens.cone != ALL_ROUND:
            space = occlusion_for(thread, bits, lens.height), masks_for(thread, lens.height)
            _CLEAR_HIDDEN[False](worlds, shapes, some, roles, palette, settings, scratch, *space, pixels)


def _draw(surface: pygame.Surface, columns: list[list[int]], points: list[tuple[int, int]]) -> None:
    """Draw things, given by the columns of THING. Each run of sprites between two polygons takes one call."""
    (sprites, xs, ys, colors), start = columns, 0
    sprites.append(POLYGON)
    while True:
        end = sprites.index(POLYGON, start)
        if end > start:
            places = zip(xs[start:end], ys[start:end], strict=True)
            surface.fblits(zip(map(_SPRITES.__getitem__, sprites[start:end]), places, strict=True))
        if end == len(colors):
            return
        outline, start = points[xs[end] : ys[end]], end + 1
        if len(outline) == 2:
            surface.fill(_pixel(colors[end]), outline)
        else:
            _draw_polygon(surface, _pixel(colors[end]), outline)


def overview(bodies: Bodies, extent: tuple[float, float], longest: int = 512) -> np.ndarray:
    """A picture of all of each world: (worlds, height, width, 3), with even sides, as video wants."""
    scale = longest / max(extent)
    width, height = (max(2 * round(side * scale / 2), 2) for side in extent)
    observers = np.zeros(len(bodies.records), OBSERVER)
    observers["world"] = np.arange(len(observers))
    out = np.empty((len(observers), height, width, 3), np.uint8)
    draw_views(bodies, read_only(observers), Lens(height, width, scale, False, False, 0j), out)
    return out
