"""Placing a scene file's bodies at random: every one of them, and where an agent can get to it."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from gridworld_sensors.scene_files.reach import NOWHERE, Reach
from gridworld_sensors.scene_files.tilemap import TileMap
from gridworld_sensors.scene_files.touches import Roles
from gridworld_sensors.world import starting
from gridworld_sensors.world.scene import Scene
from gridworld_sensors.world.world import World

ATTEMPTS = 100  # at laying out an episode
PATIENCE = 30  # the first of those, which also ask that the episode is worth playing
TRIES = 40  # at moving one body into reach
POCKET = 0.1  # an area that is less than this share of the largest is no place to start


class Draw(NamedTuple):
    """Some bodies of a group, which start each episode on tiles drawn from `places`, of shape (tiles, 2)."""

    tag: str
    members: slice
    places: np.ndarray


class Placer:
    """Sets of areas are masks over their numbers, with two more elements, False, for the negative ones."""

    def __init__(self, scene: Scene, tilemap: TileMap | None, draws: Sequence[Draw], roles: Roles) -> None:
        self.layout = layout = scene.layout
        self.draws = [
            (np.arange(members.start, members.stop) + layout.groups[tag].start, places @ (1, 1j))
            for tag, members, places in draws
        ]
        self.places = {slot: places for slots, places in self.draws for slot in slots.tolist()}
        self.drawn = np.array(list(self.places), int)
        scattered, random, agents = np.zeros((3, layout.start.count), bool)
        scattered[layout.scattered] = agents[layout.agents] = True
        random[layout.scattered] = random[self.drawn] = True
        self.scattered = {tag: scattered[None, slots] for tag, slots in layout.groups.items()}
        self.scattered = {tag: mask for tag, mask in self.scattered.items() if mask.any()}

        barriers = roles.barriers.copy()
        loose = barriers & scattered
        width = 2 * layout.model.hulls["radius"][layout.agents].min()
        if (layout.model.traits["clearance"][loose] >= width).all():  # an agent can pass all round them
            barriers &= ~loose
        turning, hulls = np.zeros_like(random), layout.model.hulls[layout.spun]
        turning[layout.spun] = hulls["last"] - hulls["first"] > 1
        self.agents, self.random_agents = np.flatnonzero(agents), np.flatnonzero(agents & random)
        self.random_barriers = np.flatnonzero(random & barriers)
        self.others = np.flatnonzero(random & ~barriers & ~agents)
        self.goals = np.flatnonzero((roles.prizes | roles.exits) & ~random)
        # Nobody needs to get to these, so they may stay where they fell if their region leaves no choice.
        self.optional = (
            (roles.hazards & ~roles.exits) | roles.decor | (roles.barriers & ~roles.prizes & ~roles.exits)
        )

        self.reach = None
        cornered = _fits_in_corner(scene, np.flatnonzero(~roles.barriers & ~agents), width / 2)
        if cornered or np.count_nonzero(barriers) > 4 * scene.walls:
            reach = Reach(scene, tilemap, barriers, random | turning, fine=cornered)
            if not reach.by_tile or reach.fixed.max() > 0 or len(reach.changing):
                self.reach = reach
                things = ~(agents | self.optional)
                self.starts = self._starts(reach, scene, things, random, bool(scattered[layout.agents].any()))

    def _starts(
        self, reach: Reach, scene: Scene, things: np.ndarray, random: np.ndarray, anywhere: bool
    ) -> np.ndarray:
        """The areas in which an agent is best started: those with a way to the most kinds of thing."""
        traits, areas = self.layout.model.traits, reach.fixed
        fixed = np.flatnonzero(things & ~random)
        found = np.full(len(things), NOWHERE)
        found[fixed] = reach.locate(World(scene, 1), areas, fixed)[0]
        kinds = np.zeros(max(areas.max(), 0) + 3, int)
        for slots in self.layout.groups.values():
            near = _among(areas, found[slots])
            for drawn, places in self.draws:
                if slots.start <= drawn[0] < slots.stop and things[drawn[0]]:
                    near |= _among(areas, areas[reach.cells(places[:, None].view(float))])
            loose = np.setdiff1d(np.flatnonzero((things & random)[slots]) + slots.start, self.drawn)
            for low, high in set(traits[["low", "high"]][loose].tolist()):
                near |= _among(areas, areas[reach.window(low, high)])
            kinds += near
        best = kinds == kinds.max()
        best[-2:] = False
        return best & _roomy(areas, best) if anywhere else best

    def reset(self, world: World, rng: np.random.Generator) -> None:
        """Lay out a batch of one world, whose scattered bodies already have places."""
        for attempt in range(ATTEMPTS):
            missing = self._draw(world, rng)
            if missing is None:
                missing = self._scatter(world, attempt)
            if missing is None and self.reach:
                missing = self._bring_into_reach(self.reach, world, attempt)
            if missing is None:
                return
        raise ValueError(
            f"found no room for body {world.tags[world.records[0, missing]['tag']]!r} where an agent can get "
            "to it. Open a way to its tiles or its region, or use fewer or smaller bodies."
        )

    def respawn(self, world: World, tag: str, where: np.ndarray) -> None:
        """As `world.respawn`, but in reach. A body that finds no room there is left out."""
        world.respawn(tag, where=where)
        reach, group = self.reach, self.layout.groups[tag]
        if reach is None:
            return
        slots, worlds = np.arange(group.start, group.stop), where.any(axis=1)
        if not len(reach.changing) and group.start >= len(self.agents):  # most worlds need no closer look
            home = reach.locate(world, reach.fixed, self.agents[:1])
            worlds = ((reach.locate(world, reach.fixed, slots) != home) & where).any(axis=1)
        for index in np.flatnonzero(worlds):
            one, moved = world.part(slice(index, index + 1)), slots[where[index]]
            if group.start < len(self.agents):
                self._gather(reach, one, moved, reach.fixed, self.starts, "stray", redraw=False)
                continue
            areas = reach.areas(one)
            homes = _among(areas, reach.locate(one, areas, self.agents))
            strays = self._gather(reach, one, moved, areas, homes, "stray", redraw=False)
            one.alive[0, strays[~self.optional[strays]]] = False

    # Each of the next three returns the slot of a body for which the layout has no place, or None.

    def _draw(self, world: World, rng: np.random.Generator) -> int | None:
        """Draw tiles, no two the same."""
        positions, taken = world.records["position"][0], set[complex]()
        for slots, places in self.draws:
            # The two give the same number, and the first is much the quicker.
            picks = (
                [rng.integers(len(places))] if len(slots) == 1 else rng.choice(len(places), len(slots), False)
            )
            chosen = places[picks]
            if not taken.isdisjoint(chosen.tolist()):
                free = places[~np.isin(places, list(taken))]
                if len(free) < len(slots):
                    return slots[0]
                chosen = rng.choice(free, len(slots), replace=False)
            positions[slots] = chosen
            taken.update(chosen.tolist())
        return None

    def _scatter(self, world: World, attempt: int) -> int | None:
        slots = self.layout.scattered
        if not len(slots):
            return None
        if attempt:
            starting.place(world, slots, f"layout {attempt}")
        elif self.draws:  # scattered bodies may now lie under those
            for tag, mask in self.scattered.items():
                world.respawn(tag, where=mask)
        return next(iter(slots[~world.alive[0, slots]]), None)

    def _bring_into_reach(self, reach: Reach, world: World, attempt: int) -> int | None:
        patient, stream, areas = attempt < PATIENCE, f"reach {attempt}", reach.fixed
        if patient:
            self._gather(reach, world, self.random_agents, areas, self.starts, stream)
        homes = _among(areas, reach.locate(world, areas, self.agents))
        if len(reach.changing):
            self._gather(reach, world, self.random_barriers, areas, homes, stream)
            goals = self.goals[homes[reach.locate(world, areas, self.goals)[0]]]
            free, areas = np.count_nonzero(homes[areas]), reach.areas(world)
            homes = _among(areas, reach.locate(world, areas, self.agents))
            needed = np.append(
                goals if patient else goals[:0], self.random_barriers[~self.optional[self.random_barriers]]
            )
            cut_off = needed[~homes[reach.locate(world, areas, needed)[0]]]
            if len(cut_off) and homes.any():
                return cut_off[0]
            if patient and np.count_nonzero(homes[areas]) < POCKET * min(free, np.count_nonzero(areas >= 0)):
                return self.agents[0]
        strays = self._gather(reach, world, self.others, areas, homes, stream)
        return next(iter(strays[~self.optional[strays]]), None)

    def _gather(
        self,
        reach: Reach,
        world: World,
        slots: np.ndarray,
        areas: np.ndarray,
        allowed: np.ndarray,
        stream: str,
        redraw: bool = True,
    ) -> np.ndarray:
        """Move some bodies into the `allowed` areas, unless they are there. Returns those left out."""
        strays = slots[~allowed[reach.locate(world, areas, slots)[0]]]
        if not len(strays) or not allowed.any():  # an agent that stands on no open cell tells nothing
            return strays[:0]
        good, regions = allowed[areas], dict[tuple[complex, complex], np.ndarray]()
        for number, slot in enumerate(strays.tolist()):
            before = world.records[:, slot].copy()
            if redraw and slot in self.places:
                trials = self._on_tiles(reach, world, slot, good, f"{stream} {slot}")
            else:
                trials = self._in_region(reach, world, slot, good, regions, f"{stream} {slot}")
            if any(allowed[reach.locate(world, areas, strays[number : number + 1])[0, 0]] for _ in trials):
                strays[number] = -1
                continue
            world.records[:, slot] = before
            if not self.optional[slot]:  # the rest would fare no better
                break
        return strays[strays >= 0]

    def _on_tiles(
        self, reach: Reach, world: World, slot: int, good: np.ndarray, stream: str
    ) -> Iterator[None]:
        """Try a drawn body on other tiles of its own, which no other random body stands on."""
        places, positions = self.places[slot], world.records["position"][0]
        places = places[
            good[reach.cells(places[:, None].view(float))] & ~np.isin(places, positions[self.drawn])
        ]
        scattered, reaches = self.layout.scattered, self.layout.model.hulls["reach"]
        for luck in world.random(stream, TRIES if len(places) else 0)[0]:
            place = places[int(luck * len(places))]
            if (np.abs(positions[scattered] - place) > reaches[scattered] + reaches[slot]).all():
                positions[slot] = place
                yield

    def _in_region(
        self, reach: Reach, world: World, slot: int, good: np.ndarray, regions: dict, stream: str
    ) -> Iterator[None]:
        """Try a body at free places, each near a good cell of its region. `regions` keeps those cells."""
        low, high = self.layout.model.traits[["low", "high"]][slot].tolist()
        if (low, high) not in regions:
            rows, columns = reach.window(low, high)
            regions[low, high] = np.argwhere(good[rows, columns]) + np.array([rows.start, columns.start])
        cells = regions[low, high]
        half = self.layout.model.hulls["reach"][slot] + reach.raster.side / 2
        for trial, luck in enumerate(world.random(stream, TRIES if len(cells) else 0)[0]):
            centre = reach.centre(*cells[int(luck * len(cells))])
            left, right = _span(centre.real, half, low.real, high.real)
            bottom, top = _span(centre.imag, half, low.imag, high.imag)
            starting.place(
                world, np.array([slot]), f"{stream} {trial}", (complex(left, bottom), complex(right, top))
            )
            yield


def _span(centre: float, half: float, low: float, high: float) -> tuple[float, float]:
    """An interval about a centre, slid or cut so as to lie from `low` to `high`."""
    start = max(min(centre - half, high - 2 * half), low)
    return start, min(start + 2 * half, high)


def _among(areas: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    """Some areas as a set."""
    chosen = np.zeros(max(areas.max(), 0) + 3, bool)
    chosen[numbers] = True
    chosen[-2:] = False
    return chosen


def _roomy(areas: np.ndarray, among: np.ndarray) -> np.ndarray:
    sizes = np.bincount(areas[areas >= 0], minlength=len(among)) * among
    return sizes >= POCKET * sizes.max()


def _fits_in_corner(scene: Scene, slots: np.ndarray, radius: float) -> bool:
    """Whether any of some bodies is so small that a round agent might not touch it in a corner."""
    hulls, clearance = scene.layout.model.hulls[slots], scene.layout.model.traits["clearance"][slots]
    inner = np.maximum(hulls["radius"], hulls["area"] / (4 * hulls["reach"]))  # about its inscribed radius
    return bool(((clearance + inner) * math.sqrt(2) + inner < radius * (math.sqrt(2) - 1)).any())
