"""Gymnasium's own ways to look at an environment."""

import copy

import gymnasium as gym
import numpy as np
import pygame
import pytest
from gymnasium.utils.play import play
from worlds import FOOD, assert_same

import gridworld_sensors as gs
from gridworld_sensors.adapters import rendering


def human():
    env = gym.make(FOOD, render_mode="human")
    env.unwrapped._window.fps = 0  # no waiting
    env.reset(seed=0)
    return env


def assert_shows_its_world(env):
    env.step(1)
    shown = pygame.surfarray.array3d(env.unwrapped._window._window.get_surface()).swapaxes(0, 1)
    np.testing.assert_array_equal(shown, rendering.pictures(env.unwrapped.simulation)[0])


def test_human_mode_shows_each_step_and_changes_nothing():
    with human() as env, gym.make(FOOD) as plain:
        plain.reset(seed=0)
        assert_same(env.step(4), plain.step(4))
        assert_shows_its_world(env)
        with copy.deepcopy(env) as twin:
            assert_shows_its_world(twin)


def test_closing_one_environment_leaves_anothers_window_working():
    with human() as env:
        human().close()
        assert_shows_its_world(env)
        pygame.event.post(pygame.Event(pygame.QUIT))
        gs.play(gym.make(FOOD))
        assert_shows_its_world(env)
        other = gym.make("CartPole-v1", render_mode="human")
        other.reset()
        other.close()  # which calls pygame.quit()
        assert_shows_its_world(env)


@pytest.mark.parametrize("continuous", [False, True])
def test_gymnasiums_play_drives_the_agent(continuous):
    env, taken = gym.make(FOOD, render_mode="rgb_array", continuous=continuous), []

    def after_step(before, after, action, *_):
        taken.append(tuple(env.unwrapped._agents.codec.decode(action)))
        events = [pygame.Event(pygame.KEYDOWN, key=key) for key in b"wa"] + [pygame.Event(pygame.QUIT)]
        pygame.event.post(events[len(taken) - 1])

    play(env, fps=1000, callback=after_step, noop=np.zeros(2, np.float32) if continuous else 0)
    assert taken == [(0, 0), (1, 0), (1, 1)]


def test_record_video_writes_an_episode(tmp_path):
    moviepy = pytest.importorskip("moviepy")
    env = gym.make(FOOD, render_mode="rgb_array", max_episode_steps=4)
    with gym.wrappers.RecordVideo(env, str(tmp_path / "videos")) as env:
        env.reset(seed=0)
        for _ in range(4):
            env.step(1)
        last = env.render()
    with moviepy.VideoFileClip(next((tmp_path / "videos").glob("*.mp4"))) as clip:
        frames = list(clip.iter_frames())
    assert len(frames) == 5
    assert np.abs(frames[-1].astype(int) - last).mean() < 3
