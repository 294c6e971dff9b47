"""List the registered tasks, with their sensors and keywords."""

import argparse
import inspect
from typing import Any

import gymnasium as gym

from gridworld_sensors import registration


def add_arguments(parser: argparse.ArgumentParser) -> None:
    pass


def run(args: argparse.Namespace) -> None:
    print("\n\n".join(map(_entry, registration.registered())))


def _entry(env_id: str) -> str:
    env: Any = gym.make(env_id).unwrapped
    task = type(env.task)
    sensors = [f"{name} {'x'.join(map(str, sensor.spec.shape))}" for name, sensor in env.sensors.items()]
    keywords = [f"{name}={each.default}" for name, each in inspect.signature(task).parameters.items()]
    facts = {
        "id": [env_id],
        "sensors": sensors,
        "behaviours": env.task.scene.layout.teams,
        "keywords": keywords,
    }
    env.close()
    summary = (inspect.getdoc(task) or "").partition("\n")[0]
    lines = [f"  {label:<12}{', '.join(values)}" for label, values in facts.items() if values]
    return "\n".join([f"{gym.spec(env_id).name}: {summary}", *lines])
