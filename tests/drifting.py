"""A small game in which everything moves, and the sensors' random numbers worked out in plain Python."""

import hashlib

import numpy as np
from worlds import made

import gridworld_sensors as gs

TAGS = ["rock", "ship"]


class Drifting(gs.Task):
    """Two ships and some rocks among pillars. The rocks' fields change at every step."""

    actions = {"forward": gs.Axis(), "turn": gs.Axis()}
    sensors = [gs.BufferSensor(tags=TAGS, range=7, capacity=5), gs.RaySensor(tags=TAGS), gs.VectorSensor()]
    scene = gs.Scene(
        size=(14, 14),
        body_fields={"heat": 0.0, "wet": False},
        bodies=[
            gs.Agent(tag="ship", count=2),
            gs.Circle(tag="rock", count=7, kind="dynamic", drag=0),
            gs.Box(tag="pillar", size=(2, 2), count=3),
        ],
    )

    def reset(self, world, rng):
        rocks = world.group("rock")
        rocks.velocity = rng.uniform(-6, 6, rocks.velocity.shape)

    def step(self, world):
        rocks = world.group("rock")
        rocks["heat"] = world.random("heat", rocks.count)
        rocks["wet"] = rocks["heat"] > 0.5
        return gs.Outcome()


def drifting(sensors, worlds=None, **keywords):
    return made(Drifting, worlds, sensors=sensors, **keywords)


def rollout(env, steps=25, seed=0):
    """The observations from a reset on, under actions that depend on the step alone."""
    yield env.reset(seed=seed)[0]
    for step in range(steps):
        action = np.broadcast_to([1, (step // 4) % 3], env.action_space.shape)
        yield env.step(action.copy())[0]


def _mix(x):
    x = (x + 0x9E3779B97F4A7C15) % 2**64
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    x = (x ^ x >> 27) * 0x94D049BB133111EB % 2**64
    return x ^ x >> 31


def draws(world, sensor, stream, count, slot=0):
    """An observer's first numbers in a stream, in the first world."""
    key, steps = world.episodes[0].item()
    number = int.from_bytes(hashlib.sha256(f"sensor {sensor!r}: {stream}".encode()).digest()[:8], "little")
    own = _mix(_mix(_mix(_mix(key) ^ steps) ^ number) ^ slot)
    return np.array([(_mix(own ^ element) >> 11) / 2**53 for element in range(count)])
