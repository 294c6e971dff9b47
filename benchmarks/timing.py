"""How the benchmarks time contenders against each other, and print what they find."""

import argparse
import re
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np


@dataclass
class Contender:
    play: Callable[[Any], object]  # takes some of the actions
    actions: Any  # a round's, drawn beforehand: whole episodes, with their resets
    agents: int  # how many count in each step
    size: int  # bytes in one agent's observation

    @property
    def steps(self) -> int:
        return len(self.actions) * self.agents

    def run(self) -> None:
        self.play(self.actions)


Rows = Iterator[tuple[str, ...]]  # a table's head, and then each row as it is measured
Pair = tuple[str, Callable[[], Contender], str, Callable[[], Contender]]  # ours and a peer, with their names


class Finish(NamedTuple):
    """How a race went. The arrays have an entry for each round."""

    ours: np.ndarray  # agent-steps a second
    peer: np.ndarray

    @property
    def ratio(self) -> float:
        return float(np.median(self.ours / self.peer))


def drawn(choices: int | np.ndarray, *shape: int, seed: int = 0) -> np.ndarray:
    return np.random.default_rng(seed).integers(choices, size=(*shape, *np.shape(choices)))


def drawn_from(space: gym.Space, *shape: int, seed: int = 0) -> np.ndarray:
    return drawn(space.n if isinstance(space, gym.spaces.Discrete) else space.nvec, *shape, seed=seed)


def listed(actions: np.ndarray) -> list:
    return actions.tolist() if actions.ndim == 1 else list(actions)


def size_of(observation: dict, agents: int = 1) -> int:
    return sum(value.nbytes for value in observation.values() if isinstance(value, np.ndarray)) // agents


def single(env: gym.Env, steps: int) -> Contender:
    def play(actions: list) -> None:
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()

    return Contender(play, listed(drawn_from(env.action_space, steps)), 1, size_of(env.reset(seed=0)[0]))


def batch(envs: gym.vector.VectorEnv, first: dict, actions: np.ndarray) -> Contender:
    def play(rows: np.ndarray) -> None:
        for row in rows:
            envs.step(row)

    return Contender(play, actions, actions.shape[1], size_of(first, actions.shape[1]))


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def rates(contenders: Sequence[Contender], rounds: int) -> np.ndarray:
    """Agent-steps a second, as (contenders, rounds). They take turns, after a few steps to warm up."""
    for each in contenders:
        each.play(each.actions[:10])
    return np.array([[each.steps / seconds(each.run) for each in contenders] for _ in range(rounds)]).T


def race(ours: Contender, peer: Contender, rounds: int) -> Finish:
    return Finish(*rates([ours, peer], rounds))


def table_of_pairs(pairs: Iterable[Pair], options: argparse.Namespace) -> Rows:
    yield "Ours", "Bytes", "Peer", "Bytes", "The peer's steps/s", "Ours over the peer (range)"
    for name, make, peer_name, make_peer in pairs:
        if wanted([name, peer_name], options):
            ours, peer = make(), make_peer()
            finish = race(ours, peer, options.rounds)
            ratios = finish.ours / finish.peer
            ratio = f"**{times(finish.ratio)}** ({times(min(ratios))} to {times(max(ratios))})"
            yield name, f"{ours.size:,}", peer_name, f"{peer.size:,}", f"{np.median(finish.peer):,.0f}", ratio


def wanted(names: Iterable[str], options: argparse.Namespace) -> list[str]:
    return [name for name in names if re.search(options.only, name, re.IGNORECASE)]


def times(ratio: float) -> str:
    return f"{ratio:.2f}x" if ratio < 2 else f"{ratio:.1f}x"


def print_head(*names: str) -> str:
    print()
    return f"{print_row(*names)}\n{print_row(*['---'] * len(names))}"


def print_row(*cells: str) -> str:
    print(line := f"| {' | '.join(cells)} |", flush=True)
    return line


def write_table(page: Path, name: str, table: str) -> None:
    """Replace what stands between a table's two comments in a page of the manual."""
    start, end = f"<!-- table {name} -->", f"<!-- end of {name} -->"
    before, rest = page.read_text("utf-8").split(start)
    page.write_text(f"{before}{start}\n\n{table}\n\n{end}{rest.split(end)[1]}", "utf-8")
