"""Who controls which agents: the layer that every adapter shares."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded

from gridworld_sensors import validation
from gridworld_sensors.policies.policy import Policy, Request
from gridworld_sensors.policies.simple import as_policy
from gridworld_sensors.sensors.choosing import choose
from gridworld_sensors.sensors.rig import ALL, Look, Rig
from gridworld_sensors.simulation import Result, Simulation, rows_of
from gridworld_sensors.tasks.controls import Controls
from gridworld_sensors.tasks.task import Task


@dataclass
class Seat:
    """Some agents of one behaviour, in every world. Its arrays have a row for each, world by world."""

    behaviour: str
    slots: slice
    rig: Rig
    controls: Controls
    policy: Policy | None  # None: the caller decides
    memory: dict[Any, Any] = field(default_factory=dict)  # of the policies that play it

    @property
    def agents(self) -> int:
        """In each world."""
        return self.slots.stop - self.slots.start

    def rows(self, values: np.ndarray) -> np.ndarray:
        """This seat's part of an array of shape (worlds, agents, ...)."""
        return values[:, self.slots].reshape(-1, *values.shape[2:])


class Match:
    """A simulation whose agents are shared out among the caller, policies and the task's script.

    The caller gets one of `seats` for each behaviour in `players`: all of its agents if `team`, or else the
    first. `policies` gives the remaining agents of a behaviour a policy. The script plays the rest.
    `sensors` is a list, or a list for each behaviour. Like the simulation, a match never resets by itself.
    """

    def __init__(
        self,
        task: Task,
        worlds: int = 1,
        *,
        players: Sequence[str] = (),
        team: bool = True,
        sensors: Any = None,
        continuous: bool = False,
        policies: Mapping[str, Any] | None = None,
        max_episode_steps: int | None = None,
        threads: int = 1,
    ) -> None:
        self.simulation = Simulation(task, worlds, threads)
        self.task, self.world = task, self.simulation.world
        self.max_episode_steps = max_episode_steps
        if max_episode_steps is not None:
            validation.time_limit(max_episode_steps)
        free = {name: task.scene.layout.groups[name] for name in task.scene.layout.teams}
        self.seats: list[Seat] = []
        for behaviour in players:
            slots = free[validation.one_of("behaviour", behaviour, free)]
            taken = slots if validation.flag("team", team) else slice(slots.start, slots.start + 1)
            self.seats.append(self.seat(behaviour, taken, sensors, continuous, None))
            free[behaviour] = slice(taken.stop, slots.stop)
        self.others: list[Seat] = []
        if not isinstance(policies, Mapping | None):
            raise TypeError(f"policies must be a dict by behaviour, one of {list(free)}, not {policies!r}")
        for behaviour, given in (policies or {}).items():
            slots = free[validation.one_of("behaviour", behaviour, free)]
            if slots.start == slots.stop:
                raise ValueError(
                    f"behaviour {behaviour!r} was given a policy, but all its agents are the player's"
                )
            policy = as_policy(given)
            self.others.append(self.seat(behaviour, slots, policy.sensors, policy.continuous, policy))
        self._scripted = sum(seat.agents for seat in (*self.seats, *self.others)) < self.simulation.agents
        self._masked = type(task).action_mask is not Task.action_mask
        self.generators: list[Any] = [None] * worlds
        self.started = False
        self.last = Result(np.zeros((worlds, self.simulation.agents)), {}, *np.zeros((2, worlds), bool))
        self._requests: list[Request] | None = None

    def seat(
        self, behaviour: str, slots: slice, sensors: Any, continuous: bool, policy: Policy | None
    ) -> Seat:
        own = self.task.sensors
        if isinstance(own, Mapping):
            own = own[validation.one_of("behaviour among the task's sensors:", behaviour, own)]
        if isinstance(sensors, Mapping) and sensors.keys() <= self.task.scene.layout.teams.keys():
            sensors = sensors.get(behaviour)
        chosen = choose(own) if sensors is None else choose(sensors, [*self.task.extra_sensors, *choose(own)])
        if not chosen and policy is None:
            raise ValueError("sensors is empty: an environment needs at least one")
        rig = Rig(chosen, len(self.world) * (slots.stop - slots.start), self.world.tags)
        return Seat(behaviour, slots, rig, Controls(self.task.moves, continuous), policy)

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

    def reset(self, worlds: np.ndarray | None = None) -> None:
        """Start new episodes in some worlds, or in all. Policies first hear how the old ones ended."""
        if worlds is None:
            worlds = np.arange(len(self.world))
        elif not self.started:
            raise ResetNeeded("reset all worlds before resetting some")
        if self.started and self.others:
            self._announce_ends(worlds[self.world.steps[worlds] > 0])
        for world in worlds:
            self.generators[world] = self.generators[world] or np.random.default_rng()
        self.simulation.reset(worlds, [self.generators[world] for world in worlds])
        self._forget(worlds, [*self.seats, *self.others])
        self.started = True

    def resume(self, last: Result) -> None:
        """Go on from arrays that were restored."""
        self.last, self._requests = last, None

    def _forget(self, worlds: np.ndarray, seats: list[Seat]) -> None:
        for seat in seats:
            seat.rig.reset(rows_of(worlds, seat.slots))
        self.last, self._requests = _cleared(self.last, worlds), None

    def step(self, actions: Sequence[Any] = (), *, hold: np.ndarray | None = None) -> Result:
        """Take one step, given a batch of actions for each of `seats`. Bad actions move nothing.

        The worlds in `hold`, which have just been reset, stay as they are.
        """
        self.require_started()
        batches = zip(self.seats, actions, strict=True)
        return self.command([s.controls.commands(a, (len(self.world) * s.agents,)) for s, a in batches], hold)

    def command(self, given: list[np.ndarray], hold: np.ndarray | None = None) -> Result:
        """As `step`, given commands."""
        held = None if hold is None else self.world.part(hold)
        result = self.simulation.step(self._gather(given))
        if self.max_episode_steps is not None:
            result.truncated[self.world.episodes["steps"] >= self.max_episode_steps] = True
        self.last, self._requests = result, None
        if hold is not None and held is not None:
            self.world.put(hold, held)
            self._forget(hold, self.others)
        return self.last

    def _gather(self, given: list[np.ndarray]) -> np.ndarray:
        shape = len(self.world), self.simulation.agents, 2
        if len(given) == 1 and not self.others and not self._scripted:
            return given[0].reshape(shape)
        for seat, request in zip(self.others, self.ask(), strict=True):
            assert seat.policy is not None
            try:
                decided = seat.controls.commands(seat.policy.decide(request), request.agents.shape)
            except (TypeError, ValueError) as error:
                raise ValueError(f"the policy of behaviour {seat.behaviour!r}: {error}") from error
            given = [*given, decided]
        commands = self.simulation.script() if self._scripted else np.empty(shape)
        for seat, values in zip([*self.seats, *self.others], given, strict=True):
            commands[:, seat.slots] = values.reshape(shape[0], -1, 2)
        return commands

    def observe(self, seat: Seat, worlds: np.ndarray | None = None, *, peek: bool = False) -> Look:
        """Update a seat's sensors and read them: once for each step or reset of a world, or as a `peek`."""
        look = self.simulation.observe(seat.rig, seat.slots, worlds, peek=peek)
        if self._masked and not seat.controls.continuous:
            look.info["action_mask"] = self.action_mask(seat, worlds)
        return look

    def action_mask(self, seat: Seat, worlds: np.ndarray | None = None) -> np.ndarray:
        world = self.world if worlds is None else self.world.part(worlds)
        shape = len(world), self.simulation.agents, len(self.task.moves)
        mask = self.task.action_mask(world)
        if mask is not None and np.shape(mask) != shape:
            raise ValueError(f"a task's `action_mask` returned shape {np.shape(mask)}, not {shape}")
        return seat.rows(np.ones(shape, bool) if mask is None else np.array(mask, bool))

    def scripted_action(self, seat: Seat) -> np.ndarray:
        self.require_started()
        return seat.controls.actions(seat.rows(self.simulation.script()))

    def ask(self) -> list[Request]:
        """Send each policy its request for this step, unless that is done. `step` calls this."""
        if self._requests is None:
            self._requests = [self.request(seat, self.observe(seat).observations) for seat in self.others]
            for seat, request in zip(self.others, self._requests, strict=True):
                assert seat.policy is not None
                seat.policy.request(request)
        return self._requests

    def _announce_ends(self, worlds: np.ndarray) -> None:
        for seat in self.others if len(worlds) else ():
            assert seat.policy is not None
            look = self.observe(seat, worlds, peek=self._requests is not None)
            seat.policy.request(self.request(seat, look.observations, ended=worlds))

    def request(
        self, seat: Seat, observations: Mapping[str, np.ndarray], ended: np.ndarray | None = None
    ) -> Request:
        """A seat's agents in all worlds, waiting; or those in the worlds that `ended`."""
        rows = ALL if ended is None else rows_of(ended, seat.slots)
        count, agents = self.last.reward.shape
        ids = seat.rows(np.arange(count * agents).reshape(count, agents))[rows]
        worlds = ids // agents
        terms = {name: seat.rows(term)[rows] for name, term in self.last.terms.items()}
        shared = [terms[name] for name in self.task.team_terms if name in terms]
        terminated = self.last.terminated[worlds] & (ended is not None)
        masked = self._masked and not seat.controls.continuous
        return Request(
            behaviour=seat.behaviour,
            team=self.task.scene.layout.teams[seat.behaviour],
            sensors=seat.rig.sensors,
            action_space=seat.controls.space,
            agents=ids,
            worlds=worlds,
            steps=self.world.steps[worlds],
            observations=observations,
            reward=seat.rows(self.last.reward)[rows],
            terms=terms,
            team_reward=sum(shared, np.zeros(len(ids))) if self.task.team_terms else None,
            terminated=terminated,
            truncated=~terminated & (ended is not None),
            action_mask=self.action_mask(seat, ended) if masked else None,
            scripted_action=functools.partial(self.scripted_action, seat),
            random=functools.partial(self._random, seat),
            _memory=seat.memory,
        )

    def _random(self, seat: Seat, count: int) -> np.ndarray:
        return seat.rows(self.world.random("policy", (self.simulation.agents, count)))

    def require_started(self) -> None:
        if not self.started:
            raise ResetNeeded("call reset() before step()")

    def close(self) -> None:
        self.simulation.threads.close()
        for seat in (*self.seats, *self.others):
            seat.rig.close()


def _cleared(result: Result, worlds: np.ndarray) -> Result:
    """A copy in which some worlds have earned nothing and have not ended."""

    def clear(values: np.ndarray) -> np.ndarray:
        values = values.copy()
        values[worlds] = 0
        return values

    terms = {name: clear(term) for name, term in result.terms.items()}
    return Result(clear(result.reward), terms, clear(result.terminated), clear(result.truncated))
