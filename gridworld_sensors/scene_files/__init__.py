"""Scene files: a task as TOML data. They load into the objects that Python builds, and never run code."""

from gridworld_sensors.scene_files.task import SceneTask

__all__ = ["SceneTask"]
