import numpy as np
import pytest
import shapely
from worlds import core

import gridworld_sensors as gs

IDLE, AHEAD, BACK, LEFT = ([[forward, turn]] for forward, turn in ((0, 0), (1, 0), (-1, 0), (0, 1)))


def oval():
    """A ring 2 m wide round a wall, with a dead end off it. The map's (0, 0) is on the right."""
    walls = np.ones((120, 100), bool)
    walls[20:110, 10:90] = walls[2:20, 45:55] = False
    walls[40:90, 30:70] = True
    return gs.Map(walls, 0.1, (-8.0, -5.0))


@pytest.mark.parametrize("width", [1, 3, 5])
def test_a_generated_track_is_closed_and_as_wide_as_asked_all_round(started, width):
    world = started("Race", 4, width=width).world
    for index in range(4):
        slots = np.flatnonzero(world.has_tag("wall")[index])
        kerbs = shapely.union_all([core(world, index, slot)[0].buffer(0.1) for slot in slots])
        assert [len(ring.interiors) for ring in kerbs.geoms] == [1, 1]
        gaps = shapely.distance(kerbs, shapely.points(world["checkpoints"][index, :, :2]))
        assert gaps == pytest.approx(width / 2, abs=0.2)
        assert (np.abs(kerbs.bounds) <= np.tile(world.size, 2) / 2).all()
    assert len(np.unique(world["checkpoints"], axis=0)) == 4


@pytest.mark.parametrize("keywords", [{}, {"track": oval()}], ids=["generated", "mapped"])
def test_the_script_laps_without_a_crash(started, totals, keywords):
    sums = totals(started("Race", 4, **keywords))
    assert sums["is_success"].all()
    assert not sums["crash"].any()


def test_a_map_is_lapped_counter_clockwise_from_its_start_and_seen_at_its_scale(started):
    envs = started("Race", sensors=[gs.RaySensor(angles=[-np.pi / 2], rotate=False, length=4)], track=oval())
    points = envs.world["checkpoints"][0]
    assert shapely.LinearRing(points[:, :2]).is_ccw
    assert points[0] == pytest.approx([3, -1.4, 0], abs=0.15)  # the arena is centred on the floor
    assert envs.reset(seed=0)[0]["rays"][0, 1] == pytest.approx(0.25, abs=0.03)


def test_checkpoints_count_only_in_order(started):
    envs, paid = started("Race", continuous=True), []
    points = envs.world["checkpoints"][0]
    for number in (5, 31, 1, 1, 2):
        envs.world.agents.position = gs.Vector(0, 0.1).rotated(points[number, 2]) + points[number, :2]
        *_, info = envs.step(IDLE)
        paid.append(info["reward/checkpoint"][0])
    assert paid == pytest.approx([0, 0, 0.1, 0, 0.1])
    assert info["laps"][0] == 2 / 32


def test_a_car_at_rest_neither_turns_nor_reverses_and_a_wall_ends_the_run(started):
    envs = started("Race", continuous=True)
    before = envs.world.records.copy()
    for action in (BACK, LEFT):
        envs.step(action)
    assert (envs.world.records == before).all()
    while not any((result := envs.step(AHEAD))[2:4]):
        pass
    assert (result[2][0], result[4]["reward/crash"][0]) == (True, -1)


def test_a_car_slides_when_it_lacks_grip(started):
    slips = []
    for grip in (100, 2):
        envs = started("Race", continuous=True, grip=grip, width=5)
        for action in 8 * [AHEAD] + 3 * [[[1, 1]]] + [IDLE]:
            state = envs.step(action)[0]["state"]
        slips.append(state[0, 0])
    assert slips[0] == pytest.approx(0, abs=1e-6)
    assert slips[1] > 0.1


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"track": oval(), "start": (-3, 0)}, "on a wall or off the map"),
        ({"track": oval(), "start": (1e30, 0)}, "on a wall or off the map"),
        ({"track": gs.Map(np.zeros((40, 20), bool), 0.1, (-1, -2))}, "no lap leads"),
    ],
)
def test_a_map_with_no_lap_from_its_start_is_refused(started, keywords, message):
    with pytest.raises(ValueError, match=message):
        started("Race", **keywords)
