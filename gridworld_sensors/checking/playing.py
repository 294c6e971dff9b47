"""Finding the usual mistakes in a task, by playing it in a batch, again, and world by world."""

import functools
import itertools
import os
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from gridworld_sensors import registration
from gridworld_sensors.checking.declarations import (
    CheckedWorld,
    Mistake,
    check_declarations,
    check_detectable,
)
from gridworld_sensors.checking.steps import (
    Arrays,
    check_bodies,
    check_reports,
    check_unchanged,
    difference,
    fingerprints,
    look,
    result_arrays,
    world_arrays,
)
from gridworld_sensors.core.simulation import Simulation
from gridworld_sensors.rules.declarations import MOVE, Declarations
from gridworld_sensors.rules.factory import ENVIRONMENT_KEYWORDS, make_task
from gridworld_sensors.rules.game import Game
from gridworld_sensors.rules.parameters import declared_parameters
from gridworld_sensors.rules.steering import steer
from gridworld_sensors.rules.task import Task
from gridworld_sensors.sensors.buffer import BufferSensor
from gridworld_sensors.sensors.grid import GridSensor
from gridworld_sensors.sensors.ray import RaySensor
from gridworld_sensors.world.world import World

STEPS, SCRIPTED_STEPS = 240, 1000
EPISODE = 70  # steps; each world's are a little longer than the last's, so that they fall out of step
Maker = Callable[[int], Simulation]  # from a number of worlds


class Frame(NamedTuple):
    commands: np.ndarray
    arrays: Arrays


def check_task(task: Task | Game | Callable[..., Any] | str | os.PathLike, **keywords: Any) -> None:
    """Play a task for a moment. If it has one of the usual mistakes, raise an error that says what to change.

    `task` is a Game or a Task, its class, or anything that the command takes as ENV. `keywords` are its own,
    or values of its parameters. A Game must also do the same when it is compiled as when it is not.
    """
    made, settings, limit = _load(task, keywords)
    worlds = _unusual_count(made)
    try:
        check_declarations(made)
        for sensors in (None, made.extra_sensors) if made.extra_sensors else (None,):
            make = functools.partial(Simulation, made, keywords=settings, sensors=sensors)
            plain = functools.partial(make, keywords=settings | {"compiled": False})
            _check(make, plain if isinstance(made, Game) else None, worlds)
        if isinstance(made, Game):
            _follow_script(Simulation(made, worlds, settings, max_episode_steps=limit))
    except Mistake as mistake:
        raise ValueError(f"{type(made).__name__}: {mistake}") from None
    except (ValueError, IndexError) as error:
        if isinstance(made, Game):
            raise
        sizes = ", ".join(f"{s.stop - s.start} {tag!r}" for tag, s in made.scene.layout.groups.items())
        error.add_note(
            f"check_task plays {worlds} worlds, then 1, on every array's first axis. Each has {sizes}. "
            "A world's field or parameter is (worlds,): add `[:, None]` to use it with (worlds, bodies)."
        )
        raise
    except AttributeError as error:
        if str(error).startswith(("'World' object", "'Group' object")):
            error.add_note("State of your own goes in the Scene's `world_fields` or `body_fields`.")
        raise


def _load(task: Any, keywords: dict[str, Any]) -> tuple[Task | Game, dict[str, Any], int | None]:
    """The task, the keywords that are left for its simulation, and any time limit."""
    limit = None
    if isinstance(task, Declarations) and keywords.keys() - declared_parameters(task).keys():
        raise TypeError("keywords are for making a task: pass its class with them, not an instance")
    if isinstance(task, str | os.PathLike):
        id, implied = registration.resolve(task)
        task, settings, limit = registration.recipe(id, implied | keywords)
        keywords = {name: value for name, value in settings.items() if name not in ENVIRONMENT_KEYWORDS}
    return *make_task(task, keywords), limit


def _unusual_count(task: Declarations) -> int:
    """A number of worlds that no other axis has, so that a mix-up of axes shows as a wrong shape."""
    layout = task.scene.layout
    taken = {slots.stop - slots.start for slots in (layout.agents, *layout.groups.values())}
    return next(n for n in itertools.count(3) if n not in {*taken, layout.start.count, len(task.moves)})


def _check(make: Maker, uncompiled: Maker | None, worlds: int) -> None:
    batch = list(_play(make, range(worlds)))
    _compare(
        _play(make, range(worlds), batch),
        batch,
        slice(None),
        "between two runs with the same seeds and actions. Take randomness from `world.random`, or in "
        "`reset` from its `rng`, never from `np.random` or `random`; and keep no state in a global.",
    )
    if uncompiled:
        _compare(
            _play(uncompiled, range(worlds), batch),
            batch,
            slice(None),
            "between the compiled game and the same game with compiled=False. Look for an integer past 64 "
            "bits, arithmetic on a narrow array type, or a module's variable that changes.",
        )
    for world in (worlds - 2, worlds - 1):  # not world 0, which a stray `[0]` would suit
        _compare(
            _play(make, range(world, world + 1), batch),
            batch,
            slice(world, world + 1),
            "between a world in a batch and the same world alone, so worlds leak into each other. The first "
            "axis of every array is the world: look for a reduction with no `axis` or with `axis=0`, an "
            "index `[0]`, an `if` on the whole batch, or a random generator other than `world.random`.",
        )


def _compare(replay: Iterator[Frame], batch: list[Frame], worlds: slice, cause: str) -> None:
    for step, (ours, theirs) in enumerate(zip(replay, batch, strict=True), start=1):
        if what := difference(ours.arrays, {name: a[worlds] for name, a in theirs.arrays.items()}):
            raise Mistake(f"{what} differs at step {step} {cause}")


def _play(make: Maker, worlds: range, replaying: list[Frame] | None = None) -> Iterator[Frame]:
    """Some of the batch's worlds, step by step. The first run chooses the commands, and checks each step."""
    simulation = make(len(worlds))
    task = simulation.task
    for behaviour in task.scene.layout.behaviours:
        for name, sensor in simulation.add_named_player(behaviour, team=True).suite.sensors.items():
            if isinstance(sensor, BufferSensor | GridSensor | RaySensor):
                check_detectable(task.scene, sensor.tags, f"sensor {name!r}")
    simulation.world.__class__ = CheckedWorld
    settings, rng = fingerprints(task), np.random.default_rng(0)
    lengths, first = EPISODE + 7 * np.array(worlds), None
    try:
        simulation.seed(list(worlds))
        simulation.reset()
        for step in range(STEPS):
            seen = look(simulation, careful=replaying is None)
            if replaying is None:
                commands = _choose(simulation, seen["the script's command"], step, rng)
            else:
                commands = replaying[step].commands[worlds.start : worlds.stop]
            result = simulation.step([commands[:, player.index] for player in simulation.players])
            first = first or result
            check_reports(task, result, first)
            if replaying is None:
                check_bodies(simulation.world)
                check_unchanged(task, settings)
            yield Frame(commands, seen | result_arrays(result) | world_arrays(simulation.world))
            ended = result.ended | (simulation.world.steps >= lengths)
            if ended.any():
                simulation.reset(np.flatnonzero(ended))
    finally:
        simulation.close()


def _follow_script(simulation: Simulation) -> None:
    """Let the script play whole episodes, for the errors that only their later stages raise."""
    simulation.seed(0)
    simulation.reset()
    for _ in range(SCRIPTED_STEPS if simulation.rules.has_script else 0):
        if (ended := simulation.step().ended).any():
            simulation.reset(np.flatnonzero(ended))


def _choose(simulation: Simulation, script: np.ndarray, step: int, rng: np.random.Generator) -> np.ndarray:
    """Worlds take turns to follow the script, to move at random and to bump into each group, rules or not."""
    world, columns = simulation.world, simulation.rules.commands.columns
    groups = [slots for slots in world.scene.layout.groups.values() if slots.stop > slots.start]
    commands = np.zeros(script.shape)
    for player in simulation.players:
        for name, control in player.codec.controls.items():
            picks = rng.integers(len(control.table), size=(len(world), player.count))
            commands[:, player.index, columns[name]] = control.table[picks]
    for index in range(len(world)):
        turn, mode = divmod(index + step // 40, 3)
        if mode == 0:
            commands[index] = script[index]
        elif mode == 1:
            steered = _bump(world.part(slice(index, index + 1)), groups[(turn + 1) % len(groups)])
            ways = {MOVE: steered} if MOVE in columns else {"forward": steered[:, :1], "turn": steered[:, 1:]}
            for name in ways.keys() & columns.keys():
                commands[index, :, columns[name]] = ways[name]
    for player in simulation.players:
        commands[:, player.index] = player.codec.decode(
            player.codec.encode(commands[:, player.index]), (len(world), player.count)
        )
    return commands


def _bump(world: World, slots: slice) -> np.ndarray:
    """(ahead, left) for each agent of one world, towards the nearest body in some slots."""
    offsets = world.offsets(world.agents, world)[0, :, slots]
    gaps = np.where(world.alive[0, slots], np.linalg.norm(offsets, axis=-1), np.inf)
    return steer(offsets[np.arange(len(offsets)), gaps.argmin(axis=-1)])
