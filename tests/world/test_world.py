"""Placement, randomness, and what a task may do to a world."""

import hashlib
import itertools

import numpy as np
import pytest
from worlds import any_shape, begun, core, run

import gridworld_sensors as gs


def test_bodies_are_placed_inside_the_arena_without_overlap():
    rng = np.random.default_rng(1)
    bodies = [gs.Agent(count=3), *(any_shape(rng, tag="rock", angle=None, count=2) for _ in range(8))]
    world = begun(bodies, worlds=10, size=(16, 12))
    assert world.alive.all()
    assert (np.abs(world.position[:, :19]) < (8, 6)).all()
    for index in range(10):
        cores = [core(world, index, slot) for slot in range(world.count)]
        for (a, radius_a), (b, radius_b) in itertools.product(cores[:19], cores):
            assert a is b or a.distance(b) - radius_a - radius_b >= 0.1 - 1e-9


def test_placement_is_uniform_over_the_region():
    world = begun([gs.Circle(tag="food", region=((1, -3), (6, 0)))], worlds=4000)
    counts, *_ = np.histogram2d(*world.group("food").position[:, 0].T, 4, [(1.5, 5.5), (-2.5, -0.5)])
    assert counts.sum() == 4000
    assert np.abs(counts - 250).max() < 60


def test_a_fixed_body_may_still_draw_its_angle():
    world = begun([gs.Agent(position=(1, 2))], worlds=50)
    assert (world.agents.position == (1, 2)).all()
    assert np.ptp(world.agents.angle) > 5


def test_an_arena_with_no_room_is_refused():
    with pytest.raises(ValueError, match="too small for its bodies"):
        gs.Scene(size=(3, 3), bodies=[gs.Agent(count=100)])
    with pytest.raises(ValueError, match="no space for body 'agent'"):
        begun([gs.Agent(count=11)], size=(3, 3))


def splitmix(x):
    x = (x + 0x9E3779B97F4A7C15) % 2**64
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    x = (x ^ x >> 27) * 0x94D049BB133111EB % 2**64
    return x ^ x >> 31


def test_random_numbers_are_the_published_hash():
    assert splitmix(0) == 0xE220A8397B1DCDAF
    drawn = run(begun([], worlds=2, seed=7), 3).random("wind", (2, 2))
    name = int.from_bytes(hashlib.sha256(b"wind").digest()[:8], "little")
    for index, element in itertools.product(range(2), range(4)):
        stream = splitmix(splitmix(splitmix(7 + index) ^ 3) ^ name)
        assert drawn[index].flat[element] == (splitmix(stream ^ element) >> 11) / 2**53


def test_a_respawn_in_one_world_changes_no_other():
    busy, calm = (begun([gs.Circle(tag="food", count=5)], worlds=2) for _ in range(2))
    start = calm.position.copy()
    run(busy, 1).respawn("food", where=np.array([True, False]))
    run(busy, 1).respawn("food", where=np.array([False, True]))
    run(calm, 2).respawn("food", where=np.array([False, True]))
    np.testing.assert_array_equal(busy.position[1], calm.position[1])
    assert (calm.position[1, 1:6] != start[1, 1:6]).all()
    np.testing.assert_array_equal(calm.position[0], start[0])


def test_spawn_uses_spare_slots_until_there_are_none():
    world = begun([gs.Circle(tag="egg", count=3, alive=False)], worlds=2)
    assert world.spawn("egg", np.array([2, 0])).tolist() == [[True, True, False], [False] * 3]
    assert world.spawn("egg", 2, at=[(1, 1), (2, 2)]).tolist() == [[False, False, True], [True, True, False]]
    assert world.group("egg").position[[0, 1], [2, 0]].tolist() == [[1, 1], [2, 2]]


def test_a_removed_body_touches_nothing_and_a_removed_agent_idles():
    world = begun([gs.Agent(position=(0, 0)), gs.Circle(tag="food", position=(0, 0))], worlds=3)
    world.remove("food", where=np.array([True, False, False]))
    world.remove("agent", where=np.array([False, True, False]))
    assert run(world, 1, drive=(1, 0)).touching("agent", "food").ravel().tolist() == [False, False, True]
    assert not world.agents.position[1].any()


def test_retag_changes_tag_and_colour_until_a_respawn():
    world = begun([gs.Circle(tag="bud", count=2)], tags=["flower"])
    buds = world.group("bud")
    world.retag("bud", "flower", where=np.array([[True, False]]))
    assert buds.has_tag("flower").tolist() == [[True, False]]
    assert (buds.color[0, 0] != buds.color[0, 1]).any()
    world.respawn("bud")
    assert buds.has_tag("bud").all()


def test_fields_are_arrays_that_groups_write_through():
    world = begun(
        [gs.Circle(tag="tile", count=2)], 3, body_fields={"n": 0}, world_fields={"wind": (0.0, 1.0)}
    )
    world.group("tile")["n"] = [4, 5]
    assert world["n"][2, :3].tolist() == [0, 4, 5]
    assert world["wind"].tolist() == [[0, 1]] * 3


def test_offsets_are_right_and_ahead():
    world = begun([gs.Agent(position=(1, 1), angle=np.pi / 2), gs.Circle(tag="food", position=(-2, 3))])
    np.testing.assert_allclose(world.offsets("agent", "food"), [[[(2, 3)]]])


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda world: world.group("fod"), "Did you mean 'food'"),
        (lambda world: world["score"], "unknown field 'score'"),
        (lambda world: world.retag("food", "gold"), "unknown tag 'gold'"),
        (lambda world: world.remove("food", where=np.ones((2, 1), bool)), r"shape \(2, 1\).*\(2, 3\)"),
        (lambda world: world.remove("food", where=np.array([0, 1])), "True and False"),
        (lambda world: world.respawn("food", at=(np.nan, 0)), "NaN"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(mistake, message):
    world = begun([gs.Circle(tag="food", count=3)], worlds=2)
    before = world.records.copy()
    with pytest.raises((TypeError, ValueError), match=message):
        mistake(world)
    assert (world.records == before).all()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: gs.Circle(tag="a", radius=0), "radius of body 'a' must be positive"),
        (lambda: gs.Box(tag="a", size=(1, -1)), "size of body 'a' must be positive"),
        (lambda: gs.Box(tag="a", position=(np.nan, 0)), "position of body 'a'.*nan"),
        (lambda: gs.Box(tag="a", position=(0, 0, 0)), "2D"),
        (lambda: gs.Box(tag="a", color="blurple"), "color of body 'a'"),
        (lambda: gs.Polygon(tag="a", vertices=[(0, 0), (2, 0), (0, 2), (2, 2)]), r"crosses.*\(2, 0\)"),
        (lambda: gs.Polygon(tag="a", vertices=[(0, 0), (1, 1), (2, 2)]), "one line"),
        (lambda: gs.Segment(tag="a", start=(1, 1), end=(1, 1)), "no size"),
        (lambda: gs.Scene(size=(0, 5), bodies=[gs.Agent()]), "size must be positive"),
        (lambda: gs.Scene(bodies=[]), "at least one Agent"),
        (lambda: gs.Scene(bodies=[gs.Agent(position=(15, 0))]), "outside the 20 x 20 arena"),
        (lambda: gs.Scene(bodies=[gs.Agent(position=(0, 0), count=2)]), "cannot share a position"),
        (lambda: gs.Scene(bodies=[gs.Agent(count=15_000)] * 2), "past the limit of 20,000"),
    ],
)
def test_a_bad_description_names_its_cause(make, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make()


def test_a_region_that_reaches_past_the_walls_is_refused():
    bodies = [gs.Agent(), gs.Circle(tag="food", region=((0, 0), (10, 10)))]
    with pytest.raises(ValueError, match=r"region .* of body 'food' reaches outside the 10 x 10 arena"):
        gs.Scene(size=(10, 10), bodies=bodies)
    gs.Scene(size=(10, 10), bodies=bodies, walls=False)
    gs.Scene(size=(20, 20), bodies=bodies)


def test_a_field_of_whole_numbers_refuses_a_fraction():
    world = begun([gs.Agent()], world_fields={"fuel": 100})
    world["fuel"] = world["fuel"] / 2
    with pytest.raises(ValueError, match=r"'fuel' .* would lose the fraction"):
        world["fuel"] = world["fuel"] - 0.1
    assert world["fuel"].tolist() == [50]


def test_made_up_attributes_are_refused_since_no_reset_would_clear_them():
    world = begun([gs.Agent()])
    with pytest.raises(AttributeError, match="fuel"):
        world.fuel = 1.0
    with pytest.raises(AttributeError, match="positon"):
        world.agents.positon = 0
