import numpy as np
import pytest

from gridworld_sensors.adapters.rendering import score_line

FIRE, RUN_AND_FIRE = [0, 0, 0, 1], [1, 0, 1, 1]


def lined_up(started, gap=6.0, **keywords):
    """The first agent faces the second, in an arena with no food."""
    envs = started("LaserCollector", sensors=["grid", "state"], team=True, **keywords)
    envs.world.remove("food")
    envs.world.remove("poison")
    envs.world.agents.position = [(0, -5), (0, gap - 5), (12, 12), (12, -12), (-12, 12)]
    envs.world.agents.angle = 0
    return envs


def step(envs, *actions):
    return envs.step(np.array([*actions, *[[0] * 4] * (5 - len(actions))]))


def test_a_hit_freezes_a_rival_for_forty_steps_however_often_it_is_hit(started):
    envs = lined_up(started)
    agents, channels = envs.world.agents, envs.sensors["grid"].spec.channels
    observations = step(envs, FIRE)[0]
    assert observations["grid"][0, ..., channels.index("frozen")].any()
    assert observations["state"][:2, 2:].tolist() == [[0, 1], [1, 0]]
    for _ in range(40):
        assert agents.has_tag("frozen").tolist() == [[False, True, False, False, False]]
        step(envs, FIRE, RUN_AND_FIRE)
        assert (*agents.position[0, 1], agents.angle[0, 1], agents["firing"][0, 1]) == (0, 1, 0, False)
    assert agents.has_tag("agent").all()
    np.testing.assert_array_equal(agents.color[0, 1], agents.color[0, 0])


@pytest.mark.parametrize(
    ("gap", "keywords", "hit"),
    [(10.4, {}, True), (10.6, {}, False), (15, {"laser_length": 1.5}, True), (11, {"agent_scale": 3}, True)],
)
def test_the_laser_reaches_as_far_as_its_length(started, gap, keywords, hit):
    envs = lined_up(started, gap, **keywords)
    step(envs, FIRE)
    assert envs.world.agents.has_tag("frozen").any() == hit


def test_food_stops_a_beam_which_shows_only_while_it_is_fired(started):
    envs = lined_up(started)
    world = envs.world
    world.spawn("food", at=(0, -2))
    step(envs, FIRE)
    beams = world.group("beam")
    assert not world.agents.has_tag("frozen").any()
    assert -3 < beams.position[beams.alive][:, 1].max() < -2.5
    step(envs)
    assert not beams.alive.any()


def test_firing_halves_thrust_and_eating_scores(started):
    envs = lined_up(started, gap=-6)
    envs.world.spawn("food", at=(12, 12))
    envs.world.spawn("poison", at=(12, -12))
    rewards = step(envs, [1, 0, 0, 0], [1, 0, 0, 1])[1]
    free, firing = envs.world.agents.velocity[0, :2, 1]
    assert firing == pytest.approx(free / 2)
    assert rewards.tolist() == [0, 0, 1, -1, 0]
    assert score_line(envs.simulation).split()[1:] == ["0", "0", "1", "-1", "0"]
