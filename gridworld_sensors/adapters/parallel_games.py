"""How tools find and read somebody else's PettingZoo parallel environment. None of this needs PettingZoo."""

import re
import sys
from collections.abc import Mapping
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import load_env_creator

from gridworld_sensors.sensors.sensor import Sensor

NOT_THE_GAMES = ("max_episode_steps", "disable_env_checker", "player", "team", "policies")


def is_parallel_env(env: Any) -> bool:
    pettingzoo = sys.modules.get("pettingzoo")  # whoever has such an environment has imported it
    return pettingzoo is not None and isinstance(env, pettingzoo.ParallelEnv)


def behaviour_of_agent(agent: Any) -> str:
    """An agent's name without its closing number."""
    return re.sub(r"[_-]?\d+$", "", str(agent)) or "agent"


def sensors_of_agent(env: Any, agent: Any) -> dict[str, Sensor]:
    """One agent's sensors, by name. Somebody else's `sensors` may be anything."""
    by_agent = getattr(env, "sensors", None)
    own = by_agent.get(agent) if isinstance(by_agent, Mapping) else None
    if not isinstance(own, Mapping):
        return {}
    return {name: sensor for name, sensor in own.items() if isinstance(sensor, Sensor)}


def make_parallel(env_id: str, keywords: Mapping[str, Any]) -> Any:
    """The parallel environment that an id makes, and that `gym.make` would refuse; or else None."""
    spec = gym.spec(env_id)
    make: Any = load_env_creator(spec.entry_point) if isinstance(spec.entry_point, str) else spec.entry_point
    if isinstance(make, type) and issubclass(make, gym.Env):
        return None
    try:
        env = make(
            **spec.kwargs | {key: value for key, value in keywords.items() if key not in NOT_THE_GAMES}
        )
    except TypeError:  # a keyword was the game's after all, or is wrong: `gym.make` will say which
        return None
    if is_parallel_env(env):
        return env
    env.close()
    return None
