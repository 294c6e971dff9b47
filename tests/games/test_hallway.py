import numpy as np

FIVE = ["camera", "entities", "grid", "state", "rays"]


def test_nothing_at_the_choice_depends_on_the_cue_or_on_the_way_there(started):
    """So a policy with no memory cannot carry the cue in its place, heading or speed either."""
    envs = started("Hallway", 32, FIVE, continuous=True)
    world, seen = envs.world, {}
    cues, orders = world["cue"].copy(), world.group("circle").position[:, 0, 0] > 0
    for _ in range(60):
        actions = envs.scripted_action()
        actions[:, 1] = (actions[:, 1] + 0.5 * (cues - 0.5)).clip(-1, 1)  # it tries to
        observations = envs.step(actions)[0]
        for index in np.flatnonzero(world.group("door").alive):
            seen.setdefault(index, {name: rows[index] for name, rows in observations.items()})
    assert len(seen) == 32
    for order in (False, True):
        first, *others = alike = np.flatnonzero(orders == order)
        assert set(cues[alike]) == {0, 1}
        for index in others:
            for name in FIVE:
                np.testing.assert_array_equal(seen[index][name], seen[first][name], name)


def test_the_cue_shows_at_the_start_and_the_goals_do_not(started):
    envs = started("Hallway", 32, ["entities"])
    flags = envs.step(np.zeros((32, 2), int))[0]["entities"][..., 1:5].sum(axis=1)
    assert not flags[:, 2:].any()
    assert not flags[np.arange(32), 1 - envs.world["cue"]].any()
    assert flags.any(axis=1).mean() > 0.9


def test_there_is_no_way_back(started):
    envs = started("Hallway")
    envs.world.agents.position = (0, 5.2)
    for _ in range(10):
        envs.step([[2, 0]])
    assert envs.world.agents.position[0, 0, 1] > 4.6


def test_the_matching_goal_pays_and_the_other_costs(started, totals):
    envs = started("Hallway", 32)
    shown = envs.world.group("square_cue").alive[:, 0].copy()
    envs.world.agents.position = envs.world.group("square").position - (0, 1.6)
    envs.world.agents.angle, envs.world.group("door").alive = 0, True
    _, _, terminated, _, info = envs.step(np.tile([1, 0], (32, 1)))
    assert terminated.all()
    np.testing.assert_array_equal(info["is_success"], shown)
    np.testing.assert_allclose(info["reward/right"] + info["reward/wrong"], np.where(shown, 1, -0.1))
    assert totals(started("Hallway", 64))["is_success"].all()
