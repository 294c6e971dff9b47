"""Long runs of every task. `make soak` sets SOAK_STEPS to ten million."""

import gc
import os
import tracemalloc

import gymnasium as gym
import numpy as np
from worlds import every_task

from gridworld_sensors.sensors.camera import camera

STEPS = int(os.environ.get("SOAK_STEPS", "15000"))  # of an agent, in each task
WORLDS = 16 if STEPS < 10**6 else 256


def random(envs, rng):
    return rng.uniform(-1, 1, envs.action_space.shape)


def full_thrust(envs, rng):
    actions = random(envs, rng) * (rng.random((envs.num_envs, 1)) < 0.1)
    actions[:, 0] = 1
    return actions


def scripted(envs, rng):
    return envs.scripted_action()


def run(envs, style, rng, steps):
    world, space = envs.world, envs.single_observation_space
    movable = world.scene.layout.model.traits["inverse_mass"] > 0
    for _ in range(-(-steps // envs.num_envs)):
        observations, reward, *_ = envs.step(style(envs, rng))
        for name, values in observations.items():
            assert (values.shape[1:], values.dtype) == (space[name].shape, space[name].dtype)
            assert (values.min(axis=0) >= space[name].low).all()
            assert (values.max(axis=0) <= space[name].high).all()
        assert np.isfinite(reward).all()
        assert np.isfinite(world.velocity).all()
        assert (np.abs(world.position[world.alive & movable]) < np.divide(world.size, 2)).all()


@every_task
def test_a_long_run_stays_in_its_space_and_its_arena_with_flat_memory(id, keywords):
    """A picture cannot leave its bounds, so cameras join only the last twentieth, where memory is traced."""
    settings = {"team": True, "continuous": True, **keywords}
    whole, rng = gym.make_vec(id, WORLDS, **settings), np.random.default_rng(0)
    floats = [name for name, box in whole.single_observation_space.items() if box.dtype == np.float32]
    envs = gym.make_vec(id, WORLDS, **settings | {"sensors": floats})
    envs.reset(seed=0), whole.reset(seed=WORLDS)
    for style in (random, full_thrust, scripted):
        run(envs, style, rng, STEPS // 3 + 1)
    tracemalloc.start()
    held = []
    for style in (scripted, random):
        run(whole, style, rng, STEPS // 40)
        camera._SPRITES.clear()  # a cache of bounded size, which earlier tests have partly filled
        gc.collect()
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert held[1] - held[0] < 500_000
