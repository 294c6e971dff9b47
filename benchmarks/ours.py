"""Our own contenders. A game is named by its short name, or by its path from the root of the repository."""

import dataclasses
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium as gym
import timing
from timing import Contender, drawn, drawn_from, size_of

import gridworld_sensors as gs
from gridworld_sensors.core.simulation import Simulation
from gridworld_sensors.games.tag import Tag

ROOT = Path(__file__).parents[1]
STEPS = 3000  # in a round of one world
BATCH_STEPS = 130_000  # the most agent-steps in a round of 256 worlds
TAG_SENSORS = ["entities", "state"]

warnings.filterwarnings("ignore", ".*is out of date")  # older versions of games are measured on purpose

Choice = Callable[[Any], list]  # of sensors, given a game's environment with its defaults


class NoSuchSensor(Exception):
    """The game has no sensor of the kind that a row is about."""


def default(env: Any) -> list:
    return list(env.sensors)


def without_camera(env: Any) -> list:
    return [name for name in env.sensors if name != "camera"]


def with_camera(env: Any) -> list:
    if "camera" not in env.sensors:
        raise NoSuchSensor
    return default(env)


def small_grid(env: Any) -> list:
    """One sensor the size of MiniGrid's view, with the tags, cells and occluders of the game's own grid."""
    if "grid" not in env.sensors:
        raise NoSuchSensor
    own = {name: getattr(env.sensors["grid"], name) for name in ("tags", "cell_size", "rotate", "occluders")}
    return [gs.GridSensor(shape=(7, 7), encode="tag_index", **own)]


def recipe(name: str, sensors: Choice) -> tuple[str, dict[str, Any]]:
    id, keywords = gs.resolve(ROOT / name if "/" in name else name)
    return id, keywords | {"sensors": sensors(gym.make(id, **keywords).unwrapped)}


def single(name: str, sensors: Choice = without_camera) -> Contender:
    id, keywords = recipe(name, sensors)
    return timing.single(gym.make(id, **keywords), STEPS)


def parallel(name: str) -> Contender:
    """Through PettingZoo, where every agent acts and observes, and a step is the whole world's."""
    from gridworld_sensors.adapters.pettingzoo import parallel_env

    id, keywords = recipe(name, without_camera)
    env = parallel_env(id, **keywords)
    agents = env.possible_agents
    columns = [drawn_from(env.action_space(agent), STEPS, seed=seed) for seed, agent in enumerate(agents)]
    rows = zip(*map(timing.listed, columns), strict=True)
    actions = [dict(zip(agents, row, strict=True)) for row in rows]

    def play(rows: list) -> None:
        for row in rows:
            env.step(row)
            if not env.agents:
                env.reset()

    return Contender(play, actions, 1, sum(map(size_of, env.reset(seed=0)[0].values())))


def batch(name: str, worlds: int, sensors: Choice = without_camera, **more: Any) -> Contender:
    """The caller plays the player's whole team, but only one of Tag's chasers."""
    id, keywords = recipe(name, sensors)
    keywords |= {"team": name != "Tag", **more}
    one = gym.make_vec(id, 1, **keywords)
    limit = one.simulation.max_episode_steps or one.task.max_episode_steps
    limit = min(limit, BATCH_STEPS // 256 // one.num_envs)
    return episode(gym.make_vec(id, worlds, **keywords | {"max_episode_steps": limit}), limit)


def episode(envs: gym.vector.VectorEnv, limit: int) -> Contender:
    """As many steps as the time limit allows, and one more, which is the reset."""
    actions = drawn_from(envs.single_action_space, limit + 1, envs.num_envs)
    return timing.batch(envs, envs.reset(seed=0)[0], actions)


class SubsteppedTag(Tag):
    def __init__(self, substeps: int) -> None:
        super().__init__()
        self.scene = dataclasses.replace(self.scene, substeps=substeps)


def tag(worlds: int, substeps: int = 1) -> Contender:
    """All four agents act and observe."""
    limit = gym.spec(gs.resolve("Tag")[0]).max_episode_steps
    simulation = Simulation(SubsteppedTag, worlds, {"substeps": substeps}, sensors=TAG_SENSORS)
    players = [simulation.add_named_player(behaviour, team=True) for behaviour in ("chaser", "runner")]
    simulation.seed(0)
    actions = list(zip(*(drawn(9, limit, worlds * player.count) for player in players), strict=True))

    def observe() -> list:
        return [simulation.observe(player).observations for player in players]

    def play(rows: list) -> None:
        for row in rows:
            simulation.step([p.codec.decode(a, a.shape) for p, a in zip(players, row, strict=True)])
            observe()
        simulation.reset()
        observe()

    simulation.reset()
    return Contender(play, actions, worlds * 4, size_of(observe()[1], worlds))
