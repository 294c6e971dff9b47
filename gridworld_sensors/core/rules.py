"""Calling a task's hooks on some worlds, and checking what they did."""

import copy
import functools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from gridworld_sensors import validation
from gridworld_sensors.compiling import Entries, kernel
from gridworld_sensors.core.actions import ActionCodec
from gridworld_sensors.core.commands import Commands
from gridworld_sensors.core.results import Arrays, Result, by_agent
from gridworld_sensors.rules.declarations import overrides
from gridworld_sensors.rules.task import Outcome, Task
from gridworld_sensors.world.world import World

QUANTITIES = ("position", "velocity", "angle", "spin")
# Keys of `info` that are ours, Gymnasium's or stable-baselines3's.
RESERVED = ("action_mask", "active", "episode", "final_info", "final_obs", "terminal_observation")
RESERVED_PREFIXES = ("_", "dropped/", "reward/")
INFO_TYPES = {"b": bool, "i": np.int64, "u": np.int64, "f": float}
_NO_WEIGHTS = np.empty(0)


class Rules:
    def __init__(self, task: Task) -> None:
        self.task, self.commands = task, Commands(task)
        self.agents = self.commands.agents
        self.has_script, self.has_mask = overrides(task, "script"), overrides(task, "action_mask")
        self._has_reset, self._has_act = overrides(task, "reset"), overrides(task, "act")
        self._shaping_terms = tuple(task.shaping_terms)
        self._opening: Result | None = None  # of one world, if it is the same for all but for these:
        self._reported: dict[str, str] = {}  # the fields that `info` holds whole, by its key

    def reset(self, world: World, generators: Sequence[np.random.Generator]) -> Result:
        """Finish setting up new worlds. Returns what they report before their first step."""
        if self._has_reset:
            for index, rng in enumerate(generators):
                self.task.reset(world.part(slice(index, index + 1)), rng)
            require_finite(world, "a task's `reset`")
        world.settle()
        if not self._opening:
            return self._rehearse(world)
        if not self._reported:
            return self._opening
        fields = {key: world.fields[name] for key, name in self._reported.items()}
        return self._opening._replace(info=self._opening.info | self._info(fields, len(world)))

    def _rehearse(self, world: World) -> Result:
        """Only a task's `step` knows its terms and its `info`, so it is called on a copy of the new worlds.

        Entries of `info` that are the world's own arrays get their real values, and all else is zero.
        """
        everywhere = np.arange(len(world))
        spare, blank = world.part(everywhere), Result.blank(1, self.agents)
        try:
            with np.errstate(all="ignore"):
                outcome = copy.copy(self.task).step(spare)
            spare.put(everywhere, world)
            given = outcome.info or {}
            info = self._info(given, len(world))
        except Exception:  # the first real step raises it, where it is expected
            return blank
        state = [spare.records, *spare.fields.values()]
        live = {key: info[key] for key in info if any(np.may_share_memory(given[key], a) for a in state)}
        opening = blank._replace(
            terms=dict.fromkeys(outcome.reward if isinstance(outcome.reward, dict) else (), blank.reward),
            info={key: np.zeros_like(values[:1]) for key, values in info.items()} | live,
        )
        self._reported = {
            key: name for key in live for name in spare.fields if given[key] is spare.fields[name]
        }
        self._opening = opening if len(self._reported) == len(live) else None
        return opening

    def step(self, world: World, commands: np.ndarray, finished: np.ndarray) -> Result:
        """`act`, physics and `step`. `finished` is (worlds, agents): who was out before."""
        anyone_out = np.count_nonzero(finished)
        if anyone_out:
            commands[finished] = 0
        drive = commands
        if self._has_act or not self.commands.bare:
            drive = self.commands.drive(self.task.act(world, self.commands.to_task(commands)), commands)
            if self._has_act:
                require_finite(world, "a task's `act`")
        world.advance(drive)
        outcome = self.task.step(world)
        if not isinstance(outcome, Outcome):
            raise TypeError(f"a task's `step` must return an Outcome, not {outcome!r}")
        require_finite(world, "a task's `step`")
        worlds = len(commands)
        reward, terms = self._rewards(outcome.reward, world, finished if anyone_out else None)
        terminated = self._by_world("terminated", outcome.terminated, worlds)
        truncated = self._by_world("truncated", outcome.truncated, worlds)
        info = self._info(outcome.info, worlds) if outcome.info is not None else {}
        if anyone_out or outcome.finished is not False:
            finished = finished | (by_agent(_named("finished"), outcome.finished, worlds, self.agents) != 0)
            world.alive[:, : self.agents] &= ~finished
            terminated |= finished.all(axis=1)
        return Result(reward, terms, terminated, truncated, finished, info)

    def script(self, world: World) -> np.ndarray:
        if not self.has_script:
            return np.zeros((len(world), self.agents, self.commands.width))
        return self.commands.from_script(self.task.script(world), len(world))

    def action_mask(self, world: World, codec: ActionCodec) -> np.ndarray:
        return self.commands.mask(self.task.action_mask(world), len(world), codec)

    def _rewards(self, given: Any, world: World, out: np.ndarray | None) -> tuple[np.ndarray, Arrays]:
        """The total and its terms. Agents that are `out` earn only what their team does."""
        named = isinstance(given, dict)
        given, worlds = given if named else {"reward": given}, len(world.records)
        table, terms = np.empty((len(given) + 1, worlds, self.agents)), {}
        for index, (name, value) in enumerate(given.items()):
            term = terms[name] = table[index]
            term[...] = value if type(value) is float else by_agent(_named(name), value, worlds, self.agents)
            if out is not None and name not in self.task.team_terms:
                term[out] = 0
        weights = np.asarray(world.fields["shaping"], float) if self._shaping_terms else _NO_WEIGHTS
        stray = _ADD_UP[False](table, _among(tuple(given), self._shaping_terms), weights)
        if stray >= 0:
            raise ValueError(
                f"the reward {list(given)[stray]!r}, from a task's `step`, holds NaN or infinity"
            )
        return table[-1], terms if named else {}

    def _by_world(self, name: str, value: Any, worlds: int) -> np.ndarray:
        if value is False:
            return np.zeros(worlds, bool)
        if type(value) is np.ndarray and value.shape == (worlds,) and value.dtype.kind == "b":
            return value.copy()
        flags = by_agent(_named(name), value, worlds, self.agents)
        if not flags.ndim:
            return np.full(worlds, flags, bool)
        return flags[:, 0].astype(bool) if flags.shape[1] == 1 else np.logical_or.reduce(flags, axis=1)

    def _info(self, given: Mapping[str, Any], worlds: int) -> Arrays:
        if not isinstance(given, Mapping):
            raise TypeError(f"the Outcome's `info` must be a dict, not {type(given).__name__}")
        info = {}
        for key, value in given.items():
            what, value = _named_entry(key), np.asarray(value)
            if value.dtype.kind not in INFO_TYPES or value.shape[:2] not in (
                (worlds, self.agents),
                (worlds, 1),
            ):
                value = by_agent(what, value, worlds, self.agents)
            info[key] = np.empty((worlds, self.agents, *value.shape[2:]), INFO_TYPES[value.dtype.kind])
            info[key][:] = value
        return info


@functools.lru_cache(maxsize=1024)
def _named(name: str) -> str:
    return f"the Outcome's {name!r}"


@functools.lru_cache(maxsize=1024)
def _among(names: tuple[str, ...], chosen: tuple[str, ...]) -> np.ndarray:
    return np.array([name in chosen for name in names], bool)


@functools.lru_cache(maxsize=1024)
def _named_entry(key: str) -> str:
    """What errors call an entry of `info`, whose key must be free."""
    what = f"the Outcome's info {key!r}"
    if validation.text("a key of the Outcome's info", key) in RESERVED or key.startswith(RESERVED_PREFIXES):
        raise ValueError(f"{what} needs another name, as environments use that one themselves")
    return what


def require_finite(world: World, culprit: str) -> None:
    stray = _FIND_STRAY[False](world.records)
    if stray >= 0:
        index, slot = divmod(stray, world.count)
        body = world.records[index, slot]
        quantity = next(name for name in QUANTITIES if not abs(body[name]) < 1e300)
        tag, slots = next(group for group in world.scene.layout.groups.items() if slot < group[1].stop)
        raise ValueError(
            f"the {quantity} became infinity or NaN, for body {slot - slots.start} of group {tag!r}, "
            f"in {culprit}. Look for a division by a zero distance."
        )


@kernel
def _find_stray(worlds: np.ndarray) -> int:
    """The flat index of a body in (worlds, bodies) that is present and not finite, or -1."""
    for world in range(len(worlds) - 1, -1, -1):  # of a large batch, the last worlds are still in the cache
        for slot in range(worlds.shape[1]):
            body = worlds[world, slot]
            motion = body.position + body.velocity
            if body.alive and not math.isfinite(motion.real + motion.imag + body.angle + body.spin):
                return world * worlds.shape[1] + slot
    return -1


@kernel
def _add_up(table: np.ndarray, shaped: np.ndarray, weights: np.ndarray) -> int:
    """Sum (terms + 1, worlds, agents) into its last row, in an order that no batch size changes.

    The `shaped` terms are first multiplied by their world's weight. Returns a term that is not finite, or -1.
    """
    for world in range(table.shape[1]):
        for agent in range(table.shape[2]):
            total = 0.0
            for term in range(len(table) - 1):
                if shaped[term]:
                    table[term, world, agent] *= weights[world]
                if not math.isfinite(table[term, world, agent]):
                    return term
                total += table[term, world, agent]
            table[-1, world, agent] = total
    return -1


_FIND_STRAY, _ADD_UP = Entries(_find_stray), Entries(_add_up)
