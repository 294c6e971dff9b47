import numpy as np
import pytest

from gridworld_sensors.adapters.rendering import score_line

IDLE = np.zeros((4, 3), int)
FIVE = ["camera", "entities", "grid", "state", "rays"]


def standing(world):
    ball = world.group("ball").position
    to_left, to_right = (np.linalg.norm(ball - (x, 0), axis=2) for x in (-10, 10))
    return (to_left - to_right) * [1, 1, -1, -1], np.linalg.norm(ball - world.agents.position, axis=2)


def test_the_two_sides_see_a_mirrored_pitch_alike(started):
    envs = started("Soccer", 16, FIVE, player="player", team=True)
    for _ in range(12):
        envs.step(envs.scripted_action())
    world, swapped = envs.world, [2, 3, 0, 1, 4]
    movers = [0, 1, 2, 3, world.group("ball").slots.start]
    mirrored = np.take(movers, swapped)
    for name, sign, turn in (("position", -1, 0), ("velocity", -1, 0), ("angle", 1, np.pi), ("spin", 1, 0)):
        column = getattr(world, name)
        column[8:, movers] = sign * column[:8, mirrored] + turn
    actions = envs.action_space.sample().reshape(16, 4, 3)
    actions[8:] = actions[:8, swapped[:4]]
    observations, rewards, *_ = envs.step(actions.reshape(-1, 3))
    for name, rows in {**observations, "reward": rewards}.items():
        rows = rows.reshape(16, 4, -1)
        np.testing.assert_allclose(rows[8:], rows[:8, swapped[:4]], atol=1e-3, err_msg=name)


@pytest.mark.parametrize("x", [1, -1])
def test_a_goal_ends_the_episode_and_pays_both_teams(started, x):
    envs = started("Soccer", player="player", team=True)
    ball = envs.world.group("ball")
    ball.position, ball.velocity = (10 * x, 0), (8 * x, 0)
    _, _, terminated, _, info = envs.step(IDLE)
    assert terminated.all()
    assert info["reward/goal"].tolist() == [x, x, -x, -x]
    assert info["is_success"].tolist() == [x > 0, x > 0, x < 0, x < 0]
    assert score_line(envs.simulation) == ("blue 1 : 0 red" if x > 0 else "blue 0 : 1 red")


def test_running_forward_into_the_ball_kicks_it_harder_than_backing_into_it(started):
    envs = started("Soccer", 2, player="player", team=True)
    world = envs.world
    world.agents.position = [(-1, 0), (-8, 3), (8, 3), (8, -3)]
    world.group("ball").position, world.agents.angle[:, 0] = (0, 0), (-np.pi / 2, np.pi / 2)
    actions = np.zeros((8, 3), int)
    actions[[0, 4], 0] = 1, 2
    envs.step(actions)
    kicked, nudged = world.group("ball").velocity[:, 0, 0]
    assert kicked == pytest.approx(nudged + 6)


def test_shaping_depends_only_on_where_things_start_and_end(started):
    envs = started("Soccer", 4, player="player", team=True)
    lead, gap = standing(envs.world)
    infos = [envs.step(envs.scripted_action())[4] for _ in range(14)]
    assert not any(info["reward/goal"].any() for info in infos)
    progress, approach = (sum(info[f"reward/{term}"] for info in infos) for term in ("progress", "approach"))
    np.testing.assert_allclose(progress, 0.03 * (standing(envs.world)[0] - lead).ravel())
    np.testing.assert_allclose(approach, 0.02 * (gap - standing(envs.world)[1]).ravel())
    assert abs(progress).max() > 0.05


@pytest.mark.parametrize("side", ["player/0", "player/1"])
@pytest.mark.parametrize("policy", ["idle", "random"])
def test_the_script_scores_on_a_hapless_team_from_either_side(started, totals, side, policy):
    goals = totals(started("Soccer", 32, player=side, team=True), policy)["goal"]
    assert goals.mean() <= -0.9


def test_the_script_is_a_fair_opponent_for_itself(started, totals):
    goals = totals(started("Soccer", 96, continuous=True))["goal"]
    decided = np.count_nonzero(goals)
    assert decided > 32
    assert abs(goals.sum()) < 3 * np.sqrt(decided)


def test_ball_scale_sets_the_balls_size(started):
    assert started("Soccer", ball_scale=15).world.group("ball").scale.tolist() == [[2]]
