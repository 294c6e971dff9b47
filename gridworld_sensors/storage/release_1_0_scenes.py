"""A scene file's task as 1.0.0 pickled it: the parts that the file was parsed into, and not its text."""

from collections.abc import Callable
from typing import Any

from gridworld_sensors.scene_files.placement import Draw
from gridworld_sensors.scene_files.task import SceneTask
from gridworld_sensors.scene_files.tilemap import TileMap
from gridworld_sensors.scene_files.touches import Touch

PARSED = ("max_episode_steps", "step_reward", "scene", "sensors", "extra_sensors", "draws", "touches")


def open_scene_task(task: SceneTask, set_state: Callable, state: dict[str, Any]) -> None:
    """Such a task is pickled again with its parts as its origin, in plain tuples."""
    if "origin" not in state:
        state = _with_origin(state)
    parts = state["origin"]
    if "text" in parts:
        set_state(task, state)
        return
    vars(task).update({name: parts[name] for name in PARSED})
    task.draws = [Draw(*draw) for draw in parts["draws"]]
    task.touches = {tag: Touch(*touch) for tag, touch in parts["touches"].items()}
    task.prepare(parts["map"] and TileMap(*parts["map"]), parts)
    vars(task).update(state["changed"], _changed=tuple(state["changed"]))


def _with_origin(attributes: dict[str, Any]) -> dict[str, Any]:
    tilemap = attributes["reference"].tilemap
    parts = {name: attributes[name] for name in PARSED}
    parts["draws"] = [tuple(draw) for draw in parts["draws"]]
    parts["touches"] = {tag: tuple(touch) for tag, touch in parts["touches"].items()}
    parts["map"] = tilemap and (tilemap.walls, tilemap.tile_size)
    changed = {name: value for name, value in attributes.items() if name not in (*PARSED, "reference")}
    return {"origin": parts, "changed": changed}
