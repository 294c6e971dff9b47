"""The loop that steps and resets worlds as a trainer commands."""

import contextlib
import os
from typing import Any

from gridworld_sensors import limits, registration, validation
from gridworld_sensors.adapters.mlagents.recipe import Recipe
from gridworld_sensors.adapters.mlagents.worlds import Lot, Worlds
from gridworld_sensors.policies.mlagents.communicator import ResetRequested, TrainerCommunicator
from gridworld_sensors.policies.mlagents.connection import Connection, TrainerStopped, address
from gridworld_sensors.policies.mlagents.records import check_fit
from gridworld_sensors.policies.remote import RemotePolicy


def connect(
    env_id: str | os.PathLike,
    *,
    host: str = "127.0.0.1",
    port: int = 5004,
    wait: float = 30.0,
    worlds: int | None = None,
    seed: int | None = None,
    png: bool = False,
    **keywords: Any,
) -> None:
    """Play a task for the trainer at `host` and `port`, until it stops. It has `wait` seconds to appear.

    `worlds` and `seed` default to the trainer's `--num-areas` and `--seed`. `png` sends as PNG every grid and
    picture that PNG can hold. `keywords` are those of `gym.make`; the trainer gets every behaviour that
    `policies` leaves, or only that of `player`.
    """
    where, wait, png = address(host, port), validation.positive("wait", wait), validation.flag("png", png)
    if worlds is not None:
        validation.whole("worlds", worlds, limits.WORLDS)
    if seed is not None:
        validation.seed(seed)
    env_id, located = registration.resolve(env_id)
    recipe = Recipe(env_id, located | keywords)
    _rehearse(recipe, {}, worlds or 1, png)
    print(f"Waiting up to {wait:g} s for a trainer at {where}.", flush=True)
    try:
        with contextlib.closing(Connection(host, port, wait)) as connection:
            _serve(
                connection, recipe, worlds or connection.areas, connection.seed if seed is None else seed, png
            )
    except TrainerStopped as stop:
        print(stop, flush=True)


def _rehearse(recipe: Recipe, keywords: dict[str, Any], worlds: int, png: bool) -> None:
    """Try one world, so that a mistake or too large a batch shows before anything large is built."""
    with contextlib.closing(Lot(recipe, keywords, range(1), seed=0, first_id=0)) as lot:
        check_fit(lot.ask(), worlds, png)


def _serve(connection: Connection, recipe: Recipe, count: int, seed: int, png: bool) -> None:
    print(f"Connected, with {count:,} {'world' if count == 1 else 'worlds'} and seed {seed}.", flush=True)
    trainer = TrainerCommunicator(connection, seed=seed, png=png)

    def next_keywords() -> dict[str, Any]:
        return recipe.keywords_from(trainer.parameters)

    with contextlib.closing(Worlds(recipe, count, seed, RemotePolicy(trainer), next_keywords)) as worlds:
        while True:
            _rehearse(recipe, next_keywords(), count, png)
            worlds.reset()
            with contextlib.suppress(ResetRequested):
                while True:
                    worlds.step()
