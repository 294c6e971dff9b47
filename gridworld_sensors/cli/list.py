"""List the registered tasks."""

import argparse

import gymnasium as gym


def add_arguments(parser: argparse.ArgumentParser) -> None:
    pass


def run(args: argparse.Namespace) -> None:
    for spec in gym.registry.values():
        if spec.namespace == "GridworldSensors":
            print(spec.name)
