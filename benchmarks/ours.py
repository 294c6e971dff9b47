"""Our own contenders."""

import dataclasses
from pathlib import Path

import gymnasium as gym
from timing import Contender, batch, drawn, drawn_from, single, size_of

import gridworld_sensors as gs
from gridworld_sensors import registration
from gridworld_sensors.core.simulation import Simulation

MAZE = Path(__file__).parent.parent / "envs" / "maze.toml"
TAG_SENSORS = ["entities", "state"]


def task(
    name: str, worlds: int | None, *, camera: bool = False, small_grid: bool = False, **keywords: object
) -> Contender:
    """A task by its short name, or the maze, with its default sensors. With no `worlds`, it is `gym.make`.

    `small_grid` leaves it one sensor, the size of MiniGrid's view, with its grid's tags, cells and occluders.
    """
    id, more = gs.resolve(MAZE if name == "maze" else name)
    keywords |= more
    if small_grid:
        own = gym.make(id, **more).unwrapped.sensors["grid"]
        settings = {name: getattr(own, name) for name in ("tags", "cell_size", "rotate", "occluders")}
        keywords["sensors"] = [gs.GridSensor(shape=(7, 7), encode="tag_index", **settings)]
    if not camera and "sensors" not in keywords:
        keywords["sensors"] = [each for each in gym.make(id, **more).unwrapped.sensors if each != "camera"]
    if worlds is None:
        return single(gym.make(id, **keywords), 3000)
    envs = gym.make_vec(id, worlds, **keywords)
    return episode(envs, envs.simulation.max_episode_steps or envs.task.max_episode_steps)


def episode(envs: gym.vector.VectorEnv, limit: int) -> Contender:
    """As many steps as the time limit allows, and one more, which is the reset."""
    return batch(envs, envs.reset(seed=0)[0], drawn_from(envs.single_action_space, limit + 1, envs.num_envs))


def tag(worlds: int, substeps: int = 1) -> Contender:
    """All four agents act and observe."""
    rules, limit = registration.load_task("GridworldSensors/Tag-v0")
    rules.scene = dataclasses.replace(rules.scene, substeps=substeps)
    simulation = Simulation(rules, worlds, sensors=TAG_SENSORS)
    players = [simulation.add_named_player(behaviour, team=True) for behaviour in ("chaser", "runner")]
    simulation.seed(0)
    actions = list(zip(*(drawn(9, limit, worlds * player.count) for player in players), strict=True))

    def observe() -> list:
        return [simulation.observe(player).observations for player in players]

    def run() -> None:
        for row in actions:
            simulation.step([p.codec.decode(a, a.shape) for p, a in zip(players, row, strict=True)])
            observe()
        simulation.reset()
        observe()

    simulation.reset()
    return Contender(run, limit * worlds * 4, size_of(observe()[1], worlds))
