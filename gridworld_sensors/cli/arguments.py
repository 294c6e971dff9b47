"""The arguments that commands share, and the configuration that they stand for."""

import argparse
import dataclasses
import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from gridworld_sensors import validation
from gridworld_sensors.rules.parameters import Uniform
from gridworld_sensors.training import evaluation
from gridworld_sensors.training.evaluate import is_model
from gridworld_sensors.training.setup import ALSO_KEYWORDS

POLICIES = "scripted, random or the path of a run or a model.zip"
SENSOR_LISTS = "sensors", "critic_sensors"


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


def add_team(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--team", action=argparse.BooleanOptionalAction, help="one policy plays all the player's agents"
    )


def add_scoring(parser: argparse.ArgumentParser, default: str = "") -> None:
    """--team and --episodes, for the commands that end with a table."""
    add_team(parser)
    parser.add_argument(
        "--episodes",
        type=whole(),
        metavar="N",
        help=f"to evaluate on (default: {default}{evaluation.EPISODES})",
    )


def add_sweep(parser: argparse.ArgumentParser, verb: str) -> None:
    parser.add_argument(
        "--sweep",
        type=assignment,
        action="append",
        default=[],
        metavar="KEY=A,B",
        help=f"{verb} with each value, as in food=5,10 or sensors=grid+state,rays; several give every "
        "combination",
    )


def add_jobs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--jobs", type=whole(), default=1, metavar="N", help="processes at once (default: 1)")


def add_reports(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="a figure as .png, .pdf or .svg, or a table as .csv, .md or .tex; may be repeated",
    )


def swept(args: argparse.Namespace) -> dict[str, list[Any]]:
    """The values of each --sweep. A comma inside brackets or quotes does not part them."""
    over: dict[str, list[Any]] = {}
    for key, text in args.sweep:
        if key in over:
            raise ValueError(f"--sweep {key} is given twice. List its values together, as in {key}=A,B.")
        over[key], start, depth = [], 0, 0
        for mark in re.finditer(r'"(?:[^"\\]|\\.)*"|[][{},]|$', text):
            depth += (mark[0] in ("[", "{")) - (mark[0] in ("]", "}"))
            if not mark[0] or (mark[0] == "," and not depth):
                part, start = text[start : mark.start()].strip(), mark.end()
                if not part:
                    raise ValueError(f"--sweep {key}={text} has an empty value")
                value = _range(part) or _value(part)
                over[key].append(
                    value.split("+") if key in SENSOR_LISTS and isinstance(value, str) else value
                )
    return over


def config(args: argparse.Namespace) -> dict[str, Any]:
    """What the shared arguments say, in the form of a --config file."""
    flags = {name: getattr(args, name, None) for name in ("env", "seed", *ALSO_KEYWORDS)}
    tables: dict[str, Any] = {"other": dict(args.other), "keywords": {}, "parameters": {}}
    for key, text in args.set:
        if ends := _range(text):
            tables["parameters"][key] = ends
        else:
            tables["keywords"][key] = _value(text)
    if getattr(args, "episodes", None):
        tables["evaluation"] = {"episodes": args.episodes}
    return {key: value for key, value in (flags | tables).items() if value not in (None, {})}


def config_and_policy(args: argparse.Namespace) -> tuple[dict[str, Any], str | None]:
    """A run's folder or a model's file may stand in the place of ENV, and is then the --policy."""
    given = config(args)
    if not args.policy and is_model(args.env):
        return given, given.pop("env")
    return given, args.policy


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


def _range(text: str) -> dict[str, float] | None:
    ends = [_value(end) for end in text.split("..")]
    is_range = len(ends) == 2 and all(isinstance(end, int | float) for end in ends)
    return dataclasses.asdict(Uniform(*ends)) if is_range else None


def _value(text: str) -> Any:
    """A number, list or truth value where the text spells one, and otherwise the text."""
    try:
        return json.loads({"True": "true", "False": "false", "None": "null"}.get(text, text))
    except json.JSONDecodeError:
        return text
