"""What our environments have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any

import gymnasium as gym
import numpy as np

from gridworld_sensors import validation
from gridworld_sensors.adapters.match import Match
from gridworld_sensors.drawing.camera import overview
from gridworld_sensors.sensors.sensor import Sensor
from gridworld_sensors.sensors.spec import ObservationSpec
from gridworld_sensors.tasks.task import Task, make_task
from gridworld_sensors.world.world import World


class Sensing(ABC):
    """An environment whose observation comes from sensors."""

    @property
    @abstractmethod
    def sensors(self) -> dict[str, Sensor]:
        """By name, in the order of the observation space."""

    @property
    def _specs(self) -> dict[str, ObservationSpec]:
        """For `policy_kwargs` in another process, where a sensor's own functions may not pickle."""
        return {name: sensor.spec for name, sensor in self.sensors.items()}


def sensors_of(env: gym.Env) -> dict[str, Sensor]:
    """An environment's sensors, through any wrappers. Somebody else's `sensors` may be anything."""
    return env.get_wrapper_attr("sensors") if env.has_wrapper_attr("_specs") else {}


def has_script(env: Any) -> bool:
    """Whether an environment has reference play. A task's default script only idles, and is none."""
    if isinstance(env.unwrapped, Hosting):
        return type(env.unwrapped.task).script is not Task.script
    return env.has_wrapper_attr("scripted_action")


class Hosting:
    """An environment that plays a match."""

    match: Match
    metadata: dict[str, Any]
    render_mode: str | None

    @property
    def task(self) -> Task:
        return self.match.task

    @property
    def world(self) -> World:
        return self.match.world

    def _prepare_rendering(self, task: Task, render_mode: str | None) -> None:
        if render_mode is not None:
            validation.one_of("render_mode", render_mode, self.metadata["render_modes"])
        self.render_mode = render_mode
        self.metadata = self.metadata | {"render_fps": max(round(1 / task.scene.dt), 1)}

    def _pictures(self) -> np.ndarray:
        return overview(self.world, self.task.scene.extent)


class Seated(Hosting, Sensing):
    """An environment whose caller has one seat in a match."""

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
        made = make_task(task, keywords)
        self._prepare_rendering(made, render_mode)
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

    @property
    def sensors(self) -> dict[str, Sensor]:
        return dict(self.seat.rig.sensors)
