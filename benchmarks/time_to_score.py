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
from collections.abc import Sequence
from pathlib import Path

from timing import print_head, print_row, write_table

HERE = Path(__file__).resolve().parent.parent
SIDES = "this", "other"
UNIT = {"env": "Tag", "steps": 100_000, "sensors": ["entities", "state"], "evaluation": {"episodes": 1}}
UNSHAPED = {"keywords": {"shaping": 0}}
MEMORY = {"sensors": [{"name": "entities", "memory": 200, "range": 24}, "state"]}
CRITIC = {"team": True, "critic_sensors": ["world"]}
FOUR = {"sensors": ["camera", "grid", "entities", "state"]}
LONG = 8  # units. A longer run of the other checkout takes its first seed alone
# By name: the units of a run here and of one there, if any, and the settings.
ROWS = {
    "FoodCollector": (1.3, 2.6, {"env": "FoodCollector"}),
    "Tag, no shaping": (2.5, 5, {"env": "Tag", "sensors": ["entities", "state"], **UNSHAPED}),
    "PushBlock, no shaping": (2.5, 5, {"env": "PushBlock", "sensors": ["entities", "state"], **UNSHAPED}),
    "Hallway, a buffer's memory": (2, None, {"env": "Hallway", **MEMORY}),
    "Hallway, recurrent": (8, 8, {"env": "Hallway", "algorithm": {"name": "RecurrentPPO"}}),
    "Dodge": (16, 16, {"env": "Dodge"}),
    "Soccer, self-play": (60, 60, {"env": "Soccer", "self_play": {}}),
    "LaserCollector": (1.5, 6, {"env": "LaserCollector"}),
    "DungeonEscape, team": (0.6, 1.2, {"env": "DungeonEscape", "team": True}),
    "Sorter": (0.8, 3.2, {"env": "Sorter"}),
    "GridWorld": (0.5, 2, {"env": "GridWorld"}),
    "KeyDoor": (4, 8, {"env": "KeyDoor"}),
    "Balloons": (0.4, 0.8, {"env": "docs/tutorial.md"}),
    "Harvest": (0.5, 1, {"env": "envs/harvest.py"}),
    "CaptureTheFlag": (10, 20, {"env": "envs/capture_the_flag.py"}),
    "FoodCollector, grid": (2, 2, {"env": "FoodCollector", "sensors": ["grid", "state"]}),
    "FoodCollector, camera": (3, 3, {"env": "FoodCollector", "sensors": ["camera", "state"]}),
    "FoodCollector, four sensors": (16, 16, {"env": "FoodCollector", **FOUR}),
    "Tag, team": (1.2, None, {"env": "Tag", "team": True}),
    "Tag, team, critic": (1.2, None, {"env": "Tag", **CRITIC}),
    "DungeonEscape, team, critic": (0.6, None, {"env": "DungeonEscape", **CRITIC}),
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
                its_seeds = options.other_seeds[: 1 if theirs and theirs > LONG else None]
                turns = [("this", here, ours, options.seeds), ("other", other, theirs, its_seeds)]
                for side, checkout, units, seeds in turns:
                    out = folder(options.out, row, side) / str(seed)
                    if units and seed in seeds and not (out / "unit.json").exists():
                        unit = unit or other.train(options.out / "unit", UNIT)["seconds"]
                        checkout.train(out, settings | {"seed": seed, "seconds": units * unit})
                        (out / "unit.json").write_text(json.dumps(unit))


def runs(place: Path) -> list[Path]:
    return sorted((file.parent for file in place.glob("*/unit.json")), key=lambda run: int(run.name))


def cells(out: Path, row: str, side: str) -> tuple[str, str, str]:
    """The budget, each seed's score with what else its game counts, and their median."""
    results = [
        json.loads((run / "settings.json").read_text())["results"] for run in runs(folder(out, row, side))
    ]
    if not (trained := [each["trained"] for each in results]):
        return "", "", ""
    text = ", ".join(f"{each['score']:z.2f}" for each in trained)
    if row.startswith("Hallway"):
        text += "; success " + ", ".join(f"{each['success']:.2f}" for each in trained)
    if row.startswith("Soccer"):
        text += "; won to lost " + ", ".join(f"{each['wins']}:{each['losses']}" for each in trained)
    median = statistics.median(each["score"] for each in trained)
    return f"{ROWS[row][SIDES.index(side)]:g}", text, f"{median:z.2f}"


def rows_in(out: Path, sides: Sequence[str]) -> list[str]:
    return [row for row in ROWS if any(runs(folder(out, row, side)) for side in sides)]


def unit_line(out: Path) -> str:
    units = [json.loads(file.read_text()) for file in out.glob("*/*/*/unit.json")]
    return f"A unit took {min(units):.1f} to {max(units):.1f} seconds."


def draw(out: Path, sides: Sequence[str], file: Path) -> None:
    """Each run's curve: blue for this checkout, and grey for the other."""
    from matplotlib.figure import Figure

    rows = rows_in(out, sides)
    lines = (len(rows) + 3) // 4
    figure = Figure(figsize=(11, 1.9 * lines), layout="constrained")
    for place, row in enumerate(rows):
        axes = figure.add_subplot(lines, 4, place + 1)
        axes.set_title(row, fontsize=10)
        axes.spines[["top", "right"]].set_visible(False)
        for side, color in zip(sides, ("C0", "C7"), strict=False):
            for run in runs(folder(out, row, side)):
                unit = json.loads((run / "unit.json").read_text())
                log = [r for r in csv.DictReader((run / "progress.csv").read_text().splitlines()) if r["aim"]]
                times, aims = [float(r["seconds"]) / unit for r in log], [float(r["aim"]) for r in log]
                axes.plot(times, aims, ".-", color=color, linewidth=1, markersize=2)
        axes.set_xlim(left=0)
    figure.supxlabel("units of time; each line is a seed", fontsize=10)
    figure.supylabel("aim while training", fontsize=10)
    figure.savefig(file, dpi=80)


def report(out: Path) -> None:
    print(unit_line(out))
    print_head("Run", "Units", "Score, by seed", "Median", "The other's units", "Its score", "Its median")
    for row in rows_in(out, SIDES):
        print_row(row, *(text for side in SIDES for text in cells(out, row, side)))
    draw(out, SIDES, out / "curves.png")


def write(out: Path) -> None:
    lines = [print_head("Run", "Units", "Score, by seed", "Median")]
    lines += [print_row(row, *cells(out, row, "this")) for row in rows_in(out, ["this"])]
    write_table(HERE / "docs/learning.md", "scores", "\n".join([*lines, "", f"*{unit_line(out)}*"]))
    draw(out, ["this"], HERE / "docs/images/learning.png")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path, help="a checkout of another version")
    parser.add_argument("--seeds", type=int, nargs="*", default=[1, 2, 3, 4, 5])
    parser.add_argument("--other-seeds", type=int, nargs="*", default=[1, 2, 3], help="the other's")
    parser.add_argument("--only", nargs="+", choices=ROWS, default=list(ROWS), metavar="ROW")
    parser.add_argument(
        "--out", type=lambda name: Path(name).resolve(), default=HERE / "results/time_to_score"
    )
    parser.add_argument("--write", action="store_true", help="put this checkout's runs in docs/learning.md")
    options = parser.parse_args()
    measure(options)
    report(options.out)
    if options.write:
        write(options.out)


if __name__ == "__main__":
    main()
