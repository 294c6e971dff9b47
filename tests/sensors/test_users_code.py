"""Users' slips cannot corrupt the sensors, and do not pass in silence."""

import copy
import pickle
import tracemalloc
import warnings
from dataclasses import fields

import gymnasium as gym
import numpy as np
import pytest
from oracles import ME
from worlds import FOOD, assert_same

import gridworld_sensors as gs
from gridworld_sensors.sensors.in_place import guarded
from gridworld_sensors.sensors.suite import SensorSuite

BODIES = [ME, gs.Circle(tag="food", position=(2, 3)), gs.Circle(tag="wall", position=(-4, 0))]
TAGS = ["food", "wall"]


def writing(write, spec=None):
    return type(
        "Mine", (gs.Sensor,), {"name": "mine", "spec": spec or gs.ObservationSpec.vector(2), "write": write}
    )()


def encoded(function):
    encode = gs.encoder(channels=["value"])(lambda seen: np.reshape(function(seen), (-1, 1)))
    return gs.observe([gs.BufferSensor(tags=TAGS, capacity=2, encode=encode)], BODIES)["entities"][
        :, 1
    ].tolist()


@pytest.mark.parametrize(
    "indices",
    [
        lambda seen: seen.observer,
        lambda seen: seen.slots,
        lambda seen: seen.records["world"],
        lambda seen: seen.view.worlds,
        lambda seen: seen.view.slots,
        lambda seen: seen.view.each()[0].slots,
        lambda seen: seen.view.world.shapes.hulls["last"],
    ],
)
def test_what_kernels_index_with_is_read_only(indices):
    with pytest.raises(ValueError, match="read-only"):
        encoded(lambda seen: indices(seen).__imul__(10**6))


def test_arithmetic_in_place_changes_nothing_for_other_sensors():
    def spoil(view):
        for values in view.position, view.velocity, view.angle, view.spin:
            values += 5
        return 0

    plain = gym.make(FOOD).reset(seed=0)[0]
    spoilt = gym.make(FOOD, sensors=[*plain, gs.VectorSensor(name="a", size=1, read=spoil)]).reset(seed=0)[0]
    assert_same({name: spoilt[name] for name in plain}, plain)


def test_an_encoder_may_work_in_place_on_its_own_values():
    def halve(seen):
        seen.position /= 2
        tag = seen.tag
        tag += 10
        return seen.position[:, 0] + tag

    assert encoded(halve) == [11, 9]


@pytest.mark.parametrize(
    "compare",
    [
        lambda tag: tag == "food",
        lambda tag: tag != "food",
        lambda tag: "food" == tag[:],  # noqa: SIM300
        lambda tag: np.isin(tag, ["food"]),
        lambda tag: (tag[:, None] == np.array(["food"])).any(1),
    ],
)
def test_comparing_a_tags_number_with_a_name_says_what_to_do(compare):
    with pytest.raises(TypeError, match=r"Use `seen.has_tag\('food'\)`"):
        encoded(lambda seen: compare(seen.tag))


def test_a_tags_number_is_an_ordinary_index():
    assert encoded(lambda seen: np.array([5, 7])[seen.tag] + (seen.tag == 1) + np.isin(seen.tag, [1])) == [
        5,
        9,
    ]


def rebinds(self, view, out):
    out = np.ones_like(out)


def rebinds_late(self, view, out):
    out[:] = 5
    out = np.tanh(out)


def rebinds_to_a_number(self, view, frame):
    frame = 1.0  # noqa: F841


@pytest.mark.parametrize("write", [rebinds, rebinds_late, rebinds_to_a_number])
def test_rebinding_out_says_what_to_do(write):
    with pytest.raises(TypeError, match=r"`write` of sensor 'mine' bound the name .*\[:\] = "):
        gs.observe([writing(write)], BODIES)


def test_out_may_be_rebound_to_a_view_of_itself():
    def write(self, view, out):
        out += 1
        out = out.reshape(-1)
        out[0] = 7

    assert gs.observe([writing(write)], BODIES)["mine"].tolist() == [7, 1]


def test_a_combine_that_rebinds_its_cell_must_return_it():
    def lost(cell, values):
        cell = cell + values

    def returned(cell, values):
        cell = cell + values
        return cell

    assert gs.observe([gs.GridSensor(tags=TAGS, combine=returned)], BODIES)["grid"].sum() == 8
    with pytest.raises(TypeError, match="`combine` of sensor 'grid' bound the name `cell`"):
        gs.observe([gs.GridSensor(tags=TAGS, combine=lost)], BODIES)


def test_a_fill_that_returns_its_rows_is_told_to_append_them():
    with pytest.raises(TypeError, match="returned rows, which nobody will see"):
        gs.observe([gs.BufferSensor(row_size=2, fill=lambda buffer: [(1, 2)])], BODIES)


BUILT_IN = [
    gs.GridSensor(tags=TAGS, stack=2),
    gs.BufferSensor(tags=TAGS),
    gs.RaySensor(tags=TAGS),
    gs.RenderSensor(occluders=["wall"]),
    gs.VectorSensor(),
]


@pytest.mark.parametrize("sensor", BUILT_IN, ids=lambda sensor: sensor.name)
def test_a_built_in_sensor_refuses_an_out_that_is_too_small(sensor):
    with pytest.raises(ValueError, match=f"`write` of sensor '{sensor.name}' needs an `out` of shape"):
        gs.observe([writing(lambda self, view, out: sensor.write(view, out))], BODIES)


def test_a_camera_can_write_into_part_of_a_wider_array():
    camera = gs.RenderSensor()
    wider = writing(
        lambda self, view, out: camera.write(view, out[..., 1:]), gs.ObservationSpec.visual(shape=(64, 64, 4))
    )
    seen = gs.observe([camera, wider], BODIES)
    np.testing.assert_array_equal(seen["mine"][..., 1:], seen["camera"])


def test_a_row_of_zeros_warns_once_unless_it_is_dropped():
    def heard(rows):
        sensor = gs.BufferSensor(capacity=2, row_size=2, fill=lambda buffer: [*map(buffer.append, rows)])
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            for _ in range(3):
                gs.observe([sensor], BODIES)
        return [str(each.message) for each in caught]

    assert heard([]) == heard([(0, 1), (1, 0), (0, 0)]) == []
    for zeros in (0, 0), (1e-60, -0.0):
        [message] = heard([(1, 1), zeros])
        assert "a row of zeros was appended to sensor 'entities'" in message


MANY = [f"t{k}" for k in range(40)]
HUGE = gs.ObservationSpec.visual(shape=(4096, 4096, 100))


class Hoarder(gs.Sensor):
    name, spec, write = "hoarder", gs.ObservationSpec.vector(1), None

    def reset(self):
        return {"map": np.broadcast_to(0.0, (1000, 1000))}


@pytest.mark.parametrize(
    "make",
    [
        lambda: gs.GridSensor(shape=(1024, 1024), tags=MANY, stack=64),
        lambda: gs.ObservationSpec.visual(shape=(4096, 4096, 4_000_000)),
        lambda: gs.ObservationSpec.vector(2).stacked(64).stacked(2),
        lambda: HUGE.stacked(2),
        lambda: SensorSuite(
            [gs.GridSensor(name=name, shape=(1024, 1024), tags=MANY, stack=32) for name in "ab"], 0
        ),
        lambda: SensorSuite([writing(None, gs.ObservationSpec.visual(shape=(5000, 4, 1)))], 1),
        lambda: SensorSuite(
            [writing(None, gs.ObservationSpec.variable_length(capacity=20_001, row_size=1))], 1
        ),
        lambda: SensorSuite([Hoarder()], 2000),
    ],
)
def test_a_limit_holds_before_memory_is_allocated(make):
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match="past the limit"):
            make()
        assert tracemalloc.get_traced_memory()[1] < 10e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("sensor", BUILT_IN, ids=lambda sensor: sensor.name)
def test_a_sensor_pickles_as_its_arguments(sensor):
    assert sensor.__getstate__().keys() <= {each.name for each in fields(type(sensor)) if each.init}
    assert_same(gs.observe([pickle.loads(pickle.dumps(sensor))], BODIES), gs.observe([sensor], BODIES))


class Owner:
    def __init__(self):
        self.scale = 2
        self.sensor = gs.BufferSensor(tags=TAGS, capacity=1, encode=gs.encoder(self.describe))

    def describe(self, seen):
        return {"x": seen.position[:, 0] * self.scale}


@pytest.mark.parametrize("again", [copy.deepcopy, lambda owner: pickle.loads(pickle.dumps(owner))])
def test_an_encoder_may_be_a_method_of_the_object_that_holds_its_sensor(again):
    owner = again(again(Owner()))
    owner.scale = 3
    assert gs.observe([owner.sensor], BODIES)["entities"].tolist() == [[1, 6]]


def test_a_write_that_only_adds_in_place_runs_unwatched():
    def adds(view, out):
        out += 1

    def replaces(view, out):
        out = out + 1

    assert guarded("it", adds, 1) is adds
    with pytest.raises(TypeError, match="bound the name `out`"):
        guarded("it", replaces, 1)(None, np.zeros(2))
