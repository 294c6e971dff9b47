"""Sensors for any PettingZoo parallel environment."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from gymnasium import spaces

from gridworld_sensors import validation
from gridworld_sensors.adapters.parallel_games import sensors_of_agent
from gridworld_sensors.adapters.wrapper import joined
from gridworld_sensors.sensors.choosing import choose
from gridworld_sensors.sensors.sensor import Sensor
from gridworld_sensors.sensors.view import View
from gridworld_sensors.world.colors import Color
from gridworld_sensors.wrapping.observers import BodiesOf, Corners, Locate, Observers

validation.require_extra("pettingzoo", "pettingzoo")

from pettingzoo import ParallelEnv  # noqa: E402
from pettingzoo.utils import BaseParallelWrapper  # noqa: E402

ByAgent = dict[Any, Any]


class ParallelSensorObservation(BaseParallelWrapper):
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
        self._terminated: set[Any] = set()  # in this episode
        self._observers.check(type(self).__name__, getattr(env, "render_mode", None), ())
        for agent in getattr(env, "possible_agents", ()):
            self.observation_space(agent)

    def observation_space(self, agent: Any) -> spaces.Dict:
        if agent not in self._spaces:
            own, observers = self.env.observation_space(agent), self._observers
            how = self._keep, isinstance(own, spaces.Dict)
            observers.check(
                type(self).__name__, getattr(self.env, "render_mode", None), joined(own, {}, *how)
            )
            self._spaces[agent] = spaces.Dict(joined(own, observers.suite.space, *how))
            self._own_is_dict[agent] = how[1]
        return self._spaces[agent]

    @property
    def observation_spaces(self) -> dict[Any, spaces.Dict]:  # type: ignore[override]
        return dict(self._spaces)

    @property
    def sensors(self) -> dict[Any, dict[str, Sensor]]:
        """By agent, and then by name, with the wrapped environment's if it has some and they are kept."""
        found = {}
        for agent, space in self._spaces.items():
            both = (sensors_of_agent(self.env, agent) if self._keep else {}) | self._observers.suite.sensors
            found[agent] = {name: both[name] for name in space if name in both}
        return found

    @property
    def views(self) -> dict[Any, View]:
        """What each agent's sensors last looked at, with y up. Empty before a reset, and without `bodies`."""
        views = {agent: self._observers.view_of(self.env, agent) for agent in self._observers.agents}
        return {agent: view for agent, view in views.items() if view is not None}

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[ByAgent, ByAgent]:
        own, infos = self.env.reset(seed=seed, options=options)
        self._observers.reset(self.env)
        self._terminated = set()
        return self._observe(own, infos, set())

    def step(self, actions: Mapping[Any, Any]) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        self._observers.require_started()
        own, rewards, terminations, truncations, infos = self.env.step(actions)
        finished = {agent for agent, terminated in terminations.items() if terminated}
        self._terminated |= finished
        finished.update([agent for agent, truncated in truncations.items() if truncated])
        observations, infos = self._observe(own, infos, finished)
        if finished.issuperset(self.env.agents):
            self._observers.finish()
        return observations, rewards, terminations, truncations, infos

    def peek(self) -> ByAgent:
        """What the sensors of those who last looked show of the world as it is now. No stack advances."""
        self._observers.require_started()
        agents = self._observers.agents
        if not agents:
            return {}
        seen = self._observers.look(self.env, agents, self._locate, leaving=agents, peek=True).observations
        return {agent: {name: rows[row] for name, rows in seen.items()} for row, agent in enumerate(agents)}

    def close(self) -> None:
        self._observers.suite.close()
        self.env.close()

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
        if not agents:
            return observations, infos
        leaving = {*finished, *set(agents).difference(live)}
        seen, counts = self._observers.look(self.env, agents, self._locate, leaving)
        for row, agent in enumerate(agents):
            if agent not in self._spaces:
                self.observation_space(agent)
            if agent in own:
                sensed = {name: rows[row] for name, rows in seen.items()}
                observations[agent] = joined(own[agent], sensed, self._keep, self._own_is_dict[agent])
                infos[agent] = {**infos.get(agent, {}), **{key: rows[row] for key, rows in counts.items()}}
        return observations, infos

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_observers": self._observers.state()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, _observers=Observers.restored(state["_observers"]))
