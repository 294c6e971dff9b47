"""Lessons that change a task's parameters as training goes on."""

from collections import deque
from collections.abc import Mapping, Sequence
from typing import Any

from gridworld_sensors.rollout.episodes import Episode, means
from gridworld_sensors.training import evaluation
from gridworld_sensors.training.arenas import Arena
from gridworld_sensors.training.config import Config
from gridworld_sensors.training.setup import Setup

JUDGED = 200  # the latest episodes of a lesson, by which it ends


class Curriculum:
    """A run with no lessons has one, which changes nothing. Each lesson keeps what earlier ones set."""

    def __init__(self, config: Config, setup: Setup) -> None:
        self.setup, self.seed = setup, config["seed"]
        self.lessons = config.get("lessons") or [{}]
        self.lesson = 0
        self.recent: deque[Episode] = deque(maxlen=JUDGED)
        self._baselines: dict[str, list[Episode]] | None = None

    def parameters(self, lesson: int) -> dict[str, Any]:
        earlier = self.lessons[: lesson + 1]
        return {name: value for each in earlier for name, value in each.get("parameters", {}).items()}

    def check(self) -> None:
        """Let a lesson that could not begin or end fail now, and not an hour into the run."""
        if self.lessons == [{}]:
            return
        for index, lesson in enumerate(self.lessons):
            try:
                with self.setup.with_parameters(self.parameters(index)).open(1) as envs:
                    info = envs.reset(seed=0)[1]
                if "score" in lesson.get("until", ()) and not self.setup.has_script:
                    raise ValueError("a score needs a script, and this task has none. End it by `aim`.")
                if "success" in lesson.get("until", ()) and self.setup.is_task and "is_success" not in info:
                    raise ValueError("this task does not report success. End it by `score` or `aim`.")
            except (TypeError, ValueError) as error:
                raise ValueError(f"lesson {index + 1}: {error}") from error

    def begin(self, lesson: int, arenas: Sequence[Arena]) -> None:
        self.lesson, self._baselines = lesson, None
        self.recent.clear()
        for arena in arenas:
            if parameters := self.parameters(lesson):
                arena.envs.set_parameters(**parameters)
            arena.conditions = arena.conditions | {"lesson": lesson + 1}

    def hear(self, episodes: Sequence[Episode]) -> None:
        self.recent.extend(episode for episode in episodes if episode["lesson"] == self.lesson + 1)

    def is_passed(self, spent: float) -> bool:
        """Whether any one of the lesson's ends is reached."""
        until = self.lessons[self.lesson].get("until", {})
        measured: dict[str, Any] = {"progress": spent}
        if len(self.recent) == JUDGED and until.keys() - measured.keys():
            measured |= means(self.recent)
            if "score" in until:
                measured["score"] = evaluation.score(measured["aim"], self._played())
        return any(measured.get(key) is not None and measured[key] >= bar for key, bar in until.items())

    def _played(self) -> Mapping[str, Sequence[Episode]]:
        """Random and scripted play in this lesson, which are the 0 and the 1 of its score."""
        if self._baselines is None:
            setup = self.setup.with_parameters(self.parameters(self.lesson))
            self._baselines = evaluation.contest(setup, {}, evaluation.EPISODES, self.seed)
            if evaluation.score(0, self._baselines) is None:
                raise ValueError(
                    f"lesson {self.lesson + 1} has no score, as the script does no better than random "
                    "play in it. End it by `progress`, `aim` or `success`."
                )
        return self._baselines
