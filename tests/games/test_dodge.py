import numpy as np


def test_a_hit_ends_the_episode(started):
    envs = started("Dodge", 2, fire_rate=0)
    envs.world.spawn("shot", [1, 0], at=envs.world.agents.position[:, 0])
    _, rewards, terminated, _, info = envs.step(np.zeros((2, 2), int))
    assert (rewards.tolist(), terminated.tolist()) == ([0, 0.01], [True, False])
    assert not info["is_success"].any()


def test_shots_fill_their_hundred_places_and_go_at_the_walls(started):
    envs = started("Dodge", fire_rate=10, shot_speed=10)
    world, counts = envs.world, []
    world.remove("agent")
    for _ in range(60):
        envs.step([[0, 0]])
        shots = world.group("shot")
        counts.append(shots.alive.sum())
        np.testing.assert_allclose(np.hypot(*shots.velocity[shots.alive].T), 10)
    assert counts[:9] == [12, 24, 36, 48, 60, 72, 84, 96, 100]


def test_the_script_lasts_and_standing_still_does_not(started, totals):
    assert totals(started("Dodge", 32))["is_success"].mean() > 0.8
    assert totals(started("Dodge", 32), "idle")["alive"].max() < 1.5
