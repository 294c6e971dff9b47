"""How well `train` learns.

    python benchmarks/learning.py defaults     # each game with its defaults, for two minutes
    python benchmarks/learning.py sensors      # each game with each sensor, for 200,000 steps
    python benchmarks/learning.py curriculum   # Sorter up to 20 tiles, with lessons and without
    python benchmarks/learning.py levels       # KeyDoor on 10 and on 1,000 levels, tested on unseen ones

Each prints a table for each game, and draws their curves in results/learning/NAME.png. The runs stay in that
folder, so the command goes on where it stopped, and `gridworld-sensors compare` can show other measures.
"""

import argparse
import math
from pathlib import Path

from matplotlib.figure import Figure

import gridworld_sensors as gs
from gridworld_sensors.catalogue import TASKS

CONFIGS = Path(__file__).parent.parent / "envs/configs"
GAMES = sorted({id.rpartition("-v")[0] for id in TASKS} - {"Scene"})
# How a game is meant to be trained, where that is not as one agent with no memory
MANNER = {
    "Soccer": {"team": True},
    "DungeonEscape": {"team": True},
    "Hallway": {"algorithm": {"name": "RecurrentPPO"}},
    "KeyDoor": {
        "parameters": {"level": gs.Uniform(0, 999_999)},
        "evaluation": {"parameters": {"level": gs.Uniform(1_000_000, 1_999_999)}},
    },
}


def seeing(game, sensor):
    sensors = [sensor, *["goal"] * (game == "GridWorld"), "state"]
    return {"env": game, "sensors": sensors, "steps": 200_000, **MANNER.get(game, {})}


# The keywords of `gs.sweep`, by suite, game and arm
SUITES = {
    "defaults": {game: {"defaults": {"env": game, **MANNER.get(game, {})}} for game in GAMES},
    "sensors": {
        game: {each: seeing(game, each) for each in ("camera", "entities", "grid")} for game in GAMES
    },
    "curriculum": {
        "Sorter": {
            "lessons": {"config": CONFIGS / "sorter-curriculum.toml"},
            "none": {"config": CONFIGS / "sorter-20.toml"},
        }
    },
    "levels": {"KeyDoor": {f"{n}-levels": {"config": CONFIGS / f"key-door-{n}.toml"} for n in (10, 1000)}},
}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("suite", choices=SUITES)
    parser.add_argument("--games", nargs="+", choices=GAMES, default=GAMES, metavar="NAME")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--jobs", type=int, default=1)
    budget = parser.add_mutually_exclusive_group()
    budget.add_argument("--steps", type=int, help="of each run, in place of the suite's budget")
    budget.add_argument("--seconds", type=float, help="likewise")
    parser.add_argument("--results", type=Path, default=Path("results/learning"), help="a folder")
    args = parser.parse_args()
    games = {game: arms for game, arms in SUITES[args.suite].items() if game in args.games}
    if not games:
        parser.error(f"{args.suite} has none of those games")
    common = {"seeds": args.seeds, "jobs": args.jobs, "quiet": True}
    common |= {"steps": args.steps, "seconds": args.seconds} if args.steps or args.seconds else {}
    columns = min(len(games), 4)
    rows = math.ceil(len(games) / columns)
    figure = Figure(figsize=(max(3.2 * columns, 5), 2.7 * rows), layout="constrained")
    for panel, (game, arms) in enumerate(games.items(), 1):
        folder, runs = args.results / args.suite / game, []
        for arm, keywords in arms.items():
            runs += gs.sweep(out=folder / arm, **keywords | common)
        comparison = gs.compare(runs)
        for group in comparison.groups:
            group.settings = {"with": group.runs[0].folder.parent.name}
        print(f"{game}:\n{comparison}\n", flush=True)
        comparison.plot(figure.add_subplot(rows, columns, panel, title=game))
    figure.savefig(args.results / f"{args.suite}.png", dpi=110)


if __name__ == "__main__":
    main()
