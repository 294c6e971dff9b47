"""Playing whole episodes, on seeds that training never uses."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from gridworld_sensors.policies.policy import Policy
from gridworld_sensors.policies.simple import as_policy
from gridworld_sensors.training.setup import Setup

UNSEEN = 2**32  # added to seeds here; training's stay below it
EPISODES = 100
WORLDS = 256  # at once


def returns(setup: Setup, policy: Policy, episodes: int, seed: int) -> np.ndarray:
    """The return of one episode in each of so many worlds. A team's is the mean of its agents'."""
    parts = [
        _first_episodes(setup, policy, min(WORLDS, episodes - start), UNSEEN + seed + start)
        for start in range(0, episodes, WORLDS)
    ]
    return np.concatenate(parts)


def _first_episodes(setup: Setup, policy: Policy, worlds: int, seed: int) -> np.ndarray:
    with setup.open(worlds) as envs:
        observations, _ = envs.reset(seed=seed)
        total, playing = np.zeros(envs.num_envs), np.ones(envs.num_envs, bool)
        while playing.any():
            observations, reward, terminated, truncated, _ = envs.step(envs.action_from(policy, observations))
            total += reward * playing
            playing &= ~(terminated | truncated)
    return total.reshape(worlds, -1).mean(axis=1)


def compare(setup: Setup, policies: Mapping[str, Policy], episodes: int, seed: int) -> dict[str, np.ndarray]:
    """The returns of some policies, and of the random and scripted ones, all in the same worlds."""
    baselines = {
        name: as_policy(name) for name in (["random", "scripted"] if setup.has_script else ["random"])
    }
    return {name: returns(setup, each, episodes, seed) for name, each in {**policies, **baselines}.items()}


def score(results: Mapping[str, np.ndarray], name: str) -> float | None:
    """A policy's mean return on the scale from random (0) to scripted (1), if the script is the better."""
    low, high = results["random"].mean(), results.get("scripted", results["random"]).mean()
    return float((results[name].mean() - low) / (high - low)) if high > low else None


def table(results: Mapping[str, np.ndarray]) -> str:
    lines = [f"{'policy':<10}{'return':>9}{'std error':>11}{'score':>8}"]
    for name, each in results.items():
        scaled = score(results, name)
        error = f"{each.std(ddof=1) / np.sqrt(len(each)):.2f}" if len(each) > 1 else "-"
        lines.append(
            f"{name:<10}{each.mean():>z9.2f}{error:>11}{'-' if scaled is None else f'{scaled:z.2f}':>8}"
        )
    return "\n".join(lines)


def film(envs: Any, policy: Policy, frames: int, seed: int) -> Iterator[np.ndarray]:
    """Pictures of the first world, through as many episodes as they take."""
    observations, _ = envs.reset(seed=UNSEEN + seed)
    for _ in range(frames):
        yield envs.render()[0]
        observations, *_ = envs.step(envs.action_from(policy, observations))
