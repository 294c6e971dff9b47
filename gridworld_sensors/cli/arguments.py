"""The arguments that commands share, and the configuration that they stand for."""

import argparse
import dataclasses
import json
from collections.abc import Callable
from typing import Any

from gridworld_sensors import validation
from gridworld_sensors.rules.parameters import Uniform
from gridworld_sensors.training import evaluation, results
from gridworld_sensors.training.setup import ALSO_KEYWORDS, setup_of

POLICIES = "scripted, random or the path of a run or a model.zip"


def add_environment(
    parser: argparse.ArgumentParser, seed_default: str | None = None, required: bool = True
) -> None:
    """ENV, --sensors, --continuous, --set and --seed, which is None if `seed_default` describes it."""
    parser.add_argument(
        "env",
        nargs=None if required else "?",
        metavar="ENV",
        help="a name such as FoodCollector, a full id, a scene file or a task script; a model knows its own",
    )
    parser.add_argument(
        "--sensors", type=_names, metavar="A,B", help="the sensors to use (default: the task's usual ones)"
    )
    parser.add_argument("--continuous", action="store_true", default=None, help="use continuous actions")
    parser.add_argument(
        "--set",
        type=assignment,
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="a keyword, a parameter or a sensor's setting, such as food=10, the range level=0..99 or "
        "entities.noise=0.1; may be repeated",
    )
    seed = None if seed_default else 0
    parser.add_argument(
        "--seed", type=whole(low=0), default=seed, metavar="N", help=f"(default: {seed_default or seed})"
    )


def add_players(parser: argparse.ArgumentParser) -> None:
    """--player and --other, for tasks with several agents."""
    parser.add_argument(
        "--player",
        metavar="BEHAVIOUR",
        help="the behaviour, or BEHAVIOUR/TEAM, to control (default: the task's)",
    )
    add_other(parser)


def add_other(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--other",
        type=assignment,
        action="append",
        default=[],
        metavar="BEHAVIOUR=POLICY",
        help=f"who plays a behaviour or BEHAVIOUR/TEAM: {POLICIES}; may be repeated (default: scripted)",
    )


def add_scoring(parser: argparse.ArgumentParser, default: str = "") -> None:
    """--team and --episodes, for the commands that end with a table."""
    parser.add_argument(
        "--team", action=argparse.BooleanOptionalAction, help="one policy plays all the player's agents"
    )
    parser.add_argument(
        "--episodes",
        type=whole(),
        metavar="N",
        help=f"to evaluate on (default: {default}{evaluation.EPISODES})",
    )


def config(args: argparse.Namespace) -> dict[str, Any]:
    """What the shared arguments say, in the form of a --config file."""
    flags = {name: getattr(args, name, None) for name in ("env", "seed", *ALSO_KEYWORDS)}
    tables: dict[str, Any] = {"other": dict(args.other), "keywords": {}, "parameters": {}}
    for key, text in args.set:
        ends = [_value(end) for end in text.split("..")]
        if len(ends) == 2 and all(isinstance(end, int | float) for end in ends):
            tables["parameters"][key] = dataclasses.asdict(Uniform(*ends))
        else:
            tables["keywords"][key] = _value(text)
    if getattr(args, "episodes", None):
        tables["evaluation"] = {"episodes": args.episodes}
    return {key: value for key, value in (flags | tables).items() if value not in (None, {})}


def config_and_policy(args: argparse.Namespace) -> tuple[dict[str, Any], str | None]:
    """A run's folder or a model's file may stand in the place of ENV, and is then the --policy."""
    given = config(args)
    if not args.policy and results.is_model(args.env):
        return given, given.pop("env")
    return given, args.policy


def environment(args: argparse.Namespace) -> tuple[str, dict[str, Any]]:
    """The id and keywords for `gym.make_vec`, with the ranges of parameters among the keywords."""
    setup = setup_of(config(args))
    return setup.env_id, dict(setup.keywords) | {
        name: Uniform(**ends) for name, ends in setup.parameters.items()
    }


def whole(low: int = 1, limit: int = 2**31 - 1) -> Callable[[str], int]:
    """An argparse type for whole numbers in a range."""

    def parse(text: str) -> int:
        value = _value(text)
        if isinstance(value, float) and value.is_integer():  # such as 1e6
            value = int(value)
        try:
            return validation.whole("it", value, limit, low)
        except (TypeError, ValueError) as error:
            raise argparse.ArgumentTypeError(error) from None

    return parse


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def assignment(text: str) -> tuple[str, str]:
    """An argparse type for NAME=VALUE."""
    key, equals, value = text.partition("=")
    if not (key and equals):
        raise argparse.ArgumentTypeError(f"expected NAME=VALUE, not {text!r}")
    return key, value


def _value(text: str) -> Any:
    """A number, list or truth value where the text spells one, and otherwise the text."""
    try:
        return json.loads({"True": "true", "False": "false", "None": "null"}.get(text, text))
    except json.JSONDecodeError:
        return text
