"""Play an environment in a window, and see what its agents see."""

import argparse
from typing import Any

import gymnasium as gym

from gridworld_sensors import registration, viewer
from gridworld_sensors.cli import arguments
from gridworld_sensors.policies.simple import as_policy


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_viewing(parser, f"keyboard, {arguments.POLICIES} (default: keyboard)")


def run(args: argparse.Namespace) -> None:
    env, policy = make(args)
    with env:
        viewer.play(env, policy or "keyboard", seed=args.seed, size=args.size)


def add_viewing(parser: argparse.ArgumentParser, policies: str) -> None:
    """The arguments that `play` and `record` share."""
    arguments.add_environment(parser)
    parser.add_argument("--policy", help=f"who plays: {policies}")
    arguments.add_players(parser)
    parser.add_argument("--size", type=_size, metavar="WxH", help="in pixels (default: 1280x720)")


def make(args: argparse.Namespace) -> tuple[gym.Env, Any]:
    """The environment, and the policy as the viewer takes it."""
    loaded = as_policy("scripted" if args.policy in (None, "keyboard") else args.policy)
    env_id, keywords = arguments.environment(args, loaded)
    env = gym.make(env_id, **keywords)
    has_map = registration.is_task(env_id) or env.has_wrapper_attr("view")
    if not has_map and env.render_mode is None and "rgb_array" in env.metadata.get("render_modes", ()):
        env.close()  # its own picture takes the map's place
        keywords["render_mode"] = "rgb_array"
        env = gym.make(env_id, **keywords)
    return env, args.policy if args.policy in (None, "keyboard") else loaded


def _size(text: str) -> tuple[int, int]:
    width, _, height = text.lower().partition("x")
    if not (width.isdecimal() and height.isdecimal()):
        raise argparse.ArgumentTypeError(f"expected a width and a height, such as 1280x720, not {text!r}")
    return int(width), int(height)
