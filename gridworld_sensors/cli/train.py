"""Train an agent with stable-baselines3, and save its model, its learning curve and a GIF."""

import argparse
from pathlib import Path
from typing import Any

from gridworld_sensors import validation
from gridworld_sensors.cli import arguments

RESUMABLE = {"seconds", "steps", "device", "evaluation"}  # what a run may change as it goes on


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_environment(parser, seed_default="0", required=False)
    parser.add_argument(
        "--config", type=Path, metavar="FILE", help="a TOML file of settings; arguments win over it"
    )
    budget = parser.add_mutually_exclusive_group()
    budget.add_argument("--seconds", type=float, metavar="N", help="train for this long (default: 120)")
    budget.add_argument(
        "--steps",
        type=arguments.whole(limit=2**60),
        metavar="N",
        help="train for this many steps, repeatably",
    )
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="where to save (default: a new folder in runs)"
    )
    parser.add_argument("--overwrite", action="store_true", help="replace an earlier run in --out")
    parser.add_argument("--resume", type=Path, metavar="DIR", help="go on with the run in this folder")
    parser.add_argument("--self-play", action="store_true", help="train both teams, against their own past")
    parser.add_argument("--recurrent", action="store_true", help="give the agent a memory, with RecurrentPPO")
    parser.add_argument("--device", help="where torch trains, such as cuda (default: cpu)")
    arguments.add_players(parser)
    arguments.add_team(parser)
    arguments.add_episodes(parser, default=None)


def run(args: argparse.Namespace) -> int:
    given = _given(args)
    if args.overwrite and not args.out:
        raise ValueError("--overwrite needs --out, to say which run to replace")
    validation.require_extra(
        "train", "stable_baselines3", "tqdm", "matplotlib", "sb3_contrib", "filelock", "tomli_w"
    )
    from gridworld_sensors.training import config, folder, run

    if args.resume:
        if not (args.resume / folder.CHECKPOINT).is_file():
            raise FileNotFoundError(
                f"there is no run to resume in {args.resume}: it has no {folder.CHECKPOINT}"
            )
        saved = config.read(args.resume / folder.CONFIG)
        _require_same_run(args, given, saved)
        given = {key: value for key, value in given.items() if key in RESUMABLE}
        return run.train(config.completed(config.merged(saved, given)), args.resume, resume=True)
    written = config.read(args.config) if args.config else {}
    name = written.get("algorithm", {}).get("name", "PPO")
    if args.recurrent and name not in ("PPO", "RecurrentPPO"):
        raise ValueError(f"--recurrent means RecurrentPPO, but {args.config} asks for {name}")
    return run.train(config.completed(config.merged(written, given)), args.out, overwrite=args.overwrite)


def _given(args: argparse.Namespace) -> dict[str, Any]:
    """What the arguments say, in the form of a --config file."""
    keywords, ranges = arguments.assignments(args)
    given = {
        name: getattr(args, name) for name in ("env", "steps", "sensors", "continuous", "player", "team")
    }
    given |= {"device": args.device, "other": dict(args.other), "keywords": keywords, "parameters": ranges}
    given["algorithm"] = args.recurrent and {"name": "RecurrentPPO"}
    given["evaluation"] = args.episodes and {"episodes": args.episodes}
    given = {key: value for key, value in given.items() if value}
    if args.seed is not None:
        given["seed"] = args.seed
    if args.seconds is not None:
        given["seconds"] = validation.positive("--seconds", args.seconds)
    return given | ({"self_play": {}} if args.self_play else {})


def _require_same_run(args: argparse.Namespace, given: dict[str, Any], saved: dict[str, Any]) -> None:
    """The first command may be given again, with --resume added. It may not ask for another run."""
    from gridworld_sensors.training import config

    if args.overwrite or (args.out and args.out.resolve() != args.resume.resolve()):
        raise ValueError(
            "--resume goes on in the run's own folder, so it takes no other --out, or --overwrite"
        )
    asked = config.merged(config.read(args.config) if args.config else {}, given)
    if changed := config.differences(saved, {key: asked[key] for key in asked.keys() - RESUMABLE}):
        raise ValueError(
            f"--resume goes on with the run as it was, and cannot change its {', '.join(changed)}. "
            "It takes a new --seconds, --steps, --device or --episodes."
        )
