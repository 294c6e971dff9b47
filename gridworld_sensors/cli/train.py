"""Train an agent with stable-baselines3, and save its model, its learning curve and a GIF."""

import argparse
from pathlib import Path
from typing import Any

from gridworld_sensors import validation
from gridworld_sensors.cli import arguments
from gridworld_sensors.training.train import given_config, train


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
    arguments.add_scoring(parser)


def run(args: argparse.Namespace) -> Any:
    given = arguments.config(args)
    given |= {name: getattr(args, name) for name in ("steps", "device") if getattr(args, name)}
    given |= {"algorithm": {"name": "RecurrentPPO"}} if args.recurrent else {}
    given |= {"self_play": {}} if args.self_play else {}
    if args.seconds is not None:
        given["seconds"] = validation.positive("--seconds", args.seconds)
    if args.overwrite and not args.out:
        raise ValueError("--overwrite needs --out, to say which run to replace")
    if args.resume and (args.overwrite or (args.out or args.resume).resolve() != args.resume.resolve()):
        raise ValueError(
            "--resume goes on in the run's own folder, so it takes no other --out, or --overwrite"
        )
    written = given_config(None, args.config, {})
    name = written.get("algorithm", {}).get("name", "PPO")
    if args.recurrent and name not in ("PPO", "RecurrentPPO"):
        raise ValueError(f"--recurrent means RecurrentPPO, but {args.config} asks for {name}")
    from gridworld_sensors.training.config import merged
    from gridworld_sensors.training.run import Interrupted

    try:
        out = args.resume or args.out
        train(out=out, overwrite=args.overwrite, resume=bool(args.resume), **merged(written, given))
    except Interrupted:
        pass
    except SystemExit as ending:  # by a signal
        return ending.code
    return 0
