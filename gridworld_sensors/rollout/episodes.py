"""What episodes came to, in training and in evaluation alike."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from gridworld_sensors.adapters.introspection import simulation_of
from gridworld_sensors.core.results import summed, terms_in
from gridworld_sensors.rollout.measures import Measures, is_measure

# "return", "aim", "length" and each "reward/TERM", as means over the player's agents. "success", where the
# task reports it. "result", where there is another team: 1 for a win, 0.5 for a draw and 0 for a loss.
# "final/KEY" and "mean/KEY", for each of the game's own measures that it reported in that episode.
Episode = dict[str, float]


class Tally:
    """Sums the steps of a batch that resets in the same step."""

    def __init__(self, envs: Any, worlds: int) -> None:
        self.envs, self.worlds = envs, worlds
        self.returns = np.zeros(envs.num_envs)
        self.terms: dict[str, np.ndarray] = {}  # each is (rows,)
        self.lengths = np.zeros(worlds, int)
        self.finished = np.zeros(envs.num_envs, bool)  # the agents that left before their world's end
        self.success = np.zeros(envs.num_envs)  # of those, as they left
        self.measures = Measures(worlds, envs.num_envs)
        self.native = native = simulation_of(envs)
        simulation = native or simulation_of(envs.envs[0])  # a wrapper may hold a task too
        self.shaping = set(simulation.task.shaping_terms) if simulation else set()
        self.teams = _teams(envs) if native else []  # the slots of each, with the player's first
        self.team_aims = np.zeros((worlds, len(self.teams)))

    def add(self, reward: np.ndarray, done: np.ndarray, info: Mapping[str, Any]) -> dict[int, Episode]:
        """Count a step, and return the episodes that it ended, by world."""
        final, terms = info.get("final_info", {}), terms_in(info)
        terms |= {name: np.where(done, last, terms.get(name, 0)) for name, last in terms_in(final).items()}
        self.returns += reward
        self.terms = summed(self.terms, terms)
        self.lengths += 1
        self.measures.add(info, done, ~self.finished)
        if "active" in info:
            out = ~info["active"]
            if self.native:  # a suspended agent is not active, but has not finished
                out &= self.native.last.finished[:, self.native.players[0].index].ravel()
            np.copyto(self.success, info.get("is_success", 0), where=out & ~self.finished)
            self.finished = out
        if self.teams:
            result = self.envs.step_result
            aim = self._aim(result.reward, result.terms)
            for team, slots in enumerate(self.teams):
                self.team_aims[:, team] += aim[:, slots].mean(axis=1)
        ended = np.flatnonzero(done[:: len(done) // self.worlds])
        return self._close(ended, final) if len(ended) else {}

    def _aim(self, reward: np.ndarray, terms: Mapping[str, np.ndarray]) -> np.ndarray:
        aims = (term for name, term in terms.items() if name not in self.shaping)
        return sum(aims, np.zeros_like(reward)) if self.shaping else reward

    def _close(self, ended: np.ndarray, final: Mapping[str, Any]) -> dict[int, Episode]:
        sums = {"return": self.returns, "aim": self._aim(self.returns, self.terms)}
        sums |= {f"reward/{name}": term for name, term in self.terms.items()}
        if "is_success" in final:  # one who left early may still share in its team's success at the end
            sums["success"] = np.maximum(self.success, final["is_success"])
        took_part = final.get("_took_part", np.ones_like(self.finished))  # some agents of a game never join
        agents = took_part.reshape(self.worlds, -1)[ended].sum(axis=1).clip(1)
        values = {
            key: rows.reshape(self.worlds, -1)[ended].sum(axis=1) / agents for key, rows in sums.items()
        }
        values["length"] = self.lengths[ended]
        if self.teams:
            lead = self.team_aims[ended, 0] - self.team_aims[ended, 1:].max(axis=1)
            values["result"] = (1 + np.sign(lead.round(9))) / 2  # rounding errors decide no game
        for totals in (self.returns, *self.terms.values(), self.success, self.lengths, self.team_aims):
            totals.reshape(self.worlds, totals.size // self.worlds)[ended] = 0
        rows = np.column_stack(list(values.values())).tolist()
        return {
            world: dict(zip(values, row, strict=True)) | own
            for world, row, own in zip(ended.tolist(), rows, self.measures.take(ended), strict=True)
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
    """One value of each episode. A term that was never paid in one is zero, and a measure is left out."""
    if is_measure(key):
        return np.array([episode[key] for episode in episodes if key in episode])
    return np.array([episode.get(key, 0.0) for episode in episodes])


def means(episodes: Sequence[Episode]) -> Episode:
    keys = dict.fromkeys(key for episode in episodes for key in episode)
    return {key: float(column(episodes, key).mean()) for key in keys}
