"""Episodes played for somebody to watch, with a kind of session for each kind of environment."""

from collections.abc import Mapping
from typing import Any

import gymnasium as gym

from gridworld_sensors import validation
from gridworld_sensors.adapters.env import TaskEnv
from gridworld_sensors.adapters.parallel_games import is_parallel_env
from gridworld_sensors.viewer.sessions.match import MatchSession
from gridworld_sensors.viewer.sessions.session import Player, Session
from gridworld_sensors.viewer.sessions.task import TaskSession

__all__ = ["Player", "Session", "open_session"]


def open_session(env: Any, policy: Any, seed: int | None, keys: Mapping[Any, Any] | None = None) -> Session:
    """A session whose first episode has begun."""
    if not (isinstance(env, gym.Env) or is_parallel_env(env)):
        raise TypeError(
            f"the viewer shows one environment, as gym.make or a parallel_env gives it, not {env!r}"
        )
    is_task = isinstance(env.unwrapped, TaskEnv) and not env.has_wrapper_attr("view")
    kind = TaskSession if is_task else MatchSession
    session = kind(env, policy, None if seed is None else validation.seed(seed), keys)
    session.start()
    return session
