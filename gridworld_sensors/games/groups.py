"""What the registered tasks do alike with their groups."""

import numpy as np

from gridworld_sensors.rules.task import Task
from gridworld_sensors.world.world import World

Span = tuple[int, int]  # a group's first slot, and the one after its last


def span(world: World, tag: str) -> Span:
    """A group, as a kernel takes it beside `world.records`."""
    slots = world.scene.layout.groups[tag]
    return slots.start, slots.stop


def changed(task: Task, world: World, name: str) -> bool:
    """Whether an episode's parameter differs from what the task was built with. A subclass may lack it."""
    return name in world.parameters and world.fields[name][0] != task.parameters[name]


def thin_out(task: Task, world: World, tag: str, name: str) -> None:
    """In `reset`, keep only as many of a group as a parameter says."""
    if changed(task, world, name):
        world.remove(tag, np.arange(world.group(tag).count) >= world[name][:, None])
