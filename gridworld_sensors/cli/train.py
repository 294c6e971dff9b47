"""Train an agent with stable-baselines3, and save its model, its learning curve and a GIF."""

import argparse
import gc
import json
from pathlib import Path
from typing import Any

from gridworld_sensors import validation
from gridworld_sensors.cli import arguments
from gridworld_sensors.experiments.compare import compare
from gridworld_sensors.experiments.grouping import game_of
from gridworld_sensors.experiments.sweep import ARGUMENTS, FailedRuns, sweep
from gridworld_sensors.training.run import Run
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
    parser.add_argument("--resume", type=Path, metavar="DIR", help="go on with a run or a sweep")
    parser.add_argument("--self-play", action="store_true", help="train both teams, against their own past")
    parser.add_argument("--recurrent", action="store_true", help="give the agent a memory, with RecurrentPPO")
    parser.add_argument("--device", help="where torch trains, such as cuda (default: cpu)")
    arguments.add_players(parser)
    arguments.add_scoring(parser)
    parser.add_argument("--seeds", type=arguments.whole(), metavar="N", help="train so many, from --seed on")
    arguments.add_sweep(parser, "train")
    arguments.add_jobs(parser)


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
    gc.disable()  # collecting among the libraries' objects, as they load and at exit, takes a second
    try:
        written = given_config(None, args.config, {})
        from gridworld_sensors.training.config import merged
        from gridworld_sensors.training.keeper import Interrupted
    finally:
        gc.freeze()
        gc.enable()
    name = written.get("algorithm", {}).get("name", "PPO")
    if args.recurrent and name not in ("PPO", "RecurrentPPO"):
        raise ValueError(f"--recurrent means RecurrentPPO, but {args.config} asks for {name}")
    given, out = merged(written, given), args.resume or args.out
    try:
        if args.seeds or args.sweep or (args.resume and (args.resume / ARGUMENTS).is_file()):
            return _sweep(args, given, out)
        if args.jobs > 1:
            raise ValueError("one run takes one process, so --jobs needs --seeds or --sweep")
        train(out=out, overwrite=args.overwrite, resume=bool(args.resume), **given)
    except Interrupted:
        pass
    except SystemExit as ending:  # by a signal
        return ending.code
    return 0


def _sweep(args: argparse.Namespace, given: dict[str, Any], out: Path | None) -> int:
    """It ends with a comparison of the finished runs, for each game."""
    from gridworld_sensors.training.config import merged

    over, seeds, failure = arguments.swept(args), args.seeds or 1, None
    if args.resume:
        if not (args.resume / ARGUMENTS).is_file():
            raise FileNotFoundError(f"there is no sweep to resume in {args.resume}: it has no {ARGUMENTS}")
        saved = json.loads((args.resume / ARGUMENTS).read_text("utf-8-sig"))
        over, seeds = over or saved["over"], args.seeds or saved["seeds"]
        given = merged(saved["settings"], given)
    try:
        runs = sweep(over=over, seeds=seeds, out=out, overwrite=args.overwrite, jobs=args.jobs, **given)
    except FailedRuns as error:
        runs, failure = error.runs, error
    games: dict[str, list[Run]] = {}
    for each in runs:
        if each.is_finished:
            games.setdefault(game_of(each), []).append(each)
    for game, finished in games.items():
        print(f"\n{game}:\n{compare(finished)}")
    if failure:
        raise ValueError(failure)
    return 0
