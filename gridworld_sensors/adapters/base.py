"""What the single and the vector environment have in common."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from gridworld_sensors import validation
from gridworld_sensors.adapters.match import Match
from gridworld_sensors.drawing.camera import overview
from gridworld_sensors.sensors.sensor import Sensor
from gridworld_sensors.sensors.spec import ObservationSpec
from gridworld_sensors.tasks.task import Task, make_task
from gridworld_sensors.world.world import World


class Seated:
    """An environment whose caller has one seat in a match."""

    metadata: dict[str, Any]
    render_mode: str | None

    def _sit(
        self,
        task: str | Callable[..., Task],
        worlds: int,
        *,
        team: bool,
        max_episode_steps: int | None,
        threads: int,
        sensors: Any = None,
        continuous: bool = False,
        player: str | None = None,
        policies: Mapping[str, Any] | None = None,
        render_mode: str | None = None,
        **keywords: Any,
    ) -> None:
        if render_mode is not None:
            validation.one_of("render_mode", render_mode, self.metadata["render_modes"])
        made = make_task(task, keywords)
        self.match = Match(
            made,
            worlds,
            players=[player or made.player or next(iter(made.scene.layout.teams))],
            team=team,
            sensors=sensors,
            continuous=continuous,
            policies=policies,
            max_episode_steps=max_episode_steps,
            threads=threads,
        )
        self.seat = self.match.seats[0]
        self.render_mode = render_mode
        self.metadata = self.metadata | {"render_fps": max(round(1 / made.scene.dt), 1)}

    @property
    def task(self) -> Task:
        return self.match.task

    @property
    def world(self) -> World:
        return self.match.world

    @property
    def sensors(self) -> dict[str, Sensor]:
        """By name, in the order of the observation space."""
        return dict(self.seat.rig.sensors)

    @property
    def _specs(self) -> dict[str, ObservationSpec]:
        return self.seat.rig.specs

    def _pictures(self) -> np.ndarray:
        return overview(self.world, self.task.scene.extent)
