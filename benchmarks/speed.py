"""Our speed beside the peers', on one core, in one interleaved run; then where our time goes."""

import argparse
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import gymnasium as gym
import numpy as np
import peers
from peers import FOOD, NO_CAMERA, Contender

from gridworld_sensors.sensors.rig import Rig
from gridworld_sensors.sensors.view import View

CONTENDERS: dict[str, Callable[[], Contender]] = {
    "`gym.make`, no camera": lambda: peers.food(None, sensors=NO_CAMERA),
    "MiniGrid": lambda: peers.minigrid(rgb=False),
    "`gym.make`, all four sensors": lambda: peers.food(None),
    "MiniGrid with RGB": lambda: peers.minigrid(rgb=True),
    "256 worlds, all four sensors": lambda: peers.food(256),
    "Pymunk and pygame.draw": lambda: peers.single(peers.UsualFoodCollector(), 300),
    "256 worlds, no camera": lambda: peers.food(256, sensors=NO_CAMERA),
    "EnvPool, 256": lambda: peers.envpool(256),
    "Tag, 256 worlds": lambda: peers.tag(256),
    "VMAS, 256": lambda: peers.vmas(256),
    "Tag, 4,096 worlds": lambda: peers.tag(4096),
    "VMAS, 4,096": lambda: peers.vmas(4096),
}
RACES = [  # ours, the peer, the target
    ("`gym.make`, no camera", "MiniGrid", 2),
    ("`gym.make`, all four sensors", "MiniGrid with RGB", 4),
    ("256 worlds, no camera", "MiniGrid", 10),
    ("256 worlds, no camera", "EnvPool, 256", 1),
    ("256 worlds, all four sensors", "MiniGrid with RGB", 20),
    ("256 worlds, all four sensors", "Pymunk and pygame.draw", 30),
    ("Tag, 256 worlds", "VMAS, 256", 15),
    ("Tag, 4,096 worlds", "VMAS, 4,096", 3),
]


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def rates(contenders: dict[str, Contender], rounds: int) -> dict[str, np.ndarray]:
    """Agent-steps a second in each round, after one round to warm up."""
    rows = [[each.steps / seconds(each.run) for each in contenders.values()] for _ in range(rounds + 1)]
    return dict(zip(contenders, np.array(rows[1:]).T, strict=True))


def breakdown(worlds: int, repeats: int = 300) -> dict[str, float]:
    """Microseconds for each world, in the middle of random play."""
    envs = gym.make_vec(FOOD, worlds)
    observations, _ = envs.reset(seed=0)
    actions, world = peers.drawn(9, repeats, worlds), envs.world
    rigs = {name: Rig([sensor], worlds) for name, sensor in envs.sensors.items()}
    times: dict[str, list[float]] = {}

    def clock(name: str, work: Callable, *arguments: object) -> None:
        times.setdefault(name, []).append(seconds(lambda: work(*arguments)))

    for row in actions:
        clock("physics", world.advance, envs._agents.codec.decode(row, (worlds,))[:, None])
        clock("rules", envs.task.step, world)
        for name, rig in rigs.items():
            clock(f"`{name}`", rig.look, View.of(world, envs._agents.index))
            clock(f"writing `{name}`", np.full_like, observations[name], 1)
    return {name: statistics.median(values) / worlds * 1e6 for name, values in times.items()}


def chart(path: Path, ratios: list[float]) -> None:
    import matplotlib.pyplot as plt

    figure, axes = plt.subplots(figsize=(8.5, 3.6), layout="constrained")
    labels = [f"{ours} / {peer}".replace("`", "") for ours, peer, _ in RACES]
    bars = axes.barh(labels, np.array(ratios) - 0.5, left=0.5, color="#0072b2", height=0.6)
    axes.bar_label(bars, [f"{ratio:.1f}x" for ratio in ratios], padding=3)
    axes.axvline(1, color="#d55e00", linewidth=1)
    axes.set(xscale="log", xlim=(0.5, 2 * max(ratios)), xlabel="our rate over the peer's, on one core")
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--chart", type=Path, help="where to write a picture of the ratios")
    args = parser.parse_args()
    contenders = {name: make() for name, make in CONTENDERS.items()}
    measured, medians = rates(contenders, args.rounds), []
    print(
        "| Ours | steps/s | bytes | Peer | steps/s | bytes | Ratio (range) | Target |",
        "|---" * 8 + "|",
        sep="\n",
    )
    for ours, peer, target in RACES:
        ratios = measured[ours] / measured[peer]
        medians.append(float(np.median(ratios)))
        sides = (
            f"{name} | {np.median(measured[name]):,.0f} | {contenders[name].size:,}" for name in (ours, peer)
        )
        ratio = f"**{medians[-1]:.1f}x** ({ratios.min():.1f} to {ratios.max():.1f})"
        print(f"| {' | '.join(sides)} | {ratio} | {target}x |")
    one, many = breakdown(1), breakdown(256)
    print("\n| µs for each world | 1 world | 256 worlds |", "|---|---|---|", sep="\n")
    for name in one:
        print(f"| {name} | {one[name]:.1f} | {many[name]:.2f} |")
    if args.chart:
        chart(args.chart, medians)


if __name__ == "__main__":
    main()
