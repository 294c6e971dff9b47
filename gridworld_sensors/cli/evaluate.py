"""Measure how well a policy meets a task's aim, beside the random and scripted ones."""

import argparse

from gridworld_sensors.cli import arguments
from gridworld_sensors.training import results


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_environment(parser, seed_default="the run's, or 0", required=False)
    parser.add_argument("--policy", help=f"who plays: {arguments.POLICIES} (default: scripted)")
    arguments.add_players(parser)
    arguments.add_scoring(parser, "the run's, or ")
    parser.add_argument(
        "--sample", action="store_true", help="sample a model's actions (default: the likeliest)"
    )


def run(args: argparse.Namespace) -> None:
    config, policy = arguments.config_and_policy(args)
    config.pop("evaluation", None)
    print(results.evaluate(policy=policy, episodes=args.episodes, sample=args.sample, **config))
