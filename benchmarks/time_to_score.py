"""What `train` scores with its defaults in a given time, here and in a checkout of another version.

A unit of time is what the other takes for 100,000 steps of Tag on `entities` and `state`. It is measured
again before each seed. All times are CPU times of the training alone. Runs are kept in --out, so the command
goes on where it stopped. It prints every run that is there, and draws their curves.
"""

import argparse
import contextlib
import csv
import io
import json
import os
import re
import statistics
import subprocess
import sys
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent.parent
UNIT = {"env": "Tag", "steps": 100_000, "sensors": ["entities", "state"], "evaluation": {"episodes": 1}}
UNSHAPED = {"keywords": {"shaping": 0}}
MEMORY = {"sensors": [{"name": "entities", "memory": 200, "range": 24}, "state"]}
CRITIC = {"team": True, "critic_sensors": ["world"]}
FOUR = {"sensors": ["camera", "grid", "entities", "state"]}
# By name: the units of a run here and of one there, if any, and the settings.
ROWS = {
    "FoodCollector": (1.3, 2.6, {"env": "FoodCollector"}),
    "Tag, no shaping": (2.5, 5, {"env": "Tag", "sensors": ["entities", "state"], **UNSHAPED}),
    "PushBlock, no shaping": (2.5, 5, {"env": "PushBlock", "sensors": ["entities", "state"], **UNSHAPED}),
    "Hallway, a buffer's memory": (2, None, {"env": "Hallway", **MEMORY}),
    "Hallway, recurrent": (8, 8, {"env": "Hallway", "algorithm": {"name": "RecurrentPPO"}}),
    "Dodge": (16, 16, {"env": "Dodge"}),
    "Soccer, self-play": (60, 60, {"env": "Soccer", "self_play": {}}),
    "LaserCollector": (1.5, 3, {"env": "LaserCollector"}),
    "DungeonEscape, team": (1.2, 2.4, {"env": "DungeonEscape", "team": True}),
    "Sorter": (0.8, 1.6, {"env": "Sorter"}),
    "GridWorld": (0.5, 1, {"env": "GridWorld"}),
    "KeyDoor": (4, 8, {"env": "KeyDoor"}),
    "Balloons": (1.5, 3, {"env": "docs/tutorial.md"}),
    "Harvest": (1, 2, {"env": "envs/harvest.py"}),
    "CaptureTheFlag": (10, 20, {"env": "envs/capture_the_flag.py"}),
    "FoodCollector, grid": (2, 2, {"env": "FoodCollector", "sensors": ["grid", "state"]}),
    "FoodCollector, camera": (3, 3, {"env": "FoodCollector", "sensors": ["camera", "state"]}),
    "FoodCollector, four sensors": (16, 16, {"env": "FoodCollector", **FOUR}),
    "Tag, team": (1.2, None, {"env": "Tag", "team": True}),
    "Tag, team, critic": (1.2, None, {"env": "Tag", **CRITIC}),
    "DungeonEscape, team, critic": (1.2, None, {"env": "DungeonEscape", **CRITIC}),
}


def work() -> None:
    """Train as each line of the input says, with the checkout that is the working folder."""
    time.perf_counter = time.process_time  # the clock of a run's budget
    import tomli_w

    import gridworld_sensors as gs
    from gridworld_sensors import cli

    for line in sys.stdin:
        name, settings = json.loads(line)
        out = Path(name)
        out.mkdir(parents=True, exist_ok=True)
        if settings["env"].endswith(".md"):
            blocks = re.findall(r"```python\n(.*?)```", Path(settings["env"]).read_text("utf-8"), re.DOTALL)
            script = out.parent / "balloons.py"
            script.write_text(next(block for block in blocks if "gs.register" in block), "utf-8")
            settings["env"] = str(script)
        elif settings["env"].endswith(".py"):
            settings["env"] = str(Path(settings["env"]).resolve())
        with contextlib.redirect_stdout(io.StringIO()):
            if hasattr(gs, "train"):
                gs.train(out=out, overwrite=True, quiet=True, **settings)
            else:
                (file := out.with_suffix(".toml")).write_text(tomli_w.dumps(settings), "utf-8")
                if cli.main(["train", "--config", str(file), "--out", name, "--overwrite"]):
                    sys.exit(1)
        print("done", flush=True)


class Checkout:
    """One process for all of its runs, which spares each the imports."""

    def __init__(self, path: Path) -> None:
        self.process = subprocess.Popen(
            [sys.executable, "-c", "import time_to_score; time_to_score.work()"],
            cwd=path,
            env=os.environ | {"PYTHONPATH": os.pathsep.join([str(path), str(HERE / "benchmarks")])},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def train(self, out: Path, settings: dict) -> dict:
        print(json.dumps([str(out), settings]), file=self.process.stdin, flush=True)
        if not self.process.stdout.readline():
            sys.exit(f"the run in {out} failed")
        return json.loads((out / "settings.json").read_text())


def folder(out: Path, row: str, side: str) -> Path:
    return out / re.sub(r"\W+", "-", row) / side


def measure(options: argparse.Namespace) -> None:
    here, other = Checkout(HERE), Checkout(options.other.resolve())
    with here.process, other.process:
        for seed in sorted({*options.seeds, *options.other_seeds}):
            unit = None
            for row in options.only:
                ours, theirs, settings = ROWS[row]
                turns = [("this", here, ours, options.seeds), ("other", other, theirs, options.other_seeds)]
                for side, checkout, units, seeds in turns:
                    out = folder(options.out, row, side) / str(seed)
                    if units and seed in seeds and not (out / "unit.json").exists():
                        unit = unit or other.train(options.out / "unit", UNIT)["seconds"]
                        checkout.train(out, settings | {"seed": seed, "seconds": units * unit})
                        (out / "unit.json").write_text(json.dumps(unit))


def runs(place: Path) -> list[Path]:
    return sorted((file.parent for file in place.glob("*/unit.json")), key=lambda run: int(run.name))


def cell(place: Path) -> str:
    """Each seed's score, and what else its game counts."""
    scores, texts = [], []
    for run in runs(place):
        trained = json.loads((run / "settings.json").read_text())["results"]["trained"]
        scores.append(trained["score"])
        text = f"aim {trained['aim']:.2f}" if scores[-1] is None else f"{scores[-1]:z.2f}"
        if "Hallway" in place.parent.name:
            text += f" (success {trained['success']:.2f})"
        if "Soccer" in place.parent.name:
            text += f" (won {trained['wins']}, lost {trained['losses']})"
        texts.append(f"{run.name}: {text}")
    median = f"; median {statistics.median(scores):z.2f}" if len(scores) > 2 and None not in scores else ""
    return ", ".join(texts) + median


def report(out: Path) -> None:
    from matplotlib.figure import Figure
    from timing import print_head, print_row

    rows = [row for row in ROWS if any(runs(folder(out, row, side)) for side in ("this", "other"))]
    units = sorted({json.loads(file.read_text()) for file in out.glob("*/*/*/unit.json")})
    print(f"A unit took {', '.join(map(str, units))} s.")
    print_head("Run", "Units", "Score, by seed", "The other's units", "Its score")
    lines = (len(rows) + 3) // 4
    figure = Figure(figsize=(11, 2.1 * lines), layout="constrained")
    for place, row in enumerate(rows):
        axes, cells = figure.add_subplot(lines, 4, place + 1), []
        axes.set_title(row, fontsize=10)
        axes.spines[["top", "right"]].set_visible(False)
        for side, budget, color in zip(("this", "other"), ROWS[row], ("C0", "C7"), strict=False):
            text = cell(folder(out, row, side))
            cells += [f"{budget:g}" if text else "", text]
            for run in runs(folder(out, row, side)):
                unit = json.loads((run / "unit.json").read_text())
                log = [r for r in csv.DictReader((run / "progress.csv").read_text().splitlines()) if r["aim"]]
                times, aims = [float(r["seconds"]) / unit for r in log], [float(r["aim"]) for r in log]
                axes.plot(times, aims, ".-", color=color, linewidth=1, markersize=2)
        axes.set_xlim(left=0)
        print_row(row, *cells)
    figure.supxlabel(
        "units of time; each line is a seed, blue here and grey in the other checkout", fontsize=10
    )
    figure.supylabel("aim while training", fontsize=10)
    figure.savefig(out / "curves.png", dpi=80)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path, help="a checkout of another version")
    parser.add_argument("--seeds", type=int, nargs="*", default=[1, 2, 3, 4, 5])
    parser.add_argument("--other-seeds", type=int, nargs="*", default=[1], help="those of the other's runs")
    parser.add_argument("--only", nargs="+", choices=ROWS, default=list(ROWS), metavar="ROW")
    parser.add_argument(
        "--out", type=lambda name: Path(name).resolve(), default=HERE / "results/time_to_score"
    )
    options = parser.parse_args()
    measure(options)
    report(options.out)


if __name__ == "__main__":
    main()
