"""List the registered tasks, or one task, with their sensors, actions, keywords and parameters."""

import argparse
import inspect
from typing import Any

import gymnasium as gym

from gridworld_sensors import registration, signatures
from gridworld_sensors.catalogue import OLDER
from gridworld_sensors.rules.parameters import Uniform


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("env", nargs="?", metavar="ENV", help="a name, an id, a scene file or a task script")


def run(args: argparse.Namespace) -> None:
    names = [args.env] if args.env else [id for id in registration.registered() if id not in OLDER]
    print("\n\n".join(_entry(*registration.resolve(name)) for name in names))


def _entry(env_id: str, given: dict[str, Any]) -> str:
    if not registration.is_task(env_id):
        raise ValueError(f"{env_id} is not a task. `record` shows the sensors of any environment.")
    env: Any = gym.make(env_id, **given).unwrapped
    task = type(env.task)
    sensors = [f"{name} {'x'.join(map(str, sensor.spec.shape))}" for name, sensor in env.sensors.items()]
    own = signatures.signature(task).parameters
    shown = given if env_id == registration.SCENE_ID else own
    keywords = [f"{name}={given.get(name, own[name].default)}" for name in shown]
    sides = env.task.scene.layout.sides
    facts = {
        "id": [env_id],
        "sensors": sensors,
        "actions": [str(env.action_space)],
        "behaviours": [str(side.among(sides)) for side in sides],
        "keywords": keywords,
        "parameters": [
            f"{name}={_shown(value)}" for name, value in env.simulation.parameters.settings.items()
        ],
    }
    env.close()
    summary = inspect.cleandoc(task.__doc__ or "").partition("\n")[0]
    lines = [f"  {label:<12}{', '.join(values)}" for label, values in facts.items() if values]
    return "\n".join([f"{gym.spec(env_id).name}: {summary}", *lines])


def _shown(value: Any) -> str:
    """As --set takes it."""
    return f"{value.low}..{value.high}" if isinstance(value, Uniform) else str(value)
