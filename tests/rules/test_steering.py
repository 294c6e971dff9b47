import gymnasium as gym
import numpy as np
import pytest
from worlds import begun

import gridworld_sensors as gs


def test_steer_turns_first_thrusts_when_facing_and_idles_at_zero():
    directions = np.array([(0, 3), (-1, 0), (1, 0), (0, 0), (0, -0.0)], float)
    np.testing.assert_array_equal(gs.steer(directions), [(1, 0), (0, 1), (0, -1), (0, 0), (0, 0)])


def test_rotated_agrees_with_offsets():
    world = begun([gs.Agent(count=2), gs.Circle(tag="food", count=3)], worlds=4)
    away = world.group("food").position[:, None] - world.agents.position[:, :, None]
    np.testing.assert_allclose(
        gs.rotated(away, -world.agents.angle[..., None]), world.offsets("agent", "food")
    )


def test_cheapest_counts_turning_and_skips_absent_bodies():
    offsets = np.tile([(0.0, -2.0), (0.0, 3.0)], (3, 1, 1, 1))
    alive = np.array([(True, True), (True, False), (False, False)])
    np.testing.assert_array_equal(gs.cheapest(offsets, alive)[:, 0], [(0, 3), (0, -2), (0, 0)])


def test_swerve_bends_away_from_a_hazard_in_the_way_and_from_no_other():
    hazards = np.array([(0.5, 2), (-0.5, 2), (3, 2), (0, -1), (0, 6), (0.5, 2)])[:, None, None]
    alive = (np.arange(6) < 5)[:, None]
    ways = gs.swerve(np.tile((0.0, 5.0), (6, 1, 1)), hazards, alive, berth=1.5)
    np.testing.assert_array_equal(np.sign(ways[:, 0, 0]), [-1, 1, 0, 0, 0, 0])


def slow_swerve(target, hazards, alive, berth):
    distance = np.hypot(target[..., :1], target[..., 1:])
    way = target / np.maximum(distance, 1e-9)
    left = np.stack([-way[..., 1], way[..., 0]], axis=-1)
    along, aside = ((hazards * axis[:, :, None]).sum(axis=-1) for axis in (way, left))
    threat = alive[:, None] & (along > 0) & (along < np.minimum(distance, 4 * berth)) & (abs(aside) < berth)
    bends = (aside - np.copysign(berth, aside)) / np.maximum(along, 0.25 * berth)
    return way + left * (bends * threat).sum(axis=-1, keepdims=True)


@pytest.mark.parametrize("bodies", [0, 3, 15, 43])
def test_the_compiled_pieces_agree_with_array_arithmetic(bodies):
    rng = np.random.default_rng(bodies)
    target, offsets = rng.normal(0, 5, (20, 3, 2)), rng.normal(0, 2, (20, 3, bodies, 2))
    alive, berths = rng.random((20, bodies)) < 0.8, rng.uniform(1, 2, (20, 1, 1))
    for berth in (1.5, berths):
        expected = slow_swerve(target, offsets, alive, berth)
        np.testing.assert_allclose(gs.swerve(target, offsets, alive, berth), expected, atol=1e-12)
    bearing = np.arctan2(-target[..., 0], target[..., 1] + 0.0)
    commands = np.stack([(2.5 - 2.5 * abs(bearing)).clip(0, 1), (bearing / 0.4).clip(-1, 1)], axis=-1)
    np.testing.assert_allclose(gs.steer(target), commands, atol=1e-12)


def test_steer_keeps_nan_for_the_environment_to_report():
    assert np.isnan(gs.steer(np.array([np.nan, 1.0]))).all()


@pytest.mark.parametrize("keywords", [{"size": 12}, {"size": 60, "food": 3}, {"food": 0, "poison": 0}])
def test_food_collectors_script_is_the_one_that_tables_of_all_pairs_give(keywords):
    envs = gym.make_vec("GridworldSensors/FoodCollector-v0", 16, sensors=["state"], agents=3, **keywords)
    envs.reset(seed=0)
    world = envs.world
    for _ in range(20):
        envs.step(envs.scripted_action())
        drift = 0.15 * gs.rotated(world.agents.velocity, -world.agents.angle)[:, :, None]
        food, poison = (world.offsets("agent", tag) - drift for tag in ("food", "poison"))
        target = gs.cheapest(food, world.group("food").alive)
        expected = gs.steer(slow_swerve(target, poison, world.group("poison").alive, 1.6))
        np.testing.assert_allclose(envs.simulation.rules.script(), expected, atol=1e-12)
