import gymnasium as gym
import numpy as np
import pygame
import pytest
from viewing import TAG, Log, Poked, Still, action_for
from worlds import FOOD, ROOT, assert_same

import gridworld_sensors as gs
from gridworld_sensors import registration
from gridworld_sensors.adapters.env import TaskEnv


@pytest.mark.parametrize("continuous", [False, True])
def test_keys_alone_and_together_give_their_commands(continuous):
    env = Log(gym.make(FOOD, sensors=["state"], continuous=continuous))
    app = Poked(env, "keyboard", size=(640, 480))
    for keys, command in [
        ([], (0, 0)),
        (["w"], (1, 0)),
        (["up", "left"], (1, 1)),
        (["s", "right"], (-1, -1)),
        (["w", "down", "a"], (0, 1)),
    ]:
        action = action_for(app, *keys)
        assert action in env.action_space
        assert tuple(env.unwrapped._agents.codec.decode(action)) == command


def test_a_tap_between_two_steps_counts_once():
    app = Poked(env := Log(TaskEnv(Still)), "keyboard")
    app.tap("w")
    app.advance(0.1)
    app.advance(0.1)
    assert env.actions == [1, 0]


def test_a_game_of_turns_takes_one_for_each_press():
    app = Poked(env := Log(gym.make("GridworldSensors/GridWorld-v0")), "keyboard")
    app.advance(0.2)
    app.tap("left")
    app.advance(0.2)
    app.advance(0.2)
    assert [list(env.unwrapped.task.moves)[action] for action in env.actions] == ["left"]


def test_pause_single_step_speed_and_reset():
    app = Poked(Still)
    app.advance(0.21)
    assert app.session.steps == 2
    app.tap("space")
    app.advance(0.2)
    assert app.session.steps == 2
    assert "paused" in app.words()
    app.tap("n", "space", "-")
    app.advance(0.2)
    assert app.session.steps == 4
    app.tap("r")
    assert "episode 2, step 0" in app.words()


def test_an_episodes_last_frame_lingers_before_the_next_begins():
    app = Poked(gym.make(FOOD, max_episode_steps=1))
    app.advance(0.2)
    app.advance(0.2)
    assert "truncated" in app.words()
    for _ in range(4):
        app.advance(0.2)
    assert app.session.episode == 2


def test_the_keyboard_and_the_policy_hand_over():
    app = Poked(env := Log(TaskEnv(Still)), lambda observation: 7)
    app.tap("n", "p", "n", "p", "n", "w", "n")
    assert env.actions == [7, 0, 7, 1]


def test_dragging_a_body_while_paused_changes_the_sensors_and_nothing_else():
    app = Poked(env := TaskEnv(Still))
    app.click(app.at(-3.5, 1.5))
    app.hover(app.at(-1.5, -1.5))
    assert tuple(env.world.position[0, 1]) == (-3.5, 1.5)  # not paused
    app.tap("n")
    older = app.values("grid")[..., :2].copy()
    app.click(app.at(-3.5, 1.5))
    app.hover(app.at(-1.5, -1.5))
    np.testing.assert_allclose(env.world.position[0, 1], (-1.5, -1.5), atol=0.05)
    assert np.argwhere(app.values("grid")[..., 2]).tolist() == [[5, 6]]
    np.testing.assert_array_equal(app.values("grid")[..., :2], older)
    assert env.world.steps == 1
    app.wheel(up=6)
    assert env.world.angle[0, 1] == pytest.approx(np.pi / 2)
    app.hover((1270, 710))
    assert tuple(env.world.position[0, 1]) == (10, -10)  # no further than the arena
    app.send(pygame.MOUSEBUTTONUP, button=1)
    app.hover(app.at(0, 0))
    assert tuple(env.world.position[0, 1]) == (10, -10)


def test_viewing_changes_no_observation_and_no_trajectory():
    def make():
        sensors = ["entities", "camera", gs.GridSensor(tags=["runner", "wall"], stack=3)]
        return gym.make(TAG, sensors=sensors, policies={"runner": "random"}, max_episode_steps=9)

    app, rng = Poked(viewed := Log(make()), "random", size=(640, 480), seed=5), np.random.default_rng(0)
    for _ in range(20):
        app.hover(rng.integers((640, 480)))
        app.tap(rng.choice(["tab", "c", "1", "o", "page down"]), "n")
    plain = make()
    plain.reset(seed=5)
    for action, result in zip(viewed.actions, viewed.results, strict=True):
        assert_same(plain.step(action), result)
        if result[2] or result[3]:
            plain.reset()


class Spy(gs.Policy):
    sensors = (gs.GridSensor(name="own", tags=["chaser", "wall"], stack=2),)

    def decide(self, request):
        self.latest = request.observations
        return np.ones(len(request.agents), int)


def test_another_agent_shows_the_arrays_that_its_policy_reads():
    app = Poked(gym.make(TAG, policies={"runner": (spy := Spy())}))
    app.tap("n", "n")
    app.tap("tab", mod=pygame.KMOD_SHIFT)
    assert "runner: spy" in app.words()
    shown = app.values("own")
    app.tap("n")
    np.testing.assert_array_equal(shown, spy.latest["own"][0])
    assert shown[..., :2].any()


def test_the_keyboard_drives_the_watched_agent_and_the_policy_keeps_the_player():
    env = Log(gym.make(FOOD, agents=2, sensors=["state"]))
    app = Poked(env, lambda observation: 0)
    app.tap("tab")
    app.hold("a")
    app.tap("n", "n")
    assert "agent 2: keyboard" in app.words()
    assert env.actions == [0, 0]
    assert env.unwrapped.world.spin[0, 1] > 0 == env.unwrapped.world.spin[0, 0]
    assert app.values("state")[2] > 0
    assert not any(each.now.any() for each in env.unwrapped.simulation.roster.assignments)


def test_a_wrapped_game_has_panels_overlays_and_its_own_keys():
    env = Log(gym.make(registration.resolve(ROOT / "envs" / "pymunk_game.py")[0]))
    app = Poked(env, "keyboard")
    assert action_for(app, "up") == env.unwrapped.get_keys_to_action()[("w",)]
    assert sorted(app.screen.world.overlays.values()) == ["camera", "grid", "links", "rays"]
    assert all(reading.values is env.results[-1][0][reading.name] for reading in app.session.readings)
    assert app.hover(app.at(*env.env.get_wrapper_attr("view").position[0])).title == "ship"


@pytest.mark.parametrize(
    ("id", "expected"),
    [
        ("CartPole-v1", {"left": 0, "right": 1}),
        ("MountainCar-v0", {"left": 0, "right": 2, "x": 1}),
        ("Pendulum-v1", {"left": -2, "right": 2, "x": 0}),
        ("LunarLander-v3", {"left": 1, "up": 2, "right": 3, "x": 0}),
    ],
)
def test_an_environment_that_names_no_keys_gets_the_arrows(id, expected):
    app = Poked(Log(gym.make(id)), "keyboard", size=(640, 480))
    assert {key: np.ravel(action_for(app, key))[0] for key in expected} == expected


def test_given_keys_come_before_the_viewers_own():
    app = Poked(Log(gym.make("CartPole-v1")), "keyboard", keys={(pygame.K_SPACE,): 1})
    assert action_for(app, "space") == 1
    with pytest.raises(ValueError, match="action 2, which is not in Discrete"):
        Poked(gym.make("CartPole-v1"), keys={"w": 2})


def test_an_environment_without_bodies_shows_its_own_frame():
    game = gym.make("CartPole-v1", render_mode="rgb_array")
    app = Poked(gs.SensorObservation(game, [gs.RenderSensor(grayscale=True, stack=4)]))
    assert {panel.name for panel, _ in app.screen.places} == {"camera", "observation", "reward"}
    assert (app.pixels()[:, :640] > 250).mean() > 0.4
