"""The two ways to see an environment: in a window, and in a file."""

import contextlib
import os
import secrets
import signal
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from gridworld_sensors import limits, signals, validation
from gridworld_sensors.drawing.gif import write_gif
from gridworld_sensors.drawing.scoreboard import pixels_of
from gridworld_sensors.drawing.video import write_mp4
from gridworld_sensors.drawing.window import has_display
from gridworld_sensors.files import replacing, require_folder
from gridworld_sensors.viewer import waiting
from gridworld_sensors.viewer.app import App
from gridworld_sensors.viewer.demonstrations import Demonstrations, dataset_id, stored_spec
from gridworld_sensors.viewer.screen import SIZE, SMALLEST, Screen
from gridworld_sensors.viewer.sessions import Player, Session, open_session
from gridworld_sensors.viewer.world_alone import WorldAlone

STEPS = {".gif": 100, ".mp4": 100, ".png": 20}  # by default
EPISODES = 10  # by default, for a dataset alone
LONGEST_EPISODE = 10_000  # steps, where episodes are counted or stored and the environment has no time limit
SMALLEST_WORLD = (64, 64)


def play(
    env: Any,
    policy: Player | Mapping[str, Player] = "keyboard",
    *,
    seed: int | None = None,
    size: Sequence[int] | None = None,
    keys: Mapping[Any, Any] | None = None,
    dataset: str | None = None,
) -> None:
    """Reset `env` with `seed`, and show it in a window until that is closed. `env` stays open.

    `env` is a Gymnasium environment or a PettingZoo parallel one. `policy` is "keyboard", "scripted",
    "random", a model or its path, a Policy, or a function from an observation to an action. For PettingZoo it
    plays the first behaviour, or is a dict by behaviour that starts with the player's. `size` is the window's
    (width, height). `keys` maps keys to actions, as in `gymnasium.utils.play`. `dataset` names a new Minari
    dataset, which gets the player's episodes.
    """
    size, seed = _checked_size(size, SMALLEST), _first_seed(seed, dataset)
    with (
        waiting.explained() as hand_over,
        contextlib.closing(open_session(env, policy, seed, keys)) as session,
    ):
        if not has_display():
            raise OSError(
                "there is no display to open a window on. `gridworld-sensors record`, or `record` in Python, "
                "writes the same picture to a file."
            )
        with _collecting(session, dataset) as received:
            App(session, size or SIZE).run(received, hand_over)


def record(
    env: Any,
    path: str | os.PathLike | None,
    policy: Player | Mapping[str, Player] = None,
    *,
    steps: int | None = None,
    seed: int | None = None,
    size: Sequence[int] | None = None,
    world_only: bool = False,
    dataset: str | None = None,
    episodes: int | None = None,
) -> Any:
    """Reset `env` with `seed`, take some steps, and write what `play` would show. It needs no display.

    A .gif or an .mp4 holds every step, 100 by default, and a .png the frame after the last, 20 by default.
    `episodes` stops it after so many instead, or sooner if `steps` is given too. `policy` is as in `play`; by
    default it is the task's script, or random if there is none. By default the `size` is 1280 by 720, or
    taller if the panels need it. `world_only` leaves out all but the world and its score line. `dataset` is
    as in `play`; with one, `path` may be None, and then the default is 10 episodes. Returns the Path.
    """
    world_only = validation.flag("world_only", world_only)
    size, seed = _checked_size(size, SMALLEST_WORLD if world_only else SMALLEST), _first_seed(seed, dataset)
    path = _checked_path(path, dataset)
    if steps is None and episodes is None:
        steps, episodes = (STEPS[path.suffix.lower()], None) if path else (None, EPISODES)
    if steps is not None:
        steps = validation.whole("steps", steps, limits.RECORDED_STEPS, low=0)
    if episodes is not None:
        episodes = validation.whole("episodes", episodes, limits.RECORDED_STEPS)
    if "keyboard" in (policy.values() if isinstance(policy, Mapping) else [policy]):
        raise ValueError("a recording has no keyboard. Its policy is scripted, random or a model.")
    with contextlib.closing(open_session(env, policy, seed)) as session:
        if episodes:
            _limit_episodes(session)
        if path:
            picture = WorldAlone(session, size) if world_only else _screen(session, size)
            if path.suffix.lower() == ".gif":
                _check_gif_size(picture, steps or 0)
        with _collecting(session, dataset) as received:
            moments = _moments(session, steps, episodes, received)
            if path:
                _write(path, picture, moments)
            else:
                for _ in moments:
                    pass
    return path


def _write(path: Path, picture: Screen | WorldAlone, moments: Iterator[int]) -> None:
    match path.suffix.lower():
        case ".gif":
            write_gif(path, _frames(picture, moments), picture.session.fps)
        case ".mp4":
            write_mp4(path, (pixels_of(picture.draw()) for _ in moments), picture.session.fps)
        case _:
            for _ in moments:
                pass
            with replacing(path) as partial:
                Image.fromarray(pixels_of(picture.draw())).save(partial, "PNG")


def _screen(session: Session, size: tuple[int, int] | None) -> Screen:
    screen = Screen(session, size or SIZE)
    if size is None:
        screen.resize((SIZE[0], min(SIZE[1] + screen.shortfall(), limits.PICTURE_SIDE)))
    return screen


def _moments(
    session: Session, steps: int | None, episodes: int | None, received: Sequence[int]
) -> Iterator[int]:
    """Play, and give the number of steps taken: 0 at first, and then after each."""
    taken = 0
    yield taken
    while taken != steps and not (session.ending and session.episode == episodes):
        if received:
            raise InterruptedError
        session.step()
        taken += 1
        yield taken


def _frames(picture: Screen | WorldAlone, moments: Iterator[int]) -> Iterator[np.ndarray]:
    for steps in moments:
        _check_gif_size(picture, steps)
        yield pixels_of(picture.draw())


def _check_gif_size(picture: Screen | WorldAlone, steps: int) -> None:
    width, height = picture.surface.get_size()
    validation.whole(
        f"steps, at {width} by {height} pixels,", steps, limits.GIF_PIXELS // (width * height), 0
    )


@contextlib.contextmanager
def _collecting(session: Session, dataset: str | None) -> Iterator[Sequence[int]]:
    """Write a session to a dataset, if one is named. Gives the signals that wait for the dataset to close."""
    if dataset is None:
        yield ()
        return
    _limit_episodes(session)
    spec = stored_spec(session.env)
    with signals.deferred() as received:
        demonstrations = Demonstrations(
            dataset, *session.spaces, session.observation, spec, session.driver, session.seed
        )
        try:
            session.collect(demonstrations)
            yield received
        except InterruptedError:
            if not received:
                raise
        finally:
            demonstrations.close()
    if received:
        signal.raise_signal(received[0])


def _limit_episodes(session: Session) -> None:
    if not (session.spec and session.spec.max_episode_steps):
        session.limit = LONGEST_EPISODE


def _first_seed(seed: int | None, dataset: str | None) -> int | None:
    """A dataset notes the seed of each episode, so the first needs one too. Its name is checked early."""
    if dataset is None:
        return seed
    dataset_id(dataset)
    return secrets.randbits(31) if seed is None else seed


def _checked_path(path: str | os.PathLike | None, dataset: str | None) -> Path | None:
    if path is None:
        if dataset is None:
            raise ValueError("there is nothing to write: give a file (--out), a dataset (--dataset), or both")
        return None
    path = Path(path)
    validation.one_of("kind of file", path.suffix.lower(), STEPS)
    require_folder(path)
    if path.suffix.lower() == ".mp4":
        validation.require_extra("video", "av")
    return path


def _checked_size(size: Sequence[int] | None, smallest: tuple[int, int]) -> tuple[int, int] | None:
    if size is None:
        return None
    sides = zip(("the width", "the height"), validation.pair("size", size), smallest, strict=True)
    width, height = (validation.whole(what, side, limits.PICTURE_SIDE, low) for what, side, low in sides)
    return width, height
