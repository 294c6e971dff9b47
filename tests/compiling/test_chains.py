"""A chain gives what its kernels give when Python calls them one by one, before and after it is bound."""

import gc
import weakref
from typing import NamedTuple

import gymnasium as gym
import numba
import numpy as np
import pytest

import gridworld_sensors as gs
from gridworld_sensors.compiling import Entries
from gridworld_sensors.compiling.chains import AGAIN, Call, Chain, Link, Prefix, copying, filling

RUNS = range(5)  # the first two are Python's


class Settings(NamedTuple):
    turn: complex
    key: np.uint64
    on: bool


def entries(function):
    return Entries(numba.njit(function))


@entries
def mix(settings, pair, gain, nothing, out):
    out[0], out[1] = settings.turn.imag * gain, settings.key >> np.uint64(60)
    out[2] += pair[0][1, 2] + pair[1] * settings.on


@entries
def list_positive(values, out):
    count = 0
    for value in values:
        if value > 0:
            if count == len(out):
                return -1, -1
            out[count], count = value, count + 1
    return count, len(values) - count


@entries
def add_up(values, total):
    total[0] = 0
    for value in values:
        total[0] += value


@entries
def invert(values):
    values[1] = 1 // values[0]


def test_every_kind_of_argument_arrives():
    out, table = np.zeros(3), np.arange(12, dtype=np.int32).reshape(3, 4)
    mix[False](Settings(0j, np.uint64(0), True), (table, 0), 0.0, None, np.zeros(3))
    chain = Chain([Call(mix, (Settings(2 - 3j, np.uint64(2**64 - 1), True), (table, -4), 2, None, out))])
    for run in RUNS:
        chain.run()
        assert out.tolist() == [-6, 15, 2 * (run + 1)]


def test_a_link_takes_what_an_earlier_one_filled_even_in_a_longer_array():
    rng, values, total, lists = np.random.default_rng(0), np.zeros(40), np.zeros(1), [np.empty(1)]

    def grow():
        lists.append(np.empty(2 * len(lists[-1])))
        return AGAIN

    listing = Call(list_positive, lambda: (values, lists[-1]), grow)
    chain = Chain([listing, Call(add_up, lambda: (Prefix(lists[-1], listing.results), total))])
    for share in [0, 0, 0.1, 0.1, 0.1, 0, 0.5, 0.2, 1, 1, 1, 0.3]:
        values[:] = rng.integers(1, 9, 40) * (rng.random(40) < share)
        chain.run()
        assert (total[0], listing.results[1]) == (values.sum(), (values == 0).sum())
    assert len(lists[-1]) == 64


def test_links_run_in_order_and_only_when_their_flags_say_so():
    flag, source, target, said = np.zeros(1, bool), np.arange(3.0), np.zeros(3), []
    chain = Chain(
        [
            filling(target),
            lambda: np.logical_not(flag, out=flag),
            copying(source, target, when=flag),
            Link(lambda: said.append("off"), flag, wanted=False),
            lambda: said.append(target.sum()),
        ]
    )
    for _ in range(8):
        chain.run()
    assert said == [3, "off", 0] * 4


@pytest.mark.parametrize("runs", [0, 3])
def test_an_error_goes_to_python_and_is_never_lost(runs):
    values, helped = np.ones(2, int), []
    allowed = Chain([Call(invert, (values,), lambda: helped.append(True), may_raise=True)])
    strict = Chain([Call(invert, (values,))])
    for _ in range(runs):
        allowed.run(), strict.run()
    values[0] = 0
    allowed.run()
    assert helped == [True]
    with pytest.raises(RuntimeError if runs else ZeroDivisionError):
        strict.run()


def test_the_worlds_that_a_task_steps_apart_are_freed_at_once():
    envs = gym.make_vec("GridworldSensors/FoodCollector-v0", 2, sensors=["state"])
    envs.reset(seed=0)
    part = envs.world.part(np.array([0]))
    gc.disable()
    try:
        for _ in RUNS:
            part.advance(np.zeros((1, 1, 2)))
        records = weakref.ref(part.records)
        del part
        assert records() is None
    finally:
        gc.enable()


class Pile(gs.Game):
    """In one step, which only Python can follow, there are more contacts than physics has space for."""

    rewards = ("touch",)
    scene = gs.Scene(bodies=[gs.Agent(), gs.Circle(tag="ball", radius=0.2, mass=1, count=40)])
    sensors = (gs.VectorSensor(),)

    def act(self, world):
        agent, gap = world.agents[0], 2 ** (-3 if world.steps == 5 else 0) * 1.0
        for ball in world.group("ball"):
            ball.position, ball.velocity = (gap * (ball.index % 8), gap * (ball.index // 8)), (0, 0)
        agent.position = world.group("ball")[world.steps].position + gs.Vector(0.1, 0.1)

    def step(self, world):
        for ball in world.agents[0].touching("ball"):
            world.agents[0].add_reward("touch", 1 + ball.index)


@pytest.mark.filterwarnings("ignore:Compiled code cannot follow")
def test_compiled_steps_follow_a_workspace_that_grew_in_a_step_of_pythons():
    played = []
    for compiled in (True, False):
        env = gs.TaskEnv(Pile, compiled=compiled)
        env.reset(seed=0)
        played.append([(env.step(0)[1], env.world.contacts.tolist()) for _ in range(10)])
    assert len(played[0][5][1]) > 40 > len(played[0][7][1]) > 0
    assert played[0] == played[1]
