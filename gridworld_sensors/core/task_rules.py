"""Calling a Task's hooks, which take all worlds at once."""

import copy
import functools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from gridworld_sensors.core.commands import DRIVE
from gridworld_sensors.core.results import (
    FINISHED,
    REWARD,
    TERMINATED,
    TERMS,
    TRUNCATED,
    Arrays,
    Result,
    by_agent,
    entry_of,
    form_of,
    joined,
)
from gridworld_sensors.core.rules import CLOSE_FRAME, NONE_RESTING, STRAY_TERM, Rules, require_finite
from gridworld_sensors.core.shares import Shares
from gridworld_sensors.core.task_commands import ByControl, ByMove
from gridworld_sensors.rules.controls import Choice
from gridworld_sensors.rules.task import Outcome, Task
from gridworld_sensors.world.stage import PHYSICS
from gridworld_sensors.world.stepping import check_tuning
from gridworld_sensors.world.world import World


class TaskRules(Rules):
    commands: ByControl

    def __init__(self, task: Task, shares: Shares) -> None:
        super().__init__(task, shares, (ByMove if task.actions is None else ByControl)(task))
        for name, control in self.commands.kinds.items():
            if name in DRIVE and isinstance(control, Choice) and not self.has_act:
                raise TypeError(
                    f"{name!r} drives the body, so it must be an Axis, unless `act` turns it into one"
                )
        self._drives_as_given = isinstance(self.commands, ByMove) and not self.has_act
        self._opening: Result | None = None  # of one world, if it is the same for all but for these:
        self._reported: dict[str, str] = {}  # the fields that `info` holds whole, by its key

    def reset(self, fresh: World, generators: Sequence[np.random.Generator]) -> Result:
        if self.has_reset:
            for index, rng in enumerate(generators):
                self.task.reset(fresh.part(slice(index, index + 1)) if len(fresh) > 1 else fresh, rng)
            require_finite(fresh, "a task's `reset`")
        fresh.settle()
        if not self._opening:
            return self._rehearse(fresh)
        if not self._reported:
            return self._opening
        opening = Result.blank(len(fresh), self.agents, self._opening.form)
        for key, values in self._info(
            {key: fresh[name] for key, name in self._reported.items()}, len(fresh)
        ).items():
            opening.form.entry(opening.table, key)[...] = values
        return opening

    def _rehearse(self, world: World) -> Result:
        """Only a task's `step` knows its terms and its `info`, so it is called on a copy of the new worlds.

        Entries of `info` that are the world's own arrays get their real values, and all else is zero.
        """
        everywhere = np.arange(len(world))
        spare, blank = world.part(everywhere), Result.blank(len(world), self.agents)
        try:
            with np.errstate(all="ignore"):
                outcome = copy.copy(self.task).step(spare)
            spare.put(everywhere, world)
            given = outcome.info or {}
            info = self._info(given, len(world))
            form_of((), tuple(entry_of(key, values, 2) for key, values in info.items()))
        except Exception:  # the first real step raises it, where it is expected
            return blank
        state = [spare.records, *spare.fields.values()]
        live = {key: info[key] for key in info if any(np.may_share_memory(given[key], a) for a in state)}
        terms = dict.fromkeys(outcome.reward if isinstance(outcome.reward, dict) else (), 0.0)
        opening = blank.replace(
            terms=terms, info={key: np.zeros_like(each) for key, each in info.items()} | live
        )
        self._reported = {
            key: name for key in live for name in spare.fields if given[key] is spare.fields[name]
        }
        self._opening = (
            Result.blank(1, self.agents, opening.form) if len(self._reported) == len(live) else None
        )
        return opening

    def step(self, with_script: bool, last: Result, active: np.ndarray | None) -> Result:
        commands = (
            np.where(self.scripted[:, None], self.script(), self.given) if with_script else self.given.copy()
        )
        if active is not None:
            worlds = active.nonzero()[0]
            part = self.world.part(worlds)  # a copy, which an error leaves behind
            theirs = self._share_out(Shares(part, self.shares.threads), commands[worlds], last.table[worlds])
            result = last.unpaid().with_worlds(worlds, theirs)
            self.world.put(worlds, part)
            return result
        self.checkpoint.save()
        try:
            return self._share_out(self.shares, commands, last.table)
        except BaseException:
            self.checkpoint.roll_back()
            require_finite(self.world, "code that ran between steps")
            raise

    def _share_out(self, shares: Shares, commands: np.ndarray, before: np.ndarray) -> Result:
        if shares.threads.count == 1:
            return self._frame(shares.world, commands, before)
        return joined(shares.change(lambda worlds, part: self._frame(part, commands[worlds], before[worlds])))

    def _frame(self, world: World, commands: np.ndarray, before: np.ndarray) -> Result:
        drive = commands
        if self.has_act or not self._drives_as_given:
            if np.count_nonzero(before[..., FINISHED]):
                commands[before[..., FINISHED] != 0] = 0
            drive = self.commands.drive(self.task.act(world, self.commands.to_task(commands)), commands)
            if self.has_act:
                require_finite(world, "a task's `act`")
        world.advance(drive)
        outcome = self.task.step(world)
        if not isinstance(outcome, Outcome):
            raise TypeError(f"a task's `step` must return an Outcome, not {outcome!r}")
        if world.used[PHYSICS]:
            check_tuning(world)
        result = self._tabulated(outcome, len(commands))
        terms, shaping = self.terms_of(result.form), world.fields["shaping"]
        fault = CLOSE_FRAME[False](
            world.records, world.mechanics, shaping, terms, NONE_RESTING, before, result.table, self.ends_with
        )
        if fault:
            require_finite(world, "a task's `step`")
            name = result.form.terms[STRAY_TERM - fault] if result.form.terms else "reward"
            raise ValueError(f"the reward {name!r}, from a task's `step`, holds NaN or infinity")
        return result

    def _tabulated(self, outcome: Outcome, worlds: int) -> Result:
        terms = outcome.reward if isinstance(outcome.reward, dict) else {}
        info = {} if outcome.info is None else self._info(outcome.info, worlds)
        form = form_of(tuple(terms), tuple([entry_of(key, values, 2) for key, values in info.items()]))
        table = np.zeros((worlds, self.agents, form.cells))
        given = [(TERMINATED, "terminated", outcome.terminated), (TRUNCATED, "truncated", outcome.truncated)]
        given.append((FINISHED, "finished", outcome.finished))
        if outcome.reward is terms:
            given += [(cell, name, term) for cell, (name, term) in enumerate(terms.items(), TERMS)]
        else:
            given.append((REWARD, "reward", outcome.reward))
        for cell, name, value in given:
            if value is not False:
                table[..., cell] = (
                    value if type(value) is float else by_agent(_named(name), value, worlds, self.agents)
                )
        for key, values in info.items():
            form.entry(table, key)[...] = values
        return Result(form, table)

    def _info(self, given: Mapping[str, Any], worlds: int) -> Arrays:
        """Each entry in a shape that broadcasts to (worlds, agents, ...)."""
        if not isinstance(given, Mapping):
            raise TypeError(f"the Outcome's `info` must be a dict, not {type(given).__name__}")
        info = {key: np.asarray(value) for key, value in given.items()}
        for key, value in info.items():
            if value.dtype.kind not in "biuf" or value.shape[:2] not in ((worlds, self.agents), (worlds, 1)):
                info[key] = by_agent(f"the Outcome's info {key!r}", value, worlds, self.agents)
        return info

    def script(self) -> np.ndarray:
        if not self.has_script:
            return np.zeros((len(self.world), self.agents, self.commands.width))
        return self.commands.from_script(self.task.script(self.world), len(self.world))

    def action_mask(self, worlds: np.ndarray | None = None) -> np.ndarray:
        world = self.world if worlds is None else self.world.part(worlds)
        return self.commands.mask(self.task.action_mask(world), len(world))

    def score_line(self, world: World) -> Any:
        return self.task.score_line(world)


@functools.lru_cache(maxsize=1024)
def _named(name: str) -> str:
    return f"the Outcome's {name!r}"
