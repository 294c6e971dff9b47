"""Controls, teams, lives, parameters and score lines, in the viewer and in `render`."""

import gymnasium as gym
import numpy as np
import pygame
import pytest
import skirmish
from gymnasium.utils.play import play
from PIL import Image
from viewing import Log, Poked, action_for
from worlds import made

import gridworld_sensors as gs
from gridworld_sensors.adapters.env import TaskEnv
from gridworld_sensors.cli import main
from gridworld_sensors.core.keys import SPARE, USUAL
from gridworld_sensors.drawing import scoreboard
from gridworld_sensors.sensors.camera.camera import overview
from gridworld_sensors.viewer.help import COMMANDS

SMALL = (640, 480)
PAD, LINE, RED, BLUE = (0, 90, 0), (255, 255, 200), (255, 0, 0), (0, 0, 255)


class Hunt(gs.Task):
    """Two behaviours with different controls. `heard` has each frame's commands. The prey ends at step 3."""

    actions = {
        "hunter": {"forward": gs.Axis(), "fire": gs.Button(keys="space"), "aim": gs.Axis(keys="hn")},
        "prey": {"side": gs.Axis(), "hide": gs.Choice(["no", "low", "deep"])},
    }
    parameters = {"rocks": 1, "wind": 2.0}
    parameter_ranges = {"wind": (0, 2.1)}
    scene = gs.Scene(
        size=(20, 10),
        bodies=[
            gs.Agent(tag="hunter", position=(-5, 0), angle=0, radius=1, color=RED),
            gs.Agent(tag="prey", position=(5, 0), angle=0, radius=1, color=BLUE),
            gs.Box(tag="pad", kind="trigger", position=(-5, 0), size=6, angle=0, color=PAD),
            gs.Box(tag="line", kind="decor", position=(-5.8, 0), size=(0.2, 9), angle=0, color=LINE),
        ],
    )
    sensors = (gs.VectorSensor(),)

    def __init__(self):
        self.heard = []

    def reset(self, world, rng):
        if world["rocks"][0] > 5:
            raise ValueError("found no room for the rocks")

    def act(self, world, actions):
        self.heard.append({name: values[0].tolist() for name, values in actions.items() if values.any()})
        return actions

    def step(self, world):
        return gs.Outcome(finished=(world.steps[:, None] >= 3) & np.array([False, True]))

    def score_line(self, world):
        assert len(world) == 1
        world["wind"][:] = 0  # which must not reach the episode
        return f"round {world.steps[0]}" if world.steps[0] else ""


def test_no_default_key_is_one_of_the_viewers():
    own = {key for keys in COMMANDS for key in keys} | set("123456789=?")
    assert own.isdisjoint(SPARE + "".join(USUAL.values()))


@pytest.mark.parametrize("continuous", [False, True])
def test_any_keys_work_together(continuous):
    app = Poked(env := Log(gym.make(skirmish.ID, continuous=continuous)), "keyboard", SMALL)
    for keys, command in [
        ([], [0, 0, 0, 0, 0]),
        (["up", "e", "a", "f", "g"], [1, -1, 1, 1, 1]),
        (["w", "s", "q", "g", "z"], [0, 1, 0, 0, 2]),
        (["z", "g", "w", "up"], [1, 0, 0, 0, 1]),
    ]:
        action = action_for(app, *keys)
        assert action in env.action_space
        assert env.unwrapped._agents.codec.decode(action).tolist() == command
    assert app.session.action == "forward +1, stance heal"


def test_gymnasiums_play_needs_no_noop_for_branches():
    env, taken = gym.make(skirmish.ID, render_mode="rgb_array"), []

    def after_step(before, after, action, *_):
        taken.append(action.tolist())
        events = [pygame.Event(pygame.KEYDOWN, key=key) for key in b"wfs"] + [pygame.Event(pygame.QUIT)]
        pygame.event.post(events[len(taken) - 1])

    play(env, fps=1000, callback=after_step)
    assert taken == [[0, 0, 0, 0, 0], [1, 0, 0, 0, 0], [1, 0, 0, 1, 0], [0, 0, 0, 1, 0]]


def test_a_games_keys_come_first_and_ctrl_reaches_the_viewers():
    app = Poked(env := Log(TaskEnv(Hunt)), "keyboard", SMALL)
    assert action_for(app, "space", "n").tolist() == [0, 1, 2]
    app.tap("space", mod=pygame.KMOD_CTRL)
    assert (app.paused, len(env.actions)) == (False, 1)
    assert "F1 for help" in app.words()
    app.tap("f1")
    assert {"Space", "fire", "H N", "aim: +1, -1", "Ctrl+Space, Ctrl+N"} <= set(app.words())


@pytest.mark.parametrize("frameskip", [1, 2])
def test_another_behaviour_is_driven_by_its_own_keys_and_then_given_back(frameskip):
    env = TaskEnv(Hunt, policies={"prey": lambda seen: np.array([[2, 0]])}, frameskip=frameskip)
    app = Poked(env, lambda seen: np.array([1, 0, 0]), SMALL)
    app.tap("tab", "q", "g", "n")  # taps, which must last for the whole step
    assert app.session.action == "side +1, hide deep"
    app.tap("p", "n")
    typed, given = {"forward": [1, 0], "side": [0, 1], "hide": [0, 2]}, {"forward": [1, 0], "side": [0, -1]}
    assert env.task.heard[: frameskip + 1] == [typed] * frameskip + [given]


def test_agents_and_colours_are_named_by_team():
    app = Poked(gym.make(skirmish.ID, player="fighter/1", policies={"fighter/0": "random"}), "keyboard")
    assert {"fighter 1 of team 1: keyboard", "fighter/0", "fighter/1"} <= set(app.words())
    app.tap("p", "tab")
    assert "fighter 2 of team 0: random" in app.words()
    world = app.session.view.world
    assert app.screen.panels[0].tag_color("ally:fighter") == tuple(world.color[0, 0])
    assert app.screen.panels[0].tag_color("enemy:fighter") == tuple(world.color[0, 1])


def test_a_recurrent_model_plays_branches_for_either_team(tmp_path):
    from sb3_contrib import RecurrentPPO

    path, small = str(tmp_path / "model.zip"), {"lstm_hidden_size": 8}
    model = RecurrentPPO("MultiInputLstmPolicy", gym.make(skirmish.ID), policy_kwargs=small, seed=0)
    model.save(path)
    app, state = Poked(env := Log(gym.make(skirmish.ID)), path, SMALL), None
    for keys in ("n", "wn", "pn", "n"):  # its memory follows while the keyboard plays
        expected, state = model.predict(app.session.observation, state, deterministic=True)
        app.tap(*keys)
    np.testing.assert_array_equal(env.actions[-1], expected)
    (memory,) = env.unwrapped._agents.memory.values()
    np.testing.assert_allclose(memory, state, atol=1e-6)
    flags = ["--player", "fighter/1", "--other", f"fighter/0={path}", "--set", "frameskip=2", "--steps", "2"]
    assert main(["record", skirmish.ID, "--policy", "random", *flags, "--out", str(tmp_path / "a.png")]) == 0


def test_decor_lies_on_pads_and_under_agents_and_a_finished_agent_leaves_a_cross():
    app = Poked(Hunt)

    def color(x, y):
        return tuple(app.pixels()[app.at(x, y)[::-1]])

    assert [color(-4, 2), color(-5.8, 2), color(-5.8, 0), color(5.7, 0)] == [PAD, LINE, RED, BLUE]
    app.tap(*"nnn", "tab", mod=pygame.KMOD_CTRL)
    assert color(5.7, 0)[2] < 40 < 100 < color(5, 0)[2]
    assert {"prey: finished", "round 3"} <= set(app.words())


def test_parameters_show_and_change_from_the_next_episode():
    app = Poked(env := TaskEnv(Hunt), size=SMALL)
    app.tap("m", "right", "down", "left", "escape")
    assert {"rocks 1, next 2", "wind 2, next 1.9"} <= set(app.words())
    app.tap("m", "down", "9", "return")
    assert any("'wind'" in words and "2.1" in words for words in app.words())
    app.tap(*"0.5..0.75", "r")
    assert env.world["rocks"] == 2
    assert 0.5 < env.world["wind"] < 0.75
    app.tap("m", "9", "r")
    assert (env.world["rocks"], app.session.episode) == (2, 3)
    assert "found no room for the rocks" in " ".join(app.words())


def test_render_writes_each_worlds_score_line_in_a_picture_of_one_size():
    env = made(Hunt, render_mode="rgb_array")
    frames = [env.render(), *(env.step([0, 0, 0]) and env.render() for _ in range(3))]
    assert {frame.shape for frame in frames} == {(294, 512, 3)}
    assert len({frame[: scoreboard.BAND].tobytes() for frame in frames}) == 4
    assert env.world["wind"] == 2
    assert [(frame == BLUE).all(axis=-1).any() for frame in frames] == [True, True, True, False]
    envs = made(Hunt, 2, render_mode="rgb_array")
    envs.step(np.zeros((2, 3), int))
    envs.reset(options={"reset_mask": np.array([True, False])})
    np.testing.assert_array_equal(envs.render(), frames[:2])


def test_a_task_with_no_such_hook_is_rendered_by_the_camera():
    env = made(type("Plain", (Hunt,), {"score_line": gs.Task.score_line}), render_mode="rgb_array")
    np.testing.assert_array_equal(env.render(), overview(env.world, env.task.scene.extent)[0])


def test_a_score_line_that_gives_no_text_is_refused():
    env = made(type("Odd", (Hunt,), {"score_line": lambda self, world: world.steps}), render_mode="rgb_array")
    with pytest.raises(TypeError, match="`score_line` must return a str, not a ndarray"):
        env.render()


def test_the_world_alone_is_recorded_as_render_draws_it(tmp_path):
    env = TaskEnv(Hunt, render_mode="rgb_array")
    path = gs.record(env, tmp_path / "world.png", steps=3, world_only=True)
    np.testing.assert_array_equal(Image.open(path), env.render())
    flags = ["--world-only", "--size", "200x150", "--episodes", "1", "--set", "max_episode_steps=3"]
    assert main(["record", "Tag", "--out", str(tmp_path / "world.gif"), *flags]) == 0
    with Image.open(tmp_path / "world.gif") as gif:
        assert (gif.n_frames, gif.size) == (4, (200, 150))


def test_each_episodes_own_map_and_sizes_are_drawn():
    class Shifting(gs.Task):
        scene = gs.Scene(tiles=(5, 5), tile_size=2, bodies=[gs.Agent(position=(0, 0), angle=0, color=RED)])
        sensors = (gs.VectorSensor(),)

        def reset(self, world, rng):
            walls = rng.random((5, 5)) < 0.5
            walls[2, 2] = False
            world.set_map(walls)
            world.agents.scale[:] = rng.uniform(0.5, 1.8)

        def step(self, world):
            return gs.Outcome()

    app = Poked(env := TaskEnv(Shifting), size=SMALL)
    for _ in range(4):
        app.tap("r")
        pixels, viewport = app.pixels(), app.screen.world.viewport
        grey = [[pixels[app.at(x, y)[::-1]][1] > 100 for x in range(-4, 5, 2)] for y in range(4, -5, -2)]
        np.testing.assert_array_equal(grey, env.world.walls[0])
        across = np.ptp(np.argwhere((pixels[: viewport.rect.bottom] == RED).all(axis=-1))[:, 1])
        assert across == pytest.approx(env.world.agents.scale.item() * viewport.scale, abs=3)
