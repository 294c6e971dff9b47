"""Write the viewer's picture to a GIF or a PNG, with no display."""

import argparse

from gridworld_sensors import viewer
from gridworld_sensors.cli import arguments, play


def add_arguments(parser: argparse.ArgumentParser) -> None:
    play.add_viewing(parser, f"{arguments.POLICIES} (default: scripted, or random if there is no script)")
    parser.add_argument(
        "--out", required=True, metavar="FILE", help="a .gif of every step, or a .png of the last"
    )
    parser.add_argument(
        "--steps", type=arguments.whole(low=0), metavar="N", help="(default: 100 for a GIF, 20 for a PNG)"
    )


def run(args: argparse.Namespace) -> None:
    env, policy = play.make(args)
    with env:
        path = viewer.record(env, args.out, policy, steps=args.steps, seed=args.seed, size=args.size)
    print(f"Wrote {path}.")
