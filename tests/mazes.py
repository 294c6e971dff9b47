"""Scene files to test on, and the slow, obvious way through a map."""

import gymnasium as gym
import numpy as np

ID = "gridworld_sensors:GridworldSensors/Scene-v0"


def steps_from(starts, free):
    """The fewest steps to each tile that can be reached, from some tiles over a set of others."""
    steps, queue = dict.fromkeys(starts, 0), list(starts)
    for row, column in queue:
        for tile in ((row + 1, column), (row - 1, column), (row, column + 1), (row, column - 1)):
            if tile in free and tile not in steps:
                steps[tile] = steps[row, column] + 1
                queue.append(tile)
    return steps


def tiles_in(mask):
    return {tuple(tile) for tile in np.argwhere(mask).tolist()}


def scene_text(rows, *bodies, top="", touch="", legend=""):
    """A scene file. `rows` are a map's lines or its characters, and each body is an inline table's keys."""
    drawing = "" if rows is None else "map = '''\n" + "\n".join(map("".join, rows)) + "\n'''"
    listed = "".join(f"{{ {body} }},\n" for body in bodies)
    legend = legend and f"[legend]\n{legend}"
    tables = f"[touch]\n{touch}\n{legend}"
    return f"format = 1\n{top}\n{drawing}\nbodies = [\n{listed}]\nsensors = ['state']\n{tables}"


def started(path, worlds=64, **keywords):
    envs = gym.make_vec(ID, worlds, path=path, **keywords)
    envs.reset(seed=0)
    return envs


def tiles_of(world, tag, tile_size=2):
    """The (row, column) under each body of a group: (worlds, bodies, 2)."""
    from_corner = world.group(tag).position * (1, -1) + np.divide(world.size, 2)
    return (from_corner[..., ::-1] // tile_size).astype(int)


def last_rewards(envs):
    """The reward of the last step of each world's first episode, under the script."""
    last, playing = np.zeros(envs.num_envs), np.ones(envs.num_envs, bool)
    while playing.any():
        _, reward, terminated, truncated, _ = envs.step(envs.scripted_action())
        last[playing] = reward[playing]
        playing &= ~(terminated | truncated)
    return last
