"""Finding free places for bodies."""

import math

import numpy as np

from gridworld_sensors.compiling import helper, kernel
from gridworld_sensors.geometry.arrays import Record, ShapeTables
from gridworld_sensors.geometry.contact import manifold
from gridworld_sensors.geometry.distance import axes_of
from gridworld_sensors.geometry.tiles import Tiles, file_bodies, file_body, search
from gridworld_sensors.world.randomness import stream_of, uniform
from gridworld_sensors.world.traits import Model, model_of

TRIES = 1024  # for one body


@helper
def _between(low: float, high: float, fraction: float) -> float:
    """A region too narrow for its body pins the body to its middle."""
    return low + (high - low) * (fraction if low < high else 0.5)


@helper
def _draw_place(body: Record, slot: int, model: Model, stream: np.uint64, element: int) -> None:
    """Put a body anywhere that keeps all of it in its region."""
    form, traits = model.forms[slot], model.traits[slot]
    if traits.any_angle:
        body.angle = (uniform(stream, element + 2) - 0.5) * math.tau
    axes = axes_of(body, form)
    left, right, bottom, top = math.inf, -math.inf, math.inf, -math.inf
    for k in range(form.first, form.last):
        point = axes * model.corners[k].point
        left, right = min(left, point.real - form.radius), max(right, point.real + form.radius)
        bottom, top = min(bottom, point.imag - form.radius), max(top, point.imag + form.radius)
    body.position = complex(
        _between(traits.low.real - left, traits.high.real - right, uniform(stream, element)),
        _between(traits.low.imag - bottom, traits.high.imag - top, uniform(stream, element + 1)),
    )


@helper
def _is_free(bodies: np.ndarray, slot: int, model: Model, tiles: Tiles) -> bool:
    body, form, clearance = bodies[slot], model.forms[slot], model.traits[slot].clearance
    for k in range(search(tiles, bodies, model.forms, body.position, form.reach + clearance)):
        other = tiles.found[k]
        if model.forms[other].decor:
            continue
        if manifold(body, form, bodies[other], model.forms[other], model.corners).gap < clearance:
            return False
    return True


@helper
def _place(bodies: np.ndarray, slot: int, model: Model, tiles: Tiles, stream: np.uint64) -> bool:
    body = bodies[slot]
    for attempt in range(TRIES):
        _draw_place(body, slot, model, stream, 3 * (slot * TRIES + attempt))
        if _is_free(bodies, slot, model, tiles):
            file_body(tiles, slot, body.position, model.forms[slot].reach)
            return True
    return False


@kernel
def scatter(
    worlds: np.ndarray,
    episodes: np.ndarray,
    tables: ShapeTables,
    traits: np.ndarray,
    tiles: Tiles,
    start: np.ndarray,
    slots: np.ndarray,
    wanted: np.ndarray,
    number: np.uint64,
) -> int:
    """Give `slots[k]` its `start` state, at a free place, in each world where `wanted[world, k]`.

    Once a body finds no room, it and the rest of its world's are left out. Returns such a slot, or -1.
    """
    homeless, tiles = -1, Tiles(*tiles)
    for world in range(len(worlds)):
        bodies, busy = worlds[world], False
        for k in range(len(slots)):
            if wanted[world, k]:
                bodies[slots[k]] = start[slots[k]]
                bodies[slots[k]].alive = False
                busy = True
        if not busy:
            continue
        model = model_of(tables, traits, world)
        file_bodies(tiles, bodies, model.forms)
        stream = stream_of(episodes[world], number)
        for k in range(len(slots)):
            if wanted[world, k]:
                if not _place(bodies, slots[k], model, tiles, stream):
                    homeless = slots[k]
                    break
                bodies[slots[k]].alive = True
    return homeless
