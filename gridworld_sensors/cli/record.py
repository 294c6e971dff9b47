"""Write the viewer's picture to a GIF, an MP4 or a PNG, or episodes to a dataset, with no display."""

import argparse

from gridworld_sensors import viewer
from gridworld_sensors.cli import arguments, viewer_arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    viewer_arguments.add_arguments(
        parser, f"{arguments.POLICIES} (default: scripted, or random if there is no script)"
    )
    parser.add_argument("--out", metavar="FILE", help="a .gif or .mp4 of every step, or a .png of the last")
    parser.add_argument(
        "--steps", type=arguments.whole(low=0), metavar="N", help="(default: 100, or 20 for a PNG)"
    )
    parser.add_argument(
        "--episodes",
        type=arguments.whole(),
        metavar="N",
        help="stop after so many (default: 10 for a dataset with no picture)",
    )
    parser.add_argument("--world-only", action="store_true", help="leave out all but the world and its score")


def run(args: argparse.Namespace) -> None:
    with viewer_arguments.opened(args, None) as (env, policy, dataset):
        path = viewer.record(
            env,
            args.out,
            policy,
            steps=args.steps,
            seed=args.seed,
            size=args.size,
            world_only=args.world_only,
            dataset=dataset,
            episodes=args.episodes,
        )
    if path:
        print(f"Wrote {path}.")
