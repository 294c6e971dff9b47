"""Asking a policy for agents of other libraries' games, which have no Simulation to make their requests."""

import copy
import functools
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector.utils import batch_space, concatenate, create_empty_array, iterate

from gridworld_sensors.adapters.parallel_games import behaviour_of_agent
from gridworld_sensors.core.results import terms_in
from gridworld_sensors.policies.builtin import RandomPolicy, ScriptedPolicy
from gridworld_sensors.policies.observations import branch_sizes, leaves
from gridworld_sensors.policies.policy import Policy, Request, consult
from gridworld_sensors.rollout import seeds
from gridworld_sensors.rollout.matches import Match
from gridworld_sensors.rollout.measures import numbers_in


class Seats:
    """Like `agents` in some `matches`. Each has a row, match by match, which is zeros while it is absent."""

    def __init__(self, matches: Sequence[Match], agents: Sequence[Any]) -> None:
        match, first = matches[0], agents[0]
        for agent in agents:
            if match.spaces(agent) != match.spaces(first):
                raise ValueError(f"one policy cannot play {first!r} and {agent!r}, as their spaces differ")
        self.agents, self.rows = agents, [(match, agent) for match in matches for agent in agents]
        self.behaviour, self.sensors = behaviour_of_agent(first), match.sensors(first)
        self.observation_space, own_actions = match.spaces(first)
        self.action_space = copy.deepcopy(own_actions)  # to sample from
        self.choices = sum(branch_sizes(own_actions))  # the width of a mask
        self._batched = batch_space(own_actions, len(self.rows))
        self._memory: dict[Any, Any] = {}

    @functools.cached_property
    def _one_row(self) -> spaces.Space:
        return batch_space(self.observation_space, 1)

    @functools.cached_property
    def _blank(self) -> Any:
        """An absent agent's observation."""
        zeros = create_empty_array(self.observation_space, 1)
        return next(iterate(self._one_row, zeros))

    def seed(self, seed: int) -> None:
        """With the game's own seed, random play would draw the very numbers that set up its episode."""
        self.action_space.seed(seeds.stream(seed, "actions", str(self.agents[0])))

    def observations(self) -> Any:
        seen = [match.observations.get(agent, self._blank) for match, agent in self.rows]
        return _stacked(self.observation_space, seen)

    def observation(self, row: int) -> Any:
        """One row, in arrays of its own."""
        match, agent = self.rows[row]
        seen = match.observations.get(agent, self._blank)
        return next(iterate(self._one_row, _stacked(self.observation_space, [seen])))

    def terms(self) -> dict[str, np.ndarray]:
        """The named parts of the last step's rewards."""
        named = [terms_in(match.infos.get(agent, {})) for match, agent in self.rows]
        names = dict.fromkeys(name for each in named for name in each)
        return {name: np.array([each.get(name, 0) for each in named], float) for name in names}

    def measures(self) -> dict[str, np.ndarray]:
        """The game's own numbers in the last step's `info`, which are NaN for a row that has none."""
        given = [numbers_in(match.infos.get(agent, {})) for match, agent in self.rows]
        names = dict.fromkeys(name for each in given for name in each)
        return {name: np.array([each.get(name, np.nan) for each in given]) for name in names}

    def rewards(self) -> np.ndarray:
        return np.array([match.rewards.get(agent, 0) for match, agent in self.rows], float).reshape(-1)

    def masks(self) -> np.ndarray | None:
        """(rows, values of all branches), or None if the game gives none."""
        given = [match.mask(agent) if agent in match.agents else None for match, agent in self.rows]
        if not self.choices or all(mask is None for mask in given):
            return None
        masks = np.ones((len(given), self.choices), bool)
        for row, mask in enumerate(given):
            if mask is not None:
                flat = np.concatenate([np.ravel(part) for part in leaves(mask).values()])
                if len(flat) != self.choices:  # as under a wrapper that changes the actions
                    warnings.warn(
                        f"a mask of {len(flat)} values cannot be for {self.action_space}", stacklevel=2
                    )
                    return None
                masks[row] = flat
        return masks

    def decide(self, policy: Policy) -> list[Any]:
        """An action for each row."""
        space = self.action_space
        if isinstance(policy, RandomPolicy):  # this and the script suit every kind of space
            masks = self.masks()
            if masks is None:
                return [space.sample() for _ in self.rows]
            return [_allowed(space, mask) for mask in masks]
        if isinstance(policy, ScriptedPolicy):
            return self._scripted()
        return self.split(consult(policy, self._request()))

    def split(self, actions: Any) -> list[Any]:
        """A batch of actions, row by row."""
        return list(iterate(self._batched, actions))

    def joined(self, actions: Sequence[Any]) -> Any:
        """The reverse of `split`."""
        return _stacked(self.action_space, actions)

    def _scripted(self) -> list[Any]:
        if not self.rows[0][0].has_script:
            raise ValueError(f"behaviour {self.behaviour!r} has no script: the game has no `scripted_action`")
        return [
            match.scripted_action(agent) if agent in match.agents else self.action_space.sample()
            for match, agent in self.rows
        ]

    def _request(self) -> Request:
        rows, no, seen = np.arange(len(self.rows)), np.zeros(len(self.rows), bool), self.observations()
        return Request(
            behaviour=self.behaviour,
            team=0,
            side=self.behaviour,
            sensors=self.sensors,
            action_space=self.action_space,  # type: ignore[arg-type]
            agents=rows,
            worlds=rows // len(self.agents),
            steps=np.array([match.steps.get(agent, 0) for match, agent in self.rows]),
            observations=seen if isinstance(seen, Mapping) else {"observation": seen},
            reward=self.rewards(),
            terms=self.terms() or {"reward": self.rewards()},
            team_reward=None,
            terminated=no,
            truncated=no,
            action_mask=self.masks(),
            scripted_action=lambda: self.joined(self._scripted()),
            random=lambda count: self.action_space.np_random.random((len(rows), count)),
            memory=self._memory,
        )


def _stacked(space: spaces.Space, rows: Sequence[Any]) -> Any:
    out: Any = create_empty_array(space, len(rows))
    return concatenate(space, rows, out)


def _allowed(space: Any, mask: np.ndarray) -> Any:
    """Any action that a flat mask allows, each as likely."""
    if isinstance(space, spaces.Tuple | spaces.Dict):
        parts = dict(space) if isinstance(space, spaces.Dict) else dict(enumerate(space))
        shares = np.split(mask, np.cumsum([sum(branch_sizes(part)) for part in parts.values()]))
        picked = {key: _allowed(parts[key], share) for key, share in zip(parts, shares, strict=False)}
        return picked if isinstance(space, spaces.Dict) else tuple(picked.values())
    if not len(mask):
        return space.sample()
    odds = np.split(space.np_random.random(len(mask)) + mask, np.cumsum(branch_sizes(space))[:-1])
    picks = np.reshape([branch.argmax() for branch in odds], space.shape)
    return (picks + getattr(space, "start", 0)).astype(space.dtype)
