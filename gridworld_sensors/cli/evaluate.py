"""Measure a policy's return, beside the random and scripted ones."""

import argparse

from gridworld_sensors.cli import arguments
from gridworld_sensors.policies.model import ModelPolicy
from gridworld_sensors.training import evaluation
from gridworld_sensors.training.setup import Setup


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_environment(parser)
    arguments.add_policy(parser)
    arguments.add_players(parser)
    arguments.add_team(parser)
    arguments.add_episodes(parser, evaluation.EPISODES)


def run(args: argparse.Namespace) -> None:
    policy = arguments.policy(args.policy)
    setup = Setup(*arguments.environment(args, policy))
    models = {"trained": policy} if isinstance(policy, ModelPolicy) else {}
    print(evaluation.table(evaluation.compare(setup, models, args.episodes, args.seed)))
