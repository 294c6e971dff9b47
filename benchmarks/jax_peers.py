"""Our speed beside the peers in JAX, on one core. They need an environment of their own: see the Makefile."""

import argparse
import contextlib
import os
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import ours
import timing
from timing import Contender, Rows, drawn


def stepping(step: Callable, state: Any, actions: list, agents: int) -> Contender:
    """`step` is jitted, resets the worlds that end, and returns the next state and a list of observations."""

    def play(rows: list) -> list[np.ndarray]:
        nonlocal state
        for row in rows:
            state, observations = step(state, row)
            arrays = [np.asarray(each) for each in observations]
        return arrays

    return Contender(play, actions, agents, sum(each.nbytes for each in play(actions[:1])) // agents)


def jaxmarl(worlds: int) -> Contender:
    import jax

    with contextlib.redirect_stdout(None):  # it talks as it is imported
        import jaxmarl

    env = jaxmarl.make("MPE_simple_tag_v3", max_steps=100)

    def step(state: tuple, actions: jax.Array) -> tuple:
        key, drawing = jax.random.split(state[0])
        observations, world, *rest = env.step(drawing, state[1], dict(zip(env.agents, actions, strict=True)))
        return (key, world, rest[:2]), list(observations.values())  # rewards and ends, so they are computed

    def start(key: jax.Array) -> tuple:
        return step((key, env.reset(key)[1]), np.zeros(env.num_agents, np.int32))[0]

    state = jax.jit(jax.vmap(start))(jax.random.split(jax.random.key(0), worlds))
    actions = list(jax.numpy.asarray(drawn(5, 100, worlds, env.num_agents)))
    return stepping(jax.jit(jax.vmap(step)), state, actions, worlds * env.num_agents)


def xland(worlds: int) -> Contender:
    import jax
    import xminigrid
    from xminigrid.wrappers import GymAutoResetWrapper

    env, parameters = xminigrid.make("MiniGrid-DoorKey-8x8")
    env = GymAutoResetWrapper(env)

    def step(timestep: Any, action: jax.Array) -> tuple:
        timestep = env.step(parameters, timestep, action)
        return timestep, [timestep.observation]

    state = jax.jit(jax.vmap(partial(env.reset, parameters)))(jax.random.split(jax.random.key(0), worlds))
    actions = list(jax.numpy.asarray(drawn(env.num_actions(parameters), parameters.max_steps, worlds)))
    return stepping(jax.jit(jax.vmap(step)), state, actions, worlds)


def table(options: argparse.Namespace) -> Rows:
    # Before JAX starts, so that it sizes its pool for one core. Handing work to that pool would only slow it.
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    os.environ.update(JAX_PLATFORMS="cpu", JAX_CPU_ENABLE_ASYNC_DISPATCH="false")
    few, many = ((f"JaxMARL, {worlds:,} worlds", partial(jaxmarl, worlds)) for worlds in (256, 4096))
    chasers = partial(ours.batch, "Tag", 256, lambda env: ours.TAG_SENSORS, team=True)
    food = partial(ours.batch, "FoodCollector", 256)
    pairs = [
        ("Tag's four agents, 256 worlds", partial(ours.tag, 256), *few),
        ("Tag's four agents, 4,096 worlds", partial(ours.tag, 4096), *many),
        ("Tag's three chasers, 256 worlds", chasers, *few),
        ("FoodCollector, 256 worlds", food, "XLand-MiniGrid, 256 worlds", partial(xland, 256)),
    ]
    return timing.table_of_pairs(pairs, options)
