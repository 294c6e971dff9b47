"""The loop that steps and resets worlds as a trainer commands."""

import contextlib
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from gridworld_sensors import limits, registration, validation
from gridworld_sensors.adapters.mlagents.connection import Connection, TrainerStopped, address
from gridworld_sensors.adapters.mlagents.recipe import Episode, Recipe
from gridworld_sensors.adapters.mlagents.records import check_fit
from gridworld_sensors.adapters.mlagents.trainer import ResetRequested, Trainer
from gridworld_sensors.adapters.mlagents.worlds import Batch, Worlds


def connect(
    env_id: str | os.PathLike,
    *,
    host: str = "127.0.0.1",
    port: int = 5004,
    wait: float = 30.0,
    worlds: int | None = None,
    seed: int | None = None,
    png: bool = False,
    behaviour_names: Mapping[str, str] | None = None,
    **keywords: Any,
) -> None:
    """Play a task for the trainer at `host` and `port`, until it stops. It has `wait` seconds to appear.

    `env_id` is an id or a short name, or the path of a scene file or a script. `worlds` defaults to the
    trainer's `--num-areas`. World i gets `seed + i`, where `seed` defaults to the trainer's times `worlds`.
    `png` sends as PNG every grid and picture that PNG can hold. `behaviour_names` are those that the
    trainer's configuration has for some behaviours, as in {"player": "SoccerTwos"}. `keywords` are those of
    `gym.make`; the trainer gets every agent that `policies` leaves, or only those of `player`. If the trainer
    dies, this raises a ConnectionError.
    """
    where, wait, png = address(host, port), validation.positive("wait", wait), validation.flag("png", png)
    if worlds is not None:
        validation.whole("worlds", worlds, limits.WORLDS)
    if seed is not None:
        validation.seed(seed)
    env_id, located = registration.resolve(env_id)
    recipe = Recipe(env_id, located | keywords)
    names = _checked_names(behaviour_names or {}, recipe.task.scene.layout.behaviours)
    _rehearse(recipe, Episode({}, {}), worlds or 1, png)
    print(f"Waiting up to {wait:g} s for a trainer at {where}.", flush=True)
    with contextlib.suppress(TrainerStopped), _connected(host, port, wait) as connection:
        count = worlds or connection.areas
        first = connection.seed * count if seed is None else seed  # a trainer's copies get consecutive seeds
        print(
            f"Connected, with {count:,} {'world' if count == 1 else 'worlds'} from seed {first}.", flush=True
        )
        _serve(Trainer(connection, seed=first, png=png, names=names), recipe, count, first, png)
    print("The trainer has stopped.", flush=True)


@contextlib.contextmanager
def _connected(host: str, port: int, wait: float) -> Iterator[Connection]:
    """A trainer takes a farewell for a normal stop, but fails if a process that it launched just exits."""
    connection = Connection(host, port, wait)
    try:
        yield connection
    finally:
        connection.close(farewell="--mlagents-port" not in sys.argv)


def _checked_names(names: Mapping[str, str], behaviours: Sequence[str]) -> dict[str, str]:
    for behaviour, name in names.items():
        validation.one_of("behaviour", behaviour, behaviours)
        if "?" in validation.text(f"the new name of {behaviour!r}", name):
            raise ValueError(f"the new name of {behaviour!r} must be bare, with no team, not {name!r}")
    validation.names("the behaviours' new names", [names.get(each, each) for each in behaviours])
    return dict(names)


def _rehearse(recipe: Recipe, episode: Episode, worlds: int, png: bool) -> None:
    """Try one world, so that a mistake or too large a batch shows before anything large is built."""
    with contextlib.closing(Batch(recipe, [episode], first_world=0, first_id=0, seed=0)) as batch:
        check_fit(batch.ask(), worlds, png)


def _serve(trainer: Trainer, recipe: Recipe, count: int, seed: int, png: bool) -> None:
    with contextlib.closing(Worlds(recipe, count, seed, trainer)) as worlds:
        while True:
            _rehearse(recipe, recipe.episode(trainer.parameters), count, png)
            worlds.reset()
            with contextlib.suppress(ResetRequested):
                while True:
                    worlds.step()
