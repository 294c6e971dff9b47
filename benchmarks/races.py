"""Every game beside MiniGrid and EnvPool, and some games beside the peers that are most like them."""

import argparse
import contextlib
import statistics
from functools import partial

import gymnasium as gym
import ours
import peers
import timing
from timing import Finish, Rows, rates, times, wanted

from gridworld_sensors import registration

MINIGRID, ENVPOOL, PICTURES = range(3)
BATCH = partial(ours.batch, worlds=256)
COLUMNS = {  # how a game is run, and against whom
    "`gym.make` over MiniGrid": (ours.single, MINIGRID),
    "PettingZoo over MiniGrid": (ours.parallel, MINIGRID),
    "256 worlds over EnvPool": (BATCH, ENVPOOL),
    "256 worlds, a 7x7 grid alone, over EnvPool": (partial(BATCH, sensors=ours.small_grid), ENVPOOL),
    "256 worlds with a camera, over MiniGrid with RGB": (
        partial(BATCH, sensors=ours.with_camera, max_episode_steps=25),
        PICTURES,
    ),
}


def game_names() -> list[str]:
    """Short names, with a version where a game has several."""
    specs = [gym.spec(id) for id in registration.registered() if id.startswith(registration.NAMESPACE)]
    names = [spec.name for spec in specs]
    return [spec.name if names.count(spec.name) == 1 else f"{spec.name}-v{spec.version}" for spec in specs]


def games(options: argparse.Namespace) -> Rows:
    rivals = [peers.minigrid(), peers.envpool(256), peers.minigrid(rgb=True)]
    finishes: dict[str, list[Finish]] = {column: [] for column in COLUMNS}

    def cells(name: str) -> list[str]:
        contenders, texts = {}, dict.fromkeys(COLUMNS, "")
        for column, (make, _) in COLUMNS.items():
            with contextlib.suppress(ours.NoSuchSensor):
                contenders[column] = make(name)
        measured = rates([*rivals, *contenders.values()], options.rounds)
        for column, own in zip(contenders, measured[len(rivals) :], strict=True):
            finishes[column].append(finish := Finish(own, measured[COLUMNS[column][1]]))
            texts[column] = f"**{times(finish.ratio)}** ({statistics.median(own):,.0f})"
        return list(texts.values())

    yield "Game", *COLUMNS
    for name in wanted([*game_names(), "envs/maze.toml"], options):
        yield name, *cells(name)
    ratios = [[finish.ratio for finish in column] for column in finishes.values()]
    for name, summary in ("least", min), ("median", statistics.median), ("most", max):
        yield f"*{name}*", *(times(summary(column)) if column else "" for column in ratios)
    for name in wanted(["envs/harvest.py"], options):
        yield f"{name}, a `Task`", *cells(name)
    theirs = [[rate for finish in column for rate in finish.peer] for column in finishes.values()]
    yield "*the peer*", *(f"({statistics.median(column):,.0f})" if column else "" for column in theirs)


def other_peers(options: argparse.Namespace) -> Rows:
    one = partial(ours.single, "FoodCollector", ours.default)
    usual = "Pymunk and pygame.draw", lambda: timing.single(peers.UsualFoodCollector(), 300)
    vmas = "VMAS, 256 worlds", partial(peers.vmas, 256)
    pairs = [
        ("FoodCollector, `gym.make`, with a camera", one, "MiniGrid with RGB", partial(peers.minigrid, True)),
        ("FoodCollector, `gym.make`, with a camera", one, *usual),
        (
            "FoodCollector, 256 worlds, with a camera",
            partial(ours.batch, "FoodCollector", 256, ours.default),
            *usual,
        ),
        (
            "KeyDoor, 256 worlds",
            partial(ours.batch, "KeyDoor", 256),
            "MiniGrid, 9x9 like KeyDoor",
            partial(peers.minigrid, size=9),
        ),
        ("Tag's four agents, 256 worlds", partial(ours.tag, 256), *vmas),
        ("Tag's four agents, 256 worlds, 10 substeps", partial(ours.tag, 256, substeps=10), *vmas),
        (
            "Tag's four agents, 4,096 worlds",
            partial(ours.tag, 4096),
            "VMAS, 4,096 worlds",
            partial(peers.vmas, 4096),
        ),
    ]
    return timing.table_of_pairs(pairs, options)
