"""A buffer's `memory`."""

import dataclasses

import numpy as np
import pytest
from drifting import TAGS, drifting, rollout
from games import Slides
from worlds import assert_same

import gridworld_sensors as gs

CHANNELS = ["x", "y", "heat", "angle"]


@gs.encoder(low=-9, high=9)
def arrays(seen):
    x, y = seen.position.T
    return {"x": x, "y": y, "heat": seen["heat"], "angle": np.sin(seen.angle)}


@gs.encoder(low=-9, high=9, channels=CHANNELS)
@gs.per_body
def bodies(agent, body):
    place = (body.position - agent.position).rotated(-agent.angle)
    return place, body["heat"], np.sin(body.angle - agent.angle)


class Diary:
    """The oracle: a list of notes on what a buffer with no memory has had in its rows."""

    def __init__(self, sensor, slot):
        self.sensor, self.slot, self.notes = sensor, slot, []
        self.eye = dataclasses.replace(sensor, memory=0)

    def rows(self, world):
        sensor, records = self.sensor, world.records[0]
        slots = self.eye.detect(gs.View.of(world, [self.slot]))[0].slots.tolist()
        older = [(slot, age + 1, *rest) for slot, age, *rest in self.notes if slot not in slots]
        fresh = [(slot, 0, records[slot].copy(), world["heat"][0, slot]) for slot in slots]
        self.notes = [note for note in fresh + older if note[1] <= sensor.memory][: sensor.capacity]
        own, rows = records[self.slot], []
        for _, age, body, heat in self.notes:
            turn = np.exp(-1j * own["angle"])
            place, motion = (body["position"] - own["position"]) * turn, body["velocity"] * turn
            if sensor.encode:
                values = [place.real, place.imag, heat, np.sin(body["angle"] - own["angle"])]
            else:
                values = [world.tags[body["tag"]] == tag for tag in TAGS]
                values += [place.real / sensor.range, place.imag / sensor.range]
                values += [part / (1 + abs(part)) for part in (motion.real, motion.imag)]
            rows += [[1, *values, age / sensor.memory]] * bool(abs(place) <= sensor.range)
        return rows + [[0] * sensor.spec.shape[1]] * (sensor.capacity - len(rows))


@pytest.mark.parametrize("encode", [None, arrays, bodies])
@pytest.mark.parametrize(("capacity", "dropout"), [(3, 0), (9, 0.2)])
def test_memory_holds_what_was_seen_as_it_was_seen(encode, capacity, dropout):
    sensor = gs.BufferSensor(
        tags=TAGS, range=6, occluders=["pillar"], fov=2.5, memory=7, encode=encode, capacity=capacity
    )
    sensor = dataclasses.replace(sensor, dropout=dropout)
    env, ghosts = drifting([sensor], 1, team=True), 0
    for seed in 0, 1:
        diaries = Diary(sensor, 0), Diary(sensor, 1)
        for seen in rollout(env, 40, seed):
            np.testing.assert_allclose(seen["entities"], [d.rows(env.world) for d in diaries], atol=1e-5)
            ghosts += np.count_nonzero(seen["entities"][..., -1])
    assert ghosts > 40
    assert sensor.spec.channels[-1] == "age"


def test_encoding_remembered_bodies_leaves_the_world_as_it_was():
    envs = [drifting([gs.BufferSensor(tags=TAGS, range=6, fov=1, memory=m, encode=bodies)]) for m in (0, 9)]
    for env in envs:
        list(rollout(env))
    assert_same(*(env.world.state() for env in envs))


def watched(sensor, *slides):
    env = gs.SensorObservation(Slides(*slides), [sensor], bodies=Slides.bodies)
    return [env.reset(seed=0)[0]["entities"]] + [env.step(0)[0]["entities"] for _ in slides[1:]]


def me(angle=0.0, y=0.0):
    return gs.Circle(tag="me", position=(0, y), angle=angle)


def rock(x, y, heat=0):
    return gs.Circle(tag="rock", position=(x, y), fields={"heat": heat})


def test_a_remembered_place_keeps_the_noise_that_it_was_seen_with():
    sensor = gs.BufferSensor(tags=["rock"], range=10, fov=1, memory=5, noise=0.05)
    angles = [0, 2, 3, 4]
    frames = watched(sensor, *([me(angle), rock(0, 4)] for angle in angles))
    places = [10 * complex(*rows[0, 2:4]) * np.exp(1j * a) for rows, a in zip(frames, angles, strict=True)]
    np.testing.assert_allclose(places, places[0], atol=1e-5)
    assert 0.01 < abs(places[0] - 4j) < 2
    np.testing.assert_array_equal(frames[0][0, 4:6], frames[3][0, 4:6])


def test_a_place_out_of_range_has_no_row_until_the_observer_returns():
    sensor = gs.BufferSensor(tags=["rock"], range=5, memory=4)
    frames = watched(sensor, [me(), rock(0, 4)], [me(y=-3), rock(9, 9)], [me(), rock(9, 9)])
    assert not frames[1].any()
    np.testing.assert_allclose(frames[2][0], [1, 1, 0, 0.8, 0, 0, 0.5])


def test_a_wrapped_games_bodies_are_followed_as_its_list_changes():
    sensor = gs.BufferSensor(tags=["rock"], range=9, memory=4, encode=arrays, capacity=4)
    frames = watched(
        sensor,
        [me(), rock(0, 1, 1), rock(0, 3, 2), rock(0, 5, 3)],
        [me(), rock(0, 3.1, 2.5), rock(0, 5.1, 3)],  # the first is gone
        [me(), rock(0, 5.1, 3), rock(0, 8, 4)],  # so is the next, and another has come
    )
    expected = [[5.1, 3, 0], [8, 4, 0], [3.1, 2.5, 0.25], [1, 1, 0.5]]
    np.testing.assert_allclose(frames[2][:, [2, 3, 5]], expected, rtol=1e-6)


def test_threads_remember_as_one_does():
    sensor = gs.BufferSensor(tags=TAGS, range=6, fov=2, memory=9, encode=bodies, noise=0.1)
    assert_same(*(list(rollout(drifting([sensor], 4, team=True, threads=threads))) for threads in (1, 2)))
