"""Playing whole episodes, on seeds that training never uses."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from gridworld_sensors.policies.builtin import as_policy
from gridworld_sensors.policies.policy import Policy
from gridworld_sensors.rollout import driver, seeds
from gridworld_sensors.rollout.episodes import Episode, column, means
from gridworld_sensors.rollout.measures import is_measure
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
    rows, averages = {}, {name: means(episodes) for name, episodes in played.items()}
    measures = dict.fromkeys(key for each in averages.values() for key in each if is_measure(key))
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
        row |= {key: averages[name].get(key) for key in measures}
    return rows


class Table(dict[str, dict[str, Any]]):
    """What `evaluate` found, by row and then by column, as in `table["trained"]["score"]`. It prints as text.

    The rows are "trained", "random" and "scripted". A game's own measures are the columns "final/KEY" and
    "mean/KEY".

    Attributes:
        episodes: By row, a dict for each episode. Those at one index began in the same world.
        sides: For a run with self-play, each side's table, the first of which is this one. Otherwise empty.
    """

    def __init__(
        self,
        rows: Summary,
        episodes: Mapping[str, list[Episode]] | None = None,
        heading: str = "",
        sides: Mapping[str, "Table"] | None = None,
    ) -> None:
        super().__init__(rows)
        self.episodes, self.sides, self._heading = dict(episodes or {}), dict(sides or {}), heading

    def __repr__(self) -> str:
        if self.sides or not self:
            return "\n\n".join(map(repr, self.sides.values()))
        keys = list(self["random"])
        usual = [key for key in keys if not is_measure(key)]
        lines = [
            ["policy", *usual],
            *([name, *(_cell(row[key]) for key in usual)] for name, row in self.items()),
        ]
        text = (f"{self._heading}:\n" if self._heading else "") + _aligned(lines)
        if own := [
            [key, *(_cell(row[key], "z.4g") for row in self.values())] for key in keys if is_measure(key)
        ]:
            text += "\n\n" + _aligned([["measure", *self], *own])
        return text


def _cell(value: Any, form: str = "z.2f") -> str:
    return "-" if value is None else format(value, form) if isinstance(value, float) else str(value)


def _aligned(lines: Sequence[Sequence[str]]) -> str:
    first = max(10, *(len(line[0]) for line in lines))
    return "\n".join(
        name.ljust(first)
        + "".join(f" {cell:>{max(8, len(key) + 1)}}" for key, cell in zip(lines[0][1:], cells, strict=True))
        for name, *cells in lines
    )
