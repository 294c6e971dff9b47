"""What episodes came to, in training and in evaluation alike."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from gridworld_sensors.adapters.introspection import simulation_of

# "return", "aim", "length" and each "reward/TERM", as means over the player's agents. "success", where the
# task reports it. "result", where there is another team: 1 for a win, 0.5 for a draw and 0 for a loss.
Episode = dict[str, float]


class Tally:
    """Sums the steps of a batch that resets in the same step."""

    def __init__(self, envs: Any, worlds: int) -> None:
        self.envs, self.worlds = envs, worlds
        self.sums: dict[str, np.ndarray] = {"return": np.zeros(envs.num_envs)}  # each is (rows,)
        self.lengths = np.zeros(worlds, int)
        native = simulation_of(envs)
        simulation = native or simulation_of(envs.envs[0])  # a wrapper may hold a task too
        self.shaping = {f"reward/{term}" for term in simulation.task.shaping_terms} if simulation else set()
        self.teams = _teams(envs) if native else []  # the slots of each, with the player's first
        self.team_aims = np.zeros((worlds, len(self.teams)))

    def add(self, reward: np.ndarray, done: np.ndarray, info: Mapping[str, Any]) -> dict[int, Episode]:
        """Count a step, and return the episodes that it ended, by world."""
        final = info.get("final_info", {})
        self.sums["return"] += reward
        self.lengths += 1
        for key in (*info, *(key for key in final if key not in info)):
            if key.startswith("reward/"):
                earned = np.where(done, final.get(key, 0), info.get(key, 0)) if final else info[key]
                self.sums[key] = self.sums.get(key, 0.0) + earned
        if self.teams:
            self._add_team_aims()
        ended = np.flatnonzero(done[:: len(done) // self.worlds])
        return self._close(ended, final) if len(ended) else {}

    def _add_team_aims(self) -> None:
        result = self.envs.step_result
        terms = [term for name, term in result.terms.items() if f"reward/{name}" not in self.shaping]
        aim = sum(terms, np.zeros_like(result.reward)) if self.shaping else result.reward
        for team, slots in enumerate(self.teams):
            self.team_aims[:, team] += aim[:, slots].mean(axis=1)

    def _close(self, ended: np.ndarray, final: Mapping[str, Any]) -> dict[int, Episode]:
        def by_world(rows: np.ndarray) -> np.ndarray:
            return rows.reshape(self.worlds, -1)[ended].mean(axis=1)

        values = {key: by_world(rows) for key, rows in self.sums.items()}
        aims = [values[key] for key in values if key != "return" and key not in self.shaping]
        values["aim"] = sum(aims, np.zeros(len(ended))) if self.shaping else values["return"]
        values["length"] = self.lengths[ended]
        if "is_success" in final:
            values["success"] = by_world(final["is_success"])
        if self.teams:
            lead = self.team_aims[ended, 0] - self.team_aims[ended, 1:].max(axis=1)
            values["result"] = (1 + np.sign(lead.round(9))) / 2  # rounding errors decide no game
        for totals in (*self.sums.values(), self.lengths, self.team_aims):
            totals.reshape(self.worlds, totals.size // self.worlds)[ended] = 0
        rows = np.column_stack(list(values.values())).tolist()
        return {
            world: dict(zip(values, row, strict=True))
            for world, row in zip(ended.tolist(), rows, strict=True)
        }


def _teams(envs: Any) -> list[list[int]]:
    """The slots of the player's team and then of the others, or nothing unless it has opponents."""
    teams: dict[int, list[int]] = {}
    for (_, team), slots in envs.task.scene.layout.sides.items():
        teams.setdefault(team, []).extend(slots)
    played = set(envs.simulation.players[0].slots.tolist())
    own = [slots for slots in teams.values() if played <= set(slots)]
    others = [slots for slots in teams.values() if not played & set(slots)]
    return own + others if own and others else []


def column(episodes: Sequence[Episode], key: str) -> np.ndarray:
    """One value of each episode. A term that was never paid in one is zero there."""
    return np.array([episode.get(key, 0.0) for episode in episodes])


def means(episodes: Sequence[Episode]) -> Episode:
    keys = dict.fromkeys(key for episode in episodes for key in episode)
    return {key: float(column(episodes, key).mean()) for key in keys}
