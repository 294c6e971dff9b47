"""Sensors for any PettingZoo parallel environment."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from gymnasium import spaces

from gridworld_sensors import validation
from gridworld_sensors.sensors.sensor import Sensor
from gridworld_sensors.sensors.sensor_list import choose
from gridworld_sensors.sensors.view import View
from gridworld_sensors.world.colors import Color
from gridworld_sensors.wrapping.observers import BodiesOf, Corners, Locate, Observers
from gridworld_sensors.wrapping.sensing import Sensing

validation.require_extra("pettingzoo", "pettingzoo")

from pettingzoo import ParallelEnv  # noqa: E402
from pettingzoo.utils import BaseParallelWrapper  # noqa: E402

ByAgent = dict[Any, Any]


class ParallelSensorObservation(Sensing, BaseParallelWrapper):
    """Adds `sensors` to every agent of a parallel `env`, whose observations become Dicts.

    The `bodies` are read once a step, for all agents. Each has its own stacks, which are empty when it joins.
    `observer(env.unwrapped, agent)` gives the index or the tag of an agent's body; by default that tag is the
    agent's name. An agent whose body is removed as it finishes takes its last look from where it last was.
    `static`, `forward`, `y_down`, `arena`, `colors` and `keep_observation` are as for `SensorObservation`.
    """

    def __init__(
        self,
        env: ParallelEnv,
        sensors: Iterable[Any],
        *,
        bodies: BodiesOf | None = None,
        static: BodiesOf | None = None,
        observer: Locate | None = None,
        forward: str | None = None,
        y_down: bool = False,
        arena: Corners | Callable[[Any], Corners] | None = None,
        colors: Mapping[str, Color | str] | None = None,
        keep_observation: bool = True,
    ) -> None:
        if not isinstance(env, ParallelEnv):
            raise TypeError(
                f"ParallelSensorObservation wraps a pettingzoo.ParallelEnv, not {env!r}. A game's "
                "`parallel_env()` makes one, and its `env()` does not."
            )
        if observer is not None and not callable(observer):
            raise TypeError(f"observer must be a function of the environment and an agent, not {observer!r}")
        super().__init__(env)
        self._observer = observer
        self._keep = validation.flag("keep_observation", keep_observation)
        self._observers = Observers(choose(sensors), bodies, static, forward, y_down, arena, colors)
        self._spaces: dict[Any, spaces.Dict] = {}
        self._own_is_dict: dict[Any, bool] = {}
        self._terminated: set[Any] = set()  # and not back since
        self._space_beside(spaces.Dict())  # which checks the sensors, even if no agent is known yet
        for agent in getattr(env, "possible_agents", ()):
            self.observation_space(agent)

    def observation_space(self, agent: Any) -> spaces.Dict:
        if agent not in self._spaces:
            own = self.env.observation_space(agent)
            self._spaces[agent] = self._space_beside(own)
            self._own_is_dict[agent] = isinstance(own, spaces.Dict)
        return self._spaces[agent]

    @property
    def observation_spaces(self) -> dict[Any, spaces.Dict]:  # type: ignore[override]
        return dict(self._spaces)

    @property
    def sensors(self) -> dict[Any, dict[str, Sensor]]:
        """By agent, and then by name, with the wrapped environment's if it has some and they are kept."""
        theirs = getattr(self.env, "sensors", None)
        theirs = theirs if isinstance(theirs, Mapping) else {}
        return {agent: self._sensors_beside(theirs.get(agent)) for agent in self._spaces}

    @property
    def views(self) -> dict[Any, View]:
        """What each agent's sensors last looked at, with y up. Empty before a reset, and without `bodies`."""
        return self._observers.views(self.env)

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[ByAgent, ByAgent]:
        own, infos = self.env.reset(seed=seed, options=options)
        self._observers.reset(self.env, seed)
        self._terminated = set()
        return self._observe(own, infos, set())

    def step(self, actions: Mapping[Any, Any]) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        self._observers.require_started()
        own, rewards, terminations, truncations, infos = self.env.step(actions)
        finished = {agent for agent, terminated in terminations.items() if terminated}
        self._terminated.difference_update(self.env.agents)
        self._terminated |= finished
        finished.update([agent for agent, truncated in truncations.items() if truncated])
        observations, infos = self._observe(own, infos, finished)
        return observations, rewards, terminations, truncations, infos

    def peek(self) -> ByAgent:
        """What the sensors of those who last looked show of the world as it is now. No stack advances."""
        return self._observers.peek(self.env, self._locate)

    def _locate(self, game: Any, agent: Any) -> int | str | None:
        if self._observer is None:
            return str(agent)
        try:
            return self._observer(game, agent)
        except (LookupError, ValueError):  # as `ships.index(agent)` raises, once the agent's body has gone
            if agent in self._terminated:
                return None
            raise

    def _observe(self, own: ByAgent, infos: ByAgent, finished: set[Any]) -> tuple[ByAgent, ByAgent]:
        live = self.env.agents
        # Observations may have keys that are no agents, such as "common".
        known = [key for key in own if key in self._spaces or key in finished]
        agents = list(dict.fromkeys([*known, *live]))
        observations, infos = dict(own), dict(infos)
        leaving = set(agents).difference(live) | finished.intersection(agents)
        looks = self._observers.look(self.env, agents, self._locate, leaving)
        for agent, (sensed, counts) in zip(agents, looks, strict=True):
            if agent not in self._spaces:
                self.observation_space(agent)
            if agent in own:
                observations[agent] = self._joined(own[agent], sensed, self._own_is_dict[agent])
                infos[agent] = {**infos.get(agent, {}), **counts}
        return observations, infos
