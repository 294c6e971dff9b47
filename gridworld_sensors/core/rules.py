"""What the simulation asks of any rules, and the end of a frame, which is the same for all."""

import functools
import math
from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from gridworld_sensors.compiling import Entries, helper, kernel, record
from gridworld_sensors.core.checkpoint import Checkpoint
from gridworld_sensors.core.commands import Commands
from gridworld_sensors.core.results import FINISHED, REWARD, TERMINATED, TERMS, TRUNCATED, Form, Result
from gridworld_sensors.core.shares import Shares
from gridworld_sensors.rules.declarations import overrides
from gridworld_sensors.world.world import World

NONE_RESTING = np.zeros(0, bool)
QUANTITIES = ("position", "velocity", "angle", "spin")
TERM = record(cell=np.int64, shaped=bool, of_team=bool)
STRAY_BODY, STRAY_TERM = -1, -2  # what `close_frame` returns for a fault. For term k, it is STRAY_TERM - k


class Rules:
    """Calls the hooks of a task on the worlds of one simulation, and checks what they did."""

    def __init__(self, task: Any, shares: Shares, commands: Commands) -> None:
        self.task, self.shares, self.world, self.commands = task, shares, shares.world, commands
        self.agents, self.checkpoint = commands.agents, Checkpoint(shares.world, shares.threads)
        self.has_script, self.has_mask = overrides(task, "script"), overrides(task, "action_mask")
        self.has_reset, self.has_act = overrides(task, "reset"), overrides(task, "act")
        self.ends_with = -1  # the slot of an agent whose finishing ends its world, if there is one
        self.given = np.zeros((len(self.world), self.agents, commands.width))  # the next step's commands
        self.scripted = np.ones(self.agents, bool)  # the agents that are not the caller's

    @abstractmethod
    def reset(self, fresh: World, generators: Sequence[np.random.Generator]) -> Result:
        """Finish setting up new worlds. Returns what they report before their first step."""

    @abstractmethod
    def step(self, with_script: bool, last: Result, active: np.ndarray | None) -> Result:
        """`act`, physics and `step`, in the `active` worlds or in all. If it raises, nothing has moved.

        The commands are those `given`, and `with_script` the script replaces those of the `scripted` agents.
        """

    @abstractmethod
    def script(self) -> np.ndarray:
        """Every agent's command, in a fresh array: (worlds, agents, width)."""

    @abstractmethod
    def action_mask(self, worlds: np.ndarray | None = None) -> np.ndarray:
        """The branches of all controls side by side, in some worlds or in all: (worlds, agents, values)."""

    @abstractmethod
    def score_line(self, world: World) -> Any:
        """For a batch of one."""

    def terms_of(self, form: Form) -> np.ndarray:
        return _terms(form.terms, tuple(self.task.shaping_terms), tuple(self.task.team_terms))


@functools.lru_cache(maxsize=256)
def _terms(names: tuple[str, ...], shaped: tuple[str, ...], of_team: tuple[str, ...]) -> np.ndarray:
    """A reward with no named terms is its own only term."""
    terms = [(TERMS + k, name in shaped, name in of_team) for k, name in enumerate(names)]
    return np.array(terms or [(REWARD, False, False)], TERM)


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


@helper
def _stray_in(worlds: np.ndarray) -> int:
    """The flat index of a body in (worlds, bodies) that is present and not finite, or -1."""
    for world in range(len(worlds) - 1, -1, -1):  # of a large batch, the last worlds are still in the cache
        for slot in range(worlds.shape[1]):
            body = worlds[world, slot]
            motion = body.position + body.velocity
            if body.alive and not math.isfinite(motion.real + motion.imag + body.angle + body.spin):
                return world * worlds.shape[1] + slot
    return -1


@kernel
def _find_stray(worlds: np.ndarray) -> int:
    return _stray_in(worlds)


@kernel
def _close_frame(
    worlds: np.ndarray,
    mechanics: np.ndarray,
    shaping: np.ndarray,
    terms: np.ndarray,
    resting: np.ndarray,
    before: np.ndarray,
    table: np.ndarray,
    ends_with: int,
) -> int:
    """Complete the `table` of a Result from what a hook put there, and from the table `before` it.

    Terms are weighed and summed, agents that were out earn only what their team does, those that have
    finished are removed, and a world ends for all of its agents or for none.
    """
    for world in range(len(table)):
        if len(resting) and resting[world]:
            continue
        terminated, truncated, everyone = False, False, True
        for agent in range(table.shape[1]):
            row, out, total = table[world, agent], before[world, agent, FINISHED] != 0, 0.0
            for k in range(len(terms)):
                value = 0.0 if out and not terms[k].of_team else row[terms[k].cell]
                row[terms[k].cell] = value = value * shaping[world] if terms[k].shaped else value
                if not math.isfinite(value):
                    return STRAY_TERM - k
                total += value
            finished = out or row[FINISHED] != 0
            row[REWARD], row[FINISHED] = total, finished
            if finished:
                worlds[world, agent].alive, mechanics[world, agent].suspended = False, 0
            terminated |= row[TERMINATED] != 0 or (finished and agent == ends_with)
            truncated, everyone = truncated or row[TRUNCATED] != 0, everyone and finished
        for agent in range(table.shape[1]):
            table[world, agent, TERMINATED], table[world, agent, TRUNCATED] = (
                terminated or everyone,
                truncated,
            )
    return 0 if _stray_in(worlds) < 0 else STRAY_BODY


_FIND_STRAY, CLOSE_FRAME = Entries(_find_stray), Entries(_close_frame)
