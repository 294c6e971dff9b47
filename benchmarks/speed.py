"""Our speed beside the peers', on one core, taking turns; then where our time goes."""

import statistics
from collections.abc import Callable
from functools import partial
from pathlib import Path

import gymnasium as gym
import numpy as np
import ours
import peers
import timing
from timing import Finish, Race, print_head, print_row, seconds, times

import gridworld_sensors as gs
from gridworld_sensors.sensors.suite import SensorSuite
from gridworld_sensors.sensors.view import View

COLUMNS = (  # how a task is run, and against whom
    ("`gym.make`", "MiniGrid"),
    ("256 worlds", "EnvPool, 256"),
    ("256 worlds, a 7x7 grid alone", "EnvPool, 256"),
    ("256 worlds with `camera`", "MiniGrid with RGB"),
)
ALONE = ("FoodCollector", "Tag", "PushBlock", "Sorter", "GridWorld", "maze")  # the caller plays one agent
GAMES = ("Dodge", "DungeonEscape", "Hallway", "LaserCollector", "Soccer", "KeyDoor", "Race")
KEY_DOOR_SIZE = 9  # its default
SHORT = {"max_episode_steps": 25}  # where a round of whole episodes would take most of a minute

BY_TASK = {
    name: [Race(f"{name}, {way}", peer) for way, peer in COLUMNS if name != "maze" or "camera" not in way]
    for name in (*ALONE, *GAMES)
}
RACES = [
    Race("FoodCollector, `gym.make`", "MiniGrid", 2),
    Race("FoodCollector, `gym.make` with `camera`", "MiniGrid with RGB", 4),
    Race("FoodCollector, `gym.make` with `camera`", "Pymunk and pygame.draw"),
    Race("FoodCollector, 256 worlds", "MiniGrid", 10),
    Race("FoodCollector, 256 worlds", "EnvPool, 256", 1),
    Race("FoodCollector, 256 worlds with `camera`", "MiniGrid with RGB", 20),
    Race("FoodCollector, 256 worlds with `camera`", "Pymunk and pygame.draw", 30),
    Race("Tag's four agents, 256 worlds", "VMAS, 256", 15),
    Race("Tag's four agents, 256 worlds, 10 substeps", "VMAS, 256"),
    Race("Tag's four agents, 4,096 worlds", "VMAS, 4,096", 3),
    *(Race(f"{name}, 256 worlds", "MiniGrid", 10) for name in GAMES if name != "KeyDoor"),
    Race("KeyDoor, 256 worlds", "MiniGrid of KeyDoor's size", 10),
]
MAKERS = {
    "MiniGrid": peers.minigrid,
    "MiniGrid with RGB": partial(peers.minigrid, rgb=True),
    "MiniGrid of KeyDoor's size": partial(peers.minigrid, size=KEY_DOOR_SIZE),
    "EnvPool, 256": partial(peers.envpool, 256),
    "Pymunk and pygame.draw": lambda: timing.single(peers.UsualFoodCollector(), 300),
    "VMAS, 256": partial(peers.vmas, 256),
    "VMAS, 4,096": partial(peers.vmas, 4096),
    "FoodCollector, `gym.make` with `camera`": partial(ours.task, "FoodCollector", None, camera=True),
    "Tag's four agents, 256 worlds": partial(ours.tag, 256),
    "Tag's four agents, 256 worlds, 10 substeps": partial(ours.tag, 256, substeps=10),
    "Tag's four agents, 4,096 worlds": partial(ours.tag, 4096),
}
for name in BY_TASK:
    batch = partial(ours.task, name, 256, team=name in GAMES)
    MAKERS[f"{name}, `gym.make`"] = partial(ours.task, name, None)
    usual = partial(batch, **SHORT if name == "LaserCollector" else {})
    MAKERS[f"{name}, 256 worlds"] = usual
    MAKERS[f"{name}, 256 worlds, a 7x7 grid alone"] = partial(usual, small_grid=True)
    MAKERS[f"{name}, 256 worlds with `camera`"] = partial(
        batch, camera=True, **SHORT if name in GAMES else {}
    )


def print_tasks(finishes: dict[Race, Finish]) -> None:
    def cell(race: Race) -> str:
        if race not in finishes:
            return ""
        return f"**{times(finishes[race].ratio)}** ({np.median(finishes[race].ours):,.0f}/s)"

    if rows := {name: races for name, races in BY_TASK.items() if finishes.keys() & races}:
        print_head("Task", *(f"{way} over {peer}" for way, peer in COLUMNS))
        for name, races in rows.items():
            print_row(name, *map(cell, races), *[""] * (len(COLUMNS) - len(races)))
        columns = [column_of(finishes, index).values() for index in range(len(COLUMNS))]
        for name, summary in ("least", min), ("median", statistics.median):
            print_row(name, *(times(summary(ratios)) if ratios else "" for ratios in columns))


def column_of(finishes: dict[Race, Finish], index: int) -> dict[str, float]:
    """The ratios in one column, by task."""
    races = {name: row[index] for name, row in BY_TASK.items() if index < len(row)}
    return {name: finishes[race].ratio for name, race in races.items() if race in finishes}


def breakdown(worlds: int, repeats: int = 300) -> dict[str, float]:
    """Microseconds for each world, in the middle of random play."""
    envs = gym.make_vec(gs.resolve("FoodCollector")[0], worlds)
    observations, _ = envs.reset(seed=0)
    actions, world = timing.drawn(9, repeats, worlds), envs.world
    suites = {name: SensorSuite([sensor], worlds) for name, sensor in envs.sensors.items()}
    bound, spent = envs.simulation.rules._bound, dict[str, list[float]]()

    def clock(name: str, work: Callable, *arguments: object) -> None:
        spent.setdefault(name, []).append(seconds(lambda: work(*arguments)))

    for row in actions:
        clock("physics", world.advance, envs._agents.codec.decode(row, (worlds,))[:, None])
        clock("rules", bound.run, bound.hooks, "step")
        for name, suite in suites.items():
            clock(f"`{name}`", suite.look, View.of(world, envs._agents.index))
            clock(f"writing `{name}`", np.full_like, observations[name], 1)
    return {name: statistics.median(values) / worlds * 1e6 for name, values in spent.items()}


def print_parts() -> None:
    def cells(spent: dict[str, float], part: str) -> tuple[str, ...]:
        whole, writing = sum(spent[each] for each in parts), spent.get(f"writing {part}")
        against = f"{writing:.2f} ({spent[part] / writing:.0f}x)" if writing else ""
        return f"{spent[part]:.2f}", f"{spent[part] / whole:.0%}", against

    one, many = breakdown(1), breakdown(256)
    parts = [name for name in one if not name.startswith("writing")]
    print_head("Part", "1 world, µs", "share", "writing", "256 worlds, µs each", "share", "writing")
    for part in parts:
        print_row(part, *cells(one, part), *cells(many, part))


def chart(path: Path, finishes: dict[Race, Finish]) -> None:
    import matplotlib.pyplot as plt

    figure, panels = plt.subplots(1, len(COLUMNS), figsize=(11, 4), sharey=True, layout="constrained")
    for index, (axes, (way, peer)) in enumerate(zip(panels, COLUMNS, strict=True)):
        ratios = column_of(finishes, index)
        bars = axes.barh(list(ratios), list(ratios.values()), color="#0072b2", height=0.6)
        labels = [times(ratio) for ratio in ratios.values()]
        axes.bar_label(bars, labels, padding=3, bbox={"color": "white", "pad": 0.5})
        axes.axvline(1, color="#d55e00", linewidth=1)
        axes.margins(x=0.2)
        axes.set_title(f"{way}\nover {peer}".replace("`", ""), fontsize=10)
        axes.xaxis.set_major_formatter("{x:g}x")
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].invert_yaxis()
    figure.supxlabel("our rate over the peer's, on one core", fontsize=10)
    figure.savefig(path, dpi=100)


def main() -> None:
    parser = timing.parser(__doc__, rounds=5)
    parser.add_argument("--chart", type=Path, help="where to write a picture of the tasks' ratios")
    options = parser.parse_args()
    races = [*(race for row in BY_TASK.values() for race in row), *RACES]
    finishes = timing.run_races(races, MAKERS, options)
    print_tasks(finishes)
    timing.print_races(RACES, finishes)
    if timing.wanted("parts", options):
        print_parts()
    if options.chart:
        chart(options.chart, finishes)


if __name__ == "__main__":
    main()
