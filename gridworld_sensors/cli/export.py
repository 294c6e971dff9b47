"""Write a saved model as an ONNX file, for a game engine or any other runtime."""

import argparse
from pathlib import Path

from gridworld_sensors import validation
from gridworld_sensors.policies.model import ModelPolicy


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a model.zip, or the folder of a run")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="the .onnx file to write")


def run(args: argparse.Namespace) -> None:
    if args.out.suffix.lower() != ".onnx":
        raise ValueError(f"--out must end in .onnx, not {args.out}")
    validation.require_extra("export", "stable_baselines3", "onnx")
    from gridworld_sensors.training.export import export

    parts = export(ModelPolicy(args.model), args.out)
    print(f"Wrote {args.out}.")
    for part, shapes in parts.items():
        described = [f"{name} ({', '.join(['batch', *map(str, shape)])})" for name, shape in shapes.items()]
        print(f"  {part:<9}{', '.join(described)}")
