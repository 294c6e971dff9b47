"""The record of an environment: all that makes it again, as plain data. Models and datasets hold one.

    format      FORMAT
    env         the id
    source      what registers that id, unless this package does: see `registration.source_of`
    keywords    the id's own and those that were given; for a scene file, its `text` and `map_text` too.
                Each of the `policies` is a name, a model's path, a list of those, or None for the id's own
    left_out    the names of given keywords that are not data, such as a function
    parameters  those that were set
    behaviour   the player's, in a task
    sensors     the player's, whole: see sensors/settings.py
    channels    each sensor's, by name

A model from `train` adds where its discrete actions and observations start, as `first_action` and
`first_values`; the `seed`, `episodes` and `sides` of its `evaluation`; and the keys of the configuration that
were `given`, and not left to their defaults.
"""

import dataclasses
import os
import warnings
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec, load_env_creator

from gridworld_sensors import registration
from gridworld_sensors.core.simulation import Simulation
from gridworld_sensors.policies.builtin import NAMED, as_given, each_of
from gridworld_sensors.policies.model import ModelPolicy
from gridworld_sensors.policies.policy import Policy
from gridworld_sensors.rules.parameters import Uniform
from gridworld_sensors.scene_files.task import SceneTask
from gridworld_sensors.sensors.sensor import Sensor
from gridworld_sensors.sensors.settings import differences, sensor_from, settings_of

Record = dict[str, Any]

FORMAT = 2  # of a record, and of the folder of a run
REMAKE = "gridworld_sensors:remake"
# These say how an environment is run, and not what it is.
_RUNNING = ("task", "num_envs", "vectorization_mode", "autoreset_mode", "threads", "disable_env_checker")


def record_of(spec: EnvSpec | None, sensors: Mapping[str, Sensor], simulation: Simulation | None) -> Record:
    """Of the environment that has this spec and these sensors. Only a task has a simulation."""
    record: Record = {
        "format": FORMAT,
        "keywords": {},
        "sensors": [settings_of(sensor) for sensor in sensors.values()],
        "channels": {name: list(sensor.spec.channels) for name, sensor in sensors.items()},
    }
    given = dict(spec.kwargs if spec else {})
    if spec and spec.entry_point == REMAKE:
        given = keywords_of(given.pop("record")) | given
    given = {key: value for key, value in given.items() if key not in _RUNNING}
    if simulation or given.get("render_mode") == "human":  # a wrapped game's camera may need its mode
        given.pop("render_mode", None)
    if simulation:
        settings, defaults = simulation.parameters.settings, simulation.parameters.defaults
        changed = [name for name in settings if settings[name] != defaults[name] or name in given]
        record["parameters"] = {name: _data(settings[name]) for name in changed}
        record["behaviour"] = simulation.players[0].behaviour if len(simulation.players) == 1 else None
        given = {key: value for key, value in given.items() if not isinstance(value, Uniform)}
        given |= {"frameskip": simulation.frameskip} if simulation.frameskip != 1 else {}
        given |= simulation.task.files if type(simulation.task) is SceneTask else {}
    if spec and spec.max_episode_steps and given.get("max_episode_steps") is None:
        given["max_episode_steps"] = spec.max_episode_steps
    registered, policies = registered_keywords(spec.id) if spec else {}, given.pop("policies", None)
    record["keywords"], left_out = _split(given, _data)
    left_out = [key for key in left_out if key not in registered and not (simulation and key == "sensors")]
    if policies is not None:
        names, sides = _split(policies, lambda given: each_of(given, _policy_data))
        record["keywords"]["policies"] = dict.fromkeys(policies) | names
        left_out += ["policies"] if set(sides) - set(registered.get("policies") or ()) else []
    if spec:
        record |= {"env": spec.id, "source": registration.source_of(spec.id), "left_out": left_out}
    return record


def keywords_of(record: Record, replaced: Collection[str] = (), beside: Path = Path()) -> dict[str, Any]:
    """The keywords of a record, over those of its id. Its opponents' paths start from `beside`."""
    if lost := [key for key in record.get("left_out", ()) if key not in (*replaced, "sensors")]:
        warnings.warn(
            f"the {', '.join(lost)} of {record['env']} were not data, so are not kept", stacklevel=2
        )
    registered, keywords = registered_keywords(record["env"]), dict(record["keywords"])
    for key, value in _split(registered, _data)[0].items():
        if keywords.get(key) == value:
            keywords[key] = registered[key]  # as JSON makes a list of a tuple or an array
    if "sensors" in record.get("left_out", ()):  # objects that a wrapped game's maker was given
        keywords["sensors"] = [sensor_from(settings) for settings in record["sensors"]]
    if "policies" in keywords:
        own, stored = registered.get("policies") or {}, keywords["policies"]
        keywords["policies"] = {side: own[side] for side in stored if side in own} | {
            side: each_of(names, lambda name: name if name in NAMED else str(beside / name))
            for side, names in stored.items()
            if names
        }
    return registered | keywords


def registered_keywords(env_id: str) -> dict[str, Any]:
    spec = gym.registry.get(env_id)
    ours = ("task",) if spec and registration.is_task(env_id) else ()
    return {key: value for key, value in (spec.kwargs if spec else {}).items() if key not in ours}


def remake(record: Record, **keywords: Any) -> gym.Env:
    """The environment of a stored `record`, with some `keywords` changed.

    This is the entry point that a dataset names, for Minari's `recover_environment`.
    """
    registration.register_from(record["env"], record["source"])
    spec, stored = gym.spec(record["env"]), keywords_of(record, keywords)
    stored.pop("max_episode_steps", None)  # `gym.make` applies it
    if "behaviour" in record:
        registered = [each for each in stored.get("sensors") or () if isinstance(each, Sensor)]
        stored["sensors"] = [sensor_from(settings, registered) for settings in record["sensors"]]
    make: Any = load_env_creator(spec.entry_point) if isinstance(spec.entry_point, str) else spec.entry_point
    env = make(**spec.kwargs | stored | keywords)
    parameters = {key: value for key, value in record.get("parameters", {}).items() if key not in keywords}
    if parameters:
        env.set_parameters(**parameters)
    if "sensors" in keywords:
        return env
    sensors = env.get_wrapper_attr("sensors") if env.has_wrapper_attr("sensor_specs") else {}
    for settings in record["sensors"]:
        if settings["name"] not in sensors or differences(settings, sensors[settings["name"]]):
            env.close()
            raise ValueError(
                f"sensor {settings['name']!r} was not the one that {spec.id} has now, and cannot be made "
                "from data. Give `sensors`, or make the environment yourself."
            )
    return env


def _split(values: Mapping[str, Any], convert: Any) -> tuple[dict[str, Any], list[str]]:
    """The values that are data, and the names of the rest."""
    data, rest = {}, []
    for key, value in values.items():
        try:
            data[key] = convert(value)
        except TypeError:
            rest.append(key)
    return data, rest


def _data(value: Any) -> Any:
    """As JSON holds it."""
    if isinstance(value, Uniform):
        return dataclasses.asdict(value)
    if isinstance(value, os.PathLike):
        return os.path.abspath(value)
    if isinstance(value, np.ndarray | np.generic):
        return _data(value.tolist())
    if type(value) is dict and all(isinstance(key, str) for key in value):
        return {key: _data(each) for key, each in value.items()}
    if type(value) in (list, tuple):
        return [_data(each) for each in value]
    if value is None or type(value) in (bool, int, float, str):
        return value
    raise TypeError(f"{value!r} is not data")


def _policy_data(policy: Any) -> str:
    if type(policy) is ModelPolicy and policy.content:
        return str(policy.path)
    given = as_given(policy) if isinstance(policy, Policy) else policy
    return given if isinstance(given, str) and given in NAMED else os.path.abspath(given)
