"""The rules of a Game, whose hooks take one world.

A compiled hook raises at anything unusual, and gives no reason. Its work is then undone and it runs as
Python, which has the last word: the result, or an error at the game's own line.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gridworld_sensors.compiling.programs import Program
from gridworld_sensors.core.bound_game import BailedOut, BoundGame
from gridworld_sensors.core.commands import Commands
from gridworld_sensors.core.game_tables import GameTables
from gridworld_sensors.core.results import Result, joined
from gridworld_sensors.core.rules import Rules, require_finite
from gridworld_sensors.core.shares import Shares
from gridworld_sensors.rules.declarations import overrides
from gridworld_sensors.rules.game import Game, fix_settings
from gridworld_sensors.rules.one_world import world_at
from gridworld_sensors.sensors.suite import ALL
from gridworld_sensors.world.searches import forget_searches
from gridworld_sensors.world.world import World

COMPILED = ("act", "step", "script", "action_mask")


class GameRules(Rules):
    def __init__(self, game: Game, shares: Shares) -> None:
        fix_settings(game)
        super().__init__(game, shares, Commands(game))
        self.tables = GameTables(game, self.commands)
        hooks = {name: getattr(game, name) for name in COMPILED if overrides(game, name)}
        self.program = None if self.world.programs is None else Program(game, hooks)
        self._bound: dict[int | None, BoundGame] = {}  # by a share's first world, and None for all worlds
        self._resetting: Any = None

    def _on(self, world: World, worlds: slice = ALL) -> BoundGame:
        bound = self._bound.get(worlds.start)
        if bound is None or bound.shapes is not world.shapes or bound.ends_with != self.ends_with:
            bound = self._bound[worlds.start] = BoundGame(self, self.tables, self.program, world, worlds)
        return bound

    def reset(self, fresh: World, generators: Sequence[np.random.Generator]) -> Result:
        if not self.has_reset:
            fresh.settle()
            return self.tables.blank
        with self._play_for_reset(fresh) as play:
            for index, rng in enumerate(generators):
                self.task.reset(world_at(play, index), rng)
        fresh.settle()
        return Result(self.tables.form, play.table).unpaid()

    def _play_for_reset(self, fresh: World) -> Any:
        """That of a single world is kept, as the simulation keeps the world."""
        if len(fresh) > 1:
            return self.tables.play(fresh, [])
        if self._resetting is None or self._resetting.stage is not fresh.stage:
            self._resetting = self.tables.play(fresh, [])
        play = self._resetting
        play.table[...], play.action[...] = self.tables.blank.table, 0
        forget_searches(play.stage)
        return play

    def step(self, with_script: bool, last: Result, active: np.ndarray | None) -> Result:
        form = self.tables.form
        before = last.table if last.form is form else last.like(self.tables.blank).table
        frame = self._on(self.world).frame if self.shares.threads.count == 1 else self._frame_in_threads
        self.checkpoint.save()
        try:
            try:
                return Result(form, frame(False, with_script, before, active))
            except BailedOut as bailed:
                [hook] = bailed.args
            self._roll_back()
            result = Result(form, frame(True, with_script, before, active))
            self._on(self.world).notice(hook)
            return result
        except BaseException:
            self._roll_back()
            raise

    def _frame_in_threads(
        self, plain: bool, with_script: bool, before: np.ndarray, active: Any
    ) -> np.ndarray:
        def on_share(worlds: slice, part: World) -> np.ndarray:
            theirs = None if active is None else active[worlds]
            return self._on(part, worlds).frame(plain, with_script, before[worlds], theirs)

        return joined(self.shares.change(on_share))

    def _roll_back(self) -> None:
        self.checkpoint.roll_back()
        for bound in self._bound.values():
            bound.stage.contacts = None  # it may have listed the step's, or made some void
        require_finite(self.world, "code that ran between steps")

    def script(self) -> np.ndarray:
        return self._on(self.world).script()

    def action_mask(self, worlds: np.ndarray | None = None) -> np.ndarray:
        allowed = self._on(self.world).action_mask()
        return allowed if worlds is None else allowed[worlds]

    def score_line(self, world: World) -> Any:
        with self.tables.play(world, []) as play:
            return self.task.score_line(world_at(play, 0))
