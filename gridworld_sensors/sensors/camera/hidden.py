"""Clearing, from a picture that pygame has drawn, what occluders hide and what is out of view."""

import functools
import math

import numpy as np

from gridworld_sensors.compiling import helper, kernel
from gridworld_sensors.compiling.bits import lowest_bit
from gridworld_sensors.geometry.arrays import ShapeTables, shapes_of
from gridworld_sensors.geometry.distance import axes_of, from_core
from gridworld_sensors.geometry.sight import ALL_ROUND, in_cone
from gridworld_sensors.geometry.vectors import length, scaled
from gridworld_sensors.sensors.camera.lens import Lens, camera_of, to_offset
from gridworld_sensors.sensors.camera.projection import color_of, packed
from gridworld_sensors.sensors.camera.seams import BARE, FLOOR, STRAY
from gridworld_sensors.sensors.detect.masks import COLUMNS, cover_body, padded, run_of, strip_at
from gridworld_sensors.sensors.detect.nearby import Scratch, find_near, hash_bodies, starts_world
from gridworld_sensors.sensors.detect.occlusion import Shadows, cast_shadows, is_clear
from gridworld_sensors.sensors.detect.shade import (
    DARK,
    DIM,
    LINES,
    ONCE,
    Lines,
    aim,
    check_lines,
    fill_shade,
    keep_between,
    shaded_by_others,
)


@functools.lru_cache(maxsize=64)
def masks_for(thread: int, rows: int) -> tuple[np.ndarray, ...]:
    """A thread's space for the pixels that stay, for those of one body, and for `cover_body`'s spans."""
    return *np.empty((2, padded(rows)), np.int64), np.full((rows, 2), (math.inf, -math.inf))


@helper
def _clear(bits: int, row: np.ndarray) -> None:
    """Show the floor in some pixels of a row, which is flat."""
    while bits:
        first = lowest_bit(bits)
        last = lowest_bit(bits + (1 << first))
        row[3 * first : 3 * last] = FLOOR
        bits &= -1 << last


@kernel
def clear_hidden(
    worlds: np.ndarray,
    tables: ShapeTables,
    observers: np.ndarray,
    roles: np.ndarray,
    palette: np.ndarray,
    lens: Lens,
    scratch: Scratch,
    occlusion: tuple,
    masks: tuple[np.ndarray, ...],
    pixels: np.ndarray,
) -> None:
    """Show the floor in each of `pixels`, (observers, height, width, 3), that its observer cannot see.

    A pixel stays if a line of sight reaches its centre, or if it shows an occluder that is visible there.
    """
    lens, scratch, lines, (kept, own, spans) = Lens(*lens), Scratch(*scratch), Lines(*occlusion[1]), masks
    shade, side = occlusion[2], 0.0
    slack, cell = STRAY / lens.scale, complex(1 / lens.scale, 1 / lens.scale)
    half, edge = scaled(complex(lens.width, lens.height), 0.5 / lens.scale), 0.49 / lens.scale - slack
    for view in range(len(observers)):
        observer, picture = observers[view], pixels[view]
        origin, bodies, shapes = observer.position, worlds[observer.world], shapes_of(tables, observer.world)
        (hulls, corners), (centre, axes) = shapes, camera_of(observer, lens)
        reach = length(centre - origin) + length(half) + slack
        if starts_world(observers, view):
            side = hash_bodies(observers[view:], reach, bodies, hulls, scratch)
        near = scratch.near[: find_near(origin, reach, side, bodies, hulls, scratch)]
        near = near[: keep_between(origin, centre, axes, half + complex(slack, slack), near, bodies, shapes)]
        shadows = cast_shadows(observer, near, False, roles, bodies, shapes, Shadows(*occlusion[0]))
        for left in range(0, lens.width, COLUMNS):
            strip = strip_at(left, centre - axes * half.conjugate(), axes, cell, lens.height, lens.width)
            whole, waiting = run_of(0, strip.columns), 0
            fill_shade(origin, strip, 0.0, shadows.records, shade)
            for row in range(lens.height):
                kept[row] = ~shade[ONCE, DIM, row]
                unsure = whole & shade[ONCE, DIM, row] & ~shade[ONCE, DARK, row]
                while unsure:
                    column, unsure = lowest_bit(unsure), unsure & unsure - 1
                    offset = centre + to_offset(left + column, row, axes, lens) - origin
                    if packed(picture[row, left + column]) == BARE or is_clear(
                        origin, offset, -1, shadows, bodies, shapes
                    ):
                        kept[row] |= 1 << column
            fill_shade(origin, strip, slack, shadows.records, shade)
            for number in range(len(shadows.records)):
                slot = shadows.records[number].slot
                body, hull, color = bodies[slot], hulls[slot], color_of(slot, observer, bodies, palette)
                top, bottom = cover_body(body, hull, corners, strip, edge, spans, own)
                turn, masked = axes_of(body, hull), shadows.records[number].masked
                for row in range(top, bottom):
                    dim, dark = shaded_by_others(slot, masked, hull, row, shade)
                    unsure = own[row - top] & ~kept[row] & ~dark
                    while unsure:
                        column, unsure = lowest_bit(unsure), unsure & unsure - 1
                        if packed(picture[row, left + column]) != color:
                            continue
                        place = centre + to_offset(left + column, row, axes, lens)
                        local = (place - body.position) * turn.conjugate()
                        if from_core(local, hull, corners)[1] - hull.radius > slack:
                            continue
                        if not dim >> column & 1:
                            kept[row] |= 1 << column
                            continue
                        waiting = aim(
                            origin, place, slack, turn, body, hull, corners, row << 6 | column, lines, waiting
                        )
                        if waiting > LINES:
                            check_lines(origin, lines, waiting, shadows, bodies, shapes, kept)
                            waiting = 0
            check_lines(origin, lines, waiting, shadows, bodies, shapes, kept)
            for row in range(lens.height):
                for column in range(strip.columns if lens.cone != ALL_ROUND else 0):
                    offset = centre + to_offset(left + column, row, axes, lens) - origin
                    kept[row] &= ~(int(not in_cone(offset, observer.axes, lens.cone)) << column)
                _clear(whole & ~kept[row], picture[row].reshape(3 * lens.width)[3 * left :])
