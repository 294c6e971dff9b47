"""Copies of a PettingZoo parallel environment, as a batch with a row for each agent of one behaviour."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import VectorEnv
from gymnasium.vector.utils import batch_space, concatenate, create_empty_array, iterate

from gridworld_sensors import validation
from gridworld_sensors.adapters.parallel_games import behaviour_of_agent, make_parallel
from gridworld_sensors.policies.outside import Outsiders
from gridworld_sensors.policies.policy import Policy, consult
from gridworld_sensors.policies.simple import RandomPolicy, ScriptedPolicy, as_policy
from gridworld_sensors.training.copies import is_scored


class _Behaviour:
    """Agents that one policy plays. Each has a row, world by world, which is zeros while it is absent."""

    def __init__(self, name: str, agents: Sequence[Any], envs: Sequence[Any]) -> None:
        self.name, self.agents, self.envs, env = name, agents, envs, envs[0]
        self.rows = len(envs) * len(agents)
        self.observation_space, self.action_space = (
            env.observation_space(agents[0]),
            env.action_space(agents[0]),
        )
        for agent in agents:
            if (env.observation_space(agent), env.action_space(agent)) != (
                self.observation_space,
                self.action_space,
            ):
                raise ValueError(
                    f"one policy cannot play {agents[0]!r} and {agent!r}, as their spaces differ"
                )
        sensors = getattr(env, "sensors", {})
        self.sensors = sensors.get(agents[0], sensors)
        self.actions = batch_space(self.action_space, self.rows)

    def start(self, seed: int) -> None:
        self.actions.seed(seed)
        self.outsiders = Outsiders(self.sensors, self.action_space, self._scripted, self.actions.np_random)

    def observed(self, seen: Sequence[Mapping[Any, Any]]) -> Any:
        """A batch, from some worlds' observations by agent."""
        space = self.observation_space
        blank = (
            next(iterate(batch_space(space, 1), create_empty_array(space, 1))) if self._absent(seen) else None
        )
        rows = [each.get(agent, blank) for each in seen for agent in self.agents]
        out: Any = create_empty_array(space, len(rows))
        return concatenate(space, rows, out)

    def _absent(self, seen: Sequence[Mapping[Any, Any]]) -> bool:
        return any(agent not in each for each in seen for agent in self.agents)

    def decide(self, policy: Policy, observations: Any, steps: np.ndarray) -> Any:
        if isinstance(policy, RandomPolicy):
            return self.actions.sample()
        request = self.outsiders.request(
            observations, steps.repeat(len(self.agents)), np.zeros(self.rows), {}
        )
        return consult(policy, dataclasses.replace(request, behaviour=self.name))

    def _scripted(self) -> np.ndarray:
        if not hasattr(self.envs[0], "scripted_action"):
            raise ValueError(f"behaviour {self.name!r} has no script: the game has no `scripted_action`")
        idle = np.zeros(self.action_space.shape, self.action_space.dtype)
        scripts = [env.scripted_action() for env in self.envs]
        return np.array([script.get(agent, idle) for script in scripts for agent in self.agents])

    def deal(self, actions: Any, into: Sequence[dict[Any, Any]]) -> None:
        """Add a batch of actions to each world's dict, for the agents that are there."""
        for row, action in enumerate(iterate(self.actions, actions)):
            world, index = divmod(row, len(self.agents))
            if self.agents[index] in self.envs[world].agents:
                into[world][self.agents[index]] = action


class ParallelCopies(VectorEnv):
    """An agent's behaviour is its name without a closing number. A world ends with the player's agents."""

    def __init__(self, env_id: str, worlds: int, keywords: Mapping[str, Any]) -> None:
        self.envs = [make_parallel(env_id, keywords) for _ in range(worlds)]
        self.limit = validation.time_limit(keywords["max_episode_steps"])
        self.has_script, self.has_masks = hasattr(self.envs[0], "scripted_action"), False
        self.metadata = dict(getattr(self.envs[0], "metadata", {}))
        named: dict[str, list[Any]] = {}
        for agent in self.envs[0].possible_agents:
            named.setdefault(behaviour_of_agent(agent), []).append(agent)
        player = validation.one_of("behaviour", keywords.get("player") or next(iter(named)), named)
        self.player = _Behaviour(player, named.pop(player), self.envs)
        policies = dict.fromkeys(named, "scripted" if self.has_script else "random")
        for name, policy in keywords.get("policies", {}).items():
            policies[validation.one_of("behaviour beside the player's:", name, named)] = policy
        self.others = [
            (_Behaviour(name, named[name], self.envs), as_policy(policies[name])) for name in named
        ]
        self.num_envs, self.sensors = self.player.rows, self.player.sensors
        self.single_observation_space: spaces.Space = self.player.observation_space
        self.single_action_space, self.action_space = self.player.action_space, self.player.actions

    def reset(self, *, seed: int = 0, options: Any = None) -> Any:  # type: ignore[override]
        self.seen = [env.reset(seed=seed + world)[0] for world, env in enumerate(self.envs)]
        self.steps = np.zeros(len(self.envs), int)
        self.finished = np.zeros((len(self.envs), len(self.player.agents)), bool)
        for index, behaviour in enumerate([self.player, *(other for other, _ in self.others)]):
            behaviour.start(seed + index)
        return self.player.observed(self.seen), {}

    def step(self, actions: Any) -> Any:
        chosen: list[dict[Any, Any]] = [{} for _ in self.envs]
        self.player.deal(actions, chosen)
        for other, policy in self.others:
            blind = isinstance(policy, RandomPolicy | ScriptedPolicy)
            other.deal(other.decide(policy, {} if blind else other.observed(self.seen), self.steps), chosen)
        seen, rewards, terminations, truncations, infos = zip(
            *(env.step(each) for env, each in zip(self.envs, chosen, strict=True)), strict=True
        )
        self.seen, self.steps = list(seen), self.steps + 1
        timed_out = self._table(truncations, False)
        self.finished |= self._table(terminations, False) | timed_out
        over = np.logical_or(self.finished.all(axis=1), [not env.agents for env in self.envs])
        terminated = over & ~timed_out.any(axis=1)
        ended, agents = over | (self.steps >= self.limit), len(self.player.agents)
        mine = [each.get(agent, {}) for each in infos for agent in self.player.agents]
        keys = {key for each in mine for key in each if is_scored(key)}
        info: dict[str, Any] = {
            key: np.array([each.get(key, 0) for each in mine], float) for key in sorted(keys)
        }
        if ended.any():
            info |= {"final_info": dict(info), "final_obs": self._restart(np.flatnonzero(ended))}
        reward = self._table(rewards, 0.0).ravel()
        truncated = ended & ~terminated
        return (
            self.player.observed(self.seen),
            reward,
            terminated.repeat(agents),
            truncated.repeat(agents),
            info,
        )

    def _table(self, values: Sequence[Mapping[Any, Any]], absent: Any) -> np.ndarray:
        rows = [[each.get(agent, absent) for agent in self.player.agents] for each in values]
        return np.array(rows, type(absent))

    def _restart(self, worlds: np.ndarray) -> np.ndarray:
        """Reset some worlds, and return the last observation of each of their rows."""
        finals = np.full(self.finished.shape, None, object)
        space = batch_space(self.single_observation_space, len(self.player.agents))
        for world in worlds:
            for index, last in enumerate(iterate(space, self.player.observed([self.seen[world]]))):
                finals[world, index] = last
            self.seen[world] = self.envs[world].reset()[0]
        self.steps[worlds], self.finished[worlds] = 0, False
        return finals.ravel()

    def action_from(self, policy: Policy, observations: Mapping[str, np.ndarray]) -> Any:
        return self.player.decide(policy, observations, self.steps)

    def render(self) -> Any:
        return tuple(env.render() for env in self.envs)

    def close_extras(self, **keywords: Any) -> None:
        for env in getattr(self, "envs", ()):
            env.close()
