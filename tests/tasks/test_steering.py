import numpy as np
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
