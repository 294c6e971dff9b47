"""Some agents of one behaviour, with the sensors and the action space of whoever decides for them."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from gridworld_sensors import validation
from gridworld_sensors.core.results import Arrays, Result, joined, rows_of
from gridworld_sensors.core.rules import Rules
from gridworld_sensors.policies.policy import Request
from gridworld_sensors.rules.declarations import Declarations
from gridworld_sensors.sensors import whole_world
from gridworld_sensors.sensors.lookout import Lookout
from gridworld_sensors.sensors.sensor import Sensor
from gridworld_sensors.sensors.sensor_list import choose
from gridworld_sensors.sensors.suite import ALL, Observed, SensorSuite
from gridworld_sensors.sensors.view import View
from gridworld_sensors.world.sides import Side, side_of, sides_named
from gridworld_sensors.world.stage import ANY
from gridworld_sensors.world.world import World


class Agents:
    """The same `slots` of every world. Its arrays have a row for each agent, world by world."""

    def __init__(self, rules: Rules, slots: np.ndarray, sensors: Sequence[Sensor], continuous: bool) -> None:
        world = rules.world
        self.rules, self.world, self.slots = rules, world, slots
        self.count = len(slots)  # in each world
        self.first = first = int(slots[0])
        last = int(slots[-1])
        self.index = slice(first, last + 1) if last - first + 1 == self.count else slots  # a slice is faster
        self.behaviour = behaviour_of(rules.task, first)
        self.suite = SensorSuite(sensors, len(world) * self.count, world.tags)
        self.suite.remember_fields({name: world.fields[name] for name in world.scene.body_fields})
        self.codec = rules.commands.codec(self.behaviour, continuous)
        # Where their commands lie among all agents', and in what shape. Fewer axes are faster.
        self.place: Any = (slice(None), self.index) if len(world) > 1 else (0, self.index)
        self.shape = (len(world), self.count, self.codec.width) if len(world) > 1 else None
        self.masked = rules.has_mask and not continuous
        self._mask_columns = np.array(rules.commands.mask_columns(self.codec))
        self._lookouts: dict[Any, Lookout] = {}
        self.memory: dict[Any, Any] = {}  # of the policies that play them

    def rows_in(self, worlds: np.ndarray) -> np.ndarray:
        return worlds if self.count == 1 else (worlds[:, None] * self.count + np.arange(self.count)).ravel()

    def reset(self, worlds: np.ndarray) -> None:
        self.suite.reset(self.rows_in(worlds) if len(worlds) < len(self.world) else ALL)

    def observe(self, worlds: np.ndarray | None = None, *, peek: bool = False) -> Observed:
        """Update the sensors and read them: once for each step or reset of a world, or else as a `peek`."""
        if worlds is not None:
            view = View.of(self.world.part(worlds), self.index)
            look = self.suite.look(view, self.rows_in(worlds), peek=peek)
        elif self.rules.shares.threads.count == 1 and not peek:
            look = Observed(*self._lookout(...).look())
        elif self.rules.shares.threads.count == 1:
            look = self.suite.look(View.of(self.world, self.index), peek=True)
        else:
            look = self._observe_in_threads(peek)
        if self.world.used[ANY]:
            self._blind(look, worlds)
        if self.masked:
            look.info["action_mask"] = self.action_mask(worlds)
        return look

    def observe_one(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """The same for the only row."""
        look = self._lookout(0).look()
        if self.world.used[ANY] and self.world.mechanics[0, self.first]["suspended"]:
            self.suite.reset()
            look = tuple({key: np.zeros_like(values)[()] for key, values in part.items()} for part in look)  # type: ignore[assignment]
        if self.masked:
            look[1]["action_mask"] = self.rules.action_mask()[0, self.first].take(self._mask_columns)
        return look

    def _blind(self, look: Observed, worlds: np.ndarray | None) -> None:
        """A suspended agent sees nothing, and its sensors start afresh when it is back."""
        steps = self.world.mechanics["suspended"][ALL if worlds is None else worlds]
        if len(rows := np.flatnonzero(steps[:, self.index])):
            for values in (*look.observations.values(), *look.info.values()):
                values[rows] = 0
            self.suite.reset(rows if worlds is None else self.rows_in(worlds)[rows])

    def _lookout(self, row: Any) -> Lookout:
        lookout = self._lookouts.get(row)
        if lookout is None or lookout.shapes is not self.world.shapes:
            lookout = self._lookouts[row] = Lookout(self.suite, self.world, self.slots, row)
        return lookout

    def _observe_in_threads(self, peek: bool) -> Observed:
        out = self.suite.blank(len(self.world) * self.count)

        def look(worlds: slice, part: World) -> Arrays:
            rows = slice(worlds.start * self.count, worlds.stop * self.count)
            share = {name: values[rows] for name, values in out.items()}
            return self.suite.look(View.of(part, self.index), rows, share, peek=peek).info

        return Observed(out, joined(self.rules.shares.read(look)))

    def action_mask(self, worlds: np.ndarray | None = None) -> np.ndarray:
        """(rows, values of all branches), in some worlds or in all."""
        return rows_of(self.rules.action_mask(worlds), self.index).take(self._mask_columns, axis=1)

    def scripted_action(self, rows: Any = ALL) -> np.ndarray:
        return self.codec.encode(rows_of(self.rules.script(), self.index)[rows])

    def request(
        self, observations: Mapping[str, np.ndarray], last: Result, rows: Any = ALL, *, ended: bool = False
    ) -> Request:
        """For the agents in `rows`, who see `observations`, have earned `last`, and wait or have `ended`."""
        everyone = np.arange(last.reward.size).reshape(last.reward.shape)
        ids = rows_of(everyone, self.index)[rows]
        worlds, slots = np.divmod(ids, self.rules.agents)
        terms = {name: term.take(ids) for name, term in last.terms.items()}
        team_terms = self.rules.task.team_terms
        shared = sum((terms[name] for name in team_terms if name in terms), np.zeros(len(ids)))
        terminated = (last.terminated[worlds] | last.finished.take(ids)) & ended
        mask = self.action_mask()[rows] if self.rules.has_mask else None
        team, side = self._side(slots)
        return Request(
            behaviour=self.behaviour,
            team=team,
            side=side,
            sensors=self.suite.sensors,
            action_space=self.codec.space,
            agents=ids,
            worlds=worlds,
            steps=self.world.steps[worlds],
            observations=observations,
            reward=last.reward.take(ids),
            terms=terms,
            team_reward=shared if team_terms else None,
            terminated=terminated,
            truncated=~terminated & ended,
            action_mask=mask if self.masked else None,
            scripted_action=functools.partial(self.scripted_action, rows),
            random=functools.partial(self._random, rows),
            memory=self.memory,
            codec=self.codec,
            branch_mask=mask,
            team_size=self.count,
        )

    def _side(self, slots: np.ndarray) -> tuple[Any, str]:
        """Their team and its name. A batch that has several teams gets the team of each row."""
        sides, teams = self.rules.task.scene.layout.sides, np.zeros(self.rules.agents, int)
        for side, members in sides.items():
            teams[members] = side.team
        team, *others = set(teams[self.slots].tolist())
        if others:
            return teams[slots], self.behaviour
        return team, str(Side(self.behaviour, team).among(sides))

    def _random(self, rows: Any, count: int) -> np.ndarray:
        return rows_of(self.world.random("policy", (self.rules.agents, count)), self.index)[rows]

    def arrays(self) -> Arrays:
        """The sensors' working state, under its names in a saved state."""
        arrays = {f"stack/{self.first}/{name}": stack for name, stack in self.suite.stacks.items()}
        for name, memory in self.suite.memory.items():
            arrays |= {f"memory/{self.first}/{name}/{key}": values for key, values in memory.items()}
        return arrays


def behaviour_of(task: Declarations, slot: int) -> str:
    return side_of(task.scene.layout.sides, slot).behaviour


def sides_of(task: Declarations, name: str) -> list[np.ndarray]:
    """The slots of each team that a name means."""
    return [task.scene.layout.sides[side] for side in sides_named(name, task.scene.layout.sides)]


def slots_of(task: Declarations, name: str) -> np.ndarray:
    return np.sort(np.concatenate(sides_of(task, name)))


def played_by(task: Declarations, name: str) -> list[np.ndarray]:
    """The slots that a key of `policies` means, side by side. It may also name one agent, as "agent_3"."""
    layout = task.scene.layout
    behaviour, _, index = str(name).rpartition("_")
    if name in layout.behaviours or behaviour not in layout.behaviours or not index.isdecimal():
        return sides_of(task, name)
    slots = slots_of(task, behaviour)
    if int(index) >= len(slots):
        raise ValueError(f"there is no agent {name!r}: the last is '{behaviour}_{len(slots) - 1}'")
    return [slots[[int(index)]]]


def sensors_for(
    task: Declarations, behaviour: str, wanted: Any, preferred: Iterable[Sensor] = ()
) -> list[Sensor]:
    """What a `sensors` keyword gives a behaviour. Names pick from `preferred`, then from the task's."""
    own = task.sensors
    if isinstance(own, Mapping):
        own = own[validation.one_of("behaviour among the task's sensors:", behaviour, own)]
    if isinstance(wanted, Mapping) and wanted.keys() <= set(task.scene.layout.behaviours):
        wanted = wanted.get(behaviour)
    if wanted is None:
        return choose(own)
    is_asked = isinstance(wanted, list | tuple) and whole_world.NAME in wanted  # a large scene's is refused
    whole = [whole_world.WorldSensor(task.scene)] if is_asked else []
    return choose(wanted, [*whole, *task.extra_sensors, *choose(own), *preferred])
