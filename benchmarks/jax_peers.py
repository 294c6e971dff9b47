"""Our speed beside the peers in JAX, on one core. They need an environment of their own: see the Makefile."""

import contextlib
import os
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import ours
import timing
from timing import Contender, Race, drawn

RACES = [
    Race("Tag's four agents, 256 worlds", "JaxMARL, 256", 1.5),
    Race("Tag's four agents, 4,096 worlds", "JaxMARL, 4,096", 1.5),
    Race("Tag's chasers with `team=True`, 256 worlds", "JaxMARL, 256", 1),
    Race("FoodCollector, 256 worlds", "XLand-MiniGrid, 256", 1.5),
]


def stepping(step: Callable, state: Any, actions: list, agents: int) -> Contender:
    """`step` is jitted, resets the worlds that end, and returns the next state and a list of observations."""

    def run() -> list[np.ndarray]:
        nonlocal state
        for row in actions:
            state, observations = step(state, row)
            arrays = [np.asarray(each) for each in observations]
        return arrays

    return Contender(run, len(actions) * agents, sum(each.nbytes for each in run()) // agents)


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


MAKERS = {
    "JaxMARL, 256": partial(jaxmarl, 256),
    "JaxMARL, 4,096": partial(jaxmarl, 4096),
    "XLand-MiniGrid, 256": partial(xland, 256),
    "Tag's four agents, 256 worlds": partial(ours.tag, 256),
    "Tag's four agents, 4,096 worlds": partial(ours.tag, 4096),
    "Tag's chasers with `team=True`, 256 worlds": partial(
        ours.task, "Tag", 256, team=True, sensors=ours.TAG_SENSORS
    ),
    "FoodCollector, 256 worlds": partial(ours.task, "FoodCollector", 256),
}


def main() -> None:
    options = timing.parser(__doc__, rounds=5).parse_args()
    # Before JAX starts, so that it sizes its pool for one core. Handing work to that pool would only slow it.
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    os.environ.update(JAX_PLATFORMS="cpu", JAX_CPU_ENABLE_ASYNC_DISPATCH="false")
    timing.print_races(RACES, timing.run_races(RACES, MAKERS, options))


if __name__ == "__main__":
    main()
