"""Playing whole episodes, on seeds that training never uses."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from gridworld_sensors.policies.policy import Policy
from gridworld_sensors.policies.simple import as_policy
from gridworld_sensors.training.episodes import Episode, Tally, column
from gridworld_sensors.training.setup import Setup

UNSEEN = 2**32  # added to seeds here; training's stay below it
EPISODES = 100
WORLDS = 256  # at once

Summary = dict[str, dict[str, Any]]  # by policy, and then by column of the table


def play(setup: Setup, policy: Policy, episodes: int, seed: int) -> list[Episode]:
    """One episode in each of so many worlds."""
    return [
        episode
        for start in range(0, episodes, WORLDS)
        for episode in _first_episodes(setup, policy, min(WORLDS, episodes - start), UNSEEN + seed + start)
    ]


def returns(setup: Setup, policy: Policy, episodes: int, seed: int) -> np.ndarray:
    """The full return of each episode that `play` gives."""
    return column(play(setup, policy, episodes, seed), "return")


def _first_episodes(setup: Setup, policy: Policy, worlds: int, seed: int) -> list[Episode]:
    first: dict[int, Episode] = {}
    with setup.open(worlds) as envs:
        (observations, _), tally = envs.reset(seed=seed), Tally(envs, worlds)
        while len(first) < worlds:
            observations, reward, terminated, truncated, info = envs.step(
                envs.action_from(policy, observations)
            )
            first = tally.add(reward, terminated | truncated, info) | first
    return [first[world] for world in range(worlds)]


def contest(
    setup: Setup, policies: Mapping[str, Policy], episodes: int, seed: int
) -> dict[str, list[Episode]]:
    """The episodes of some policies, and of the random and scripted ones, all in the same worlds."""
    played = {name: play(setup, policy, episodes, seed) for name, policy in policies.items()}
    baseline = setup.unwatched()
    played["random"] = play(baseline, as_policy("random"), episodes, seed)
    if setup.has_script:
        played["scripted"] = play(baseline.at_every_frame(), as_policy("scripted"), episodes, seed)
    return played


def compare(setup: Setup, policies: Mapping[str, Policy], episodes: int, seed: int) -> dict[str, np.ndarray]:
    """The full returns of a `contest`."""
    return {name: column(each, "return") for name, each in contest(setup, policies, episodes, seed).items()}


def score(aim: float, played: Mapping[str, Sequence[Episode]]) -> float | None:
    """A mean aim on the scale from random (0) to scripted (1), if the script is the better."""
    low, high = (column(played.get(name, played["random"]), "aim").mean() for name in ("random", "scripted"))
    return float((aim - low) / (high - low)) if high > low else None


def summary(played: Mapping[str, Sequence[Episode]]) -> Summary:
    rows = {}
    for name, episodes in played.items():
        aims = column(episodes, "aim")
        row = rows[name] = {
            "aim": float(aims.mean()),
            "std error": float(aims.std(ddof=1) / np.sqrt(len(aims))) if len(aims) > 1 else None,
            "score": score(aims.mean(), played),
            "return": float(column(episodes, "return").mean()),
        }
        if any("success" in episode for each in played.values() for episode in each):
            row["success"] = float(column(episodes, "success").mean())
        if "result" in episodes[0]:
            results = column(episodes, "result").tolist()
            row |= {"wins": results.count(1), "draws": results.count(0.5), "losses": results.count(0)}
    return rows


def table(rows: Summary) -> str:
    def line(name: str, cells: Any) -> str:
        return f"{name:<10}" + "".join(
            f" {cell:>{max(8, len(key) + 1)}}" for key, cell in zip(keys, cells, strict=True)
        )

    def text(value: Any) -> str:
        return "-" if value is None else f"{value:z.2f}" if isinstance(value, float) else str(value)

    keys = list(rows["random"])
    return "\n".join(
        [line("policy", keys), *(line(name, map(text, row.values())) for name, row in rows.items())]
    )


def film(envs: Any, policy: Policy, frames: int, seed: int) -> Iterator[np.ndarray]:
    """Pictures of the first world, through as many episodes as they take."""
    observations, _ = envs.reset(seed=UNSEEN + seed)
    for _ in range(frames):
        yield envs.render()[0]
        observations, *_ = envs.step(envs.action_from(policy, observations))
