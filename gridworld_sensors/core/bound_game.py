"""A Game on one batch: its frame, its script and its action mask, each as one chain of kernels."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from gridworld_sensors.compiling.chains import Call, Chain, Link, filling
from gridworld_sensors.compiling.classes import refuse
from gridworld_sensors.compiling.programs import Program
from gridworld_sensors.core.commands import DRIVE
from gridworld_sensors.core.game_tables import (
    OPEN_FRAME,
    PAY_THE_ABSENT,
    TAKE_COMMANDS,
    UPDATE_DRIVE,
    GameTables,
)
from gridworld_sensors.core.rules import CLOSE_FRAME, NONE_RESTING, Rules, require_finite
from gridworld_sensors.rules.one_world import world_at
from gridworld_sensors.world.searches import forget_searches
from gridworld_sensors.world.stepping import Stepper
from gridworld_sensors.world.world import World

_RETURNED = (
    "a Game's hooks return nothing, as they set `agent.action` and call `agent.add_reward`. One gave {!r}"
)


class BailedOut(Exception):
    """Its argument is the name of a compiled hook, whose work must be undone."""


def _in_each_world(hook: Any, play: Any, arrays: tuple[np.ndarray]) -> None:
    [resting] = arrays
    forget_searches(play.stage)
    for index in range(len(play.table)):
        if not (len(resting) and resting[index]):
            returned = hook(world_at(play, index))
            if returned is not None:
                refuse(TypeError, _RETURNED, returned)


class BoundGame:
    """`world` is some `worlds` of the rules' batch. Without a `program`, all hooks are Python."""

    def __init__(
        self, rules: Rules, tables: GameTables, program: Program | None, world: World, worlds: slice
    ) -> None:
        self.game, self.tables, self.program, self.world = rules.task, tables, program, world
        self.shapes, self.ends_with, self.terms = world.shapes, rules.ends_with, rules.terms_of(tables.form)
        self.has_script, self.has_act, self.has_mask = rules.has_script, rules.has_act, rules.has_mask
        self.given, self.scripted = rules.given[worlds], rules.scripted
        play: Any = tables.play(world, program.strings if program else [])
        self.play, self.stage, self.table, self.stepper = play, play.stage, play.table, Stepper(world)
        self.before = np.empty_like(self.table)
        self._physics = self.stepper.links()  # all frames share them, so all follow a workspace that grows
        self._frames: dict[tuple[bool, bool], Chain] = {}

    def frame(
        self, plain: bool, with_script: bool, before: np.ndarray, active: np.ndarray | None
    ) -> np.ndarray:
        """The table of a step, whose hooks are Python if `plain`."""
        world, stage, stepper = self.world, self.world.stage, self.stepper
        chain = self._frames.get((plain, with_script)) or self._chain(plain, with_script)
        if active is not None or stepper.any_resting[0]:
            stepper.any_resting[0] = active is not None
            stepper.resting[:] = False if active is None else ~active
        self.before[...] = before
        chain.run()
        stepper.publish()
        world.contacts = stage.standing_contacts()
        return self.table.copy()

    def script(self) -> np.ndarray:
        commands, chain = self._script
        self._read(chain)
        return commands.copy()

    def action_mask(self) -> np.ndarray:
        if self.has_mask:
            self._read(self._mask)
        return self.play.allowed

    def notice(self, name: str) -> None:
        if self.program:
            self.program.notice(name, "Compiled code cannot follow some of its steps")

    def _read(self, chain: Chain) -> None:
        self.world.stage  # noqa: B018  # it takes up the latest contacts
        chain.run()

    @functools.cached_property
    def _script(self) -> tuple[np.ndarray, Chain]:
        commands = np.empty_like(self.given)
        return commands, Chain(self._scripting(np.ones_like(self.scripted), commands))

    @functools.cached_property
    def _mask(self) -> Chain:
        return Chain(self._reading("action_mask"))

    def _chain(self, plain: bool, with_script: bool) -> Chain:
        tables, world, table, resting = self.tables, self.world, self.table, self.stepper.resting
        driving = self.play.action, tables.drive_columns, self.stepper.drive
        opening = (
            tables.blank.table,
            table,
            *driving,
            len(tables.form.terms),
            self.given,
            self.before,
            resting,
        )
        links = [
            *(self._scripting(self.scripted, self.given) if with_script else ()),
            Call(OPEN_FRAME, opening),
        ]
        if self.has_act:
            links += self._changing("act", plain), Call(UPDATE_DRIVE, driving)
        links += *self._physics, self._changing("step", plain)
        if self.terms["of_team"].any():
            paid = np.empty(len(tables.sides))
            links.append(Call(PAY_THE_ABSENT, (world.records, tables.sides, self.terms, paid, table)))
        closing = world.records, world.mechanics, world["shaping"], self.terms, resting, self.before, table
        links.append(Call(CLOSE_FRAME, (*closing, self.ends_with), self._refuse_infinity))
        return self._frames.setdefault((plain, with_script), Chain(links))

    def _changing(self, name: str, plain: bool) -> Link:
        """A hook that changes the worlds."""

        def bail_out() -> None:
            raise BailedOut(name)

        def in_python() -> None:
            if name == "step":
                self.stepper.publish()
            _in_each_world(getattr(self.game, name), self.play, (self.stepper.resting,))

        return (not plain and self._compiled(name, self.stepper.resting, bail_out)) or Link(in_python)

    def _reading(self, name: str) -> list[Link]:
        """A hook that changes nothing but the actions or the mask."""
        blanks = [filling(self.play.action)]  # the last step's actions are no part of a saved state
        blanks += [filling(self.play.allowed, True)] if name == "action_mask" else []
        in_python = functools.partial(_in_each_world, getattr(self.game, name), self.play, (NONE_RESTING,))

        def again() -> None:
            Chain([*blanks, in_python]).run()
            self.notice(name)

        return [*blanks, self._compiled(name, NONE_RESTING, again) or Link(in_python)]

    def _compiled(self, name: str, resting: np.ndarray, otherwise: Callable[[], None]) -> Link | None:
        compiled = self.program and self.program.compile(name, _in_each_world, self.play, (resting,))
        return compiled.link(lambda: (resting,), otherwise) if compiled else None

    def _scripting(self, scripted: np.ndarray, commands: np.ndarray) -> list[Link]:
        arguments = self.play.action, self.tables.owned, scripted, commands
        links = self._reading("script") if self.has_script else [filling(self.play.action)]
        return [*links, Call(TAKE_COMMANDS, arguments, self._refuse_drive)]

    def _refuse_drive(self) -> None:
        stray = self.play.action[..., -len(DRIVE) :].nonzero()[2][0]
        raise ValueError(f"the game's `script` set {DRIVE[stray]!r}, which is none of its controls")

    def _refuse_infinity(self) -> None:
        require_finite(self.world, "a game's `step`")
        raise ValueError("a reward has grown to infinity")
