import numpy as np
import pytest

from gridworld_sensors.games.dungeon_escape import DOOR, PORTAL

IDLE = np.zeros((3, 3), int)


def put(envs, agents, place):
    envs.world.agents.position[0, agents] = place
    return envs.step(IDLE)


def test_one_falls_another_carries_the_key_and_all_are_paid(started):
    envs = started("DungeonEscape", team=True)
    world = envs.world
    lair = world.group("dragon").position[0, 0].copy()
    assert not put(envs, 0, DOOR + np.array([0, 0.7]))[2].any()  # the door is locked
    put(envs, [1, 2], lair + np.array([(0, 0.6), (0, -0.6)]))
    assert world.agents.alive.tolist() == [[True, False, True]]
    assert not world.group("dragon").alive.any()
    observations = envs.step(IDLE)[0]
    assert observations["state"][:, 2].tolist() == [0, 0, 1]
    put(envs, 0, world.group("key").position[0, 0] + (0.3, 0))
    assert world.agents["has_key"].tolist() == [[False, False, True]]
    _, _, terminated, _, info = put(envs, 2, DOOR + np.array([0, 0.7]))
    assert terminated.all()
    assert info["reward/escaped"].tolist() == [1, 1, 1]
    assert info["is_success"].all()


def test_all_lose_when_the_dragon_gets_away(started, totals):
    envs = started("DungeonEscape", team=True, dragon_speed=6)
    for _ in range(25):
        _, _, terminated, _, info = envs.step(IDLE)
        if terminated.any():
            break
    assert terminated.all()
    assert not info["is_success"].any()


@pytest.mark.parametrize("has_key", [False, True])
def test_the_portal_takes_an_agent_and_with_the_key_everyone(started, has_key):
    envs = started("DungeonEscape", team=True)
    envs.world.agents["has_key"][0, 1] = has_key
    terminated = put(envs, 1, PORTAL)[2]
    assert envs.world.agents.alive.tolist() == [[True, False, True]]
    assert terminated.all() == has_key


def test_the_script_escapes_and_leaves_the_key_to_the_first_agent(started, totals):
    # These episodes end with the first agent, so it wins only those that it survives.
    assert totals(started("DungeonEscape", 128))["is_success"].mean() >= 0.95
    idle = totals(started("DungeonEscape", 32), "idle")
    assert (idle["milestone"] >= 0.25).all()
    assert idle["is_success"].mean() < 0.1
