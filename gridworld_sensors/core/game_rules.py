"""Calling a Game's hooks, which take one world: compiled, or as Python.

A compiled hook raises at anything unusual, and gives no reason. Its work is then undone and it runs as
Python, which has the last word: the result, or an error at the game's own line.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from gridworld_sensors.compiling.classes import refuse
from gridworld_sensors.compiling.programs import Program
from gridworld_sensors.core.commands import DRIVE, Commands
from gridworld_sensors.core.game_tables import (
    OPEN_FRAME,
    PAY_THE_ABSENT,
    TAKE_COMMANDS,
    UPDATE_DRIVE,
    GameTables,
)
from gridworld_sensors.core.results import Result, joined
from gridworld_sensors.core.rules import CLOSE_FRAME, SOUND, Rules, require_finite
from gridworld_sensors.core.shares import Shares
from gridworld_sensors.physics.stepper import NONE_RESTING
from gridworld_sensors.rules.declarations import overrides
from gridworld_sensors.rules.game import Game, fix_settings
from gridworld_sensors.rules.one_world import world_at
from gridworld_sensors.world.searches import forget_searches
from gridworld_sensors.world.world import World

COMPILED = ("act", "step", "script", "action_mask")
_ALL = (NONE_RESTING,)
_RETURNED = (
    "a Game's hooks return nothing, as they set `agent.action` and call `agent.add_reward`. One gave {!r}"
)


def _in_each_world(hook: Any, play: Any, arrays: tuple[np.ndarray]) -> None:
    [resting] = arrays
    forget_searches(play.stage)
    for index in range(len(play.table)):
        if not (len(resting) and resting[index]):
            returned = hook(world_at(play, index))
            if returned is not None:
                refuse(TypeError, _RETURNED, returned)


class _BailedOut(Exception):
    """Its argument is the name of a compiled hook."""


class _Hooks(dict[str, Callable[[tuple], None]]):
    """A game's hooks on one batch, each made when first asked for. Without a `program` they are Python."""

    def __init__(self, game: Game, play: Any, program: Program | None) -> None:
        self.game, self.play, self.program, self.compiled = game, play, program, set[str]()

    def __missing__(self, name: str) -> Callable[[tuple], None]:
        if self.program and (entry := self.program.compile(name, _in_each_world, self.play, _ALL)):
            self.compiled.add(name)
            return self.setdefault(name, entry)
        return self.setdefault(name, functools.partial(_in_each_world, getattr(self.game, name), self.play))


class _Bound:
    """A game on one batch, with every kernel's arguments bound."""

    def __init__(self, rules: "GameRules", world: World) -> None:
        tables, program = rules.tables, rules.program
        play: Any = tables.play(world, program.strings if program else [])
        self.world, self.play, self.stage, self.table = world, play, play.stage, play.table
        self.hooks, self.plain = _Hooks(rules.task, play, program), _Hooks(rules.task, play, None)
        self.drive, self.terms = np.zeros((*self.table.shape[:2], len(DRIVE))), rules.terms_of(tables.form)
        driving = play.action, tables.drive_columns, self.drive
        example = np.empty((1, 1, 1))
        self.open = OPEN_FRAME.bind(
            (tables.blank.table, self.table, *driving, len(tables.form.terms)), example, example, NONE_RESTING
        )
        self.update_drive = UPDATE_DRIVE.bind(driving) if rules.has_act else None
        self.take_commands = TAKE_COMMANDS.bind((play.action, tables.owned), example)
        self.close = CLOSE_FRAME.bind(
            (world.records, world.mechanics, world["shaping"], self.terms), NONE_RESTING, example, example, 0
        )
        self.pay_the_absent = None
        if self.terms["of_team"].any():
            paid = np.empty(len(tables.sides))
            self.pay_the_absent = PAY_THE_ABSENT.bind(
                (world.records, tables.sides, self.terms, paid, self.table)
            )

    def run(self, hooks: _Hooks, name: str, resting: np.ndarray = NONE_RESTING) -> None:
        if self.stage.contacts is not self.world.contacts:
            self.stage.load(self.world.contacts)
        hook = hooks[name]
        try:
            hook((resting,))
        except Exception:
            if name in hooks.compiled:
                raise _BailedOut(name) from None
            raise

    def frame(
        self, plain: bool, commands: np.ndarray, before: np.ndarray, resting: np.ndarray, ends_with: int
    ) -> np.ndarray:
        hooks, world = self.plain if plain else self.hooks, self.world
        self.open(commands, before, resting)
        if self.update_drive:
            self.run(hooks, "act", resting)
            self.update_drive()
            world.contacts = self.stage.standing_contacts()
        world.advance(self.drive, resting)
        self.run(hooks, "step", resting)
        world.contacts = self.stage.standing_contacts()
        if self.pay_the_absent:
            self.pay_the_absent()
        if self.close(resting, before, self.table, ends_with) != SOUND:
            require_finite(world, "a game's `step`")
            raise ValueError("a reward has grown to infinity")
        return self.table.copy()


class GameRules(Rules):
    def __init__(self, game: Game, shares: Shares) -> None:
        fix_settings(game)
        super().__init__(game, shares, Commands(game))
        self.tables = GameTables(game, self.commands)
        hooks = {name: getattr(game, name) for name in COMPILED if overrides(game, name)}
        self.program = None if self.world.programs is None else Program(game, hooks)
        self._shape = len(self.world), self.agents, self.commands.width
        self._of_share: dict[int, _Bound] = {}
        self._resetting: Any = None

    @functools.cached_property
    def _bound(self) -> _Bound:
        return _Bound(self, self.world)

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

    def step(self, commands: np.ndarray, last: Result, active: np.ndarray | None) -> Result:
        form, resting = self.tables.form, NONE_RESTING if active is None else ~active
        before = last.table if last.form is form else last.like(self.tables.blank).table
        self.checkpoint.save()
        try:
            try:
                return Result(form, self._frame(False, commands, before, resting))
            except _BailedOut as bailed:
                [hook] = bailed.args
            self._roll_back()
            require_finite(self.world, "code that ran between steps")
            result = Result(form, self._frame(True, commands, before, resting))
            self._notice(hook)
            return result
        except BaseException:
            self._roll_back()
            require_finite(self.world, "code that ran between steps")
            raise

    def _frame(
        self, plain: bool, commands: np.ndarray, before: np.ndarray, resting: np.ndarray
    ) -> np.ndarray:
        if self.shares.threads.count == 1:
            return self._bound.frame(plain, commands, before, resting, self.ends_with)

        def on_share(worlds: slice, part: World) -> np.ndarray:
            bound = self._of_share.get(worlds.start) or self._of_share.setdefault(
                worlds.start, _Bound(self, part)
            )
            rests = resting[worlds] if len(resting) else resting
            return bound.frame(plain, commands[worlds], before[worlds], rests, self.ends_with)

        return joined(self.shares.change(on_share))

    def _roll_back(self) -> None:
        self.checkpoint.roll_back()
        for bound in (self._bound, *self._of_share.values()):
            bound.stage.contacts = None  # a hook may have made some of them void

    def script(self) -> np.ndarray:
        if not self.has_script:
            return np.zeros(self._shape)
        bound, commands = self._bound, np.empty(self._shape)
        self._read("script", bound.play.action, 0)
        if (stray := bound.take_commands(commands)) >= 0:
            raise ValueError(f"the game's `script` set {DRIVE[stray]!r}, which is none of its controls")
        return commands

    def action_mask(self, worlds: np.ndarray | None = None) -> np.ndarray:
        allowed = self._bound.play.allowed
        if self.has_mask:
            self._read("action_mask", allowed, True)
        return allowed if worlds is None else allowed[worlds]

    def _read(self, name: str, out: np.ndarray, blank: Any) -> None:
        """Run a hook that changes nothing but `out`."""
        bound = self._bound
        out.fill(blank)
        if out is not bound.play.action:
            bound.play.action.fill(0)  # the last step's actions are no part of a saved state
        try:
            return bound.run(bound.hooks, name)
        except _BailedOut:
            out.fill(blank)
        bound.run(bound.plain, name)
        self._notice(name)

    def _notice(self, name: str) -> None:
        if self.program:
            self.program.notice(name, "Compiled code cannot follow some of its steps")

    def score_line(self, world: World) -> Any:
        with self.tables.play(world, []) as play:
            return self.task.score_line(world_at(play, 0))
