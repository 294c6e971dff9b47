"""What `play` and `record` share: their arguments, and the environment and policy that those describe."""

import argparse
import contextlib
import dataclasses
from collections.abc import Iterator
from typing import Any

import gymnasium as gym

from gridworld_sensors import registration
from gridworld_sensors.adapters.parallel_games import behaviour_of_agent, is_parallel_env, make_parallel
from gridworld_sensors.cli import arguments
from gridworld_sensors.policies.policy import Policy
from gridworld_sensors.training.evaluate import policy_for
from gridworld_sensors.training.setup import Setup, setup_of
from gridworld_sensors.viewer import demonstrations


def add_arguments(parser: argparse.ArgumentParser, policies: str) -> None:
    arguments.add_environment(parser, required=False)
    parser.add_argument("--policy", help=f"who plays: {policies}")
    arguments.add_players(parser)
    arguments.add_team(parser)
    parser.add_argument("--size", type=_size, metavar="WxH", help="in pixels (default: 1280x720)")
    parser.add_argument(
        "--dataset", metavar="NAME", help="write the player's episodes to a new Minari dataset of this name"
    )


@contextlib.contextmanager
def opened(args: argparse.Namespace, default: str | None) -> Iterator[tuple[Any, Any, str | None]]:
    """The environment, the policy as the viewer takes it, and the id of a dataset to report on."""
    dataset = None if args.dataset is None else demonstrations.dataset_id(args.dataset)
    config, named = arguments.config_and_policy(args)
    policy: Any = named or default
    if policy not in (None, "keyboard"):
        policy = policy_for(policy, config)
    setup = setup_of(config, policy)
    keywords = _for_one_agent(setup, policy)
    with contextlib.closing(_with_frame(setup.env_id, keywords)) as env:
        if setup.parameters:
            env.unwrapped.set_parameters(**setup.parameters)
        if is_parallel_env(env):
            player = keywords.get("player") or behaviour_of_agent(env.possible_agents[0])
            if player in keywords.get("policies", {}):
                raise ValueError(f"behaviour {player!r} is the player's, so --policy plays it, not --other")
            policy = {player: policy, **keywords.get("policies", {})}
        try:
            yield env, policy, dataset
        except KeyboardInterrupt:
            _report(dataset)
            raise
        _report(dataset)


def _for_one_agent(setup: Setup, policy: Any) -> dict[str, Any]:
    """The keywords of a single environment. With `team`, the policy plays the team-mates too."""
    keywords = dict(setup.keywords)
    if keywords.pop("team", False) and setup.is_task:
        with setup.open(1) as envs:
            mates, player = envs.num_envs - 1, keywords.get("player") or envs.task.player
            player = player or envs.task.scene.layout.behaviours[0]
        if mates and isinstance(policy, Policy):
            keywords["policies"] = {player: policy} | setup.policies
    return keywords


def _report(dataset: str | None) -> None:
    if dataset:
        print(demonstrations.summary(dataset))


def _with_frame(env_id: str, keywords: dict[str, Any]) -> Any:
    """The environment, which draws its own frame if it is no task and can."""
    if registration.is_task(env_id):
        return gym.make(env_id, **keywords)
    env = _make(env_id, keywords)
    can_draw = "rgb_array" in getattr(env, "metadata", {}).get("render_modes", ())
    if can_draw and getattr(env, "render_mode", None) is None and "render_mode" not in keywords:
        with contextlib.suppress(TypeError, gym.error.Error):  # its maker may take no such keyword
            plain, env = env, _make(env_id, keywords | {"render_mode": "rgb_array"})
            plain.close()
    return env


def _make(env_id: str, keywords: dict[str, Any]) -> Any:
    env = make_parallel(env_id, keywords)
    if env is None:
        return gym.make(env_id, **keywords)
    spec = gym.spec(env_id)
    limit = registration.time_limit(keywords.get("max_episode_steps"), spec)
    env.spec = dataclasses.replace(spec, max_episode_steps=limit)  # the viewer reads its name and its limit
    return env


def _size(text: str) -> tuple[int, int]:
    width, _, height = text.lower().partition("x")
    if not (width.isdecimal() and height.isdecimal()):
        raise argparse.ArgumentTypeError(f"expected a width and a height, such as 1280x720, not {text!r}")
    return int(width), int(height)
