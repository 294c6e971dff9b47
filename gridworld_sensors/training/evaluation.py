"""Playing whole episodes, on seeds that training never uses."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from gridworld_sensors.policies.builtin import as_policy
from gridworld_sensors.policies.policy import Policy
from gridworld_sensors.rollout import driver, seeds
from gridworld_sensors.rollout.episodes import Episode, column
from gridworld_sensors.training.setup import Setup

EPISODES = 100
WORLDS = 256  # at once

Summary = dict[str, dict[str, Any]]  # by policy, and then by column of the table


def play(setup: Setup, policy: Policy, episodes: int, seed: int) -> list[Episode]:
    """One episode in each of so many worlds."""
    played: list[Episode] = []
    while worlds := min(WORLDS, episodes - len(played)):
        with setup.open(worlds) as envs:
            played += driver.first_episodes(envs, worlds, policy, seeds.unseen(seed) + len(played))
    return played


def contest(
    setup: Setup, policies: Mapping[str, Policy], episodes: int, seed: int
) -> dict[str, list[Episode]]:
    """The episodes of some policies, and of the random and scripted ones, all in the same worlds."""
    played = {name: play(setup, policy, episodes, seed) for name, policy in policies.items()}
    baseline = setup.unwatched()
    played["random"] = play(baseline, as_policy("random"), episodes, seed)
    if setup.has_script:
        played["scripted"] = play(_even(baseline).at_every_frame(), as_policy("scripted"), episodes, seed)
    return played


def _even(setup: Setup) -> Setup:
    """The script's commands for other agents are not rounded to discrete actions, so nor are those here."""
    with setup.open(1) as envs:
        alone = not setup.is_task or envs.num_envs == envs.simulation.rules.agents
    return setup if alone else setup.with_keywords(continuous=True)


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
