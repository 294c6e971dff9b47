"""Train an agent with PPO, and save its model, its learning curve and a GIF."""

import argparse
from pathlib import Path

from gridworld_sensors import validation
from gridworld_sensors.cli import arguments
from gridworld_sensors.training.setup import Setup

SECONDS = 120


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_environment(parser)
    budget = parser.add_mutually_exclusive_group()
    budget.add_argument(
        "--seconds",
        type=float,
        default=SECONDS,
        metavar="N",
        help=f"train for this long (default: {SECONDS})",
    )
    budget.add_argument(
        "--steps",
        type=arguments.whole(limit=2**60),
        metavar="N",
        help="train for this many steps, repeatably",
    )
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="where to save (default: a new folder in runs)"
    )
    parser.add_argument("--overwrite", action="store_true", help="replace an earlier run in --out")
    arguments.add_players(parser)
    arguments.add_team(parser)
    arguments.add_episodes(parser)


def run(args: argparse.Namespace) -> None:
    seconds = None if args.steps else validation.positive("--seconds", args.seconds)
    if args.overwrite and not args.out:
        raise ValueError("--overwrite needs --out, to say which run to replace")
    setup = Setup(*arguments.environment(args))
    validation.require_extra("train", "stable_baselines3", "tqdm", "matplotlib")
    from gridworld_sensors.training import ppo, run

    run.train(setup, ppo.Budget(seconds, args.steps), args.seed, args.episodes, args.out, args.overwrite)
