"""`noise`, `dropout`, `delay` and `view.random`."""

import copy
import dataclasses
import json
import pickle
from statistics import NormalDist

import gymnasium as gym
import numpy as np
import pytest
from drifting import TAGS, draws, drifting, rollout
from games import Slides
from gymnasium.utils.env_checker import check_env
from pettingzoo import ParallelEnv
from worlds import assert_same

import gridworld_sensors as gs
from gridworld_sensors.adapters.pettingzoo import ParallelSensorObservation
from gridworld_sensors.sensors.sensor_list import choose


@gs.encoder(low=0, high=1)
def weather(seen):
    return {"heat": seen["heat"], "wet": seen["wet"]}


@gs.encoder(low=0, high=1, channels=["heat", "wet"])
@gs.per_body
def weather_of(agent, body):
    return body["heat"], body["wet"]


@gs.per_body
def heading(agent):
    return agent.angle, agent.angle > 0


class Dice(gs.Sensor):
    spec = gs.ObservationSpec.vector(4, low=0, high=1)

    def __init__(self, name="dice"):
        self.name = name

    def write(self, view, out):
        out[:] = view.random("throw", 4)


def flawed():
    flaws = {"dropout": 0.3, "delay": 2}
    return [
        gs.BufferSensor(tags=TAGS, capacity=3, noise=0.1, **flaws),
        gs.BufferSensor(name="kept", tags=TAGS, range=6, memory=5, noise=0.1, **flaws),
        gs.BufferSensor(name="coded", tags=TAGS, range=6, memory=5, encode=weather, noise=0.1, dropout=0.3),
        gs.RaySensor(tags=TAGS, encode=weather, noise=0.1, stack=2, **flaws),
        gs.GridSensor(tags=TAGS, shape=(6, 8), cell_size=2, **flaws),
        gs.RenderSensor(shape=(12, 12), noise=9, **flaws),
        gs.VectorSensor(noise=0.1, delay=1),
        Dice(),
    ]


def measured(sensor, plain):
    """Which values of a frame without noise are measurements, by rows."""
    if isinstance(sensor, gs.RaySensor):
        rows = plain.reshape(len(sensor.angles), -1)
        mask = np.zeros(rows.shape, bool)
        mask[:, 3] = rows[:, 2] == 0
        mask[:, 4:5] = rows[:, :2].any(axis=1, keepdims=True)
        return mask.ravel()
    named = ~np.isin(sensor.spec.channels, ["present", "wet", *TAGS])
    return named & (plain.any(axis=-1, keepdims=True) | isinstance(sensor, gs.RenderSensor | gs.VectorSensor))


@pytest.mark.parametrize(
    "sensor",
    [
        gs.BufferSensor(tags=TAGS, range=6, noise=0.3),
        gs.BufferSensor(tags=TAGS, range=6, encode=weather, noise=0.3),
        gs.BufferSensor(tags=TAGS, range=6, encode=weather_of, noise=0.3),
        gs.RaySensor(tags=TAGS, length=6, noise=0.3),
        gs.RaySensor(tags=TAGS, length=9, encode=weather_of, noise=0.3),
        gs.GridSensor(tags=TAGS, shape=(6, 8), encode=weather, noise=0.3),
        gs.RenderSensor(shape=(6, 8), noise=(0, 10, 40)),
        gs.VectorSensor(noise=0.3),
        gs.VectorSensor(fields=["heat", "wet"], noise=0.3),
        gs.VectorSensor(read=heading, channels=["angle", "wet"], noise=0.3),
    ],
)
def test_noise_is_gaussian_on_measured_values_alone_and_within_bounds(sensor):
    env, changed = drifting([sensor, dataclasses.replace(sensor, name="plain", noise=0)]), 0
    for seen in rollout(env, 12):
        plain, space = seen["plain"], sensor.spec.space
        shares = (np.floor(draws(env.world, sensor.name, "noise", plain.size) * 2**16) + 0.5) / 2**16
        errors = np.reshape([NormalDist().inv_cdf(share) for share in shares], plain.shape) * sensor.noise
        expected = np.where(measured(sensor, plain), (plain + errors).clip(space.low, space.high), plain)
        np.testing.assert_allclose(seen[sensor.name], expected, atol=0.501 if plain.itemsize == 1 else 1e-5)
        changed += np.count_nonzero(seen[sensor.name] != plain)
    assert changed > 5


@pytest.mark.parametrize(
    "sensor",
    [
        gs.BufferSensor(tags=TAGS, capacity=3, dropout=0.4),
        gs.GridSensor(tags=TAGS, cell_size=1.5, dropout=0.4),
        gs.RenderSensor(shape=(40, 40), dropout=0.4),
    ],
)
def test_a_body_that_drops_out_is_as_if_it_were_not_there(sensor):
    env, plain = drifting([sensor]), dataclasses.replace(sensor, dropout=0)
    for seen in rollout(env, 10):
        world = copy.deepcopy(env.world)
        world.alive[0, 1:] &= draws(world, sensor.name, "dropout", world.count)[1:] >= 0.4
        expected = np.zeros((1, *plain.spec.shape), plain.spec.dtype)
        plain.write(gs.View.of(world, slice(0, 1)), expected)
        np.testing.assert_array_equal(seen[sensor.name], expected[0])


def test_an_occluder_that_drops_out_still_hides():
    bodies = [gs.Circle(tag="me", position=(0, 0)), gs.Box(tag="wall", position=(0, 2), size=(4, 1))]
    bodies.append(gs.Circle(tag="foe", position=(0, 5)))
    sensor = gs.BufferSensor(tags=["wall", "foe"], occluders=["wall"], dropout=0.5)
    counts = sum(gs.observe([sensor], bodies, seed=seed)["entities"][:, 1:3].sum(0) for seed in range(40))
    assert 10 < counts[0] < 30
    assert counts[1] == 0


def test_a_ray_that_drops_out_is_a_miss():
    env = drifting([gs.RaySensor(tags=TAGS, dropout=0.4), gs.RaySensor(name="plain", tags=TAGS)])
    for seen in rollout(env, 10):
        expected = seen["plain"].reshape(7, 4)
        expected[draws(env.world, "rays", "dropout", 7) < 0.4] = 0, 0, 1, 1
        np.testing.assert_array_equal(seen["rays"], expected.ravel())


@pytest.mark.parametrize("sensor", flawed()[:-1], ids=lambda sensor: sensor.name)
def test_a_delay_shows_the_frames_of_before_and_starts_each_episode_with_zeros(sensor):
    late, prompt = (drifting([dataclasses.replace(sensor, delay=delay)]) for delay in (3, 0))
    for seed in 1, 2:
        frames = [seen[sensor.name] for seen in rollout(prompt, 9, seed)]
        expected = [np.zeros_like(frames[0])] * 3 + frames[:-3]
        np.testing.assert_array_equal([seen[sensor.name] for seen in rollout(late, 9, seed)], expected)


def test_the_count_of_dropped_rows_is_as_late_as_the_rows_and_zeros_are_in_the_space():
    late = gs.BufferSensor(name="late", tags=TAGS, capacity=1, range=6, delay=2)
    one = gs.VectorSensor(read=lambda: [1], size=1, low=1, high=2, delay=1)
    env = drifting([late, dataclasses.replace(late, name="now", delay=0), one])
    seen, info = env.reset(seed=0)
    infos = [info] + [env.step([1, 1])[-1] for _ in range(20)]
    counts = [info["dropped/now"] for info in infos]
    assert [info["dropped/late"] for info in infos] == [0, 0, *counts[:-2]]
    assert len(set(counts)) > 1
    assert seen in env.observation_space


def test_flaws_leave_the_game_alone_and_pass_the_checker():
    envs = drifting(flawed()), drifting([gs.VectorSensor()])
    for env in envs:
        list(rollout(env, 8))
    assert_same(*(env.world.state() for env in envs))
    check_env(drifting(flawed()), skip_render_check=True)


@pytest.mark.parametrize("threads", [1, 2])
def test_a_world_in_a_batch_is_the_same_as_alone_across_resets(threads):
    batch = drifting(flawed(), 3, threads=threads, max_episode_steps=6)
    alone = gym.vector.SyncVectorEnv([lambda: gym.wrappers.TimeLimit(drifting(flawed()), 6)] * 3)
    assert_same(list(rollout(batch, 16)), list(rollout(alone, 16)))


def test_resetting_one_world_shows_the_others_as_they_were():
    batch = drifting(flawed(), 2)
    *_, before = rollout(batch, 5)
    after, _ = batch.reset(options={"reset_mask": np.array([True, False])})
    assert_same(*({name: rows[1] for name, rows in seen.items()} for seen in (before, after)))


def test_copies_and_saved_states_go_on_alike():
    env, other = drifting(flawed()), drifting(flawed())
    list(rollout(env, 6))
    list(rollout(other, 2, seed=9))
    gs.restore_state(other, pickle.loads(pickle.dumps(gs.save_state(env))))
    envs = env, other, copy.deepcopy(env), pickle.loads(pickle.dumps(env))
    first, *rest = ([each.step([1, 1])[0] for _ in range(6)] for each in envs)
    for seen in rest:
        assert_same(seen, first)


def test_random_numbers_differ_by_sensor_observer_world_and_step():
    env = drifting([Dice(), Dice("other")], 2, team=True)
    throws = [[seen["dice"], seen["other"]] for seen in rollout(env, 3)]
    assert len(np.unique(throws)) == 4 * 2 * 4 * 4
    np.testing.assert_allclose(throws[-1][1][1], draws(env.world, "other", "throw", 4, slot=1), rtol=1e-6)


def test_a_wrapped_game_is_seeded_by_its_reset():
    bodies = [gs.Circle(tag="ship", position=(0, 0))]
    bodies += [gs.Circle(tag="rock", position=(x, 3), fields={"heat": 0.5, "wet": True}) for x in (-2, 0, 2)]
    env, twin = (gs.SensorObservation(Slides(*[bodies] * 9), flawed(), bodies=Slides.bodies) for _ in "ab")

    def play(env, seed):
        return [env.reset(seed=seed)[0]] + [env.step(0)[0] for _ in range(4)]

    runs = [play(env, seed) for seed in (1, None, 2)]
    assert_same([play(twin, seed) for seed in (1, None, 2)], runs)
    assert len(np.unique([seen["dice"] for run in runs for seen in run])) == 3 * 5 * 4
    assert_same(*({name: seen[name] for name in env.sensors} for seen in (env.peek(), runs[-1][-1])))
    again = pickle.loads(pickle.dumps(env))
    assert_same(again.step(0)[0], env.step(0)[0])


def test_sensors_from_before_these_settings_open():
    for sensor in gs.BufferSensor(tags=TAGS), gs.RaySensor(), gs.GridSensor(tags=TAGS), gs.RenderSensor():
        new = ["noise", "dropout", "delay", "memory", *["encode"] * isinstance(sensor, gs.RaySensor)]
        old = object.__new__(type(sensor))
        old.__setstate__({key: value for key, value in sensor.__getstate__().items() if key not in new})
        assert (old, old.spec) == (sensor, sensor.spec)


@pytest.mark.parametrize(
    ("kind", "settings", "message"),
    [
        ("ray", {"noise": -0.1}, "noise of sensor 'eye' must be a number from 0"),
        ("ray", {"noise": float("nan")}, "noise of sensor 'eye'"),
        ("ray", {"noise": "0.1"}, "noise of sensor 'eye' must be a number"),
        ("vector", {"noise": [1, 2]}, "noise of sensor 'eye' .* each of 3 columns"),
        ("render", {"dropout": 1.1}, "dropout of sensor 'eye' must be a number from 0 to 1"),
        ("vector", {"delay": -1}, "delay of sensor 'eye' must be at least 0"),
        ("vector", {"delay": 1.5}, "delay of sensor 'eye' must be a whole number"),
        ("render", {"delay": 1001}, "delay of sensor 'eye' is 1001, past the limit"),
        ("render", {"delay": 1000, "shape": (4096, 4096)}, "memory of sensor 'eye' would take"),
        ("buffer", {"tags": TAGS, "memory": 10**7}, "memory of sensor 'eye' .* past the limit"),
        ("buffer", {"fill": print, "row_size": 1, "memory": 1}, "'eye' cannot have memory"),
        ("buffer", {"fill": print, "row_size": 1, "dropout": 0.1}, "'eye' cannot have dropout"),
        ("vector", {"dropout": 0.1}, "'eye' cannot have dropout"),
        ("render", {"source": "frame", "dropout": 0.1}, "'eye' cannot have dropout"),
        ("grid", {"tags": TAGS, "noise": 0.1}, "'eye' cannot have noise"),
        ("grid", {"tags": TAGS, "memory": 5}, "setting of grid sensor 'eye': 'memory'"),
        ("ray", {"encode": weather}, "'eye' needs the `tags`"),
    ],
)
def test_bad_settings_name_the_sensor_and_the_cause(kind, settings, message):
    with pytest.raises((TypeError, ValueError), match=message):
        drifting([{"kind": kind, "name": "eye", **settings}])


class Relay(ParallelEnv):
    """Its first agent leaves after two steps."""

    metadata, possible_agents, render_mode = {}, ["a", "b"], None

    def observation_space(self, agent):
        return gym.spaces.Discrete(1)

    action_space = observation_space

    def reset(self, seed=None, options=None):
        self.agents, self.steps = ["a", "b"], 0
        return dict.fromkeys(self.agents, 0), {agent: {} for agent in self.agents}

    def step(self, actions):
        self.steps += 1
        ended = {agent: agent == "a" and self.steps == 2 for agent in self.agents}
        zeros, self.agents = dict.fromkeys(ended, 0), [agent for agent in ended if not ended[agent]]
        return zeros, zeros, ended, dict.fromkeys(ended, False), {agent: {} for agent in ended}


def test_wrapped_agents_without_bodies_have_their_own_noise_and_keep_their_delayed_frames():
    sensor = gs.VectorSensor(read=lambda: [0.0], size=1, noise=1)
    runs = []
    for delay in 0, 2:
        env = ParallelSensorObservation(Relay(), [dataclasses.replace(sensor, delay=delay)])
        runs.append([env.reset(seed=1)[0]] + [env.step(dict.fromkeys(env.agents, 0))[0] for _ in range(5)])
    assert runs[0][0]["a"]["state"] != runs[0][0]["b"]["state"]
    assert [seen["b"]["state"] for seen in runs[1][2:]] == [seen["b"]["state"] for seen in runs[0][:-2]]


def test_the_settings_survive_the_dict_form():
    for sensor in [each for each in flawed()[:-1] if not callable(getattr(each, "encode", None))]:
        [again] = choose([json.loads(json.dumps(dataclasses.asdict(sensor)))])
        assert again == sensor
