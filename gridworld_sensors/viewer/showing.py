"""The two ways to see an environment: in a window, and in a file."""

import contextlib
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from PIL import Image

from gridworld_sensors import limits, validation
from gridworld_sensors.adapters.env import TaskEnv
from gridworld_sensors.drawing.gif import write_gif
from gridworld_sensors.drawing.window import has_display
from gridworld_sensors.viewer.app import App
from gridworld_sensors.viewer.screen import SIZE, SMALLEST, Screen
from gridworld_sensors.viewer.session import Player, Session
from gridworld_sensors.viewer.task_session import TaskSession

STEPS = {".gif": 100, ".png": 20}  # by default


def play(
    env: gym.Env,
    policy: Player = "keyboard",
    *,
    seed: int | None = None,
    size: Sequence[int] | None = None,
    keys: Mapping[Any, Any] | None = None,
) -> None:
    """Reset an environment and show it in a window, until that is closed. The environment stays open.

    `policy` is "keyboard", "scripted", "random", a model's path, a Policy, or a function from an observation
    to an action. `size` is the window's (width, height). `keys` maps keys to actions, as in
    `gymnasium.utils.play`.
    """
    size = _checked_size(size)
    with contextlib.closing(open_session(env, policy, seed, keys)) as session:
        if not has_display():
            raise OSError(
                "there is no display to open a window on. `gridworld-sensors record`, or `record` in Python, "
                "writes the same picture to a file."
            )
        App(session, size or SIZE).run()


def record(
    env: gym.Env,
    path: str | os.PathLike,
    policy: Player = None,
    *,
    steps: int | None = None,
    seed: int | None = None,
    size: Sequence[int] | None = None,
) -> Path:
    """Reset an environment, take some steps, and write what `play` would show. It needs no display.

    A .gif holds every step, 100 by default, and a .png the frame after the last, 20 by default. `policy` is
    as in `play`; by default it is the task's script, or random if there is none. By default the picture is
    1280 by 720, or taller if the panels need it. Returns the path.
    """
    path, size = Path(path), _checked_size(size)
    kind = validation.one_of("kind of file", path.suffix.lower(), STEPS)
    steps = validation.whole("steps", STEPS[kind] if steps is None else steps, limits.RECORDED_STEPS, low=0)
    if not path.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: there is no folder {path.parent}")
    if policy == "keyboard":
        raise ValueError("a recording has no keyboard. Its policy is scripted, random or a model.")
    with contextlib.closing(open_session(env, policy, seed)) as session:
        screen = Screen(session, size or SIZE)
        if size is None:
            screen.resize((SIZE[0], min(SIZE[1] + screen.shortfall(), limits.PICTURE_SIDE)))
        if kind == ".png":
            for _ in range(steps):
                session.step()
            screen.draw()
            Image.fromarray(screen.pixels()).save(path, "PNG")
        else:
            width, height = screen.canvas.surface.get_size()
            validation.whole(
                f"steps, at {width} by {height} pixels,", steps, limits.GIF_PIXELS // (width * height), 0
            )
            write_gif(path, _frames(screen, steps), session.fps)
    return path


def _frames(screen: Screen, steps: int) -> Iterator[np.ndarray]:
    for step in range(steps + 1):
        if step:
            screen.session.step()
        screen.draw()
        yield screen.pixels()


def open_session(
    env: gym.Env, policy: Player, seed: int | None, keys: Mapping[Any, Any] | None = None
) -> Session:
    if not isinstance(env, gym.Env):
        raise TypeError(f"the viewer shows one environment, as gym.make gives it, not {env!r}")
    if seed is not None:
        seed = validation.seed(seed)
    ours = isinstance(env.unwrapped, TaskEnv) and not env.has_wrapper_attr("view")
    return (TaskSession if ours else Session)(env, policy, seed, keys)


def _checked_size(size: Sequence[int] | None) -> tuple[int, int] | None:
    if size is None:
        return None
    sides = zip(("the width", "the height"), validation.pair("size", size), SMALLEST, strict=True)
    width, height = (validation.whole(what, side, limits.PICTURE_SIDE, low) for what, side, low in sides)
    return width, height
