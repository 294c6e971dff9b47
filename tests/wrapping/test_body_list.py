"""Static bodies, fields, teams, and the warning of names that no body had."""

import copy
import pickle
import warnings
from dataclasses import replace

import gymnasium as gym
import numpy as np
import oracles
import pytest
from games import Slides
from oracles import ME, TAGS
from worlds import assert_same

import gridworld_sensors as gs

LOCKS = gs.BufferSensor(
    tags=["door", "wall"], capacity=2, encode=gs.encoder()(lambda s: {"locked": s["locked"]})
)
DOOR = gs.Box(tag="door", position=(0, 2), fields={"locked": 1})
WALL = gs.Box(tag="wall", position=(0, 4))
quietly = pytest.mark.filterwarnings("ignore:.*in the first episode no body")


def wrapped(sensors, *slides, **settings):
    return gs.SensorObservation(Slides(*slides), sensors, bodies=Slides.bodies, **settings)


def episode(env):
    return [env.reset()] + [env.step(0) for _ in env.unwrapped.slides[1:]]


@quietly
@pytest.mark.parametrize("conventions", [{}, {"y_down": True, "forward": "+x"}])
def test_static_bodies_are_seen_as_if_they_were_listed_last(conventions):
    rng = np.random.default_rng(0)
    ground, slides = oracles.scene(rng, 20)[1:], [oracles.scene(rng, count) for count in (5, 0, 9)]
    sensors = [gs.GridSensor(tags=TAGS, occluders=["x"]), gs.RaySensor(tags=TAGS), gs.BufferSensor(tags=TAGS)]
    sensors.append(gs.RenderSensor(follow=False))
    expected = episode(wrapped(sensors, *(slide + ground for slide in slides), **conventions))
    assert_same(episode(wrapped(sensors, *slides, static=lambda game: iter(ground), **conventions)), expected)


def test_static_is_read_once_at_each_reset_and_a_copy_keeps_it():
    calls = []

    def static(game):
        calls.append(game.index)
        return [replace(WALL, position=(0, 4 * len(calls)))]

    env = wrapped([gs.BufferSensor(tags=["wall"], range=16)], [ME], [ME], [ME], static=static)
    for expected in (0.25, 0.5):
        assert [result[0]["entities"][0, 3] for result in episode(env)] == [expected] * 3
    env.reset()
    assert copy.deepcopy(env).step(0)[0]["entities"][0, 3] == env.peek()["entities"][0, 3] == 0.75
    assert calls == [0, 0, 0]


@pytest.mark.parametrize("observer", [2, "wall"])
def test_indices_count_the_moving_bodies_first(observer):
    env = wrapped([gs.VectorSensor()], [ME], static=lambda game: [DOOR, WALL], observer=observer)
    env.reset()
    assert env.view.position.tolist() == [[0, 4]]


def test_a_reset_that_fails_leaves_no_episode_to_step():
    results = iter([[WALL], None])
    env = wrapped([gs.VectorSensor()], [ME], [ME], static=lambda game: next(results))
    env.reset()
    with pytest.raises(TypeError, match="must be a list of shapes"):
        env.reset()
    with pytest.raises(gym.error.ResetNeeded):
        env.step(0)
    with pytest.raises(TypeError, match="static must be a function"):
        wrapped([gs.VectorSensor()], [ME], static=[WALL])


def test_an_arena_may_follow_the_game():
    camera = gs.RenderSensor(follow=False)
    slides = [[replace(ME, position=(10 * index, 0))] for index in range(3)]
    env = wrapped([camera], *slides, arena=lambda game: [(10 * game.index + side, side) for side in (-2, 2)])
    first, *others = (result[0]["camera"] for result in episode(env))
    assert first.std() > 0
    assert_same(others, [first, first])


def test_a_field_reads_zero_on_bodies_that_lack_it_and_while_none_has_it():
    env = wrapped([LOCKS], [ME, WALL], [ME, WALL, DOOR], [ME, WALL])
    with warnings.catch_warnings(action="error"):
        assert [result[0]["entities"][:, 1].tolist() for result in episode(env)] == [[0, 0], [1, 0], [0, 0]]


def test_fields_of_static_and_moving_bodies_join_and_keep_their_fractions_and_shapes():
    me = replace(ME, fields={"locked": 0.5, "bag": [1, 2]})
    own = gs.VectorSensor(fields=["locked", "bag"], size=3)
    env = wrapped(
        [LOCKS, own], [me], [ME], static=lambda game: [DOOR, replace(WALL, fields={"locked": True})]
    )
    (first, _), (second, *_) = episode(env)
    assert (first["entities"][:, 1].tolist(), first["state"].tolist()) == ([1, 1], [0.5, 1, 2])
    assert second["state"].tolist() == [0, 0, 0]
    with pytest.raises(
        ValueError, match=r"field 'bag' must have one shape on all bodies, but has \[\(\), \(2,\)\]"
    ):
        gs.observe([own], [me, replace(WALL, fields={"bag": 1})])


def test_a_misspelt_field_is_refused():
    bodies = [ME, replace(DOOR, fields={"lockd": 1})]
    for look in (lambda: gs.observe([LOCKS], bodies), wrapped([LOCKS], bodies).reset):
        with pytest.raises(ValueError, match=r"unknown field 'locked'\. Did you mean 'lockd'"):
            look()
    assert not gs.observe([LOCKS], [ME])["entities"].any()


def test_a_list_keeps_all_that_its_shapes_say():
    shapes = [
        gs.Agent(position=(1, 2), angle=1, team=3, color="red", fields={"a": [1, 2]}),
        gs.Circle(tag="rug", position=(0, 0), kind="decor", alive=False, fields={"a": [0, 0]}),
    ]
    listed = shapes[:1] + gs.from_tiles([], {}) + shapes[1:]
    assert list(listed) == list(pickle.loads(pickle.dumps(listed))) == list(listed[::-1])[::-1] == shapes


def test_decor_is_only_drawn():
    sensors = [gs.RaySensor(tags=["wall"]), gs.RenderSensor()]
    bare, seen = gs.observe(sensors, [ME]), gs.observe(sensors, [ME, replace(WALL, kind="decor")])
    assert ((seen["rays"] == bare["rays"]).all(), (seen["camera"] == bare["camera"]).all()) == (True, False)


def ships(*teams):
    return [gs.Circle(tag="ship", position=(3 * x, 0), radius=1, team=team) for x, team in enumerate(teams)]


def test_either_team_sees_allies_and_enemies_alike():
    tags = ["ally:ship", "enemy:ship"]
    sensors = [gs.BufferSensor(tags=tags), gs.GridSensor(tags=tags), gs.RenderSensor()]
    seen = gs.observe(sensors, ships(0, 1, 0, None))
    assert seen["entities"][:3, :3].tolist() == [[1, 0, 1], [1, 1, 0], [0, 0, 0]]
    assert seen["camera"][32, 41].tolist() != seen["camera"][32, 51].tolist()
    assert_same(gs.observe(sensors, ships(1, 0, 1, None)), seen)


def test_a_teams_colour_outlives_its_enemies_and_yields_to_the_users():
    first, last = (
        result[0]["camera"][32, 32] for result in episode(wrapped([gs.RenderSensor()], ships(0, 1), ships(0)))
    )
    assert first.tolist() == last.tolist()
    env = wrapped([gs.RenderSensor()], ships(0, 1), colors={"ship": "red"})
    assert env.reset()[0]["camera"][32, [32, 41]].tolist() == [[255, 0, 0]] * 2


def heard(action):
    with warnings.catch_warnings(record=True, action="always") as caught:
        action()
    return [str(warning.message) for warning in caught]


def test_a_tag_that_no_body_had_warns_once_as_the_first_episode_ends():
    env = wrapped([gs.GridSensor(tags=["wall", "dor", "door"])], [ME, WALL], [ME, DOOR], [ME])
    assert heard(lambda: (env.reset(), env.reset(), env.step(0))) == []
    assert heard(lambda: env.step(0)) == [
        "sensor 'grid' reads tag 'dor', but in the first episode no body had it. "
        "The nearest that one had is 'door'."
    ]
    assert heard(lambda: (episode(env), episode(copy.deepcopy(env)))) == []


def test_an_episode_that_is_ended_from_outside_warns_at_the_next_reset():
    sensor = gs.GridSensor(tags=["wall"], occluders=["wal"])
    env = gym.wrappers.TimeLimit(wrapped([sensor], *[[ME, WALL]] * 5), 1)
    assert heard(lambda: (env.reset(), env.step(0))) == []
    (message,) = heard(env.reset)
    assert "reads tag 'wal'" in message


@pytest.mark.parametrize(
    ("sensor", "bodies", "message"),
    [
        (gs.GridSensor(tags=["enemy:ship"]), ships(None), "no body with tag 'ship' had a team"),
        (gs.GridSensor(tags=["enemy:shop"]), ships(0), "The nearest that one had is 'ship'"),
        (gs.GridSensor(tags=["b"]), gs.from_tiles([[1]], {1: "a", 2: "b"}), "reads tag 'b'"),
        (gs.RaySensor(ignore=["shop"]), ships(0), "sensor 'rays' reads tag 'shop'"),
        (
            gs.VectorSensor(fields=["fuel"]),
            [DOOR],
            "reads field 'fuel', but in the first episode no body had it",
        ),
    ],
)
def test_other_names_that_could_never_match_warn_too(sensor, bodies, message):
    (warning,) = heard(lambda: episode(wrapped([sensor], bodies, bodies)))
    assert message in warning


def test_a_dead_body_vouches_for_its_tag():
    bodies = [ME, replace(DOOR, alive=False), *ships(0)]
    assert heard(lambda: episode(wrapped([gs.GridSensor(tags=["door", "enemy:ship"])], bodies, bodies))) == []
