"""Episodes of another library's game, from Gymnasium or PettingZoo."""

import secrets
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from gymnasium import spaces

from gridworld_sensors import validation
from gridworld_sensors.adapters.parallel_games import behaviour_of_agent
from gridworld_sensors.policies.model import ModelPolicy
from gridworld_sensors.policies.policy import Policy
from gridworld_sensors.rollout.matches import SoloMatch, match_of
from gridworld_sensors.rollout.seats import Seats
from gridworld_sensors.sensors.view import View
from gridworld_sensors.viewer.key_maps import IDLE_NAMES, action_names, check_table, in_words, keys_for
from gridworld_sensors.viewer.sensor_readings import Reading, read
from gridworld_sensors.viewer.sessions.session import Player, Score, Session, choose_policy, describe


class MatchSession(Session):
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
        self.match = match = match_of(env)
        self.limit = self.spec and self.spec.max_episode_steps
        behaviours = list(match.behaviours)
        given: Mapping[str, Any] = policy if isinstance(policy, Mapping) else {behaviours[0]: policy}
        given = given or {behaviours[0]: None}
        self.behaviour, *others = (validation.one_of("behaviour", name, behaviours) for name in given)
        if any(given[name] == "keyboard" for name in others):
            raise ValueError(f"only the player's behaviour, {self.behaviour!r}, can start at the keyboard")
        self.manual = given[self.behaviour] == "keyboard"
        self.policies = {
            name: choose_policy(given.get(name), match.has_script, self.title) for name in behaviours
        }
        self.player = match.behaviours[self.behaviour][0]
        own, self._names = match.attribute("get_keys_to_action"), action_names(env.unwrapped)
        self._table = (own and own()) if keys is None else check_table(keys, self.spaces[1])
        self.waits_for_keys = isinstance(self.spaces[0], spaces.Discrete) or (
            bool(self._names) and self._names.get(0) not in IDLE_NAMES
        )
        self._seats: dict[Any, Seats] = {}
        self.watched = self._wanted = self.player  # the second is watched again after it has been away

    def start(self) -> None:
        super().start()
        for agent in self.match.agents:
            if isinstance(self.policies[behaviour_of_agent(agent)], ModelPolicy):
                self._ask(agent)  # a model that does not fit is refused before a window opens

    @property
    def spaces(self) -> tuple[Any, Any]:
        return self.match.spaces(self.player)

    @property
    def view(self) -> View | None:
        return self.match.view(self.watched)

    @property
    def watched_name(self) -> str:
        return "" if isinstance(self.match, SoloMatch) else str(self.watched)

    @property
    def driver(self) -> str:
        if self.watched not in self.match.agents and not self.ending:
            return "finished"
        return "keyboard" if self.manual else describe(self.policies[behaviour_of_agent(self.watched)])

    @property
    def action(self) -> str:
        return in_words(self._actions.get(self.watched), self._names)

    def watch_next(self, places: int) -> None:
        present = self._present
        self._wanted = present[(present.index(self.watched) + places) % len(present)]
        self._look()

    @property
    def _present(self) -> list[Any]:
        return [agent for agent in self.match.possible_agents if agent in self._observations]

    def _ask(self, agent: Any) -> Any:
        policy = self.policies[behaviour_of_agent(agent)]
        if not isinstance(policy, Policy):
            return policy(self._observations[agent])
        if agent not in self._seats:
            self._seats[agent] = Seats([self.match], [agent])
            self._seats[agent].seed(secrets.randbits(32) if self.seed is None else self.seed)
        return self._seats[agent].decide(policy)[0]

    def _reset(self, seed: int | None) -> None:
        self.match.reset(seed)
        self._keep()
        self._scores: dict[Any, Score] = defaultdict(Score)
        self._actions: dict[Any, Any] = {}

    def _keep(self) -> None:
        observations, infos = self.match.observations, self.match.infos
        if observations:
            self._observations, self._infos = observations, infos
        self.observation, self.info = observations.get(self.player), infos.get(self.player, {})

    def _step(self) -> tuple[bool, bool]:
        match, player = self.match, self.player
        # Also for the agent that is played by hand, as a model's memory must follow the episode.
        self._actions = actions = {agent: self._ask(agent) for agent in match.agents}
        by_hand = self.manual and self.watched in actions
        if by_hand and self.keys:
            actions[self.watched] = self.keys.action(self.keyboard.take())
        match.step(actions)
        self._keep()
        for agent in actions:
            self._scores[agent].add(match.rewards.get(agent, 0.0), match.infos.get(agent, {}))
        if self.demonstrations and player in actions and player in match.observations:
            ends = match.terminations[player], match.truncations[player]
            outcome = self.observation, match.rewards[player], *ends, self.info
            self.demonstrations.add(actions[player], *outcome, by_hand=by_hand and self.watched == player)
        elif player in match.observations and player not in actions:  # it has only now joined
            self._begin_demonstration(None)
        return match.ending(match.behaviours[self.behaviour])

    def _look(self) -> None:
        present = self._present
        alike = (each for each in present if behaviour_of_agent(each) == behaviour_of_agent(self._wanted))
        self.watched = self._wanted if self._wanted in present else next(alike, present[0])
        self.score, (_, space) = self._scores[self.watched], self.match.spaces(self.watched)
        self.keys = keys_for(space, self._table if space == self.spaces[1] else None, self._names)
        self.manual = self.manual and (self.keys is not None or not self.steps)
        super()._look()

    def _read(self) -> tuple[list[Reading], str | None]:
        agent, match = self.watched, self.match
        (space, _), info = match.spaces(agent), self._infos.get(agent, {})
        return read(self._observations[agent], space, match.sensors(agent), self.view, info)
