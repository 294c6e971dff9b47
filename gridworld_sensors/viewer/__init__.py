"""The viewer: play an environment, or record it, and see what its agents see."""

from gridworld_sensors.viewer.showing import play, record

__all__ = ["play", "record"]
