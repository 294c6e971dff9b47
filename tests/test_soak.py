"""Long runs of every task. `make soak` sets SOAK_STEPS to ten million."""

import gc
import os
import tracemalloc

import gymnasium as gym
import numpy as np
from worlds import every_task

STEPS = int(os.environ.get("SOAK_STEPS", "15000"))
WORLDS = 48 if STEPS < 10**6 else 510


@every_task
def test_a_long_run_stays_in_its_space_and_its_arena_with_flat_memory(id, keywords):
    """A third of the worlds each play at random, at full thrust, and by the script."""
    envs = gym.make_vec(id, WORLDS, team=True, continuous=True, **keywords)
    world, rng = envs.world, np.random.default_rng(0)
    style = np.arange(envs.num_envs)[:, None] // (envs.num_envs // WORLDS) % 3
    movable = world.scene.layout.model.traits["inverse_mass"] > 0
    space = envs.single_observation_space
    envs.reset(seed=0)

    def run(steps):
        for _ in range(steps):
            random = rng.uniform(-1, 1, (envs.num_envs, 2))
            thrust = np.c_[np.ones(envs.num_envs), random[:, 1] * (random[:, 0] > 0.8)]
            observations, reward, *_ = envs.step(np.choose(style, [random, thrust, envs.scripted_action()]))
            for name, values in observations.items():
                assert (values.shape[1:], values.dtype) == (space[name].shape, space[name].dtype)
                assert (values.min(axis=0) >= space[name].low).all()
                assert (values.max(axis=0) <= space[name].high).all()
            assert np.isfinite(reward).all()
            assert np.isfinite(world.velocity).all()
            assert (np.abs(world.position[world.alive & movable]) < np.divide(world.size, 2)).all()

    steps = -(-STEPS // WORLDS)
    run(steps - steps // 5)
    tracemalloc.start()
    held = []
    for _ in range(2):
        run(steps // 10 + 1)
        gc.collect()
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert held[1] - held[0] < 200_000
