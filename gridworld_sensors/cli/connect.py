"""Let Unity ML-Agents' trainer, mlagents-learn, drive an environment."""

import argparse
import contextlib
import os
import re
import traceback
from collections.abc import Iterator

from gridworld_sensors import limits
from gridworld_sensors.cli import arguments
from gridworld_sensors.rollout import seeds
from gridworld_sensors.rules.parameters import Uniform
from gridworld_sensors.training.setup import setup_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_environment(parser, seed_default="the trainer's")
    arguments.add_other(parser)
    parser.add_argument("--host", default="127.0.0.1", help="where the trainer runs (default: %(default)s)")
    parser.add_argument(
        "--port",
        "--mlagents-port",
        type=arguments.whole(limit=65_535),
        default=5004,
        metavar="N",
        help="the trainer's port (default: %(default)s)",
    )
    parser.add_argument(
        "--wait", type=float, default=30, metavar="SECONDS", help="for a trainer (default: %(default)s)"
    )
    parser.add_argument(
        "--worlds",
        type=arguments.whole(limit=limits.WORLDS),
        metavar="N",
        help="how many to run (default: the trainer's --num-areas, or 1)",
    )
    parser.add_argument(
        "--png", action="store_true", help="send pictures, and grids with values from 0 to 1, as PNG"
    )
    parser.add_argument(
        "--rename",
        type=arguments.assignment,
        action="append",
        default=[],
        metavar="BEHAVIOUR=NAME",
        help="serve a behaviour under the name that the trainer's configuration has for it; may be repeated",
    )
    # What `mlagents-learn --env` gives any program that it starts
    parser.add_argument("-logFile", dest="log", help=argparse.SUPPRESS)
    parser.add_argument("-nographics", "-batchmode", action="store_true", help=argparse.SUPPRESS)


def run(args: argparse.Namespace) -> None:
    os.environ.setdefault("GRPC_VERBOSITY", "ERROR")  # or gRPC logs the trainer's orderly goodbye
    with _logged(args.log) if args.log else contextlib.nullcontext():
        from gridworld_sensors.adapters.mlagents import connect

        setup = setup_of(arguments.config(args))
        keywords = {**setup.keywords, **{name: Uniform(**ends) for name, ends in setup.parameters.items()}}
        link = {name: getattr(args, name) for name in ("host", "port", "wait", "worlds", "seed", "png")}
        if args.seed is not None:
            link["seed"] = seeds.stream(args.seed, "training", _copy_number(args.log))
        connect(setup.env_id, **link, behaviour_names=dict(args.rename), **keywords)


def _copy_number(log: str | None) -> int:
    """Under `--num-envs` all copies get the same arguments, and only the name of the log tells them apart."""
    numbered = re.search(r"Player-(\d+)\.log$", log or "")
    return int(numbered[1]) if numbered else 0


@contextlib.contextmanager
def _logged(path: str) -> Iterator[None]:
    """The trainer discards the output of a program that it starts, so messages and errors go to its log."""
    with open(path, "a", encoding="utf-8") as log, contextlib.redirect_stdout(log):
        try:
            yield
        except Exception:
            traceback.print_exc(file=log)
            raise
