"""The task that a scene file describes."""

import os

import numpy as np

from gridworld_sensors import validation
from gridworld_sensors.tasks.scene_file import loader
from gridworld_sensors.tasks.scene_file.player import Player
from gridworld_sensors.tasks.scene_file.source import Source
from gridworld_sensors.tasks.task import Outcome, Task
from gridworld_sensors.world.world import World


class SceneTask(Task):
    """The world that the scene file at `path` describes."""

    def __init__(self, path: str | os.PathLike | None = None) -> None:
        if not isinstance(path, str | os.PathLike):
            raise TypeError(f'give the path of a scene file, as in path="envs/maze.toml", not {path!r}')
        source = Source(path)
        loader.check_format(source)
        with source.at():
            self.max_episode_steps = validation.time_limit(source.document.get("max_episode_steps", 500))
            self.step_reward = validation.number("step_reward", source.document.get("step_reward", 0))
        tilemap = loader.load_map(source)
        self.scene, self.draws = loader.load_scene(source, tilemap)
        self.sensors, self.extra_sensors = loader.load_sensors(source, self.scene)
        self.touches = loader.load_touches(source, self.scene)
        self.reference = Player(self.scene, tilemap, self.touches, hurried=self.step_reward < 0)

    def reset(self, world: World, rng: np.random.Generator) -> None:
        for tag, members, places in self.draws:
            count = members.stop - members.start
            world.group(tag).position[0, members] = rng.choice(places, count, replace=False)
        if self.draws:  # scattered bodies may now lie under those
            scattered = np.isin(np.arange(world.count), self.scene.layout.scattered)
            for tag, slots in self.scene.layout.groups.items():
                world.respawn(tag, where=scattered[None, slots])

    def step(self, world: World) -> Outcome:
        terms, ended = {}, np.zeros(len(world), bool)
        for tag, touch in self.touches.items():
            touching = world.touching(world.agents, tag)
            # What stays pays once a step, so that a corner of two walls costs no more than one.
            times = touching.sum(axis=-1) if touch.remove or touch.respawn else touching.any(axis=-1)
            terms[tag] = touch.reward * times
            if touch.remove:
                world.remove(tag, where=touching.any(axis=1))
            elif touch.respawn:
                world.respawn(tag, where=touching.any(axis=1))
            if touch.end:
                ready = touch.end is True or ~world.group(tag).alive.any(axis=1)
                ended |= touching.any(axis=(1, 2)) & ready
        if self.step_reward:
            terms["step"] = terms.get("step", 0.0) + self.step_reward
        return Outcome(reward=terms, terminated=ended, truncated=world.steps >= self.max_episode_steps)

    def script(self, world: World) -> np.ndarray:
        return self.reference.commands(world)
