"""Scene files: a task as TOML data. They load into the objects that Python builds, and never run code.

`task.py` is the way in. It loads the map, the bodies, the sensors and the touches, and derives from those the
placer (`placement.py`) and the script (`player.py`).
"""

from gridworld_sensors.scene_files.task import SceneTask

__all__ = ["SceneTask"]
