"""Measure how well a policy meets a task's aim, beside the random and scripted ones."""

import argparse

from gridworld_sensors.cli import arguments
from gridworld_sensors.policies.model import ModelPolicy
from gridworld_sensors.policies.simple import as_policy
from gridworld_sensors.training import evaluation


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_environment(parser)
    parser.add_argument(
        "--policy", default="scripted", help=f"who plays: {arguments.POLICIES} (default: %(default)s)"
    )
    arguments.add_players(parser)
    arguments.add_team(parser)
    arguments.add_episodes(parser)


def run(args: argparse.Namespace) -> None:
    policy = as_policy(args.policy)
    models = {"trained": policy} if isinstance(policy, ModelPolicy) else {}
    played = evaluation.contest(arguments.setup(args, policy), models, args.episodes, args.seed)
    print(evaluation.table(evaluation.summary(played)))
