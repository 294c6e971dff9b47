"""One copy of another library's game, with what it last returned. Gymnasium's are games of one agent."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from gymnasium import Space

from gridworld_sensors.adapters.introspection import has_script, sensors_of
from gridworld_sensors.adapters.parallel_games import behaviour_of_agent, is_parallel_env, sensors_of_agent
from gridworld_sensors.sensors.sensor import Sensor
from gridworld_sensors.sensors.view import View

ByAgent = Mapping[Any, Any]
SOLE = "agent"  # the agent of a Gymnasium environment


def match_of(env: Any) -> "Match":
    return Match(env) if is_parallel_env(env) else SoloMatch(env)


class Match:
    """A PettingZoo parallel environment. An agent's behaviour is its name without a closing number."""

    def __init__(self, env: Any) -> None:
        self.env = env
        self.possible_agents = env.possible_agents if is_parallel_env(env) else [SOLE]
        self.behaviours: dict[str, list[Any]] = {}
        for agent in self.possible_agents:
            self.behaviours.setdefault(behaviour_of_agent(agent), []).append(agent)

    def reset(self, seed: int | None) -> None:
        self.observations, self.infos = self._reset(seed)
        self.rewards: ByAgent = {}
        self.steps: dict[Any, int] = {}  # of each agent that is playing, since it joined
        self.last_infos = {agent: self.infos.get(agent, {}) for agent in self.agents}  # of all who took part
        self._finished: set[Any] = set()
        self._script: ByAgent = {}

    def step(self, actions: ByAgent) -> None:
        self.observations, self.rewards, self.terminations, self.truncations, self.infos = self._step(actions)
        playing, self._script = set(self.agents), {}
        self.last_infos |= {agent: self.infos.get(agent, {}) for agent in (*actions, *playing)}
        ended = {agent for agent in actions if self.terminations.get(agent) or self.truncations.get(agent)}
        self._finished = (self._finished - playing) | ended
        self.steps = {agent: self.steps.get(agent, 0) + 1 for agent in actions if agent not in ended}

    def ending(self, agents: Collection[Any]) -> tuple[bool, bool]:
        """Whether the last step terminated the episode of some agents as a whole, or truncated it."""
        if self.agents and not self._finished.issuperset(agents):
            return False, False
        timed_out = any(self.truncations.get(each) and not self.terminations.get(each) for each in agents)
        return not timed_out, timed_out

    def scripted_action(self, agent: Any) -> Any:
        self._script = self._script or self._scripted_actions()
        return self._script[agent]

    def mask(self, agent: Any) -> Any:
        """Its allowed actions in the game's own form, from where such games put them; or None."""
        for part in (self.infos.get(agent), self.observations.get(agent)):
            if isinstance(part, Mapping) and "action_mask" in part:
                return part["action_mask"]
        return None

    @property
    def agents(self) -> list[Any]:
        """Those that act in the next step."""
        return self.env.agents

    @property
    def has_script(self) -> bool:
        return hasattr(self.env, "scripted_action")

    def spaces(self, agent: Any) -> tuple[Space, Space]:
        """Of its observations and of its actions."""
        return self.env.observation_space(agent), self.env.action_space(agent)

    def sensors(self, agent: Any) -> dict[str, Sensor]:
        return sensors_of_agent(self.env, agent)

    def view(self, agent: Any) -> View | None:
        views = self.attribute("views")
        view = views.get(agent) if isinstance(views, Mapping) else self.attribute("view")
        return view if isinstance(view, View) else None  # somebody else's `view` may be anything

    def attribute(self, name: str) -> Any:
        """One of the game's, through its wrappers; or None."""
        return getattr(self.env, name, None)

    def _reset(self, seed: int | None) -> Sequence[ByAgent]:
        return self.env.reset(seed=seed)

    def _step(self, actions: ByAgent) -> Sequence[ByAgent]:
        return self.env.step(dict(actions))

    def _scripted_actions(self) -> ByAgent:
        return self.env.scripted_action()


class SoloMatch(Match):
    """A Gymnasium environment."""

    def mask(self, agent: Any) -> Any:
        method = self.attribute("action_masks")
        return method() if method else super().mask(agent)

    @property
    def agents(self) -> list[Any]:
        return [SOLE]

    @property
    def has_script(self) -> bool:
        return has_script(self.env)

    def spaces(self, agent: Any) -> tuple[Space, Space]:
        return self.env.observation_space, self.env.action_space

    def sensors(self, agent: Any) -> dict[str, Sensor]:
        return sensors_of(self.env)

    def attribute(self, name: str) -> Any:
        return self.env.get_wrapper_attr(name) if self.env.has_wrapper_attr(name) else None

    def _reset(self, seed: int | None) -> Sequence[ByAgent]:
        return [{SOLE: part} for part in self.env.reset(seed=seed)]

    def _step(self, actions: ByAgent) -> Sequence[ByAgent]:
        return [{SOLE: part} for part in self.env.step(actions[SOLE])]

    def _scripted_actions(self) -> ByAgent:
        return {SOLE: self.attribute("scripted_action")()}
