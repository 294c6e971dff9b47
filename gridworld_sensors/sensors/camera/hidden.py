"""Clearing what occluders hide from a picture that pygame has drawn."""

import numpy as np

from gridworld_sensors.compiling import kernel, routine
from gridworld_sensors.geometry.arrays import Record, Shapes, ShapeTables, shapes_of
from gridworld_sensors.geometry.distance import from_body
from gridworld_sensors.geometry.sight import in_cone
from gridworld_sensors.geometry.vectors import length, within
from gridworld_sensors.sensors.camera.projection import (
    Lens,
    camera_of,
    color_of,
    packed,
    to_offset,
)
from gridworld_sensors.sensors.camera.seams import BARE, FLOOR, STRAY
from gridworld_sensors.sensors.detect.nearby import Scratch, find_near, hash_bodies, starts_world
from gridworld_sensors.sensors.detect.occlusion import Shadows, cast_shadows, is_clear, is_visible, members_at


@routine
def _shows_occluder(
    color: int,
    place: complex,
    slack: float,
    observer: Record,
    palette: np.ndarray,
    shadows: Shadows,
    bodies: np.ndarray,
    shapes: Shapes,
    slots: np.ndarray,
) -> bool:
    """Whether a pixel belongs to an occluder that is visible there. `slots` is scratch space."""
    (first, last), count = members_at(place - observer.position, shadows), 0
    for k in range(first, last):  # listed first, since looking reorders them
        slot = slots[count] = shadows.records[shadows.members[k]].slot
        count += (
            within(place - bodies[slot].position, shapes.hulls[slot].reach + slack)
            and color == color_of(slot, observer, bodies, palette)
            and from_body(place, bodies[slot], shapes.hulls[slot], shapes.corners)[1] <= slack
        )
    for k in range(count):
        if is_visible(observer.position, place, slack, slots[k], shadows, bodies, shapes):
            return True
    return False


@kernel
def clear_hidden(
    worlds: np.ndarray,
    tables: ShapeTables,
    observers: np.ndarray,
    roles: np.ndarray,
    palette: np.ndarray,
    lens: Lens,
    scratch: Scratch,
    occlusion: Shadows,
    pixels: np.ndarray,
) -> None:
    """Show the floor in each of `pixels`, (observers, height, width, 3), that its observer cannot see."""
    lens, scratch, side = Lens(*lens), Scratch(*scratch), 0.0
    slack = STRAY / lens.scale
    for view in range(len(observers)):
        observer = observers[view]
        origin, bodies, shapes = observer.position, worlds[observer.world], shapes_of(tables, observer.world)
        centre, axes = camera_of(observer, lens)
        reach = length(centre - origin) + length(complex(lens.width, lens.height)) / 2 / lens.scale + slack
        if starts_world(observers, view):
            side = hash_bodies(observers[view:], reach, bodies, shapes.hulls, scratch)
        near = scratch.near[: find_near(origin, reach, side, bodies, shapes.hulls, scratch)]
        shadows = cast_shadows(observer, slack, near, roles, bodies, shapes, Shadows(*occlusion))
        for row in range(lens.height):
            for column in range(lens.width):
                color = packed(pixels[view, row, column])
                if color == BARE:
                    continue
                place = centre + to_offset(column, row, axes, lens)
                if not in_cone(place - origin, observer.axes, lens.cone) or not (
                    is_clear(origin, place, -1, shadows, bodies, shapes)
                    or _shows_occluder(
                        color, place, slack, observer, palette, shadows, bodies, shapes, scratch.near
                    )
                ):
                    pixels[view, row, column] = FLOOR
