"""Finding the usual mistakes in a task."""

from gridworld_sensors.checking.playing import check_task

__all__ = ["check_task"]
