"""The `gridworld-sensors` command.

Each subcommand is a module here with a one-line docstring, `add_arguments(parser)` and `run(args)`.
A module imports anything slow or optional inside `run`, so that `--help` is quick and needs no extra.
"""

import argparse
import importlib
import sys
from collections.abc import Sequence
from importlib.metadata import version

import gymnasium as gym

from gridworld_sensors.task_scripts import script_line

__all__ = ["main"]

COMMANDS = ["list", "train", "evaluate", "compare", "export", "play", "record", "connect"]

# What bad input raises. Anything else is a fault in the program, and keeps its traceback.
USER_ERRORS = (ValueError, TypeError, OSError, ModuleNotFoundError, gym.error.Error)


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return the exit status."""
    args = _parser().parse_args(_command_first(sys.argv[1:] if argv is None else argv))
    try:
        return args.run(args) or 0
    except USER_ERRORS as error:
        if args.traceback:
            raise
        line = script_line(error)
        print(f"gridworld-sensors: error: {f'{line}: ' if line else ''}{error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="gridworld-sensors", description="Unity ML-Agents' sensors for Gymnasium, without Unity."
    )
    parser.add_argument("--version", action="version", version=version("gridworld-sensors"))
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name in COMMANDS:
        module = importlib.import_module(f"{__name__}.{name}")
        command = commands.add_parser(
            name, help=module.__doc__, description=module.__doc__, allow_abbrev=False
        )
        module.add_arguments(command)
        command.add_argument("--traceback", action="store_true", help="show where an error was raised")
        command.set_defaults(run=module.run)
    return parser


def _command_first(argv: Sequence[str]) -> Sequence[str]:
    """`mlagents-learn --env PROGRAM --env-args connect ENV` puts its own flags ahead of the command."""
    if "--mlagents-port" not in argv or "connect" not in argv:
        return argv
    start = argv.index("connect")
    return [*argv[start:], *argv[:start]]
