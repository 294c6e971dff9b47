"""The placer, which gives a scene's bodies free places in reach: at a reset, and when they respawn."""

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from gridworld_sensors.compiling import Entries
from gridworld_sensors.geometry.arrays import ShapeTables
from gridworld_sensors.geometry.broad_phase import NODE
from gridworld_sensors.world.bodies import Bodies
from gridworld_sensors.world.placement.reach import Reach, Search, trial_streams
from gridworld_sensors.world.placement.respawn import RESPAWN, Ground, Leash, place_bodies
from gridworld_sensors.world.placement.scatter import mark_crowded
from gridworld_sensors.world.placement.strays import Strays
from gridworld_sensors.world.randomness import fill_uniform, stream_number

ATTEMPTS = 32  # at finding space in one world, as the first bodies can leave the last none
LAYOUTS = 100  # the attempts at a world whose bodies must also be in reach
PATIENCE = 30  # the first of those, which also ask that the episode is worth playing
_STREAMS = 1024  # slots that are so far apart try the same cells, if both stray in one step
_PLACE_BODIES = Entries(place_bodies)


class Draft(NamedTuple):
    """What is remembered of fresh worlds while a task resets them. Both are (worlds, bodies)."""

    drawn: np.ndarray  # each body's last random place, or NaN; one that is still there may be moved again
    lost: np.ndarray  # the declared bodies that have found no space


class Worlds(Protocol):
    """What the placer needs of a batch."""

    records: np.ndarray
    episodes: np.ndarray
    shapes: ShapeTables
    traits: np.ndarray
    tables: Any  # its `own["areas"]` are those of `set_map`
    draft: Draft | None

    def part(self, worlds: slice) -> Self: ...


class Placer:
    """`scattered` and `spun` are the slots whose places, or whose angles alone, the scene leaves open.

    Each of the `draws` is some slots, and the complex places that they are drawn from. A `reach` without
    areas takes each world's own, once it has a map.
    """

    def __init__(
        self,
        start: Bodies,
        scattered: np.ndarray,
        spun: np.ndarray,
        reach: Reach | None = None,
        draws: Sequence[tuple[np.ndarray, np.ndarray]] = (),
    ) -> None:
        self.start, self.tags, self.hulls = start.records[0], start.tags, start.shapes_of(0).hulls
        self.scattered, self.spun, self.reach = self._by_size(scattered), spun, reach
        self.goals = np.zeros(0, np.int64)  # bodies with fixed places that no random barrier should cut off
        self.draws = [(slots.tolist(), places.tolist()) for slots, places in draws]
        self.tiles = {slot: places for slots, places in draws for slot in slots.tolist()}
        self.random = np.isin(np.arange(start.count), [*scattered, *self.tiles])
        self.undrawn = np.full(start.count, np.nan)  # added to positions, this leaves the scattered ones
        self.undrawn[scattered] = 0

    def begin(self, world: Worlds, generators: Sequence[np.random.Generator]) -> Draft:
        """Draw the places and angles that the scene leaves open, in worlds that have their keys."""
        records = world.records
        if len(self.spun):
            turns = np.empty((len(records), len(self.spun)))
            fill_uniform(world.episodes, stream_number("angles"), turns)
            records["angle"][:, self.spun] = (turns - 0.5) * math.tau
        if len(self.scattered):
            wanted = np.ones((len(records), len(self.scattered)), bool)
            for attempt in range(ATTEMPTS):
                if (slot := self._place(world, self.scattered, wanted, f"placement {attempt}", True)) < 0:
                    break
                wanted[:] = ~records["alive"][:, self.scattered].all(axis=1, keepdims=True)  # start over
            else:
                raise self.no_space(slot)
        if self.draws or (self.reach and len(self.reach.areas)):
            for index, rng in enumerate(generators):
                self._lay_out(world, index, rng)
        return Draft(records["position"] + self.undrawn, np.zeros(records.shape, bool))

    def _lay_out(self, world: Worlds, index: int, rng: np.random.Generator) -> None:
        """Draw one world's tiles, and bring all that was placed at random into reach."""
        for attempt in range(LAYOUTS):
            missing = self._draw_tiles(world.records["position"][index], rng)
            if missing is None and len(self.scattered):
                missing = self._scatter_again(world.part(slice(index, index + 1)), attempt)
            if missing is None and self.reach:
                strays = Strays(self._ground(world), index, self.reach, self.tiles, f"reach {attempt}")
                missing = strays.bring_into_reach(self.random, self.goals, attempt < PATIENCE)
            if missing is None:
                return
        raise ValueError(
            f"found no space for body {self._tag_of(missing)!r} where an agent can get to it. Open a way "
            "to its tiles or its region, or use fewer or smaller bodies."
        )

    def settle(self, world: Worlds, draft: Draft, changed: np.ndarray | None, stream: str) -> None:
        """Find places for the lost bodies, and for those that are out of reach or that `changed` ones crowd.

        `changed` is (worlds, bodies). Only what was placed at random is moved, and of that no more than
        need be. What finds no space stays lost.
        """
        records, alive = world.records, world.records["alive"]
        loose, moving = alive & (records["position"] == draft.drawn), draft.lost & ~alive
        if not (np.count_nonzero(loose) or np.count_nonzero(moving)):
            return
        ground, angles = self._ground(world), records["angle"].copy()
        if changed is not None:
            mark_crowded(records, ground.shapes[:], ground.traits, loose, changed, ground.tree, moving)
        loose |= moving
        for attempt in range(ATTEMPTS):
            if not np.count_nonzero(moving):
                break
            slots = self._by_size(moving.any(axis=0).nonzero()[0])
            self._place(world, slots, moving.take(slots, axis=1), f"{stream} {attempt}")
            np.copyto(draft.lost, ~alive, where=moving)
            moving = loose & (moving & ~alive).any(axis=1, keepdims=True)  # these worlds start over
        if reach := self._reach_in(world):
            for index, row in enumerate(world.shapes.rows):
                if reach.areas[row if len(reach.areas) > 1 else 0].max() > 0:
                    strays = Strays(ground, index, reach, self.tiles, f"{stream} in reach")
                    strays.bring_into_reach(loose[index] & alive[index], self.goals, patient=True)
        np.copyto(draft.drawn, records["position"], where=loose)
        is_round = self.hulls["last"] - self.hulls["first"] == 1
        np.copyto(records["angle"], angles, where=is_round)  # the others may have turned to fit

    def respawn(self, world: Worlds, slots: slice, wanted: np.ndarray) -> None:
        """Start the `wanted`, (worlds, slots), afresh at free places in reach. One with none is left out."""
        ground, leash = self.arguments(world)
        listed, wanted = np.arange(slots.start, slots.stop), np.ascontiguousarray(wanted)
        _PLACE_BODIES[bool(leash)](ground, leash, listed, wanted, RESPAWN, False)
        if world.draft:
            records = world.records[:, slots]
            np.copyto(world.draft.drawn[:, slots], records["position"], where=wanted)
            world.draft.lost[:, slots] |= wanted & ~records["alive"] & self.start["alive"][slots]

    def arguments(self, world: Worlds) -> tuple[Ground, Leash | None]:
        """What the routine `respawn` takes. They hold scratch space, so each thread needs its own."""
        reach = self._reach_in(world)
        leash = reach and Leash(reach, Search.of(reach), _stray_streams(min(len(self.start), _STREAMS)))
        return self._ground(world), leash

    def no_space(self, slot: int) -> ValueError:
        space = "the map's free floor" if self.reach else "the arena"
        return ValueError(
            f"found no space for body {self._tag_of(slot)!r}: {space}, or the body's region, is too small. "
            "Enlarge it, or use fewer or smaller bodies."
        )

    def _tag_of(self, slot: Any) -> str:
        return self.tags[self.start["tag"][slot]]

    def _by_size(self, slots: np.ndarray) -> np.ndarray:
        """Large bodies go first, while there is still space for them."""
        return slots[np.argsort(-self.hulls["area"][slots], kind="stable")]

    def _ground(self, world: Worlds) -> Ground:
        tree = np.empty(len(self.start), NODE)
        return Ground(world.records, world.episodes, world.shapes, world.traits, self.start, tree)

    def _reach_in(self, world: Worlds) -> Reach | None:
        if self.reach and not len(self.reach.areas):
            return self.reach._replace(areas=world.tables.own["areas"])
        return self.reach

    def _place(
        self, world: Worlds, slots: np.ndarray, wanted: np.ndarray, stream: str, give_up: bool = False
    ) -> int:
        return _PLACE_BODIES[False](self._ground(world), None, slots, wanted, stream_number(stream), give_up)

    def _draw_tiles(self, positions: np.ndarray, rng: np.random.Generator) -> int | None:
        """Draw tiles, no two the same. Returns a body for which none is left, or None."""
        taken = set[complex]()
        for slots, places in self.draws:
            chosen = _sample(places, len(slots), rng)
            if not taken.isdisjoint(chosen):
                free = [place for place in places if place not in taken]
                if len(free) < len(slots):
                    return slots[0]
                chosen = _sample(free, len(slots), rng)
            for slot, place in zip(slots, chosen, strict=True):
                positions[slot] = place
            taken.update(chosen)
        return None

    def _scatter_again(self, world: Worlds, attempt: int) -> int | None:
        """Place one world's scattered bodies round its drawn ones. Returns one with no space, or None."""
        slots = self.scattered
        if attempt:
            self._place(world, slots, np.ones((1, len(slots)), bool), f"layout {attempt}", give_up=True)
        elif self.draws:  # they were placed before the tiles were drawn
            in_order = np.sort(slots)
            tags = self.start["tag"][in_order]
            for tag in dict.fromkeys(tags.tolist()):
                self._place(world, in_order, tags[None] == tag, "respawn")
        return next(iter(slots[~world.records["alive"][0, slots]]), None)


@functools.lru_cache(maxsize=16)
def _stray_streams(slots: int) -> np.ndarray:
    return np.array([trial_streams(f"stray {slot}") for slot in range(slots)])


def _sample(places: list[complex], count: int, rng: np.random.Generator) -> list[complex]:
    if count == 1:  # this gives the same as `choice`, in a tenth of the time
        return [places[rng.integers(len(places))]]
    return [places[pick] for pick in rng.choice(len(places), count, replace=False)]
