"""For stable-baselines3: the native batch as a VecEnv, and a network that suits the sensors."""

from gridworld_sensors import public_paths, validation

validation.require_extra("train", "stable_baselines3")

from gridworld_sensors.adapters.sb3.extractor import SensorExtractor, policy_kwargs  # noqa: E402
from gridworld_sensors.adapters.sb3.vec_env import make_vec_env  # noqa: E402

__all__ = ["SensorExtractor", "make_vec_env", "policy_kwargs"]
public_paths.claim(__name__)
