"""Small worlds to test on, and every task that ships."""

import math
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import shapely
import skirmish
from shapely import affinity

import gridworld_sensors as gs
from gridworld_sensors import registration
from gridworld_sensors.adapters.env import TaskEnv
from gridworld_sensors.adapters.vector import TaskVectorEnv

ROOT = Path(__file__).parent.parent
FOOD = "gridworld_sensors:GridworldSensors/FoodCollector-v0"


def begun(bodies, worlds=1, seed=0, **scene):
    """A World of some bodies. If none is an agent, a removed one stands in."""
    if not any(isinstance(body, gs.Agent) for body in bodies):
        bodies = [gs.Agent(alive=False), *bodies]
    world = gs.World(gs.Scene(bodies=bodies, **scene), worlds)
    world = world.fresh(np.arange(worlds, dtype=np.uint64) + np.uint64(seed))
    world.settle()
    return world


def made(task, worlds=None, **keywords):
    """A task's single environment, or its batch, just reset."""
    env = TaskVectorEnv(task, worlds, **keywords) if worlds else TaskEnv(task, **keywords)
    env.reset(seed=0)
    return env


def run(world, steps, drive=(0, 0)):
    commands = np.broadcast_to(np.array(drive, float), (len(world), world.agents.count, 2)).copy()
    for _ in range(steps):
        world.advance(commands)
    return world


def core(world, index, slot):
    """A body's core as a Shapely geometry, and its rounding radius."""
    form, body = world.shapes_of(index).hulls[slot], world.records[index, slot]
    points = [(p.real, p.imag) for p in world.shapes_of(index).corners["point"][form["first"] : form["last"]]]
    turned = affinity.rotate(shapely.MultiPoint(points).convex_hull, body["angle"], (0, 0), use_radians=True)
    return affinity.translate(turned, body["position"].real, body["position"].imag), form["radius"]


def any_shape(rng, **details):
    size = rng.uniform(0.3, 1.2)
    match rng.integers(3):
        case 0:
            return gs.Circle(radius=size, **details)
        case 1:
            return gs.Box(size=(2 * size, rng.uniform(0.3, 2)), **details)
    angles = (np.arange(5) + rng.uniform(0, 0.8, 5)) * math.tau / 5
    vertices = size * np.c_[np.cos(angles), np.sin(angles)] + rng.uniform(-0.3, 0.3, 2)
    return gs.Polygon(vertices=vertices.tolist(), radius=rng.choice([0, 0.1]), **details)


def assert_same(ours, theirs):
    """Bit for bit, through tuples, dicts and arrays of dicts."""
    if isinstance(theirs, dict):
        assert ours.keys() == theirs.keys()
        for key in theirs:
            assert_same(ours[key], theirs[key])
    elif isinstance(theirs, tuple | list) or getattr(theirs, "dtype", None) == np.dtype(object):
        for one, other in zip(ours, theirs, strict=True):
            assert_same(one, other)
    else:
        np.testing.assert_array_equal(ours, theirs, strict=True)


def assert_close(ours, theirs, where="", tolerance=1e-9):
    """The same but for rounding, which in float32 is the last digit. `where` starts a failure's message."""
    if isinstance(theirs, dict):
        assert ours.keys() == theirs.keys(), where
        for key in theirs:
            assert_close(ours[key], theirs[key], f"{where}[{key!r}]", tolerance)
    elif isinstance(theirs, tuple | list):
        for index, (one, other) in enumerate(zip(ours, theirs, strict=True)):
            assert_close(one, other, f"{where}[{index}]", tolerance)
    elif (dtype := np.asarray(theirs).dtype).kind in "fc":
        most = max(tolerance, 3e-7) if dtype == np.float32 else tolerance
        np.testing.assert_allclose(ours, theirs, rtol=most, atol=most, err_msg=where, strict=True)
    else:
        np.testing.assert_array_equal(ours, theirs, err_msg=where, strict=True)


def play(env, steps=12):
    """Scripted steps of a single or a vector environment, through the ends of episodes."""
    results = []
    for _ in range(steps):
        results.append(result := env.step(env.unwrapped.scripted_action()))
        if isinstance(env, gym.Env) and (result[2] or result[3]):
            results.append(env.reset())
    return results


def play_into(envs, queue):
    queue.put(play(envs))


def _shipped():
    names = [id for id in registration.registered() if id.startswith(registration.NAMESPACE + "/")]
    files = [path for path in sorted((ROOT / "envs").iterdir()) if path.suffix == ".toml"]
    files += [path for path in sorted((ROOT / "envs").glob("*.py")) if "gs.register(" in path.read_text()]
    for name in [*names, *files]:
        id, keywords = registration.resolve(name)
        yield pytest.param(id, keywords, id=Path(name).name)
    yield pytest.param("GridworldSensors/Tag-v0", {"player": "runner"}, id="Tag-runner")
    yield pytest.param(skirmish.ID, {}, id="Skirmish")


every_task = pytest.mark.parametrize(("id", "keywords"), list(_shipped()))
