"""PPO's score on each task with each sensor, from random (0) to scripted (1).

    python benchmarks/learning.py

Each run has the settings of `gridworld-sensors train` and a fixed number of steps, on one core. Results are
saved as they come, so the command resumes where it stopped. Delete the results file to start again.
"""

import argparse
import contextlib
import itertools
import json
import statistics
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from gridworld_sensors import registration
from gridworld_sensors.policies.model import ModelPolicy
from gridworld_sensors.training import evaluation, folder, ppo
from gridworld_sensors.training.setup import Setup

TASKS = ["FoodCollector", "GridWorld", "PushBlock", "Sorter", "Tag"]
COLUMNS = ["camera", "entities", "grid", "all"]
FLATTENED = "entities, flattened"  # by stable-baselines3's own extractor; measured on Sorter alone


def sensors_of(task, column):
    """One sensor, with the task's vectors beside it."""
    vectors = ["goal", "state"] if task == "GridWorld" else ["state"]
    return None if column == "all" else [column.partition(",")[0], *vectors]


def measure(task, column, seed, steps):
    setup = Setup(registration.resolve(task)[0], {"sensors": sensors_of(task, column)})
    with contextlib.closing(ppo.make_worlds(setup, seed)) as venv, TemporaryDirectory() as scratch:
        model = ppo.make_model(venv, seed, encoders=column != FLATTENED)
        start = time.process_time()
        ppo.learn(model, ppo.Budget(steps=steps))
        seconds = time.process_time() - start
        folder.save_model(Path(scratch), model)
        policy = ModelPolicy(Path(scratch, folder.MODEL))
    returns = evaluation.compare(setup, {"trained": policy}, evaluation.EPISODES, seed)
    means = {name: float(each.mean()) for name, each in returns.items()}
    return {"score": evaluation.score(returns, "trained"), "returns": means, "cpu_seconds": round(seconds, 1)}


def cell(runs):
    """The mean over seeds, then the lowest and the highest."""
    scores = [run["score"] for run in runs]
    if len(scores) < 2:
        return f"{scores[0]:.2f}" if scores else ""
    return f"{statistics.mean(scores):.2f} ({min(scores):.2f} to {max(scores):.2f})"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=TASKS)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1])
    parser.add_argument("--steps", type=int, default=200_000, help="in each run")
    parser.add_argument("--results", type=Path, default=Path("results/learning.json"))
    args = parser.parse_args()
    torch.set_num_threads(1)
    args.results.parent.mkdir(parents=True, exist_ok=True)
    results = json.loads(args.results.read_text()) if args.results.exists() else {}

    def run(task, column, seed):
        key = f"{task} / {column} / {args.steps} steps / seed {seed}"
        if key not in results:
            results[key] = measure(task, column, seed, args.steps)
            partial = args.results.with_suffix(".partial")
            partial.write_text(json.dumps(results, indent=1))
            partial.replace(args.results)
            print(f"{key}: {results[key]['score']:.2f} in {results[key]['cpu_seconds']} CPU s", flush=True)
        return results[key]

    cells = {(task, column): [] for task in args.tasks for column in [*COLUMNS, FLATTENED]}
    for seed, (task, column) in itertools.product(args.seeds, cells):
        if column != FLATTENED or task == "Sorter":
            cells[task, column].append(run(task, column, seed))
    print(f"\n| Task | {' | '.join([*COLUMNS, FLATTENED])} |\n{'|---' * (len(COLUMNS) + 2)}|")
    for task in args.tasks:
        row = [cell(cells[task, column]) for column in [*COLUMNS, FLATTENED]]
        print(f"| {task} | {' | '.join(row)} |")


if __name__ == "__main__":
    main()
