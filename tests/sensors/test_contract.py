"""What holds for every sensor: specs, updates, stacks, dict forms, and sensors of a user's own."""

import copy
import dataclasses
import itertools
import json

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from oracles import ME
from worlds import FOOD, assert_same, play

import gridworld_sensors as gs

BUILT_IN = [
    gs.BufferSensor(tags=["food"], capacity=3, occluders=["poison"], goal=True),
    gs.GridSensor(
        tags=["food", "wall"], shape=(5, 8), cell_size=(2, 3), encode="tag_index", stack=np.int64(2)
    ),
    gs.RaySensor(tags=["food"], radius=0.25, stack=3),
    gs.RenderSensor(shape=(12, 20), grayscale=True, compression="png", stack=2),
    gs.VectorSensor(stack=4),
]


class Odometer(gs.Sensor):
    name = "odometer"
    spec = gs.ObservationSpec.vector(2, low=0, channels=["distance", "updates"])

    def reset(self):
        return {"distance": 0.0, "updates": 0}

    def update(self, view):
        view.memory["distance"] += 0.1 * np.hypot(*view.velocity.T)
        view.memory["updates"] += 1

    def write(self, view, out):
        out[:, 0], out[:, 1] = view.memory["distance"], view.memory["updates"]


def test_the_three_kinds_of_spec_have_unitys_dimension_properties():
    vector, rows = gs.ObservationSpec.vector(5), gs.ObservationSpec.variable_length(capacity=2, row_size=3)
    visual = gs.ObservationSpec.visual(shape=(4, 5, 6), observation_type=gs.ObservationType.GOAL)
    described = [
        (s.shape, s.size, s.dimension_properties, s.observation_type) for s in (vector, rows, visual)
    ]
    assert described == [((5,), 5, (1,), 0), ((2, 3), 6, (4, 1), 0), ((4, 5, 6), 120, (2, 2, 1), 1)]


def test_bounds_for_each_channel_fill_whole_arrays_in_c_order():
    space = gs.ObservationSpec.visual(shape=(4, 5, 2), low=(-1, 0), high=(1, 3)).space
    for bound, channels in ((space.low, [-1, 0]), (space.high, [1, 3])):
        assert bound.flags.c_contiguous
        np.testing.assert_array_equal(bound, np.tile(channels, (4, 5, 1)))


def test_the_space_is_sorted_by_code_point_and_holds_fresh_contiguous_observations():
    env = gym.make(FOOD, sensors=[*BUILT_IN[::-1], gs.VectorSensor(name="Z")])
    first, second = env.reset(seed=0)[0], env.step(1)[0]
    assert list(env.observation_space) == list(second) == ["Z", "camera", "entities", "grid", "rays", "state"]
    assert second in env.observation_space
    assert all(a.flags.c_contiguous and not np.shares_memory(a, first[name]) for name, a in second.items())


@pytest.mark.parametrize("sensor", BUILT_IN, ids=lambda sensor: sensor.kind)
def test_any_built_in_sensor_can_be_a_goal(sensor):
    for goal in (False, True):
        assert dataclasses.replace(sensor, goal=goal).spec.observation_type == goal


def test_unitys_stack_of_three():
    numbers = itertools.count(1)
    sensor = gs.VectorSensor(size=2, read=lambda: [next(numbers), next(numbers)], stack=3)
    env = gym.make(FOOD, sensors=[sensor])
    frames = [look[0]["state"].tolist() for look in (env.reset(), env.step(0), env.reset())]
    assert frames == [[0, 0, 0, 0, 1, 2], [0, 0, 1, 2, 3, 4], [0, 0, 0, 0, 5, 6]]


@pytest.mark.parametrize("sensor", BUILT_IN[1:], ids=lambda sensor: sensor.kind)
def test_a_stack_joins_whole_frames_and_is_cleared_for_the_world_that_resets(sensor):
    envs = gym.make_vec(FOOD, 3, sensors=[sensor, dataclasses.replace(sensor, name="one", stack=1)])
    looks = [envs.reset(seed=0)[0]] + [envs.step(np.full(3, 4))[0] for _ in range(5)]
    joined = np.concatenate([look["one"] for look in looks[-sensor.stack :]], axis=-1)
    np.testing.assert_array_equal(looks[-1][sensor.name], joined)
    after = envs.reset(options={"reset_mask": np.array([False, True, False])})[0]
    history = after["one"].shape[-1] * (sensor.stack - 1)
    joined[1, ..., :history], joined[1, ..., history:] = 0, after["one"][1]
    np.testing.assert_array_equal(after[sensor.name], joined)


def test_a_sensor_updates_once_a_decision_and_the_last_look_comes_before_the_reset():
    same_step = gym.vector.AutoresetMode.SAME_STEP
    envs = gym.make_vec(FOOD, 2, sensors=[Odometer()], max_episode_steps=3, autoreset_mode=same_step)
    envs.reset(seed=0)
    steps = play(envs, 4)
    assert [step[0]["odometer"][0, 1] for step in steps] == [2, 3, 1, 2]
    assert steps[2][-1]["final_obs"][0]["odometer"][1] == 4


def test_a_sensor_of_ones_own_is_the_same_alone_batched_and_copied():
    settings = {"sensors": [Odometer()], "max_episode_steps": 5}
    batch, singles = (gym.make_vec(FOOD, 3, mode, **settings) for mode in ("vector_entry_point", "sync"))
    assert_same(batch.reset(seed=0)[0], singles.reset(seed=0)[0])
    for actions in np.random.default_rng(0).integers(9, size=(14, 3)):
        batch = copy.deepcopy(batch)
        ours = batch.step(actions)[0]
        assert_same(ours, singles.step(actions)[0])
    assert ours["odometer"][:, 0].any()


def test_a_sensor_of_ones_own_trains():
    from stable_baselines3 import PPO

    from gridworld_sensors.adapters.sb3 import make_vec_env, policy_kwargs

    venv = make_vec_env(FOOD, 4, seed=0, sensors=[Odometer(), BUILT_IN[2]])
    model = PPO("MultiInputPolicy", venv, n_steps=16, n_epochs=1, policy_kwargs=policy_kwargs(venv)).learn(64)
    assert model.rollout_buffer.observations["odometer"][..., 1].max() == 16


def test_each_environment_binds_and_closes_its_own_copy():
    class Logger(Odometer):
        bound = []

        def bind(self):
            self.bound.append(copy.copy(self))
            return self.bound[-1]

        def close(self):
            self.bound.remove(self)

    shared = [Logger()]
    first, second = gym.make(FOOD, sensors=shared), gym.make(FOOD, sensors=shared)
    first.close()
    assert Logger.bound == [second.get_wrapper_attr("sensors")["odometer"]]


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda self, view, out: out.fill(-1), "'odometer' got -1, outside its bounds .* 'distance'"),
        (lambda self, view, out: out.fill(np.nan), "'odometer' got NaN"),
        (lambda self, view, out: np.ones((1, 2)), "must fill `out` in place"),
        (lambda self, view, out: [1.0], "must fill `out` in place"),
    ],
)
def test_what_a_sensor_of_ones_own_writes_is_checked(write, message):
    with pytest.raises((TypeError, ValueError), match=message):
        gs.observe([type("Faulty", (Odometer,), {"write": write})()], [ME])


def test_the_default_vector_is_the_observers_own_motion():
    observer = gs.Circle(tag="me", position=(0, 0), angle=np.pi / 2, velocity=(-3, 1), spin=-1)
    assert gs.observe([gs.VectorSensor()], [observer])["state"] == pytest.approx([0.5, 0.75, -0.5])


def test_a_vector_of_one_value_needs_no_axis_for_it():
    sensors = [gs.VectorSensor(name="a", size=1, read=lambda: 7)]
    sensors.append(gs.VectorSensor(name="b", size=1, read=lambda view: view.worlds))
    seen = gym.make_vec(FOOD, 2, sensors=sensors).reset(seed=0)[0]
    assert (seen["a"].tolist(), seen["b"].tolist()) == ([[7], [7]], [[0], [1]])


@pytest.mark.parametrize(
    ("shape", "values", "message"),
    [
        (1, [], r"holds 1 values .* shape \(0,\)"),
        (3, [1, 2], r"holds 3 values .* shape \(2,\)"),
        (6, np.ones((2, 3)), r"holds 6 values .* shape \(2, 3\)"),
        (1, None, "must read numbers, not None"),
        (2, [0, np.nan], "got NaN in channel '1'"),
    ],
)
def test_a_vector_that_does_not_match_its_spec_raises(shape, values, message):
    with pytest.raises((TypeError, ValueError), match=message):
        gs.observe([gs.VectorSensor(size=shape, read=lambda: values)], [ME])


@pytest.mark.parametrize("form", [lambda sensor: sensor, dataclasses.asdict], ids=["objects", "dicts"])
def test_sensors_survive_the_json_form_of_a_spec(form):
    env = gym.make(FOOD, sensors=list(map(form, BUILT_IN)))
    text = env.spec.to_json()
    again = gym.make(EnvSpec.from_json(text))
    assert [each["kind"] for each in json.loads(text)["kwargs"]["sensors"]] == [s.kind for s in BUILT_IN]
    assert list(again.get_wrapper_attr("sensors").values()) == sorted(BUILT_IN, key=lambda s: s.name)
    assert_same(again.reset(seed=0), env.reset(seed=0))
    assert_same(play(again, 3), play(env, 3))


def test_a_dict_needs_only_the_settings_that_differ():
    env = gym.make(FOOD, sensors=[{"kind": "ray", "tags": ["food"]}, "state"])
    assert env.get_wrapper_attr("sensors")["rays"] == gs.RaySensor(tags=["food"])


class Blank(gs.Sensor):
    def __init__(self, name, shape):
        kinds = {1: [1], 2: [4, 1], 3: [2, 2, 1]}
        self.name, self.spec = name, gs.ObservationSpec(shape, kinds[len(shape)])

    def write(self, view, out):
        pass


def test_unitys_three_mismatched_sets_of_shapes_raise(tmp_path):
    from stable_baselines3 import PPO

    from gridworld_sensors.policies.model import ModelPolicy

    def decide(*shapes):
        env = gym.make(FOOD, sensors=list(map(Blank, "abc", shapes))).unwrapped
        return env.action_from(ModelPolicy(tmp_path / "model.zip"), env.reset(seed=0)[0])

    shapes = (1,), (2, 3), (4, 5, 6)
    PPO("MultiInputPolicy", gym.make(FOOD, sensors=list(map(Blank, "abc", shapes)))).save(tmp_path / "model")
    assert decide(*shapes) in range(9)
    for last in ([], [(4, 5)], [(4, 5, 7)]):
        with pytest.raises(ValueError, match="was trained on sensor"):
            decide(*shapes[:2], *last)
