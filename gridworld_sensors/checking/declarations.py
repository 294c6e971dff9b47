"""Mistakes in what a task declares, and in the tags that it looks for."""

from typing import Any

import numpy as np

from gridworld_sensors import validation
from gridworld_sensors.compiling.bytecode import compared_with
from gridworld_sensors.compiling.snapshot import Snapshot
from gridworld_sensors.core.agents import slots_of
from gridworld_sensors.core.commands import DRIVE, Commands
from gridworld_sensors.core.game_rules import COMPILED
from gridworld_sensors.geometry.teams import split_tag
from gridworld_sensors.rules.declarations import Declarations, overrides
from gridworld_sensors.rules.game import Game
from gridworld_sensors.rules.task import Task
from gridworld_sensors.world.bodies import Group
from gridworld_sensors.world.scene import Scene
from gridworld_sensors.world.world import World


class Mistake(ValueError):
    """A fault in a task, and what to change."""


def check_declarations(task: Declarations) -> None:
    if task.player is not None:
        slots_of(task, task.player)
    if isinstance(task, Game):
        _check_compared_tags(task)
    commands = Commands(task)
    unused = [name for name in commands.kinds if name not in DRIVE]
    if unused and task.actions and isinstance(task, Task) and not overrides(task, "act"):
        raise Mistake(
            f"control {unused[0]!r} does nothing. Only 'forward', 'side' and 'turn' drive a body by "
            "themselves: rename it, or use it in `act`."
        )


def _check_compared_tags(game: Game) -> None:
    """`body.tag == "fod"` is merely False, where `has_tag` raises."""
    hooks = {name: getattr(game, name) for name in (*COMPILED, "reset") if overrides(game, name)}
    for function in Snapshot(game, hooks).functions:
        for text, line in compared_with(function.__code__, "tag"):
            try:
                validation.one_of("tag", text, game.scene.layout.tags)
            except ValueError as error:
                raise Mistake(
                    f"line {line} of `{function.__name__}` compares a body's tag with an {error}"
                ) from None


def check_detectable(scene: Scene, names: Any, reader: str) -> None:
    """Refuse tags that no body can ever answer to."""
    for name in [names] if isinstance(names, str | Group) else names:
        tag = split_tag(name, scene.layout.tags)[0] if isinstance(name, str) else None
        bodies = [body for body in scene.bodies if body.tag == tag]
        if bodies and all(body.kind == "decor" for body in bodies):
            raise Mistake(
                f'{reader} looks for {name!r}, which is decor and only ever drawn. Give it kind="trigger".'
            )
        launched = any(not body.alive for body in bodies)  # `emit` gives those their source's team
        needs_team = tag not in (None, name, *scene.tags)
        if needs_team and not launched and all(body.team is None for body in bodies):
            raise Mistake(
                f"{reader} looks for {name!r}, but no body {tag!r} has a team. Give it one, or use {tag!r}."
            )


class CheckedWorld(World):
    """A World that refuses a question which could never be answered with a body."""

    __slots__ = ()

    def note_sought(self, what: Any) -> None:
        check_detectable(self.scene, what if isinstance(what, str | tuple | list) else (), "a hook")

    def touched(self, a: str | Group, b: Any, *, count: bool = False) -> np.ndarray:
        touched = super().touched(a, b, count=count)
        check_detectable(self.scene, a, "`touched`")
        check_detectable(self.scene, b, "`touched`")
        return touched

    def nearest(self, a: str | Group, b: Any) -> Any:
        found = super().nearest(a, b)
        check_detectable(self.scene, b, "`nearest`")
        return found
