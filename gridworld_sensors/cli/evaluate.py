"""Measure how well a policy meets a task's aim, beside the random and scripted ones."""

import argparse
import json
from pathlib import Path
from typing import Any

from gridworld_sensors.cli import arguments
from gridworld_sensors.experiments import tables
from gridworld_sensors.experiments.comparison import Comparison, Group, kind_of, measure_of
from gridworld_sensors.experiments.conditions import evaluate_at
from gridworld_sensors.experiments.points import label_of, points_of
from gridworld_sensors.files import require_folder
from gridworld_sensors.training.evaluation import Table
from gridworld_sensors.training.folder import save_text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_environment(parser, seed_default="the run's, or 0", required=False)
    parser.add_argument("--policy", help=f"who plays: {arguments.POLICIES} (default: scripted)")
    arguments.add_players(parser)
    arguments.add_scoring(parser, "the run's, or ")
    parser.add_argument("--sample", action="store_true", help="a model samples its actions")
    parser.add_argument("--json", type=Path, metavar="FILE", help="write the table and each episode there")
    arguments.add_sweep(parser, "evaluate")
    arguments.add_reports(parser)


def run(args: argparse.Namespace) -> None:
    config, policy = arguments.config_and_policy(args)
    config.pop("evaluation", None)
    config |= {"policy": policy, "episodes": args.episodes, "sample": args.sample}
    points = points_of(over := arguments.swept(args))
    if args.out and not over:
        raise ValueError("--out is for the curve of a --sweep. For one table, use --json.")
    for path in args.out:
        kind_of(path)
    if args.json:
        require_folder(args.json)
    found, rows = [], []
    for point in points:
        table = evaluate_at(point, config)
        print(f"{tables.printable(label_of(point))}:\n{table}\n" if over else table, flush=True)
        rows.append(table.get("trained") or table.get(policy or "scripted") or table["random"])
        found += [{"settings": point} | _data(table)] if args.json else []
    if args.json:
        save_text(args.json, json.dumps(found if over else found[0], indent=2) + "\n")
    for path in args.out:
        measure = measure_of(rows, None if "trained" in table else "aim")
        groups = [Group(point, [row[measure]]) for point, row in zip(points, rows, strict=True)]
        Comparison(groups, measure, swept=next(iter(over))).save(path)


def _data(table: Table) -> dict[str, Any]:
    sides = {side: _data(each) for side, each in table.sides.items()}
    return {"results": table, "episodes": table.episodes} | ({"sides": sides} if sides else {})
