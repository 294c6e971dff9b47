import pickle

import gymnasium as gym
import numpy as np
import pytest
from mazes import last_rewards, steps_from, tiles_in, tiles_of

import gridworld_sensors as gs

ID = "gridworld_sensors:GridworldSensors/KeyDoor-v1"
THINGS = ("agent", "key", "door", "exit")
SETTINGS = [
    {},
    {"size": 5, "rooms": 4},
    {"size": 8, "rooms": 2},
    {"size": 13, "rooms": 6},
    {"size": 15, "rooms": 49},
]


def batch(worlds, seed=0, **keywords):
    envs = gym.make_vec(ID, worlds, **{"sensors": ["state"]} | keywords)
    return envs, envs.reset(seed=seed)[1]


@pytest.mark.parametrize("keywords", SETTINGS, ids=str)
def test_the_key_is_in_reach_and_the_exit_only_through_the_door(keywords):
    world = batch(100, **keywords)[0].world
    for walls, tiles in zip(
        world.walls, np.hstack([tiles_of(world, tag) for tag in THINGS]).tolist(), strict=True
    ):
        start, key, door, exit = map(tuple, tiles)
        free = tiles_in(~walls)
        before = steps_from([start], free - {door})
        assert len({start, key, door, exit} & free) == 4
        assert (key in before, exit in before) == (True, False)
        assert set(steps_from([start], free)) == free


@pytest.mark.parametrize("continuous", [False, True])
@pytest.mark.parametrize("keywords", SETTINGS, ids=str)
def test_the_script_solves_every_level(keywords, continuous):
    assert (last_rewards(batch(64, continuous=continuous, **keywords)[0]) == 1).all()


def test_the_level_alone_fixes_the_episode():
    envs, info = batch(8)
    assert (
        len(set(info["level"]))
        == len(
            {
                walls.tobytes() + place.tobytes()
                for walls, place in zip(envs.world.walls, envs.world.position, strict=True)
            }
        )
        == 8
    )
    env = gym.make(ID, sensors=["state"])
    for index, level in enumerate(info["level"]):
        assert env.reset(seed=99, options={"level": level})[1]["level"] == level
        assert env.unwrapped.world.records.tobytes() == envs.world.records[index].tobytes()
        assert env.step(0)[4]["level"] == level
    assert set(batch(50, level=gs.Uniform(3, 5))[1]["level"]) == {3, 4, 5}


def test_a_level_is_the_same_in_every_release():
    world = batch(1, level=0)[0].world
    assert ["".join(row) for row in np.where(world.walls[0], "#", ".")] == [
        "#########",
        "#.......#",
        "#...#...#",
        "#...#...#",
        "###.#...#",
        "#...#...#",
        "#...#...#",
        "#...#...#",
        "#########",
    ]
    assert [tiles_of(world, tag)[0, 0].tolist() for tag in THINGS] == [[7, 3], [2, 2], [1, 4], [7, 6]]


def test_the_door_stays_shut_without_the_key():
    env = gym.make(ID, sensors=["state"], level=0).unwrapped
    env.reset(seed=0)
    world = env.world
    world.remove("key")  # so that the script makes for the exit
    assert not any(env.step(env.scripted_action())[2] for _ in range(80))
    assert world.touched("agent", "door").all()
    assert world.group("door").alive.all()


@pytest.mark.parametrize(("shaping", "paid"), [({}, [1]), ({"shaping": 1}, [0.25, 0.25, 1])])
def test_only_the_exit_pays_unless_shaping_is_asked_for_and_the_key_shows_while_it_is_carried(shaping, paid):
    env = gym.make(ID, level=0, **shaping)
    env.reset(seed=0)
    rewards, carrying, done = [], [], False
    while not done:
        seen, reward, done, _, info = env.step(env.unwrapped.scripted_action())
        rewards += [reward] if reward else []
        carrying.append(held := bool(seen["state"][2]))
        assert info["is_success"] == done
        assert seen["grid"][9, 9, 4] == seen["entities"][0, 4] == held
        assert (seen["camera"][23:25, 23:25] == (240, 228, 66)).all(axis=-1).any() or not held
    assert rewards == paid
    assert (carrying[0], np.count_nonzero(np.diff(carrying))) == (False, 2)


def test_no_sensor_sees_the_exit_through_the_walls_or_the_shut_door():
    names = ["camera", "entities", "grid", "state", "rays"]
    envs, twins = (batch(24, sensors=names)[0] for _ in range(2))
    twins.world.remove("exit")
    for _ in range(25):
        action = envs.scripted_action()
        ours, theirs = envs.step(action)[0], twins.step(action)[0]
        shut = envs.world.group("door").alive[:, 0] & (envs.world.steps == twins.world.steps)
        for name in names:
            np.testing.assert_array_equal(ours[name][shut], theirs[name][shut])
    assert all((ours[name] != theirs[name]).any() for name in names if name != "state")


def test_rooms_can_be_raised_up_to_the_number_that_it_was_built_with():
    envs = batch(4, size=11, rooms=6)[0]
    many = envs.world.walls.sum(axis=(1, 2))
    envs.set_parameters(rooms=2)
    envs.reset()
    assert (envs.world.walls.sum(axis=(1, 2)) == 40 + 8).all()
    assert (many > 48).all()
    with pytest.raises(ValueError, match="'rooms' must be a number from 2 to 6"):
        envs.set_parameters(rooms=7)


@pytest.mark.parametrize("angle", np.linspace(0, np.pi / 2, 7))
def test_the_grid_shows_the_doorway_that_the_agent_stands_in(angle):
    env = gym.make(ID, sensors=["grid"]).unwrapped
    env.reset(options={"level": 3})
    _, doorways = gs.random_rooms((9, 9), 3, np.random.default_rng(3))
    env.world.agents.position, env.world.agents.angle = gs.tile_centres(doorways[1], (9, 9), 2.0) + 0.3, angle
    walls = env.step(0)[0]["grid"][8:11, 8:11, 0]
    assert 0 < walls.sum() <= 6


def test_the_first_version_differs_in_its_grid_alone_however_it_is_asked_for_or_copied():
    old, new = gym.make(ID.replace("-v1", "-v0")).unwrapped, gym.make(ID).unwrapped
    assert [name for name in new.sensors if old.sensors[name] != new.sensors[name]] == ["grid"]
    named = gym.make(ID.replace("-v1", "-v0"), sensors=["grid"])
    for env, shape in (old, (11, 11, 5)), (named, (11, 11, 5)), (new, (19, 19, 5)):
        assert pickle.loads(pickle.dumps(env)).reset(seed=0)[0]["grid"].shape == shape
    assert gs.resolve("KeyDoor")[0].endswith("-v1")
