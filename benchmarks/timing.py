"""How the benchmarks time contenders against each other, and print what they find."""

import argparse
import re
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import gymnasium as gym
import numpy as np


@dataclass
class Contender:
    run: Callable[[], object]  # one round: whole episodes, with their resets, on actions drawn beforehand
    steps: int  # agent-steps in a round
    size: int  # bytes in one agent's observation


Makers = Mapping[str, Callable[[], Contender]]


class Race(NamedTuple):
    ours: str
    peer: str
    target: float | None = None  # for our rate over the peer's


class Finish(NamedTuple):
    """How a race went. The arrays have an entry for each round."""

    ours: np.ndarray  # agent-steps a second
    peer: np.ndarray
    sizes: tuple[int, int]

    @property
    def ratio(self) -> float:
        return float(np.median(self.ours / self.peer))


def drawn(choices: int | np.ndarray, *shape: int) -> np.ndarray:
    return np.random.default_rng(0).integers(choices, size=(*shape, *np.shape(choices)))


def drawn_from(space: gym.Space, *shape: int) -> np.ndarray:
    return drawn(space.n if isinstance(space, gym.spaces.Discrete) else space.nvec, *shape)


def size_of(observation: dict, agents: int = 1) -> int:
    return sum(value.nbytes for value in observation.values() if isinstance(value, np.ndarray)) // agents


def single(env: gym.Env, steps: int) -> Contender:
    actions = drawn_from(env.action_space, steps)
    actions = actions.tolist() if actions.ndim == 1 else list(actions)

    def run() -> None:
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()

    return Contender(run, steps, size_of(env.reset(seed=0)[0]))


def batch(envs: gym.vector.VectorEnv, first: dict, actions: np.ndarray) -> Contender:
    def run() -> None:
        for row in actions:
            envs.step(row)

    return Contender(run, len(actions) * actions.shape[1], size_of(first, actions.shape[1]))


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def rates(contenders: Mapping[str, Contender], rounds: int) -> dict[str, np.ndarray]:
    """Agent-steps a second in each round, after one round to warm up."""
    rows = [[each.steps / seconds(each.run) for each in contenders.values()] for _ in range(rounds + 1)]
    return dict(zip(contenders, np.array(rows[1:]).T, strict=True))


def run_races(races: Iterable[Race], makers: Makers, options: argparse.Namespace) -> dict[Race, Finish]:
    """Each peer takes turns with all that race against it, in the races that the options ask for."""
    races = [race for race in races if wanted(f"{race.ours} / {race.peer}", options)]
    finishes = {}
    for peer in dict.fromkeys(race.peer for race in races):
        heat = [race for race in races if race.peer == peer]
        contenders = {name: makers[name]() for name in dict.fromkeys([peer, *(race.ours for race in heat)])}
        measured = rates(contenders, options.rounds)
        for race in heat:
            sizes = contenders[race.ours].size, contenders[peer].size
            finishes[race] = Finish(measured[race.ours], measured[peer], sizes)
    return finishes


def parser(description: str | None, rounds: int) -> argparse.ArgumentParser:
    made = argparse.ArgumentParser(description=description)
    made.add_argument("only", nargs="?", default="", help="a regular expression that picks rows by name")
    made.add_argument("--rounds", type=int, default=rounds)
    return made


def wanted(row: str, options: argparse.Namespace) -> bool:
    return bool(re.search(options.only, row, re.IGNORECASE))


def times(ratio: float) -> str:
    return f"{ratio:.2f}x" if ratio < 2 else f"{ratio:.1f}x"


def verdict(target: str, met: bool) -> str:
    return f"{target}, {'met' if met else '**missed**'}"


def print_head(*names: str) -> None:
    print(f"\n| {' | '.join(names)} |\n{'|---' * len(names)}|")


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def print_races(races: Iterable[Race], finishes: Mapping[Race, Finish]) -> None:
    if races := [race for race in races if race in finishes]:
        print_head("Ours", "steps/s", "bytes", "Peer", "steps/s", "bytes", "Ratio (range)", "Target")
    for race in races:
        ours, peer, sizes = finish = finishes[race]
        print_row(
            *(race.ours, f"{np.median(ours):,.0f}", f"{sizes[0]:,}"),
            *(race.peer, f"{np.median(peer):,.0f}", f"{sizes[1]:,}"),
            f"**{times(finish.ratio)}** ({times(min(ours / peer))} to {times(max(ours / peer))})",
            verdict(f"{race.target:g}x", finish.ratio >= race.target) if race.target else "none",
        )
