"""A task on a batch of worlds, and who controls its agents. It never resets by itself."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded

from gridworld_sensors import limits, validation
from gridworld_sensors.core.agents import Agents, behaviour_of, played_by, sensors_for, slots_of
from gridworld_sensors.core.game_rules import GameRules
from gridworld_sensors.core.results import TRUNCATE, Result
from gridworld_sensors.core.roster import Assignment, Roster
from gridworld_sensors.core.shares import Shares
from gridworld_sensors.core.task_rules import TaskRules
from gridworld_sensors.policies.builtin import FunctionPolicy, as_policy, listed
from gridworld_sensors.policies.model import ModelPolicy
from gridworld_sensors.policies.policy import Request
from gridworld_sensors.rules.factory import Factory, make_task
from gridworld_sensors.rules.game import Game
from gridworld_sensors.rules.parameters import Parameters
from gridworld_sensors.rules.task import Task
from gridworld_sensors.scene_files import SceneTask
from gridworld_sensors.sensors.suite import Observed
from gridworld_sensors.threads import Threads
from gridworld_sensors.world.world import World

INTERRUPTED = "an error interrupted the last step, and its results are lost: call reset()"


class Simulation:
    """The caller plays the agents of `add_player`, policies play theirs, and the script plays the rest.

    `keywords` are the task's, its parameters, `frameskip` and `compiled`.
    `sensors` and `continuous` are the caller's.
    """

    def __init__(
        self,
        task: Factory | Task | Game,
        worlds: int = 1,
        keywords: Mapping[str, Any] | None = None,
        *,
        sensors: Any = None,
        continuous: bool = False,
        max_episode_steps: int | None = None,
        threads: int = 1,
    ) -> None:
        self.task, left = make_task(task, keywords or {})
        self.keywords = {name: value for name, value in (keywords or {}).items() if name not in left}
        self.frameskip = validation.whole("frameskip", left.pop("frameskip", 1), limits.FRAMESKIP)
        self.compiled = validation.flag("compiled", left.pop("compiled", True))
        self.max_episode_steps = (
            None if max_episode_steps is None else validation.time_limit(max_episode_steps)
        )
        self.sensors, self.continuous = sensors, continuous
        self.parameters = Parameters(self.task)
        self.set_parameters(left)
        fields = {name: kind() for name, kind in self.parameters.types.items()}
        placer = self.task.placer if isinstance(self.task, SceneTask) else None
        self.world = World(self.task.scene, worlds, fields, placer)
        if not self.compiled:
            self.world.programs = None
        self.threads = Threads(threads)
        shares = Shares(self.world, self.threads)
        self.rules = (
            GameRules(self.task, shares) if isinstance(self.task, Game) else TaskRules(self.task, shares)
        )
        self.players: list[Agents] = []
        self._has_unplayed = True  # whether any agent is not the caller's
        self.roster = Roster(len(self.world), self.rules.agents)
        self.generators: list[Any] = [None] * len(self.world)
        self._spare: World | None = None  # where a single world is reset, as making one is slow
        self.last = Result.blank(len(self.world), self.rules.agents)  # of each world's last step or reset
        self.needs_reset: str | None = "call reset() before step()"

    @property
    def ends_with(self) -> int | None:
        """The slot of an agent whose finishing ends its world."""
        return None if self.rules.ends_with < 0 else self.rules.ends_with

    @ends_with.setter
    def ends_with(self, slot: int | None) -> None:
        self.rules.ends_with = -1 if slot is None else int(slot)

    def add_player(self, slots: np.ndarray) -> Agents:
        """Give the caller some agents of one behaviour."""
        sensors = sensors_for(self.task, behaviour_of(self.task, slots[0]), self.sensors)
        if not sensors:
            raise ValueError("sensors is empty: an environment needs at least one")
        self.players.append(self.agents(slots, sensors, self.continuous))
        self.rules.scripted[slots] = False
        self._has_unplayed = bool(self.rules.scripted.any())
        return self.players[-1]

    def add_named_player(self, name: str | None, team: bool) -> Agents:
        """All agents of a behaviour or a side if `team`, or else the first, whose end is its world's."""
        slots = slots_of(self.task, name or self.task.player or self.task.scene.layout.behaviours[0])
        if not validation.flag("team", team):
            slots, self.ends_with = slots[:1], int(slots[0])
        return self.add_player(slots)

    def agents(self, slots: np.ndarray, sensors: Any, continuous: bool) -> Agents:
        return Agents(self.rules, slots, sensors, continuous)

    def set_parameters(self, values: Mapping[str, Any]) -> None:
        self.parameters.settings |= self.parameters.checked(values)

    def set_policies(self, policies: Mapping[str, Any] | None) -> None:
        """Say who plays the agents that are not the caller's, from each world's next episode."""
        if not isinstance(policies, Mapping | None):
            behaviours = list(self.task.scene.layout.behaviours)
            raise TypeError(f"policies must be a dict by behaviour, one of {behaviours}, not {policies!r}")
        taken = [slot for player in self.players for slot in player.slots]
        sides, chosen = {name: played_by(self.task, name) for name in policies or {}}, []
        claimed = list(taken)  # one agent's policy wins over its team's, and that over its behaviour's
        for name in sorted(sides, key=lambda name: (sum(map(len, sides[name])), -len(name))):
            if np.isin(np.concatenate(sides[name]), taken).all():
                raise ValueError(
                    f"behaviour {name!r} was given a policy, but all its agents are the player's"
                )
            if not (options := listed((policies or {})[name])):
                raise ValueError(f"the list of policies for {name!r} is empty")
            for slots in [slots for side in sides[name] if len(slots := np.setdiff1d(side, claimed))]:
                chosen.append((slots, [self.assignment(slots, each) for each in options]))
                claimed += list(slots)
        order = np.concatenate(list(self.task.scene.layout.sides.values())).tolist()
        for slots, assignments in sorted(chosen, key=lambda each: order.index(each[0][0])):
            self.roster.assign(slots, *assignments)

    def assignment(self, slots: np.ndarray, given: Any) -> Assignment:
        """A policy, ready to play some agents of one side."""
        behaviour = behaviour_of(self.task, slots[0])
        policy = as_policy(given, behaviour)
        wanted, continuous = policy.sensors, policy.continuous
        if isinstance(policy, FunctionPolicy) and not policy.has_own_spaces:
            wanted, continuous = self.sensors, self.continuous
        ours = [sensor for player in self.players for sensor in player.suite.sensors.values()]
        ours = [sensor for sensor in ours if isinstance(policy, ModelPolicy) and policy.knows(sensor)]
        return Assignment(
            self.agents(slots, sensors_for(self.task, behaviour, wanted, ours), continuous), policy
        )

    def seed(self, seeds: int | Sequence[int | None] | None, worlds: np.ndarray | None = None) -> None:
        """World i gets `seeds + i`, or `seeds[i]`. None leaves a generator as it is."""
        if seeds is None:
            return
        if not isinstance(seeds, Sequence):
            seeds = range(validation.seed(seeds), int(seeds) + len(self.world))
        if len(seeds) != len(self.world):
            raise ValueError(f"{len(seeds)} seeds were given for {len(self.world)} worlds")
        checked = [seed if seed is None else validation.seed(seed) for seed in seeds]
        for world in range(len(seeds)) if worlds is None else worlds:
            if checked[world] is not None:
                self.generators[world] = np.random.default_rng(checked[world])

    def reset(self, worlds: np.ndarray | None = None, parameters: Mapping[str, Any] | None = None) -> None:
        """Start new episodes in some worlds, or in all. If that fails, no world changes.

        `parameters`, already checked, are for these episodes alone. Each is a setting, or one value a world.
        """
        if worlds is None:
            worlds = np.arange(len(self.world))
        elif self.needs_reset:
            raise ResetNeeded("reset all worlds before resetting some")
        indices = worlds.tolist()
        generators = [self.generators[world] or np.random.default_rng() for world in indices]
        for world, rng in zip(indices, generators, strict=True):
            self.generators[world] = rng
        keys = np.array([rng.bit_generator.random_raw() for rng in generators], np.uint64)
        alone = len(keys) == 1
        fresh = self.world.fresh(keys, generators, self._spare if alone else None)
        self._spare = fresh if alone else self._spare
        self.parameters.draw(fresh, parameters or {})
        opening = self.rules.reset(fresh, generators)
        running, self.needs_reset = not self.needs_reset, "the last reset was interrupted: call reset() again"
        if running and self.roster.assignments:
            self.roster.end(worlds[self.world.steps[worlds] > 0], self.last)
        self.world.put(worlds, fresh)
        self.last = self.last.with_worlds(worlds, opening)
        self.roster.begin(worlds)
        for player in self.players:
            player.reset(worlds)
        self.needs_reset = None

    def step(self, given: Sequence[np.ndarray] = (), active: np.ndarray | None = None) -> Result:
        """Take one step, given each player's commands. Worlds that are not `active` rest, and earn nothing.

        If it raises, either nothing has moved or the next step demands a reset.
        """
        if self.needs_reset:
            raise ResetNeeded(self.needs_reset)
        self._frame(given, active, False)
        if self.frameskip > 1:
            self._repeat(given, np.ones(len(self.world), bool) if active is None else active)
        if self.max_episode_steps is not None:  # it counts steps, of which the last may have been cut short
            TRUNCATE[False](
                self.world.episodes,
                min((self.max_episode_steps - 1) * self.frameskip, 2**62),
                self.last.table,
            )
        return self.last

    def _repeat(self, given: Sequence[np.ndarray], active: np.ndarray) -> None:
        """The rest of a step's frames, in each world until it ends."""
        self.needs_reset = INTERRUPTED
        for _ in range(self.frameskip - 1):
            earlier, active = self.last, active & ~self.last.ended
            if not active.any():
                break
            self._frame(given, None if active.all() else active, True)
            self.last = self.last.after(earlier)
        self.needs_reset = None

    def _frame(self, given: Sequence[np.ndarray], active: np.ndarray | None, repeating: bool) -> None:
        if active is not None and not np.count_nonzero(active):
            self.last = self.last.unpaid()
            return
        rules, assigned = self.rules, self.roster.assignments
        commands = rules.given
        if assigned:
            commands[...] = 0 if self.roster.covers(self.players) else rules.script()
            self.ask(active, repeating)
            self.roster.fill(commands)
        for k, player in enumerate(self.players):
            commands[player.place] = given[k].reshape(player.shape) if player.shape else given[k]
        self.last = rules.step(self._has_unplayed and not assigned, self.last, active)
        if assigned:
            self.roster.pay(self.last)

    def ask(self, active: np.ndarray | None = None, repeating: bool = False) -> list[Request]:
        """Send each policy its request for the coming frame, unless that is done. `step` calls this."""
        before, self.needs_reset = self.needs_reset, INTERRUPTED  # half of the stacks may have advanced
        requests = self.roster.ask(
            self.last, np.ones(len(self.world), bool) if active is None else active, repeating
        )
        self.needs_reset = before
        return requests

    def observe(self, player: Agents, worlds: np.ndarray | None = None, *, peek: bool = False) -> Observed:
        """Look for the caller. If that fails, the step's results are lost, so the next demands a reset."""
        before, self.needs_reset = self.needs_reset, INTERRUPTED
        look = player.observe(worlds, peek=peek)
        self.needs_reset = before
        return look

    def observe_one(self, player: Agents) -> tuple[dict[str, Any], dict[str, Any]]:
        """The same for a player with one row, right after a step or a reset."""
        self.needs_reset = INTERRUPTED
        look = player.observe_one()
        self.needs_reset = None
        return look

    def scripted_action(self, player: Agents) -> np.ndarray:
        self.require_started()
        return player.scripted_action()

    def require_started(self) -> None:
        if self.needs_reset:
            raise ResetNeeded(self.needs_reset)

    def close(self) -> None:
        self.threads.close()
        for agents in (*self.players, *(each.agents for each in self.roster.assignments)):
            agents.suite.close()
