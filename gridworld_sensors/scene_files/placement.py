"""A scene file's placer: which bodies are barriers, how the arena is cut into cells, and where agents start.

On a map whose barriers all fill their tiles the cells are the tiles, and the areas are exact. Elsewhere they
are an eighth of the agent's width, and gaps are measured.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gridworld_sensors.scene_files.tilemap import TileMap
from gridworld_sensors.scene_files.touches import Roles
from gridworld_sensors.world.layout import Layout
from gridworld_sensors.world.placement.barriers import Barriers, shut_cells
from gridworld_sensors.world.placement.placer import Placer
from gridworld_sensors.world.placement.reach import NOWHERE, Reach, locate
from gridworld_sensors.world.placement.strays import POCKET
from gridworld_sensors.world.placement.tiles import TileGrid, bordered, number_areas
from gridworld_sensors.world.scene import Scene

CELLS = 1 << 20  # about the most, where they are not tiles
CHANGING_CELLS = 1 << 16  # the same, where barriers are placed at random and each episode needs its own areas
SQUEEZE = 0.999  # of its width, the narrowest gap that an agent passes


class Draw(NamedTuple):
    """Some bodies of a group, which start each episode on tiles drawn from `places`, of shape (tiles, 2)."""

    tag: str
    members: slice
    places: np.ndarray


def placer_for(scene: Scene, tilemap: TileMap | None, draws: Sequence[Draw], roles: Roles) -> Placer:
    layout = scene.layout
    drawn = [
        (np.arange(members.start, members.stop) + layout.groups[tag].start, places @ (1, 1j))
        for tag, members, places in draws
    ]
    placer = Placer(layout.start, layout.scattered, layout.spun, draws=drawn)
    placer.goals = np.flatnonzero((roles.prizes | roles.exits) & ~placer.random)
    if reach := _survey(scene, tilemap, roles, placer.random):
        placer.reach = reach._replace(starts=_starts(layout, reach, placer))
    return placer


def _survey(scene: Scene, tilemap: TileMap | None, roles: Roles, random: np.ndarray) -> Reach | None:
    """The areas that the barriers leave, or None if an agent can always get to every free place."""
    layout, slots = scene.layout, np.arange(len(random))
    hulls, _, traits = layout.model
    radius = float(hulls["radius"][layout.agents].min())
    barriers, loose = roles.barriers, roles.barriers & np.isin(slots, layout.scattered)
    if (traits["clearance"][loose] >= 2 * radius).all():  # an agent can pass all round them
        barriers = barriers & ~loose
    cornered = _fits_in_corner(layout, ~roles.barriers & (slots >= layout.agents.stop), radius)
    if not cornered and np.count_nonzero(barriers) <= 4 * scene.walls:
        return None
    changing = barriers & (random | np.isin(slots, layout.spun) & (hulls["last"] - hulls["first"] > 1))
    by_tile = bool(tilemap and not cornered and _fills_tiles(scene, tilemap.grid, barriers, radius))
    grid = _cells(scene, tilemap, radius, by_tile, CHANGING_CELLS if changing.any() else CELLS)

    # Half a cell at least, so that no barrier is thin enough to fit between two open cells.
    berth = max(radius - grid.side / 2, 0.499 * grid.side)
    fixed = Barriers(np.flatnonzero(barriers & ~changing), berth, 2 * radius * SQUEEZE)
    areas = bordered(np.zeros(grid[:2], bool))
    away = np.zeros(areas.shape if berth < radius and not by_tile else (0, 0), complex)
    shut_cells(layout.start.records[0], layout.model, fixed, grid, areas, away)
    number_areas(areas, np.empty(areas.size, np.int32))
    if by_tile and areas.max() <= 0 and not changing.any():
        return None
    # An open cell this near a body lets an agent touch it, and is not on the far side of something else.
    touch = np.where(barriers, radius + 0.501 * grid.side, radius - grid.side / 2)
    optional = roles.decor | (roles.hazards | roles.barriers & ~roles.prizes) & ~roles.exits
    moving, unknown = fixed._replace(slots=np.flatnonzero(changing)), np.zeros(0, bool)
    return Reach(grid, areas[None], layout.agents.stop, touch, optional, unknown, moving, away)


def _cells(scene: Scene, tilemap: TileMap | None, radius: float, by_tile: bool, budget: int) -> TileGrid:
    side = max(radius / 4, math.sqrt(math.prod(scene.size) / budget), max(scene.size) / 4096)
    if tilemap and (by_tile or radius < 4 * tilemap.grid.side):
        side = tilemap.grid.side / (1 if by_tile else max(round(tilemap.grid.side / side), 1))
    closed = scene.walls or (tilemap and tilemap.enclosed)
    margin = 0 if closed else math.ceil(2 * radius / side) + 1  # space to walk round the outside
    columns, rows = (max(round(extent / side), 1) + 2 * margin for extent in scene.size)
    return TileGrid(rows, columns, side)


def _starts(layout: Layout, reach: Reach, placer: Placer) -> np.ndarray:
    """The set of areas in which an agent is best started: those with a way to the most kinds of thing."""
    areas, slots = reach.areas[0, 1:-1, 1:-1], np.arange(layout.start.count)
    things = ~reach.optional & (slots >= reach.agents)
    fixed, found = slots[things & ~placer.random], np.full(len(slots), NOWHERE)
    locate(layout.start.records[0], fixed, layout.model, reach, reach.areas[0], found)
    scattered = layout.scattered[things[layout.scattered]]
    kinds = np.zeros(max(areas.max(), 0) + 3, int)
    for group in layout.groups.values():
        near = np.zeros(len(kinds), bool)
        near[found[: len(fixed)][(group.start <= fixed) & (fixed < group.stop)]] = True
        for (first, *_), _ in placer.draws:
            if group.start <= first < group.stop and things[first]:
                near[areas[*reach.grid.tiles(placer.tiles[first][:, None].view(float)).T]] = True
        loose = scattered[(group.start <= scattered) & (scattered < group.stop)]
        for low, high in set(layout.model.traits[["low", "high"]][loose].tolist()):
            (top, left), (bottom, right) = reach.grid.tiles([(low.real, high.imag), (high.real, low.imag)])
            near[areas[top : bottom + 1, left : right + 1]] = True
        kinds[:-2] += near[:-2]
    best = kinds == kinds.max()
    best[-2:] = False
    if (layout.scattered < reach.agents).any():  # an agent that may land anywhere avoids small pockets
        sizes = np.bincount(areas[areas >= 0], minlength=len(best)) * best
        best &= sizes >= POCKET * sizes.max()
    return best


def _fills_tiles(scene: Scene, grid: TileGrid, barriers: np.ndarray, radius: float) -> bool:
    """Whether an agent fits in a tile, and every barrier on the map is made of whole tiles."""
    layout, side = scene.layout, grid.side
    slots = np.flatnonzero(barriers)
    bodies, hulls = layout.start.records[0, slots], layout.model.hulls[slots]
    corner = bodies["position"] + layout.model.corners["point"][hulls["first"]] + complex(*grid.size) / 2
    opposite = 2 * (bodies["position"] + complex(*grid.size) / 2) - corner
    lines = np.stack([corner.real, corner.imag, opposite.real, opposite.imag]) / side
    on_lines = (np.abs(lines - np.rint(lines)) < 1e-6).all(axis=0)
    is_box = np.isclose(hulls["area"], np.abs((lines[2] - lines[0]) * (lines[3] - lines[1])) * side**2)
    upright = (bodies["angle"] == 0) & ~layout.model.traits["any_angle"][slots] & (hulls["area"] > 0)
    outside = ~grid.holds(layout.start.position[0, slots]) & scene.walls
    whole = (on_lines & is_box & upright & ~np.isin(slots, layout.scattered)) | outside
    return bool(2 * radius <= 1.01 * side and whole.all())


def _fits_in_corner(layout: Layout, among: np.ndarray, radius: float) -> bool:
    """Whether any of some bodies is so small that a round agent might not touch it in a corner."""
    hulls, clearance = layout.model.hulls[among], layout.model.traits["clearance"][among]
    inner = np.maximum(hulls["radius"], hulls["area"] / (4 * hulls["reach"]))  # about its inscribed radius
    return bool(((clearance + inner) * math.sqrt(2) + inner < radius * (math.sqrt(2) - 1)).any())
