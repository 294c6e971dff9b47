"""Where an agent can get to.

The arena is cut into square cells. A cell is open if an agent can stand at about its centre, clear of every
barrier, and open cells that join up form an area. Areas are numbered from 0, and shut cells are negative.
A set of areas is a mask over their numbers, with two more elements, False, for the negative ones. The
`homes` are the set that agents are in, or that they should start in.
"""

import functools
from typing import NamedTuple

import numpy as np

from gridworld_sensors.compiling import helper, kernel
from gridworld_sensors.geometry.arrays import Record
from gridworld_sensors.geometry.distance import from_body
from gridworld_sensors.physics.traits import Model
from gridworld_sensors.world.placement.barriers import Barriers, cells_round, shut_cells
from gridworld_sensors.world.placement.scatter import find_place
from gridworld_sensors.world.placement.tiles import (
    BLOCKED,
    UNSEEN,
    TileGrid,
    cell_of,
    cells_under,
    centre_of,
    number_areas,
)
from gridworld_sensors.world.randomness import stream_number, stream_of, uniform

TRIALS = 40  # at moving one body into reach
NOWHERE = -1
NO_BARRIERS = Barriers(np.zeros(0, np.int64), 0.0, 0.0)
_NO_GAPS, _NO_CELLS = np.zeros((0, 0), complex), np.zeros((0, 0), np.int32)


class Reach(NamedTuple):
    """The areas of a scene, and what its bodies ask of them."""

    grid: TileGrid
    areas: np.ndarray  # (rows, cells down, cells across) with one row, or one for each world; see `row_of`
    agents: int  # they have the first slots
    touch: np.ndarray  # (bodies,) an open cell this near a body lets an agent touch it
    optional: np.ndarray  # (bodies,) those that may stay out of reach if their region leaves no choice
    starts: np.ndarray  # the set of areas for agents; if empty, they join the others, or take the largest
    changing: Barriers = NO_BARRIERS  # those that `areas` leaves out, as each episode places them anew
    away: np.ndarray = _NO_GAPS  # what the other barriers left in this argument of `shut_cells`

    @classmethod
    def by_world(cls, grid: TileGrid, agents: int, bodies: int) -> "Reach":
        """For maps that differ by world. It has no areas yet, and every body is optional."""
        return cls(
            grid, _NO_CELLS[:, None], agents, np.zeros(bodies), np.ones(bodies, bool), np.zeros(0, bool)
        )


class Search(NamedTuple):
    """Scratch space for bringing bodies into reach, one world at a time."""

    homes: np.ndarray  # a set of areas
    cells: np.ndarray  # long enough to list every cell
    areas: np.ndarray  # these two are like a Reach's, and empty unless some barriers change
    away: np.ndarray

    @classmethod
    def of(cls, reach: Reach) -> "Search":
        cells = np.empty((reach.grid.rows + 2) * (reach.grid.columns + 2), np.int32)
        if not len(reach.changing.slots):
            return cls(np.empty(len(reach.starts) or len(cells), bool), cells, _NO_CELLS, _NO_GAPS)
        return cls(
            np.empty(len(cells), bool), cells, np.empty_like(reach.areas[0]), np.empty_like(reach.away)
        )


@functools.lru_cache(maxsize=4096)
def trial_streams(name: str) -> np.ndarray:
    """The streams that move one body: the first picks cells, and each of the rest a place near one."""
    return np.array([stream_number(name), *(stream_number(f"{name} {trial}") for trial in range(TRIALS))])


@kernel
def split_areas(bodies: np.ndarray, model: Model, reach: Reach, search: Search) -> None:
    """Fill `search.areas` with the areas that one world's changing barriers leave."""
    for row in range(search.areas.shape[0]):
        for column in range(search.areas.shape[1]):
            search.areas[row, column] = UNSEEN if reach.areas[0, row, column] >= 0 else BLOCKED
            if len(reach.away):
                search.away[row, column] = reach.away[row, column]
    shut_cells(bodies, model, reach.changing, reach.grid, search.areas, search.away)
    number_areas(search.areas, search.cells)


@kernel
def area_of(bodies: np.ndarray, slot: int, model: Model, reach: Reach, areas: np.ndarray) -> int:
    """The area from which a body can be touched, or NOWHERE."""
    body, hull, least = bodies[slot], model.hulls[slot], reach.touch[slot]
    if not body.alive:
        return NOWHERE
    area = areas[cell_of(body.position, reach.grid)]
    if area >= 0:
        return area
    area = NOWHERE
    top, left, bottom, right = cells_round(body, hull, model.corners, max(least, 0.0), reach.grid)
    for row in range(top, bottom + 1):
        for column in range(left, right + 1):
            if areas[row, column] >= 0:
                distance = from_body(centre_of(row, column, reach.grid), body, hull, model.corners)[1]
                if distance < least:
                    area, least = areas[row, column], distance
    return area


@kernel
def locate(
    bodies: np.ndarray, slots: np.ndarray, model: Model, reach: Reach, areas: np.ndarray, found: np.ndarray
) -> None:
    for k in range(len(slots)):
        found[k] = area_of(bodies, slots[k], model, reach, areas)


@kernel
def mark_homes(bodies: np.ndarray, model: Model, reach: Reach, areas: np.ndarray, homes: np.ndarray) -> bool:
    """Make `homes` the set of areas that living agents are in. Returns whether there is any."""
    homes[:], some = False, False
    for agent in range(reach.agents):
        area = area_of(bodies, agent, model, reach, areas)
        if area >= 0:
            homes[area] = some = True
    return some


@kernel
def mark_starts(bodies: np.ndarray, model: Model, reach: Reach, areas: np.ndarray, search: Search) -> bool:
    """Likewise make `search.homes` the areas for agents that are being placed, and so are not yet alive."""
    homes, sizes, some = search.homes, search.cells, False
    if len(reach.starts):
        for area in range(len(homes)):
            homes[area] = area < len(reach.starts) and reach.starts[area]
            some |= homes[area]
        return some
    if mark_homes(bodies, model, reach, areas, homes):
        return True
    sizes[:], largest = 0, 0
    for area in areas.reshape(areas.size):
        if area >= 0:
            sizes[area] += 1
            largest = area if sizes[area] > sizes[largest] else largest
    homes[largest] = True
    return sizes[largest] > 0


@kernel
def list_cells(traits: Record, grid: TileGrid, areas: np.ndarray, search: Search) -> int:
    """List in `search.cells` those of a body's region that are in `search.homes`. Returns how many."""
    count = 0
    top, left, bottom, right = cells_under(traits.low, traits.high, grid)
    for row in range(top, bottom + 1):
        for column in range(left, right + 1):
            search.cells[count] = row * areas.shape[1] + column
            count += search.homes[areas[row, column]]
    return count


@helper
def _span(centre: float, half: float, low: float, high: float) -> tuple[float, float]:
    """An interval about a centre, slid or cut so as to lie from `low` to `high`."""
    start = max(min(centre - half, high - 2 * half), low)
    return start, min(start + 2 * half, high)


class Stray(NamedTuple):
    """A body that is out of reach."""

    slot: int
    streams: np.ndarray  # from `trial_streams`
    cells: np.ndarray  # from `list_cells`


@kernel
def move_home(
    bodies: np.ndarray,
    episode: Record,
    model: Model,
    stray: Stray,
    reach: Reach,
    areas: np.ndarray,
    homes: np.ndarray,
    tree: np.ndarray,
    size: int,
) -> bool:
    """Try a stray at free places near its cells, until it is in `homes`, or else leave it as it was."""
    slot, streams, cells = stray
    body, low, high = bodies[slot], model.traits[slot].low, model.traits[slot].high
    before, draws = (body.position, body.angle, body.alive), stream_of(episode, streams[0])
    half = model.hulls[slot].reach + reach.grid.side / 2
    for trial in range(TRIALS if len(cells) else 0):
        row, column = divmod(cells[int(uniform(draws, trial) * len(cells))], areas.shape[1])
        centre = centre_of(row, column, reach.grid)
        left, right = _span(centre.real, half, low.real, high.real)
        bottom, top = _span(centre.imag, half, low.imag, high.imag)
        region = complex(left, bottom), complex(right, top)
        find_place(bodies, slot, model, region, stream_of(episode, streams[1 + trial]), tree, size)
        if homes[area_of(bodies, slot, model, reach, areas)]:
            return True
    body.position, body.angle, body.alive = before
    return False
