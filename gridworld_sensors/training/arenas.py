"""The worlds in which a model learns, as one batch that stable-baselines3 can read and that keeps score."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from gridworld_sensors.core.results import joined
from gridworld_sensors.policies.observations import flattened, from_zero, leaves, readable
from gridworld_sensors.rollout.copies import Copies
from gridworld_sensors.rollout.episodes import Episode, Tally

LEARNABLE = (spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary)


class Arena:
    """One batch. Each episode is labelled with `conditions` as they were when it began."""

    def __init__(self, envs: Any, worlds: int) -> None:
        self.envs, self.tally = envs, Tally(envs, worlds)
        self.conditions: Episode = {}
        self.labels: list[Episode] = []


class Arenas:
    """The rows of some arenas, one after another. In all else it is as the first arena's batch."""

    def __init__(self, arenas: Sequence[Arena]) -> None:
        self.arenas, envs = arenas, arenas[0].envs
        self._splits = np.cumsum([0, *(arena.envs.num_envs for arena in arenas)]).tolist()
        self.num_envs, self.own_actions = self._splits[-1], envs.single_action_space
        self.single_action_space = from_zero(_learnable(self.own_actions))
        self.single_observation_space, self.starts = readable(envs.single_observation_space)
        parts = leaves(envs.single_observation_space)
        self.left_out = [key for key in parts if key not in self.single_observation_space.spaces]
        self._is_flat = self.single_observation_space == envs.single_observation_space
        self.clock = 0  # steps of each world
        self._ended: list[tuple[int, int, int, Episode]] = []  # each with when and where it began

    def __getattr__(self, name: str) -> Any:
        return getattr(self.arenas[0].envs, name)

    def reset(self, *, seed: int, options: None) -> tuple[Any, dict[str, Any]]:
        seen = []
        for arena, offset in zip(self.arenas, self._splits, strict=False):
            arena.labels = [arena.conditions] * arena.tally.worlds
            seen.append(arena.envs.reset(seed=seed + offset)[0])
        return self._joined(seen), {}

    def step(self, actions: np.ndarray) -> tuple[Any, ...]:
        """Its `info` has the final observations alone, as sorting the rest by row would be slow."""
        actions = (actions + getattr(self.own_actions, "start", 0)).astype(self.own_actions.dtype)
        self.clock += 1
        results = []
        finals: dict[int, Any] = {}
        for index, (arena, offset) in enumerate(zip(self.arenas, self._splits, strict=False)):
            *result, info = arena.envs.step(actions[offset : offset + arena.envs.num_envs])
            _, reward, terminated, truncated = result
            done = terminated | truncated
            for world, episode in arena.tally.add(reward, done, info).items():
                began = self.clock - int(episode["length"])
                self._ended.append((began, world, index, episode | arena.labels[world]))
                arena.labels[world] = arena.conditions
            for row in done.nonzero()[0].tolist():
                finals[offset + row] = self._final(info["final_obs"][row])
            results.append(result)
        seen, *rest = zip(*results, strict=True)
        reward, terminated, truncated = map(np.concatenate, rest)
        self._require_finite({"reward": reward})
        return self._joined(seen), reward, terminated, truncated, {"final_obs": finals}

    def take_episodes(self) -> list[Episode]:
        """The episodes that began before every one that is still running, in the order that they began.

        In the order that they end, short episodes would come first, and tilt every mean of recent ones.
        """
        horizon = self.horizon
        taken = sorted(each for each in self._ended if each[0] < horizon)
        self._ended = [each for each in self._ended if each[0] >= horizon]
        return [episode for *_, episode in taken]

    @property
    def horizon(self) -> int:
        """The `clock` when the oldest running episode began."""
        return self.clock - max(int(arena.tally.lengths.max()) for arena in self.arenas)

    def action_masks(self) -> np.ndarray:
        return np.concatenate([arena.envs.action_masks() for arena in self.arenas])

    def _joined(self, parts: Sequence[Any]) -> Any:
        if not self._is_flat:
            parts = [flattened(part, self.single_observation_space, self.starts) for part in parts]
        self._require_finite(parts[0])
        return parts[0] if len(parts) == 1 else joined(parts)

    def _require_finite(self, arrays: Mapping[str, np.ndarray]) -> None:
        """A task's are checked already. Another game's would pass for training that had diverged."""
        if not isinstance(self.arenas[0].envs, Copies):
            return
        for name, values in arrays.items():
            if values.dtype.kind == "f" and not np.isfinite(values).all():
                raise ValueError(f"the game's {name!r} holds NaN or infinity, which no model can learn from")

    def _final(self, observation: Any) -> Any:
        if self._is_flat:
            return observation
        batch = {name: np.asarray(value)[None] for name, value in leaves(observation).items()}
        return {name: values[0] for name, values in self._joined([batch]).items()}


def _learnable(space: Any) -> spaces.Space:
    if not isinstance(space, LEARNABLE) or (not isinstance(space, spaces.Box) and len(space.shape or ()) > 1):
        raise ValueError(
            f"stable-baselines3 cannot take the actions {space}. It takes a Box, a Discrete, or a flat "
            "MultiDiscrete or MultiBinary. Map one of those to yours with gymnasium.wrappers.TransformAction."
        )
    if isinstance(space, spaces.Box) and not space.is_bounded():
        raise ValueError(f"stable-baselines3 needs finite bounds on the actions, not {space}")
    return space
