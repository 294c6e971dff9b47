"""How well `train` learns: its scores by task and sensor, its targets, and two experiments.

    python benchmarks/learning.py sensors      # each task with each sensor, at a fixed number of steps
    python benchmarks/learning.py targets      # each task with its defaults, for a fixed time
    python benchmarks/learning.py curriculum   # Sorter up to 20 tiles, with lessons and without
    python benchmarks/learning.py levels       # KeyDoor on 10 and on 1,000 levels, tested on unseen ones

Each prints a table, and draws its curves in results/learning/NAME.png. Each run takes one core, and is
saved with its model as it ends, so the command goes on where it stopped. Delete a result to measure it again.
`--only Tag Sorter/grid` picks rows or cells, which lets two processes share the work.
"""

import argparse
import contextlib
import itertools
import json
import math
import re
import statistics
import time
from pathlib import Path

import numpy as np
import torch
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from gridworld_sensors.catalogue import TASKS
from gridworld_sensors.files import replacing
from gridworld_sensors.policies.model import ModelPolicy
from gridworld_sensors.rollout.episodes import means
from gridworld_sensors.training import config, evaluation
from gridworld_sensors.training.trainer import Trainer

CONFIGS = Path(__file__).parent.parent / "envs/configs"
SENSORS = ("camera", "entities", "grid")
FIRST_TASKS = ("FoodCollector", "GridWorld", "PushBlock", "Sorter", "Tag")
RECURRENT = {"algorithm": {"name": "RecurrentPPO"}}
NO_FLAGS = {"network": {"set": {"extremes": False}}}
UNSEEN_LEVELS = {
    "parameters": {"level": {"low": 0, "high": 999_999}},
    "evaluation": {"parameters": {"level": {"low": 1_000_000, "high": 1_999_999}}},
}
# How a task is meant to be trained, where that is not as one agent with no memory
MANNER = {
    "Soccer": {"team": True},
    "DungeonEscape": {"team": True},
    "Hallway": RECURRENT,
    "KeyDoor": UNSEEN_LEVELS,
}
POINTS, POINT_EPISODES = 10, 64  # of a curve that is measured on the task as it is finally tested
T_95 = {
    2: 12.71,
    3: 4.30,
    4: 3.18,
    5: 2.78,
    6: 2.57,
    7: 2.45,
    8: 2.36,
    9: 2.31,
    10: 2.26,
}  # Student's, by seeds


def looking(task, *sensors):
    """Those sensors, with the task's vectors beside them."""
    return {"env": task, "sensors": [*sensors, *(["goal"] if task == "GridWorld" else []), "state"]}


def sensor_cells():
    """Each suite gives a configuration for each (row, column)."""
    cells = {}
    for task in sorted({name.rpartition("-v")[0] for name in TASKS} - {"Scene"}):
        common = {"steps": 200_000, **MANNER.get(task, {})}
        cells |= {(task, sensor): looking(task, sensor) | common for sensor in SENSORS}
    sorter = cells["Sorter", "entities"]
    cells["Sorter, no lowest-value flag", "entities"] = sorter | NO_FLAGS
    cells["Sorter, flattened", "entities"] = sorter | {"network": {"encoders": False}}
    return cells


def target_cells():
    """A column is the measure and its target."""
    unshaped, score = {"parameters": {"shaping": 0}}, "score 0.9"
    runs = [  # a row, its target, its seconds and its configuration
        *((f"{task}, no shaping", score, 120, {"env": task} | unshaped) for task in FIRST_TASKS),
        *(
            (f"{task}, no shaping, entities", score, 120, looking(task, "entities") | unshaped)
            for task in ("PushBlock", "Tag")
        ),
        *(
            (f"{task}, {sensor}", score, 300, looking(task, sensor))
            for task, sensor in itertools.product(("Sorter", "Tag"), ("camera", "grid"))
        ),
        ("LaserCollector", score, 150, {"env": "LaserCollector"}),
        ("Dodge", score, 300, {"env": "Dodge"}),
        ("Soccer, self-play", "wins a third, and twice its losses", 600, {"env": "Soccer", "self_play": {}}),
        ("Hallway, recurrent", "success 0.9", 240, {"env": "Hallway", **RECURRENT}),
        ("Hallway, no memory", "success near 0.5", 120, {"env": "Hallway"}),
        ("DungeonEscape, team", "success 0.8", 180, {"env": "DungeonEscape", "team": True}),
        ("KeyDoor, unseen levels", "success 0.8", 300, {"env": "KeyDoor", **UNSEEN_LEVELS}),
    ]
    return {(row, target): given | {"seconds": seconds} for row, target, seconds, given in runs}


def file_cells(row, **files):
    return {(row, column): config.read(CONFIGS / name) for column, name in files.items()}


SUITES = {
    "sensors": sensor_cells,
    "targets": target_cells,
    "curriculum": lambda: file_cells("Sorter", lessons="sorter-curriculum.toml", none="sorter-20.toml"),
    "levels": lambda: file_cells("KeyDoor", **{f"{n:,} levels": f"key-door-{n}.toml" for n in (10, 1000)}),
}


def measure(whole, on_the_way, model=None):
    """Train as the command does. `on_the_way` also tests as it goes, which needs a budget of steps."""
    episodes, seed = whole["evaluation"]["episodes"], whole["seed"]
    with contextlib.ExitStack() as stack:
        trainer, tested, cpu = Trainer(whole, stack), [], 0.0
        policy, start = ModelPolicy(trainer.learners[0].model), time.process_time()
        for _ in trainer.learn():
            if on_the_way and trainer.spent >= (len(tested) + 1) / POINTS:
                cpu += time.process_time() - start
                played = evaluation.play(trainer.goal, policy, POINT_EPISODES, seed)
                tested.append({"steps": trainer.steps, **means(played)})
                start = time.process_time()
        cpu += time.process_time() - start
        if model:
            trainer.learners[0].save(model)

    def summary(setup):
        return evaluation.summary(evaluation.contest(setup, {"trained": policy}, episodes, seed))

    sides = (
        [trainer.goal.with_keywords(player=side) for side in trainer.sides]
        if trainer.sides
        else [trainer.goal]
    )
    result = {
        "config": whole,
        "versions": config.versions(),
        "steps": trainer.steps,
        "cpu_seconds": round(cpu, 1),
    }
    result |= {"sides": [summary(setup) for setup in sides], "log": trainer.log, "tested": tested}
    if "parameters" in whole["evaluation"]:
        result["seen"] = summary(trainer.setup)
    return result


def budget_of(whole):
    return f"{whole['steps']} steps" if "steps" in whole else f"{whole['seconds']} s"


def interval(values):
    """The mean over seeds, and half the width of its 95% confidence interval."""
    if None in values:
        return "no score"
    if len(values) == 1:
        return f"{values[0]:z.2f}"
    half = T_95[min(len(values), 10)] * statistics.stdev(values) / math.sqrt(len(values))
    return f"{statistics.mean(values):z.2f} ± {half:.2f}"


def trained(runs, key):
    return [run["sides"][0]["trained"][key] for run in runs]


def details(runs):
    """Whatever the runs measured, beside the score."""
    first, facts = runs[0]["sides"][0]["trained"], []
    if "success" in first:
        facts.append(f"success {interval(trained(runs, 'success'))}")
    if "seen" in runs[0]:
        facts.append(
            f"on its training levels {interval([run['seen']['trained']['success'] for run in runs])}"
        )
    for side in range(2) if len(runs[0]["sides"]) > 1 else ():
        counts = [
            sum(run["sides"][side]["trained"][key] for run in runs) for key in ("wins", "draws", "losses")
        ]
        facts.append("side {}: won {}, drew {}, lost {}".format(side, *counts))
    return "; ".join(facts)


def table(suite, results):
    if suite == "sensors":
        rows, columns = (list(dict.fromkeys(names)) for names in zip(*results, strict=True))
        scores = {cell: interval(trained(runs, "score")) for cell, runs in results.items()}
        lines = [
            ["Task", *columns],
            *([row, *(scores.get((row, each), "") for each in columns)] for row in rows),
        ]
    else:
        lines = [
            [
                "Run",
                "Target" if suite == "targets" else "With",
                "Budget",
                "Steps",
                "Score",
                "Aim",
                "Return",
                "Also",
            ]
        ]
        for cell, runs in results.items():
            steps = f"{statistics.mean(run['steps'] for run in runs):,.0f}"
            lines.append(
                [
                    *cell,
                    budget_of(runs[0]["config"]),
                    steps,
                    *(interval(trained(runs, key)) for key in ("score", "aim", "return")),
                    details(runs),
                ]
            )
    lines.insert(1, ["---"] * len(lines[0]))
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def draw(path, results):
    """A panel for each row, with the mean over seeds and their range. Self-play shows its Elo."""
    rows = list(dict.fromkeys(row for row, _ in results))
    wide = min(len(rows), 4)
    figure = Figure(
        figsize=(max(3.4 * wide, 6.4), 0.6 + 2.8 * math.ceil(len(rows) / wide)), layout="constrained"
    )
    panels = {
        row: figure.add_subplot(math.ceil(len(rows) / wide), wide, n + 1, title=row)
        for n, row in enumerate(rows)
    }
    colors = {column: f"C{n}" for n, column in enumerate(dict.fromkeys(column for _, column in results))}
    for (row, column), runs in results.items():
        axes, key = panels[row], "elo" if len(runs[0]["sides"]) > 1 else "aim"
        color = colors[column] if len(results) > len(rows) else "C0"
        for curve, style, label in (("log", "-", column), ("tested", "o--", f"{column}, as tested")):
            if all(run[curve] and run[curve][-1].get("episodes", 1) for run in runs):
                steps = np.linspace(
                    0, min(run["steps"] for run in runs), (POINTS if curve == "tested" else 40) + 1
                )
                values = np.array([_binned(run[curve], key, steps) for run in runs])
                axes.plot(steps[1:], values.mean(axis=0), style, color=color, label=label, markersize=3)
                axes.fill_between(
                    steps[1:], values.min(axis=0), values.max(axis=0), color=color, alpha=0.15, lw=0
                )
        for name in runs[0]["sides"][0].keys() - {"trained"} if key == "aim" else ():
            level = statistics.mean(run["sides"][0][name]["aim"] for run in runs)
            axes.axhline(level, color="gray", linestyle=":", linewidth=1)
        axes.set(xlabel="steps", ylabel="Elo" if key == "elo" else "aim", xlim=(0, None))
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.spines[["top", "right"]].set_visible(False)
        if len(results) > len(rows):
            axes.legend(frameon=False, fontsize="small")
    figure.supxlabel("Dotted lines are random and scripted play, as tested.", fontsize="small")
    with replacing(path) as partial:
        figure.savefig(partial, dpi=110)


def _binned(curve, key, edges):
    """A curve at the end of each bin. Each episode counts once, as rows have different numbers of them."""
    curve = [point for point in curve if point.get("episodes", 1)]
    steps, values = (np.array([point[name] for point in curve]) for name in ("steps", key))
    episodes = np.array([point.get("episodes", 1) for point in curve])
    groups = np.array_split(np.arange(len(steps)), min(len(steps), len(edges) - 1))
    bins = ([np.average(each[at], weights=episodes[at]) for at in groups] for each in (steps, values))
    return np.interp(edges[1:], *bins)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("suite", nargs="?", choices=SUITES, default="sensors")
    parser.add_argument(
        "--only", "--tasks", nargs="+", default=[""], metavar="ROW[/COLUMN]", help="how they start"
    )
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--steps", type=int, help="in each run, in place of the suite's budget")
    parser.add_argument("--results", type=Path, default=Path("results/learning"), help="a folder")
    parser.add_argument(
        "--report", action="store_true", help="train nothing, and show what is measured so far"
    )
    args = parser.parse_args()
    torch.set_num_threads(1)
    args.results.mkdir(parents=True, exist_ok=True)
    cells = {
        cell: given
        for cell, given in SUITES[args.suite]().items()
        if "/".join(cell).startswith(tuple(args.only))
    }
    results = {cell: [] for cell in cells}
    for seed, cell in itertools.product(args.seeds, cells):
        whole = config.completed(
            config.merged(cells[cell], {"seed": seed} | ({"steps": args.steps} if args.steps else {}))
        )
        name = f"{args.suite} / {' / '.join(cell)} / {budget_of(whole)} / seed {seed}"
        path = args.results / (re.sub(r"\W+", "-", name) + ".json")
        result = json.loads(path.read_text()) if path.exists() else None
        if result is None or result["config"] != whole:  # the defaults may have changed since
            if args.report:
                continue
            result = measure(whole, args.suite in ("curriculum", "levels"), path.with_suffix(".zip"))
            with replacing(path) as partial:
                partial.write_text(json.dumps(result))
            print(
                f"{name}: {interval(trained([result], 'score'))} in {result['cpu_seconds']} CPU s", flush=True
            )
        results[cell].append(result)
    results = {cell: runs for cell, runs in results.items() if runs}
    if not results:
        parser.exit(1, "There is nothing to show: no cell matches --only, or none is measured yet.\n")
    seeds = sorted({len(runs) for runs in results.values()})
    print(f"\n{table(args.suite, results)}\n\nSeeds in a cell: {' or '.join(map(str, seeds))}")
    draw(args.results / f"{args.suite}.png", results)


if __name__ == "__main__":
    main()
