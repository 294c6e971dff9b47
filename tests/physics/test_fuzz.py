"""Random scenes under random play give clean results or clear errors.

GRIDWORLD_FUZZ=20 tries twenty times as many scenes.
"""

import math
import os

import gymnasium as gym
import numpy as np
import pytest
from worlds import assert_same

import gridworld_sensors as gs

SCENES = 30 * int(os.environ.get("GRIDWORLD_FUZZ", "1"))
TAGS = ["agent", "a", "b", "c"]
WORLDS = 3


def any_body(rng, tag, unit, half):
    """A body, or several, of any shape, kind and material. It may be far thinner or heavier than the rest."""

    def pick(*options):
        return options[rng.integers(len(options))]

    size, place = unit * 10 ** rng.uniform(-2, 0.2), rng.uniform(-half, half)
    kind = pick("static", "dynamic", "dynamic", "trigger", "decor")
    details = {
        "tag": tag,
        "kind": kind,
        "angle": pick(0, None),
        "team": pick(None, 0, 1),
        "ignore": pick((), (), (), ["a"], ["enemy:agent"]),
        "clearance": pick(0, 0.1 * unit),
        "alive": pick(True, True, True, False),
        "bounce": pick(0, 0.5, 1),
        "friction": pick(0, 0.3, 5),
    }
    if kind in ("dynamic", "trigger"):
        details |= {"velocity": rng.normal(0, 6 * unit, 2), "spin": pick(0, rng.normal(0, 20))}
        details |= {
            "drag": pick(0, 2),
            "floor_friction": pick(0, 0, 3 * unit),
            "mass": 10 ** rng.uniform(-3, 3),
        }
    if rng.random() < 0.2:
        return gs.Segment(start=place, end=place / 2, radius=pick(0, size / 9), **details)
    details |= pick({"count": int(rng.integers(9))}, {"count": int(rng.integers(9))}, {"position": place})
    angles = (np.arange(5) + rng.uniform(0, 0.8, 5)) * math.tau / 5
    vertices = size * (np.c_[np.cos(angles), np.sin(angles)] + rng.uniform(-1, 1, 2))
    return pick(
        gs.Circle(radius=size, **details),
        gs.Box(size=(2 * size, size * pick(1, 0.01)), **details),
        gs.Polygon(vertices=vertices.tolist(), radius=pick(0, size / 9), **details),
    )


class Random(gs.Task):
    def __init__(self, seed):
        rng = np.random.default_rng(seed)
        unit = 10.0 ** rng.choice([-3, 0, 0, 3])
        size = unit * rng.uniform(3, 15, 2)
        agents = [
            gs.Agent(team=team, count=int(rng.integers(1, 3)), radius=unit / 2, thrust=24 * unit, clearance=0)
            for team in (0, 1)
        ]
        self.scene = gs.Scene(
            size=size,
            bodies=[*agents, *(any_body(rng, tag, unit, size / 2) for tag in TAGS[1:] * 2)],
            walls=bool(rng.random() < 0.8),
            dt=rng.choice([0.02, 0.1, 0.5]),
            substeps=int(rng.choice([1, 2, 4, 9])),
            max_speed=unit * rng.choice([1, 10, 100]),
        )
        self.sensors = [
            gs.BufferSensor(tags=TAGS, range=9 * unit),
            gs.GridSensor(shape=(6, 6), cell_size=unit, tags=TAGS),
            gs.VectorSensor(),
        ]

    def step(self, world):
        world.remove("b", where=world.touching("a", "b").any(axis=1))
        world.spawn("b")
        world.respawn("c", where=world.random("luck") < 0.1)
        return gs.Outcome(reward=world.touching("agent", "a").sum(axis=-1))

    def script(self, world):
        return 2 * world.random("play", (world.agents.count, 2)) - 1


@pytest.fixture(scope="module", autouse=True)
def registered():
    gs.register("Fuzz-v0", Random, max_episode_steps=15)
    yield
    del gym.registry["Fuzz-v0"]


def check(world, before):
    scene, (hulls, _, traits), records = world.scene, world.scene.layout.model, world.records
    for column in ("position", "velocity", "angle", "spin"):
        assert np.isfinite(records[column]).all()
    stayed = before["alive"] & records["alive"] & ~world.has_tag("b") & ~world.has_tag("c")
    still = traits["inverse_mass"] == 0
    assert (records["position"] == before["position"])[stayed & still].all()
    assert (abs(records["velocity"])[stayed] <= scene.max_speed * (1 + 1e-9)).all()
    for _, *pair in world.contacts:
        assert not hulls["decor"][pair].any()
        assert not still[pair].all()
    if scene.walls:  # whatever was clear of the walls is not beyond them now
        half, walled = np.divide(scene.size, 2), stayed & ~still
        centre = records["position"] + traits["centre"] * np.exp(1j * records["angle"])
        was = before["position"][..., None].view(float)
        walled &= (abs(was) + hulls["reach"][:, None] < half).all(axis=-1)
        assert (abs(centre[..., None].view(float)) < half + hulls["reach"][:, None] / 5)[walled].all()


def play(seed):
    """Each world goes as it would alone."""
    envs, alone = (gym.make_vec("Fuzz-v0", worlds, seed=seed) for worlds in (WORLDS, 1))
    envs.reset(seed=seed), alone.reset(seed=seed)
    rng = np.random.default_rng(seed)
    for _ in range(25):
        before, actions = envs.world.records.copy(), rng.integers(9, size=WORLDS)
        observations = envs.step(actions)[0]
        assert observations in envs.observation_space
        if envs.world.steps.all():
            check(envs.world, before)
        alone.step(actions[:1])
        assert_same(alone.world.records[0], envs.world.records[0])


def test_random_scenes_under_random_play():
    refusals = []
    for seed in range(SCENES):
        try:
            play(seed)
        except ValueError as error:
            refusals.append(str(error))
        except AssertionError as error:
            error.add_note(f"the scene's seed is {seed}")
            raise
    assert [text for text in refusals if "too small" not in text] == []
    assert len(refusals) < SCENES / 3
