"""A policy plays a batch that resets in the same step: a task's own, or `Copies` of any other game."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from gridworld_sensors.policies.policy import Policy
from gridworld_sensors.rollout.episodes import Episode, Tally


def drive(envs: Any, worlds: int, policy: Policy, seed: int) -> Iterator[dict[int, Episode]]:
    """Yields after the reset and after each step, with the episodes that have just ended, by world."""
    (observations, _), tally = envs.reset(seed=seed), Tally(envs, worlds)
    yield {}
    while True:
        observations, reward, terminated, truncated, info = envs.step(envs.action_from(policy, observations))
        yield tally.add(reward, terminated | truncated, info)


def first_episodes(envs: Any, worlds: int, policy: Policy, seed: int) -> list[Episode]:
    """One from each world. The first to end anywhere would be the short ones."""
    first: dict[int, Episode] = {}
    steps = drive(envs, worlds, policy, seed)
    while len(first) < worlds:
        first = next(steps) | first
    return [first[world] for world in range(worlds)]


def frames(envs: Any, policy: Policy, count: int, seed: int) -> Iterator[np.ndarray]:
    """Pictures of a batch of one world, through as many episodes as they take."""
    return (envs.render()[0] for _ in itertools.islice(drive(envs, 1, policy, seed), count))
