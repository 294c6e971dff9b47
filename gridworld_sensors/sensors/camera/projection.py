"""Which bodies each view shows, in what order and in what colours: a list of things for pygame to draw."""

import math
from typing import NamedTuple

import numpy as np

from gridworld_sensors.compiling import helper, kernel, record
from gridworld_sensors.geometry.arrays import Record, ShapeTables, count_parts, part_of, shapes_of
from gridworld_sensors.geometry.distance import axes_of, is_round
from gridworld_sensors.geometry.sight import ALL_ROUND, meets_cone
from gridworld_sensors.geometry.teams import relation
from gridworld_sensors.geometry.vectors import length, rotation, scaled
from gridworld_sensors.sensors.camera.lens import Lens, camera_of, to_pixels
from gridworld_sensors.sensors.camera.things import (
    LARGEST_DISC,
    OUTLINE_POINTS,
    make_disc,
    make_polygon,
    move_to_view,
    place_outline,
    snapped,
    trace_outline,
)
from gridworld_sensors.sensors.detect.draws import Dropout, is_missed
from gridworld_sensors.sensors.detect.nearby import Scratch, find_near, hash_bodies, starts_world
from gridworld_sensors.sensors.detect.observers import is_other, precedence, role_of
from gridworld_sensors.sensors.detect.ranking import put, sort_least

# A body that is in a view or at its border, and a colour that it is drawn in.
SHOWN = record(slot=np.int64, observer=np.int32, color=np.int32)


class DrawList(NamedTuple):
    things: np.ndarray  # of THING, view by view, in the order of drawing
    shown: np.ndarray  # of SHOWN, in that order too
    points: np.ndarray  # (points, 2) of the polygons
    outline: np.ndarray  # (2, OUTLINE_POINTS) complex scratch space


@helper
def packed(color: np.ndarray) -> int:
    return int(color[0]) * 65536 + int(color[1]) * 256 + int(color[2])


@helper
def color_of(slot: int, observer: Record, bodies: np.ndarray, palette: np.ndarray) -> int:
    """`palette` is (tags, 3) by relation, and negative where a body keeps its own; or it is empty."""
    body = bodies[slot]
    chosen = palette[body.tag, relation(bodies[observer.slot], body)] if len(palette) else -1
    return int(chosen) if chosen >= 0 else packed(body.color)


@helper
def _ground_area(hulls: np.ndarray) -> float:
    """Triggers larger than this are ground, as decor is: those larger than any agent, if there is decor."""
    largest, decor = 0.0, False
    for slot in range(len(hulls)):
        largest, decor = max(largest, hulls[slot].area * hulls[slot].pointed), decor | hulls[slot].decor
    return largest if decor else math.inf


@helper
def _in_order(
    near: np.ndarray,
    observer: Record,
    sided: bool,
    ground: float,
    roles: np.ndarray,
    bodies: np.ndarray,
    hulls: np.ndarray,
    ranks: np.ndarray,
) -> None:
    """Put some slots in the order of drawing: the ground, the rest, the occluders; each from large to small.

    Occluders come last so that nothing which they hide can spill over them.
    """
    for k in range(len(near)):
        put(ranks, k, (-hulls[near[k]].area, precedence(near[k], observer, bodies, sided), float(near[k])))
    sort_least(ranks, len(near), len(near))
    tiered = False
    for k in range(len(near)):
        slot = near[k] = int(ranks[k, 2])
        ranks[k, 0] = not (hulls[slot].decor | (hulls[slot].trigger & (hulls[slot].area > ground)))
        if role_of(slot, observer, bodies, roles).occludes and is_other(slot, observer, hulls):
            ranks[k, 0] = 2
        tiered |= ranks[k, 0] != 1
    count = 0
    for tier in range(3 if tiered else 0):
        for k in range(len(near)):
            if ranks[k, 0] == tier:
                near[count] = int(ranks[k, 2])
                count += 1


@helper
def _may_show(centre: complex, reach: float, lens: Lens) -> bool:
    return (-reach <= centre.real <= lens.width + reach) & (-reach <= centre.imag <= lens.height + reach)


@kernel
def project(
    worlds: np.ndarray,
    tables: ShapeTables,
    observers: np.ndarray,
    roles: np.ndarray,
    dropout: Dropout,
    palette: np.ndarray,
    lens: Lens,
    scratch: Scratch,
    out: DrawList,
) -> tuple[int, int, int]:
    """List what each observer sees. Returns the lengths of the three lists, or -1 if `out` is too small."""
    lens, scratch, (things, shown, points, outline) = Lens(*lens), Scratch(*scratch), out
    reach, sided = (length(complex(lens.width, lens.height)) / 2 + 1) / lens.scale, len(palette) > 0
    count, listed, used, side, ground = 0, 0, 0, 0.0, 0.0
    for view in range(len(observers)):
        observer = observers[view]
        bodies, (hulls, corners) = worlds[observer.world], shapes_of(tables, observer.world)
        if starts_world(observers, view):
            side = hash_bodies(observers[view:], reach, bodies, hulls, scratch)
            if view == 0 or len(tables[0]) > 1:
                ground = _ground_area(hulls)
        middle, axes = camera_of(observer, lens)
        found = find_near(middle, reach, side, bodies, hulls, scratch)
        if hulls[observer.slot].lingers:
            scratch.near[found], found = observer.slot, found + 1
        near, kept, layer = scratch.near[:found], 0, 0
        for k in range(len(near)):
            slot = near[kept] = near[k]
            if is_missed(hulls[slot].owner, observer, dropout) and is_other(slot, observer, hulls):
                continue
            centre = to_pixels(bodies[slot].position - middle, axes, lens)
            if lens.cone == ALL_ROUND or meets_cone(observer, lens.cone, bodies[slot], hulls[slot], corners):
                kept += _may_show(centre, hulls[slot].reach * lens.scale + 2, lens)
        _in_order(near[:kept], observer, sided, ground, roles, bodies, hulls, scratch.ranks)
        for k in range(kept):
            slot, parts = near[k], count_parts(hulls[near[k]])
            if max(listed, count) + parts >= len(shown) or used + parts * OUTLINE_POINTS > len(points):
                return -1, -1, -1
            body, hull, color = bodies[slot], hulls[slot], color_of(slot, observer, bodies, palette)
            centre = snapped(to_pixels(body.position - middle, axes, lens), sided)
            radius = hull.radius * lens.scale
            shown[listed].observer, shown[listed].slot, shown[listed].color = view, slot, color
            listed += 1
            for number in range(parts):
                thing = things[count]
                if is_round(hull) and 2 * radius <= LARGEST_DISC:
                    shows = make_disc(centre, radius, color, lens, thing)
                else:
                    turn = 1 + 0j if sided and is_round(hull) else axes_of(body, hull) * axes.conjugate()
                    size = trace_outline(
                        hull, part_of(hull, corners, number), corners, lens.scale, outline[1]
                    )
                    size = place_outline(centre, turn, size, sided, lens, outline)
                    shows = size > 0
                    if shows:
                        used = make_polygon(outline[0, :size], color, lens, points, used, thing)
                if shows:
                    count, layer = count + 1, move_to_view(thing, view, layer, lens, points)
            if hull.pointed and radius >= 4:
                ahead = scaled(rotation(body.angle) * 1j * axes.conjugate(), radius * 0.55).conjugate()
                nose, shade = snapped(centre + ahead, sided), color >> 2 & 0x3F3F3F
                shown[listed].observer, shown[listed].slot, shown[listed].color = view, slot, shade
                listed += 1
                if make_disc(nose, min(radius * 0.3, LARGEST_DISC / 2), shade, lens, things[count]):
                    count, layer = count + 1, move_to_view(things[count], view, layer, lens, points)
    return count, listed, used
