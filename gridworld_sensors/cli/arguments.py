"""The arguments that commands share, and the environment and policies that they describe."""

import argparse
import dataclasses
import json
from collections.abc import Callable
from typing import Any

from gridworld_sensors import registration, validation
from gridworld_sensors.policies.model import ModelPolicy
from gridworld_sensors.policies.policy import Policy
from gridworld_sensors.policies.simple import as_policy
from gridworld_sensors.rules.parameters import Uniform, as_uniform
from gridworld_sensors.training import evaluation
from gridworld_sensors.training.setup import Setup

POLICIES = "scripted, random or the path of a model.zip"


def add_environment(
    parser: argparse.ArgumentParser, seed_default: str | None = None, required: bool = True
) -> None:
    """ENV, --sensors, --continuous, --set and --seed, which is None if `seed_default` describes it."""
    parser.add_argument(
        "env",
        nargs=None if required else "?",
        metavar="ENV",
        help="a name such as FoodCollector, a full id, a scene file or a task script",
    )
    parser.add_argument(
        "--sensors", type=_names, metavar="A,B", help="the sensors to use (default: the task's usual ones)"
    )
    parser.add_argument("--continuous", action="store_true", help="use continuous actions")
    parser.add_argument(
        "--set",
        type=assignment,
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="a keyword or parameter, such as food=10 or the range level=0..99; may be repeated",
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
    parser.add_argument("--team", action="store_true", help="one policy plays all the player's agents")


def add_episodes(parser: argparse.ArgumentParser, default: int | None = evaluation.EPISODES) -> None:
    parser.add_argument(
        "--episodes",
        type=whole(),
        default=default,
        metavar="N",
        help=f"to evaluate on (default: {evaluation.EPISODES})",
    )


def environment(args: argparse.Namespace, playing: Policy | None = None) -> tuple[str, dict[str, Any]]:
    """The id and keywords for `gym.make` or `gym.make_vec`: a `setup`, with its parameters as keywords."""
    described = setup(args, playing)
    # A plain number might go to the task's constructor and change its spaces. A Uniform never does.
    ranges = {
        name: as_uniform(value) or Uniform(+value, +value) for name, value in described.parameters.items()
    }
    return described.env_id, ranges | dict(described.keywords)


def setup(args: argparse.Namespace, playing: Policy | None = None) -> Setup:
    """Where the arguments are silent, a model in --policy says what it was trained with.

    Pass that model as `playing` to save loading it again.
    """
    env_id, keywords = registration.resolve(args.env)
    assigned, ranges = assignments(args)
    if playing is None and getattr(args, "policy", None):
        playing = as_policy(args.policy)
    if isinstance(playing, ModelPolicy):
        suited = {"sensors": playing.sensors, "continuous": playing.continuous}
        keywords = playing.trained_with(env_id) | (suited if registration.is_task(env_id) else {}) | keywords
        remembered = playing._origin.get("parameters", {}) if playing._origin.get("env") == env_id else {}
        ranges = {name: value for name, value in remembered.items() if name not in assigned} | ranges
    flags = {name: getattr(args, name, None) for name in ("sensors", "continuous", "player", "team")}
    flags["policies"] = dict(getattr(args, "other", ()))
    return Setup(
        env_id, keywords | assigned | {name: value for name, value in flags.items() if value}, ranges
    )


def assignments(args: argparse.Namespace) -> tuple[dict[str, Any], dict[str, Any]]:
    """What --set gives: keywords, and the ranges of parameters."""
    keywords, ranges = {}, {}
    for key, text in args.set:
        ends = [_value(end) for end in text.split("..")]
        if len(ends) == 2 and all(isinstance(end, int | float) for end in ends):
            ranges[key] = dataclasses.asdict(Uniform(*ends))
        else:
            keywords[key] = _value(text)
    return keywords, ranges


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
