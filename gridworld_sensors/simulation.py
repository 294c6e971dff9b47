"""A task on a batch of worlds: step, reset and observe. It never resets by itself."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from gridworld_sensors.compiling import kernel
from gridworld_sensors.sensors.rig import ALL, Look, Rig
from gridworld_sensors.sensors.view import View
from gridworld_sensors.tasks.task import Outcome, Task
from gridworld_sensors.threads import Threads
from gridworld_sensors.world.world import World


class Result(NamedTuple):
    reward: np.ndarray  # (worlds, agents)
    terms: dict[str, np.ndarray]  # its named parts, each of that shape
    terminated: np.ndarray  # (worlds,)
    truncated: np.ndarray


class Simulation:
    def __init__(self, task: Task, worlds: int, threads: int = 1) -> None:
        self.task = task
        self.world = World(task.scene, worlds)
        self.agents = task.scene.layout.agents.stop
        self.threads = Threads(threads)

    def reset(self, worlds: np.ndarray, generators: Sequence[np.random.Generator]) -> None:
        """Start new episodes in some worlds, each from its own generator. If that fails, none changes."""
        fresh = World(self.world.scene, len(worlds))
        fresh.begin(np.array([rng.bit_generator.random_raw() for rng in generators], np.uint64))
        if type(self.task).reset is not Task.reset:
            for index, rng in enumerate(generators):
                self.task.reset(fresh.part(slice(index, index + 1)), rng)
        self.world.put(worlds, fresh)

    def step(self, commands: np.ndarray) -> Result:
        """`commands` is (worlds, agents, 2)."""
        if self.threads.count == 1:
            return self._step(self.world, commands)
        parts = self.threads.map(
            lambda part: self._step(self.world.part(part), commands[part]), len(commands)
        )
        rewards, terms, terminated, truncated = zip(*parts, strict=True)
        return Result(
            np.concatenate(rewards), _joined(terms), np.concatenate(terminated), np.concatenate(truncated)
        )

    def _step(self, world: World, commands: np.ndarray) -> Result:
        drive = self.task.act(world, commands)
        if drive is not commands:
            drive = checked_commands("act", drive, commands.shape)
        world.advance(drive)
        return _settle(self.task.step(world), len(commands), self.agents)

    def script(self) -> np.ndarray:
        return checked_commands("script", self.task.script(self.world), (len(self.world), self.agents, 2))

    def observe(
        self, rig: Rig, slots: slice, worlds: np.ndarray | None = None, *, peek: bool = False
    ) -> Look:
        """Look from a range of slots, in some worlds or in all. Rows go world by world."""
        if worlds is not None:
            return rig.look(View.of(self.world.part(worlds), slots), rows_of(worlds, slots), peek=peek)
        if self.threads.count == 1:
            return rig.look(View.of(self.world, slots), ALL, peek=peek)
        each = slots.stop - slots.start
        out = rig.blank(len(self.world) * each)

        def look(part: slice) -> dict[str, np.ndarray]:
            rows = slice(part.start * each, part.stop * each)
            share = {name: values[rows] for name, values in out.items()}
            return rig.look(View.of(self.world.part(part), slots), rows, share, peek=peek).info

        return Look(out, _joined(self.threads.map(look, len(self.world))))


def rows_of(worlds: np.ndarray, slots: slice) -> np.ndarray:
    """The rows of some worlds, in a batch that has a row for each of `slots` in every world."""
    each = slots.stop - slots.start
    return (worlds[:, None] * each + np.arange(each)).ravel()


def _joined(parts: Sequence[dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def checked_commands(method: str, commands: Any, shape: tuple[int, ...]) -> np.ndarray:
    if np.shape(commands) != shape:
        raise ValueError(
            f"a task's `{method}` returned shape {np.shape(commands)}, not (worlds, agents, 2) = {shape}"
        )
    if not np.isfinite(commands).all():
        raise ValueError(f"a task's `{method}` returned NaN or infinity")
    return np.array(commands, float, order="C").clip(-1, 1)


def _settle(outcome: Outcome, worlds: int, agents: int) -> Result:
    """An Outcome with every value in its full shape."""
    if not isinstance(outcome, Outcome):
        raise TypeError(f"a task's `step` must return an Outcome, not {outcome!r}")
    named = isinstance(outcome.reward, dict)
    given = outcome.reward if named else {"reward": outcome.reward}
    table = np.empty((len(given) + 1, worlds, agents))
    terms = {}
    for index, (name, value) in enumerate(given.items()):
        table[index] = value if type(value) is float else _by_agent(name, value, worlds, agents)
        terms[name] = table[index]
    stray = _add_up(table)
    if stray >= 0:
        raise ValueError(f"the reward {list(given)[stray]!r} holds NaN or infinity")
    terminated = _by_world("terminated", outcome.terminated, worlds, agents)
    return Result(
        table[-1],
        terms if named else {},
        terminated,
        _by_world("truncated", outcome.truncated, worlds, agents),
    )


def _by_agent(name: str, value: Any, worlds: int, agents: int) -> np.ndarray:
    value = np.asarray(value)
    if value.shape == (worlds, agents) or not value.shape:
        return value
    if value.shape in ((worlds,), (worlds, 1)):
        return value.reshape(worlds, 1)
    raise ValueError(
        f"the Outcome's {name!r} has shape {value.shape}, not (worlds, agents) = {(worlds, agents)} or "
        "(worlds,). Reduce over the bodies, as in `.sum(axis=-1)` or `.any(axis=-1)`."
    )


def _by_world(name: str, value: Any, worlds: int, agents: int) -> np.ndarray:
    ended = np.zeros(worlds, bool)
    if value is not False:
        flags = _by_agent(name, value, worlds, agents)
        ended[:] = flags.any(axis=1) if flags.ndim else flags
    return ended


@kernel
def _add_up(table: np.ndarray) -> int:
    """Sum (terms + 1, worlds, agents) into its last row, in an order that no batch size changes.

    Returns a term that is not finite, or -1.
    """
    for world in range(table.shape[1]):
        for agent in range(table.shape[2]):
            total = 0.0
            for term in range(len(table) - 1):
                if not math.isfinite(table[term, world, agent]):
                    return term
                total += table[term, world, agent]
            table[-1, world, agent] = total
    return -1
