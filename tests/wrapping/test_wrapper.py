import copy
import math
import pickle
import sys
from dataclasses import replace

import gymnasium as gym
import numpy as np
import oracles
import pytest
from games import Slides
from gymnasium.utils.env_checker import check_env
from oracles import ME, TAGS
from worlds import FOOD, ROOT, assert_same, play

import gridworld_sensors as gs
from gridworld_sensors import registration

GAME, _ = registration.resolve(ROOT / "envs" / "pymunk_game.py")
pytestmark = pytest.mark.filterwarnings("ignore:.*in the first episode no body")
SENSORS = [
    gs.BufferSensor(tags=TAGS, range=6),
    gs.GridSensor(tags=TAGS, shape=(7, 10), offset=(1, 2), occluders=["x"]),
    gs.RaySensor(tags=TAGS, length=8),
    gs.VectorSensor(),
]


def wrapped(*slides, sensors=SENSORS, **settings):
    return gs.SensorObservation(Slides(*slides), sensors, **{"bodies": Slides.bodies} | settings)


def lander_bodies(game):
    tags = {game.lander: "lander", game.moon: "ground"} | dict.fromkeys(game.legs, "leg")
    return gs.from_box2d(game.world, tag=tags.get)


def lunar_lander():
    sensors = [
        gs.GridSensor(tags=["ground", "leg"], shape=(16, 16)),
        gs.RaySensor(tags=["ground"], half_angle=3),
    ]
    return gs.SensorObservation(gym.make("LunarLander-v3"), sensors, bodies=lander_bodies, observer="lander")


def cart_pole():
    camera = gs.RenderSensor(shape=(40, 60), grayscale=True, stack=4)
    return gs.SensorObservation(gym.make("CartPole-v1", render_mode="rgb_array"), [camera])


def pymunk_game():
    return gym.make(GAME)


def pygame_game():
    return gym.make(registration.resolve(ROOT / "envs" / "pygame_game.py")[0])


every_game = pytest.mark.parametrize("make", [lunar_lander, cart_pole, pymunk_game, pygame_game])


def test_the_wrapper_shows_what_observe_does_while_the_bodies_come_and_go():
    rng, sensors = np.random.default_rng(0), [*SENSORS, gs.RenderSensor()]
    slides = [oracles.scene(rng, count) for count in (10, 0, 40, 3)]
    env = wrapped(*slides, sensors=sensors)
    looks = [env.reset()] + [env.step(0) for _ in slides[1:]]
    for index, (look, bodies) in enumerate(zip(looks, slides, strict=True)):
        assert_same(look[0], gs.observe(sensors, bodies) | {"observation": index})
        assert list(look[0]) == list(env.observation_space) == sorted(look[0])
    assert looks[2][-1]["own"] == 1
    assert looks[2][-1]["dropped/entities"] > 0


def restated(body, y_down, turn):
    """The same body as a game would give it whose y may point down, and whose bodies' frames are turned."""
    flip, sign = np.array([1, -1 if y_down else 1]), -1 if y_down else 1
    state = {"tag": body.tag, "alive": body.alive, "velocity": body.velocity * flip, "spin": sign * body.spin}
    state["angle"], place = sign * (body.angle - turn), body.position * flip
    core = oracles.solid(replace(body, angle=turn)).core
    if isinstance(body, gs.Circle):
        return gs.Circle(position=place, radius=body.radius, **state)
    corners = (np.array(core.exterior.coords if core.area else core.coords) - body.position) * flip
    if isinstance(body, gs.Segment):
        return gs.Segment(start=place + corners[0], end=place + corners[1], radius=body.radius, **state)
    return gs.Polygon(position=place, vertices=corners, radius=getattr(body, "radius", 0), **state)


@pytest.mark.parametrize(
    ("y_down", "forward", "quarters"),
    [
        (False, "+x", -1),
        (False, "-x", 1),
        (False, "-y", 2),
        (True, None, 0),
        (True, "-y", 0),
        (True, "+y", 2),
        (True, "+x", -1),
    ],
)
def test_other_conventions_give_the_same_observations(y_down, forward, quarters):
    angles = gs.encoder()(lambda seen: {"angle": seen.angle, "spin": seen.spin})
    sensors = [*SENSORS, gs.BufferSensor(name="angles", tags=TAGS, encode=angles)]
    sensors.append(gs.GridSensor(name="fixed", tags=TAGS, rotate=False))
    bodies = [replace(body, spin=0.5) for body in oracles.scene(np.random.default_rng(1), 20)]
    theirs = [restated(body, y_down, quarters * math.pi / 2) for body in bodies]
    seen = wrapped(theirs, sensors=sensors, y_down=y_down, forward=forward).reset()[0]
    for name, expected in gs.observe(sensors, bodies).items():
        np.testing.assert_allclose(seen[name], expected, atol=1e-6)


def test_a_fixed_camera_of_the_pymunk_game_matches_the_games_own_picture():
    fixed = gs.RenderSensor(name="drawn", shape=(90, 120), follow=False)
    frame = gs.RenderSensor(name="frame", shape=(90, 120), source="frame")
    coin_game = sys.modules[gym.spec(GAME).entry_point.__module__]
    settings = {"bodies": coin_game.bodies, "observer": "ship", "forward": "+x", "y_down": True}
    settings["colors"] = {tag: coin_game.COLORS[kind] for kind, tag in coin_game.TAGS.items()}
    game = coin_game.CoinGame(render_mode="rgb_array")
    seen = gs.SensorObservation(game, [fixed, frame], arena=((0, 0), (480, 360)), **settings).reset(seed=0)[0]
    difference = abs(seen["drawn"].astype(int) - seen["frame"])
    assert difference.mean() < 0.4 * abs(seen["drawn"][::-1].astype(int) - seen["frame"]).mean()


def test_a_fixed_camera_holds_still_through_an_episode():
    post, ball = gs.Box(tag="post", position=(9, 9), size=4), gs.Circle(tag="ball", position=(99, 0))
    env = wrapped([ME, post], [ME, post, ball], sensors=[gs.RenderSensor(follow=False)])
    np.testing.assert_array_equal(env.reset()[0]["camera"], env.step(0)[0]["camera"])


def test_a_tag_keeps_its_colour_when_other_bodies_come_and_go():
    coin, far = gs.Circle(tag="coin", position=(0, 5)), gs.Circle(tag="gem", position=(99, 0))
    env = wrapped([ME, far, coin], [ME, coin], sensors=[gs.RenderSensor()], colors={"me": "red"})
    first = env.reset()[0]["camera"]
    np.testing.assert_array_equal(env.step(0)[0]["camera"], first)
    assert first[32, 32].tolist() == [255, 0, 0]


@pytest.mark.parametrize("observer", [1, "b", lambda game: "b", lambda game: np.int64(game.index + 1)])
def test_the_observer_is_an_index_or_the_first_with_a_tag(observer):
    bodies = [gs.Circle(tag=tag, position=(x, 0), spin=x) for x, tag in enumerate("abb")]
    assert wrapped(bodies, observer=observer).reset()[0]["state"][2] == 0.5


def test_an_observer_may_vanish_as_the_episode_ends_but_not_before():
    food = gs.Circle(tag="a", position=(0, 3))
    env = wrapped([ME], [food], observer="me")
    env.reset()
    assert env.step(0)[0]["entities"][0, :6].tolist() == [1, 1, 0, 0, 0, 0.5]
    env = wrapped([ME], [food], [food], observer="me")
    env.reset()
    with pytest.raises(ValueError, match="the observer is missing: none of the 1 bodies has tag 'me'"):
        env.step(0)


def test_a_peek_sees_the_present_and_advances_nothing():
    step = gs.VectorSensor(size=1, read=lambda view: view.env.index + 1, stack=3)
    env = wrapped([ME], [ME], [ME], sensors=[step])
    assert env.view is None
    env.reset()
    assert [env.peek()["state"].tolist() for _ in range(2)] == [[0, 0, 1]] * 2
    assert env.step(0)[0]["state"].tolist() == [0, 1, 2]
    assert env.view.position.tolist() == [[0, 0]]
    assert env.reset()[0]["state"].tolist() == [0, 0, 1]


def test_the_own_observation_keeps_its_keys_and_sensors_or_is_dropped():
    extra = [gs.VectorSensor(name="clock", size=1, read=lambda view: view.env.world.steps)]
    kept = gs.SensorObservation(gym.make(FOOD, sensors=["grid", "state"]), extra)
    assert list(kept.reset()[0]) == list(kept.get_wrapper_attr("sensors")) == ["clock", "grid", "state"]
    dropped = gs.SensorObservation(gym.make(FOOD), extra, keep_observation=False)
    assert list(dropped.reset()[0]) == list(dropped.observation_space) == list(dropped.sensors) == ["clock"]


def test_the_lander_sees_the_ground_below_it():
    env = lunar_lander()
    env.reset(seed=0)
    for _ in range(25):
        seen = env.step(0)[0]
    ground, legs = seen["grid"].transpose(2, 0, 1)
    assert (ground[:8].any(), ground[8:].any(), legs[8].any()) == (False, True, True)
    lander = env.unwrapped.lander  # its centre of mass is not its origin
    assert env.view.velocity[0] == pytest.approx(
        tuple(lander.GetLinearVelocityFromWorldPoint(lander.position))
    )


def test_the_camera_of_cart_pole_is_its_frame_in_grey():
    env = cart_pole()
    camera = env.reset(seed=0)[0]["camera"]
    expected = env.render().reshape(40, 10, 60, 10, 3).mean(axis=(1, 3, 4))
    assert not camera[..., :3].any()
    np.testing.assert_allclose(camera[..., 3], expected, atol=1.5)


@every_game
@pytest.mark.filterwarnings("ignore:.*WARN")
def test_gymnasiums_checker_passes(make):
    check_env(make(), skip_render_check=True)


@every_game
def test_stable_baselines3_trains(make):
    from stable_baselines3 import PPO

    from gridworld_sensors.adapters.sb3 import policy_kwargs

    env = make()
    model = PPO("MultiInputPolicy", env, n_steps=64, n_epochs=1, seed=0, policy_kwargs=policy_kwargs(env))
    before = copy.deepcopy(model.policy.features_extractor.state_dict())
    after = model.learn(64).policy.features_extractor.state_dict()
    assert all(weights.isfinite().all() for weights in after.values())
    assert any((after[name] != before[name]).any() for name in after)


def test_the_terminal_observation_is_the_last_of_its_episode():
    from stable_baselines3.common.vec_env import DummyVecEnv

    def make():
        return gym.wrappers.TimeLimit(cart_pole(), 2)

    env, venv = make(), DummyVecEnv([make])
    env.reset(seed=0), venv.seed(0), venv.reset()
    for _ in range(2):
        last, (first, _, _, infos) = env.step(1)[0], venv.step(np.ones(1, int))
    assert_same(infos[0]["terminal_observation"], last)
    assert_same({name: rows[0] for name, rows in first.items()}, env.reset()[0])


@every_game
@pytest.mark.parametrize("kind", [gym.vector.SyncVectorEnv, gym.vector.AsyncVectorEnv])
def test_vector_environments_equal_single_ones_through_an_episodes_end(make, kind):
    def limited():
        return gym.wrappers.TimeLimit(make(), 3)

    envs, env = kind([limited] * 2, autoreset_mode=gym.vector.AutoresetMode.SAME_STEP), limited()
    envs.reset(seed=0), env.reset(seed=1)
    for _ in range(3):
        last, (first, *_, info) = env.step(1)[0], envs.step(np.ones(2, int))
    envs.close()
    assert_same(info["final_obs"][1], last)
    assert_same({name: rows[1] for name, rows in first.items()}, env.reset()[0])


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_taken_after_rendering_continues_identically(clone):
    sensors = ["grid", gs.RaySensor(tags=["coin"], length=200, stack=3), gs.RenderSensor(source="frame")]
    env = gym.make(GAME, sensors=sensors, render_mode="rgb_array", max_episode_steps=20)
    env.reset(seed=0)
    play(env, 5)
    twin = clone(env)
    assert_same(play(twin, 20), play(env, 20))


def test_a_wrapper_with_no_functions_survives_the_json_form_of_a_spec():
    env = cart_pole()
    again = gym.make(gym.envs.registration.EnvSpec.from_json(env.spec.to_json()))
    assert_same(again.reset(seed=0), env.reset(seed=0))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"sensors": []}, "sensors is empty"),
        ({"sensors": [gs.VectorSensor(name="observation")]}, "duplicate name 'observation'"),
        ({"bodies": [ME]}, "bodies must be a function"),
        *[({"bodies": None, "sensors": [s]}, f"'{s.name}' reads bodies") for s in SENSORS],
        ({"bodies": None, "sensors": [gs.RenderSensor()]}, "'camera' has nothing to read.*rgb_array"),
        ({"sensors": [gs.RenderSensor(source="frame")]}, "'camera' has nothing to read"),
        ({"forward": "x"}, "unknown forward 'x'"),
        ({"y_down": "yes"}, "y_down must be True or False"),
        ({"arena": 640}, "arena must be two opposite corners"),
        ({"arena": (640, 480)}, "a corner of arena"),
        ({"arena": ((0, 0), (0, 9))}, "arena must have a width and a height"),
        ({"colors": {"a": "reddish"}}, "the color of tag 'a'"),
    ],
)
def test_a_bad_setting_is_named_at_once(settings, message):
    with pytest.raises((TypeError, ValueError), match=message):
        wrapped([ME], **settings)


def test_a_vector_environment_and_a_step_before_reset_are_refused():
    with pytest.raises(TypeError, match="before any batching"):
        gs.SensorObservation(gym.make_vec("CartPole-v1", 2), SENSORS)
    with pytest.raises(gym.error.ResetNeeded):
        wrapped([ME]).step(0)


class Rounds(gym.Env):
    """Each episode lasts one step, and has its wall further off. It observes whatever `space` holds."""

    action_space, rounds = gym.spaces.Discrete(1), 0

    def __init__(self, space):
        self.observation_space = space

    def reset(self, seed=None, options=None):
        self.rounds += 1
        self.told = self.observation_space.sample()
        return self.told, {}

    def step(self, action):
        return self.told, 0.0, True, False, {}

    def bodies(self):
        return [ME, gs.Circle(tag="wall", position=(0, 1 + self.rounds), radius=1)]


def test_a_game_that_restarts_by_itself_is_seen_afresh():
    ray = gs.RaySensor(tags=["wall"], rays_per_side=0, length=4, stack=2)
    game = gym.wrappers.Autoreset(Rounds(gym.spaces.Discrete(1)))
    env = gs.SensorObservation(game, [ray], static=Rounds.bodies)
    env.reset(), env.step(0)
    assert env.step(0)[0]["rays"].tolist() == [0, 0, 0, 1, 0, 0.5]


@pytest.mark.parametrize(
    "space",
    [
        gym.spaces.Discrete(3, start=5),
        gym.spaces.Tuple([gym.spaces.MultiDiscrete([2, 3], start=[-1, 4]), gym.spaces.MultiBinary(2)]),
        gym.spaces.Dict({"ship": gym.spaces.Dict(fuel=gym.spaces.Box(0, 1)), 7: gym.spaces.Discrete(2)}),
    ],
)
def test_the_games_own_observation_is_kept_whatever_its_space(space):
    env = gs.SensorObservation(Rounds(space), [gs.VectorSensor()], bodies=Rounds.bodies)
    seen = env.reset()[0]
    assert seen in env.observation_space
    del seen["state"]
    assert_same(seen.get("observation", seen), env.unwrapped.told)
