"""Copies of a Gymnasium or PettingZoo environment, as a batch that acts as a task's native one does."""

from collections.abc import Mapping
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import VectorEnv
from gymnasium.vector.utils import batch_space

from gridworld_sensors import validation
from gridworld_sensors.adapters.parallel_games import make_parallel
from gridworld_sensors.policies.builtin import as_policy
from gridworld_sensors.policies.policy import Policy
from gridworld_sensors.rollout.matches import match_of
from gridworld_sensors.rollout.seats import Seats


class Copies(VectorEnv):
    """A row for each agent of the player's behaviour. A world ends with them, and resets in the same step."""

    def __init__(self, env_id: str, worlds: int, keywords: Mapping[str, Any]) -> None:
        parallel = make_parallel(env_id, keywords)
        self.envs = [] if parallel is None else [parallel]
        while len(self.envs) < worlds:
            self.envs.append(
                gym.make(env_id, **keywords) if parallel is None else make_parallel(env_id, keywords)
            )
        self.matches = [match_of(env) for env in self.envs]
        self.limit = validation.time_limit(keywords["max_episode_steps"])
        self.has_script = self.matches[0].has_script
        self.metadata = dict(getattr(self.envs[0], "metadata", {}))
        named, roles = dict(self.matches[0].behaviours), {} if parallel is None else keywords
        player = validation.one_of("behaviour", roles.get("player") or next(iter(named)), named)
        self.player = Seats(self.matches, named.pop(player))
        policies = dict.fromkeys(named, "scripted" if self.has_script else "random")
        for name, policy in roles.get("policies", {}).items():
            policies[validation.one_of("behaviour beside the player's:", name, named)] = policy
        self.others = {Seats(self.matches, named[name]): as_policy(policies[name]) for name in named}
        self.num_envs, self.sensors = len(self.player.rows), self.player.sensors
        self.sensor_specs = {name: sensor.spec for name, sensor in self.sensors.items()}
        self.single_observation_space = self.player.observation_space
        self.single_action_space = self.player.action_space
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def reset(self, *, seed: int = 0, options: Any = None) -> Any:  # type: ignore[override]
        for world, match in enumerate(self.matches):
            match.reset(seed + world)
        for seats in (self.player, *self.others):
            seats.seed(seed)
        self.steps = np.zeros(len(self.matches), int)
        return self.player.observations(), {}

    def step(self, actions: Any) -> Any:
        player = self.player
        chosen: dict[Any, dict[Any, Any]] = {match: {} for match in self.matches}
        decisions = {seats: seats.decide(policy) for seats, policy in self.others.items()}
        for seats, decided in ({player: player.split(actions)} | decisions).items():
            for (match, agent), action in zip(seats.rows, decided, strict=True):
                if agent in match.agents:
                    chosen[match][agent] = action
        for match, each in chosen.items():
            match.step(each)
        self.steps += 1
        terminated, truncated = np.array([match.ending(player.agents) for match in self.matches]).T
        truncated |= (self.steps >= self.limit) & ~terminated
        reward = player.rewards()
        info: dict[str, Any] = {f"reward/{name}": values for name, values in player.terms().items()}
        info |= player.measures()
        if len(ended := np.flatnonzero(terminated | truncated)):
            info |= {"final_info": info | self._outcomes(), "final_obs": self._restart(ended)}
        count = len(player.agents)
        return player.observations(), reward, terminated.repeat(count), truncated.repeat(count), info

    def _outcomes(self) -> dict[str, np.ndarray]:
        """Who took part in each world's episode, and their success as it stood when they last played."""
        infos = [match.last_infos.get(agent) for match, agent in self.player.rows]
        outcomes = {"_took_part": np.array([info is not None for info in infos])}
        if any(info and "is_success" in info for info in infos):
            outcomes["is_success"] = np.array([(info or {}).get("is_success") or 0 for info in infos], float)
        return outcomes

    def _restart(self, worlds: np.ndarray) -> np.ndarray:
        """Reset some worlds, and return the last observation of each of their rows."""
        finals, count = np.full(self.num_envs, None, object), len(self.player.agents)
        for world in worlds:
            for row in range(world * count, (world + 1) * count):
                finals[row] = self.player.observation(row)
            self.matches[world].reset(None)
        self.steps[worlds] = 0
        return finals

    def action_from(self, policy: Policy, observations: Any) -> Any:
        return self.player.joined(self.player.decide(policy))

    def action_masks(self) -> np.ndarray:
        masks = self.player.masks()
        return np.ones((self.num_envs, self.player.choices), bool) if masks is None else masks

    def render(self) -> Any:
        return tuple(env.render() for env in self.envs)

    def close_extras(self, **keywords: Any) -> None:
        for env in getattr(self, "envs", ()):
            env.close()
