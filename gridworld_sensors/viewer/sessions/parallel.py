"""Episodes of any PettingZoo parallel environment."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from gridworld_sensors import validation
from gridworld_sensors.adapters.parallel_games import behaviour_of_agent, sensors_of_agent
from gridworld_sensors.policies.model import ModelPolicy
from gridworld_sensors.sensors.view import View
from gridworld_sensors.viewer.key_maps import check_table, in_words, keys_for
from gridworld_sensors.viewer.reading import Reading, read
from gridworld_sensors.viewer.sessions.deciding import Decider, Player, choose_policy, describe
from gridworld_sensors.viewer.sessions.session import Score, Session


class ParallelSession(Session):
    """`policy` may be a dict by behaviour, whose first is the player's. The episode ends with its agents.

    The player is the first of them. Only agents that have an observation can be watched.
    """

    def __init__(
        self,
        env: Any,
        policy: Player | Mapping[str, Player],
        seed: int | None,
        keys: Mapping[Any, Any] | None,
    ) -> None:
        super().__init__(env, seed)
        self.limit = self.spec and self.spec.max_episode_steps
        behaviours = list(dict.fromkeys(map(behaviour_of_agent, env.possible_agents)))
        given: Mapping[str, Any] = policy if isinstance(policy, Mapping) else {behaviours[0]: policy}
        given = given or {behaviours[0]: None}
        self.behaviour, *others = (validation.one_of("behaviour", name, behaviours) for name in given)
        if any(given[name] == "keyboard" for name in others):
            raise ValueError(f"only the player's behaviour, {self.behaviour!r}, can start at the keyboard")
        self.manual, scripted = given[self.behaviour] == "keyboard", hasattr(env, "scripted_action")
        self.policies = {name: choose_policy(given.get(name), scripted, self.title) for name in behaviours}
        self.player = next(each for each in env.possible_agents if behaviour_of_agent(each) == self.behaviour)
        own = env.get_keys_to_action() if hasattr(env, "get_keys_to_action") else None
        self._table = own if keys is None else check_table(keys, env.action_space(self.player))
        self._script: Mapping[Any, Any] = {}  # this step's, once it has been asked for
        self._deciders: dict[Any, Decider] = {}
        self.watched = self._wanted = self.player  # the second is watched again after it has been away

    def start(self) -> None:
        super().start()
        for agent in self.env.agents:
            if isinstance(self._decider(agent).policy, ModelPolicy):
                self._ask(agent)  # a model that does not fit is refused before a window opens

    @property
    def spaces(self) -> tuple[Any, Any]:
        return self.env.observation_space(self.player), self.env.action_space(self.player)

    @property
    def view(self) -> View | None:
        views = getattr(self.env, "views", None)
        view = views.get(self.watched) if isinstance(views, Mapping) else None
        return view if isinstance(view, View) else None

    @property
    def watched_name(self) -> str:
        return str(self.watched)

    @property
    def driver(self) -> str:
        if self.watched not in self.env.agents and not self.ending:
            return "finished"
        return "keyboard" if self.manual else describe(self._decider(self.watched).policy)

    @property
    def action(self) -> str:
        return in_words(self._actions.get(self.watched), {})

    def watch_next(self, places: int) -> None:
        present = self._present
        self._wanted = present[(present.index(self.watched) + places) % len(present)]
        self._look()

    @property
    def _present(self) -> list[Any]:
        return [agent for agent in self.env.possible_agents if agent in self._observations]

    def _decider(self, agent: Any) -> Decider:
        if agent not in self._deciders:
            behaviour = behaviour_of_agent(agent)
            self._deciders[agent] = Decider(
                self.policies[behaviour],
                behaviour,
                sensors_of_agent(self.env, agent),
                self.env.action_space(agent),
                lambda: self._scripted(agent),
                None if self.seed is None else self.seed + len(self._deciders),
            )
        return self._deciders[agent]

    def _scripted(self, agent: Any) -> Any:
        self._script = self._script or self.env.scripted_action()
        return self._script[agent]

    def _ask(self, agent: Any) -> Any:
        return self._decider(agent).decide(self._observations[agent], self._scores[agent])

    def _reset(self, seed: int | None) -> None:
        self._keep(*self.env.reset(seed=seed))
        self._scores: dict[Any, Score] = defaultdict(Score)
        self._actions: dict[Any, Any] = {}

    def _keep(self, observations: Mapping[Any, Any], infos: Mapping[Any, Any]) -> None:
        self._script = {}
        if observations:
            self._observations, self._infos = observations, infos
        self.observation, self.info = observations.get(self.player), infos.get(self.player, {})

    def _step(self) -> tuple[bool, bool]:
        self._actions = actions = {agent: self._ask(agent) for agent in self.env.agents}
        by_hand = self.manual and self.watched in actions
        if by_hand and self.keys:
            actions[self.watched] = self.keys.action(self.keyboard.take())
        observations, rewards, terminations, truncations, infos = self.env.step(dict(actions))
        self._keep(observations, infos)
        for agent in actions:
            self._scores[agent].add(rewards.get(agent, 0.0), infos.get(agent, {}))
        player = self.player
        if self.demonstrations and player in actions and player in observations:
            outcome = self.observation, rewards[player], terminations[player], truncations[player], self.info
            self.demonstrations.add(actions[player], *outcome, by_hand=by_hand and self.watched == player)
        elif player in observations and player not in actions:  # it has only now joined
            self._begin_demonstration(None)
        before, after = (
            self.behaviour in map(behaviour_of_agent, each) for each in (actions, self.env.agents)
        )
        over, timed_out = not self.env.agents or (before and not after), any(truncations.values())
        return over and not timed_out, over and timed_out

    def _look(self) -> None:
        present = self._present
        alike = (each for each in present if behaviour_of_agent(each) == behaviour_of_agent(self._wanted))
        self.watched = self._wanted if self._wanted in present else next(alike, present[0])
        self.score, space = self._scores[self.watched], self.env.action_space(self.watched)
        fits = self._table is not None and all(action in space for action in self._table.values())
        self.keys = keys_for(space, self._table if fits else None, {})
        self.manual = self.manual and (self.keys is not None or not self.steps)
        super()._look()

    def _read(self) -> tuple[list[Reading], str | None]:
        agent = self.watched
        space, info = self.env.observation_space(agent), self._infos.get(agent, {})
        return read(self._observations[agent], space, sensors_of_agent(self.env, agent), self.view, info)
