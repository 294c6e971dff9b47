"""Play an environment in a window, and see what its agents see."""

import argparse

from gridworld_sensors import viewer
from gridworld_sensors.cli import arguments, viewer_arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    viewer_arguments.add_arguments(parser, f"keyboard, {arguments.POLICIES} (default: keyboard)")


def run(args: argparse.Namespace) -> None:
    with viewer_arguments.opened(args, "keyboard") as (env, policy, dataset):
        viewer.play(env, policy, seed=args.seed, size=args.size, dataset=dataset)
