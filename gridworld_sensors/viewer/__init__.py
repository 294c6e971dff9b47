"""The viewer: play an environment, or record it, and see what its agents see."""

from gridworld_sensors.viewer.play_and_record import play, record

__all__ = ["play", "record"]
