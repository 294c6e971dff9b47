"""Laying out one world so that an agent can get to all that was placed at random."""

from collections.abc import Mapping

import numpy as np

from gridworld_sensors.compiling import Entries
from gridworld_sensors.physics.traits import Model
from gridworld_sensors.world.placement import reach as reaching
from gridworld_sensors.world.placement.reach import TRIALS, Reach, Search, Stray, trial_streams
from gridworld_sensors.world.placement.respawn import NO_TREE, Ground
from gridworld_sensors.world.randomness import fill_uniform, stream_number

POCKET = 0.1  # an area that is less than this share of the largest is no place to start
_MARK_STARTS, _MARK_HOMES = Entries(reaching.mark_starts), Entries(reaching.mark_homes)
_LOCATE, _MOVE_HOME = Entries(reaching.locate), Entries(reaching.move_home)


class Strays:
    """One attempt at moving one world's strays, which are the bodies that no agent can get to.

    `tiles` has the complex places of each slot that is drawn from some.
    """

    def __init__(
        self, ground: Ground, world: int, reach: Reach, tiles: Mapping[int, np.ndarray], stream: str
    ) -> None:
        self.bodies, self.episodes = ground.records[world], ground.episodes[world : world + 1]
        hulls, corners, rows = ground.shapes
        tables = hulls, corners, ground.traits, reach.areas
        *model, self.areas = (table[rows[world] if len(table) > 1 else 0] for table in tables)
        self.model, self.tree, self.reach, self.search = Model(*model), ground.tree, reach, Search.of(reach)
        self.tiles, self.stream = tiles, stream

    def bring_into_reach(self, loose: np.ndarray, goals: np.ndarray, patient: bool) -> int | None:
        """Move the `loose` bodies, (bodies,), that are out of reach. Returns one that the layout fails.

        A `patient` attempt also asks that the episode is worth playing: that agents start where they
        should, and that changing barriers neither pen them in nor cut off any of the `goals`.
        """
        self.loose, slots, reach = loose, loose.nonzero()[0], self.reach
        agents, others = slots[slots < reach.agents], slots[slots >= reach.agents]
        if patient and len(agents):
            self.bodies["alive"][agents] = False
            known = _MARK_STARTS[False](self.bodies, self.model, reach, self.areas, self.search)
            self.bodies["alive"][agents] = True
            if known:
                self._gather(agents)
        if not self._mark_homes():  # an agent that stands on no open cell tells nothing
            return None
        if len(reach.changing.slots):
            barriers = np.intersect1d(others, reach.changing.slots)
            self._gather(barriers)
            needed = np.append(goals[self._at_home(goals) & patient], barriers[~reach.optional[barriers]])
            free = np.count_nonzero(self.search.homes[self.areas])
            reaching.split_areas(self.bodies, self.model, reach, self.search)
            self.areas, others = self.search.areas, np.setdiff1d(others, barriers)
            known = self._mark_homes()
            if known and len(cut_off := needed[~self._at_home(needed)]):
                return cut_off[0]
            open_cells = min(free, np.count_nonzero(self.areas >= 0))
            if patient and np.count_nonzero(self.search.homes[self.areas]) < POCKET * open_cells:
                return 0  # the first agent, which is penned in
            if not known:
                return None
        return self._gather(others)

    def _mark_homes(self) -> bool:
        return _MARK_HOMES[False](self.bodies, self.model, self.reach, self.areas, self.search.homes)

    def _at_home(self, slots: np.ndarray) -> np.ndarray:
        found = np.empty(len(slots), np.int64)
        _LOCATE[False](self.bodies, slots, self.model, self.reach, self.areas, found)
        return self.search.homes[found]

    def _gather(self, slots: np.ndarray) -> int | None:
        """Move some bodies into the search's homes. Returns the first that must get there and cannot."""
        listed, reach, search = None, self.reach, self.search
        for slot in slots[~self._at_home(slots)].tolist():
            stream, traits = f"{self.stream} {slot}", self.model.traits[slot]
            if slot in self.tiles:
                moved = self._change_tile(slot, stream)
            else:
                if listed != (traits.low, traits.high):  # most bodies share their region with the last
                    listed = traits.low, traits.high
                    cells = search.cells[: reaching.list_cells(traits, reach.grid, self.areas, search)]
                stray = Stray(slot, trial_streams(stream), cells)
                world = self.bodies, self.episodes[0], self.model
                moved = _MOVE_HOME[False](*world, stray, reach, self.areas, search.homes, self.tree, NO_TREE)
            if not (moved or reach.optional[slot]):
                return slot
        return None

    def _change_tile(self, slot: int, stream: str) -> bool:
        """Try a drawn body on those of its tiles that are at home, and under no other random body."""
        places, positions, drawn = self.tiles[slot], self.bodies["position"], list(self.tiles)
        areas = self.areas[1:-1, 1:-1][*self.reach.grid.tiles(places[:, None].view(float)).T]
        places = places[self.search.homes[areas] & ~np.isin(places, positions[drawn])]
        scattered, reaches = np.setdiff1d(self.loose.nonzero()[0], drawn), self.model.hulls["reach"]
        draws = np.empty((1, TRIALS if len(places) else 0))
        fill_uniform(self.episodes, stream_number(stream), draws)
        for place in places[(draws[0] * len(places)).astype(int)]:
            if (np.abs(positions[scattered] - place) > reaches[scattered] + reaches[slot]).all():
                positions[slot] = place
                return True
        return False
