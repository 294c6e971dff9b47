"""Compare runs by the settings in which they differ, with intervals over their seeds."""

import argparse
from pathlib import Path

from gridworld_sensors.cli import arguments
from gridworld_sensors.experiments.compare import compare
from gridworld_sensors.experiments.comparison import AXES, kind_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("runs", nargs="+", type=Path, metavar="DIR", help="a run, or a folder of runs")
    parser.add_argument("--measure", metavar="COLUMN", help="of the runs' tables (default: score, or aim)")
    parser.add_argument("--axis", choices=AXES, default=AXES[0], help="of the curves (default: steps)")
    arguments.add_reports(parser)
    arguments.add_sweep(parser, "evaluate every model again")
    parser.add_argument("--episodes", type=arguments.whole(), metavar="N", help="evaluate again, on so many")
    parser.add_argument("--sample", action="store_true", help="evaluate again, with sampled actions")
    arguments.add_jobs(parser)


def run(args: argparse.Namespace) -> None:
    for path in args.out:
        kind_of(path)
    options = {name: getattr(args, name) for name in ("measure", "axis", "episodes", "sample", "jobs")}
    print(comparison := compare(args.runs, arguments.swept(args), **options))
    for path in args.out:
        comparison.save(path)
