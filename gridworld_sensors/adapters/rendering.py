"""The pictures of a task's environments."""

import numpy as np
import pygame

from gridworld_sensors.core.simulation import Simulation
from gridworld_sensors.drawing import scoreboard
from gridworld_sensors.drawing.text import Typeface
from gridworld_sensors.drawing.viewport import bounds_of
from gridworld_sensors.rules.declarations import overrides
from gridworld_sensors.sensors.camera.camera import overview

LONGEST = 512  # pixels along the arena's longer side


def pictures(simulation: Simulation) -> np.ndarray:
    """(worlds, height, width, 3). With a score line, each world is drawn as the viewer draws it."""
    world = simulation.world
    if score_line(simulation) is None:
        return overview(world, simulation.task.scene.extent, LONGEST)
    width, height = scoreboard.fitting_size(bounds_of(world)[1], LONGEST, has_line=True)
    surface, face = pygame.Surface((width, height), depth=32), Typeface(scoreboard.LETTERS, bold=True)
    out = np.empty((len(world), height, width, 3), np.uint8)
    for index, finished in enumerate(simulation.last.finished):
        area = scoreboard.write_line(surface, score_line(simulation, index) or "", face)
        scoreboard.draw_whole(surface, area, world.part(np.array([index])), np.flatnonzero(finished), face)
        out[index] = scoreboard.pixels_of(surface)
    return out


def score_line(simulation: Simulation, world: int = 0) -> str | None:
    """None if the task has no such hook. It gets a copy of the world, so that looking changes nothing."""
    if not overrides(simulation.task, "score_line"):
        return None
    line = simulation.rules.score_line(simulation.world.part(np.array([world])))
    if not isinstance(line, str):
        raise TypeError(f"a task's `score_line` must return a str, not a {type(line).__name__}")
    return line
