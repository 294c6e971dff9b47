"""The environment of a command: a model's record under what is asked for, and the batches made from that."""

import contextlib
import copy
import functools
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode

from gridworld_sensors import registration, validation
from gridworld_sensors.adapters.introspection import has_script, simulation_of
from gridworld_sensors.core.agents import sensors_for
from gridworld_sensors.policies.builtin import FunctionPolicy, as_policy, each_of, listed
from gridworld_sensors.policies.model import ModelPolicy
from gridworld_sensors.policies.model_files import OPPONENTS
from gridworld_sensors.rollout.copies import Copies
from gridworld_sensors.scene_files.task import SceneTask
from gridworld_sensors.sensors.sensor import Sensor
from gridworld_sensors.sensors.sensor_list import changed, choose, name_of
from gridworld_sensors.sensors.spec import DimensionProperty, ObservationType
from gridworld_sensors.sensors.vector import VectorSensor
from gridworld_sensors.storage import records
from gridworld_sensors.storage.runs import current_record
from gridworld_sensors.world.sides import Side

STEPS = 1_000  # ends the episodes of an environment that has no time limit
CROWD = 2  # the most agents of the player in each world, for a default number of worlds to stand
ALSO_KEYWORDS = ("sensors", "continuous", "player", "team")  # of the keys of a configuration
OPEN_TABLES = ("other", "keywords", "parameters")  # of its tables, those whose keys are the game's


@dataclass(frozen=True)
class Setup:
    """`keywords` make the environment, and `parameters` are then set within the capacity that those gave."""

    env_id: str
    keywords: Mapping[str, Any]
    parameters: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.parameters and not self.is_task:
            raise ValueError(f"{self.name} is not a task, so it has no parameter {min(self.parameters)!r}")

    def with_keywords(self, **keywords: Any) -> "Setup":
        return replace(self, keywords={**self.keywords, **keywords})

    def with_parameters(self, parameters: Mapping[str, Any]) -> "Setup":
        return replace(self, parameters={**self.parameters, **parameters})

    @property
    def name(self) -> str:
        if self.env_id == registration.SCENE_ID:
            return Path(self.keywords["path"]).stem
        return gym.spec(self.env_id).name

    @property
    def is_task(self) -> bool:
        return registration.is_task(self.env_id)

    @property
    def policies(self) -> dict[str, Any]:
        return dict(self.keywords.get("policies") or {})

    @property
    def time_limit(self) -> int | None:
        """A limit for certain, or None for a scene file's own."""
        limit = self.keywords.get("max_episode_steps")
        if limit is None and self.env_id != registration.SCENE_ID:
            return gym.spec(self.env_id).max_episode_steps or STEPS
        return STEPS if limit == -1 else limit

    @functools.cached_property
    def has_script(self) -> bool:
        with self.open(1) as envs:
            return has_script(envs) if self.is_task else envs.has_script

    def with_sensors(self, added: Sequence[Any]) -> "Setup":
        """The player has these too. A name that it has already means the sensor that it has."""
        if not added:
            return self
        with self.open(1) as envs:
            own = list(envs.single_observation_space)
            behaviour = envs.simulation.players[0].behaviour if self.is_task else None
        if not (new := [each for each in added if not isinstance(each, str) or each not in own]):
            return self
        if not self.is_task:
            raise ValueError(f"{self.name} is not a task, so {new[0]!r} must name one of its own: {own}")
        asked = self.keywords.get("sensors")
        asked = asked.get(behaviour) if isinstance(asked, Mapping) else asked
        items = {name_of(each): each for each in [*(asked or own), *new]}
        return self.with_keywords(sensors=list(items.values()))

    def kinds(self) -> list[str]:
        """The tables of defaults.toml that suit its observations."""
        if not self.is_task:
            return ["costly"]
        with self.open(1) as envs:
            specs = [sensor.spec for sensor in envs.sensors.values()]
        if visual := [spec for spec in specs if len(spec.shape) == 3]:
            return ["costly", "camera"] if any(spec.dtype == np.uint8 for spec in visual) else ["costly"]
        buffers = [spec for spec in specs if DimensionProperty.VARIABLE_SIZE in spec.dimension_properties]
        return ["own_rows"] if any(spec.reach is None for spec in buffers) else []

    def fitting_worlds(self, worlds: int) -> int:
        """A default number of worlds, halved while a crowd in each would make updates too rare."""
        with self.open(1) as envs:
            most = max(worlds * CROWD // envs.num_envs, 1)
        while worlds > most:
            worlds //= 2
        return worlds

    def at_every_frame(self) -> "Setup":
        """The same episodes, in which the player decides at every frame, as the script plays best so."""
        if not (self.is_task and "frameskip" in {*self.keywords, *gym.spec(self.env_id).kwargs}):
            return self
        with self.open(1) as envs:
            frames, limit = envs.frameskip, self.time_limit
        if frames == 1:
            return self
        policies = {
            side: each_of(given, lambda each: copy.copy(as_policy(each)))
            for side, given in self.policies.items()
        }
        for policy in (policy for given in policies.values() for policy in listed(given)):
            policy.frameskip = policy.frameskip or frames
        unskipped = self.with_keywords(frameskip=1, max_episode_steps=limit and limit * frames)
        return unskipped.with_keywords(policies=policies) if policies else unskipped

    def with_sensor_settings(self) -> "Setup":
        """The same, with keywords such as "entities.noise" taken into the sensors that they name.

        The name * stands for each of the player's sensors but the vectors.
        """
        changes = {key: value for key, value in self.keywords.items() if "." in key}
        if not changes:
            return self
        plain = replace(
            self, keywords={key: self.keywords[key] for key in self.keywords if key not in changes}
        )
        asked = self.keywords.get("sensors")
        with plain.open(1) as envs:
            for key in [key for key in changes if key.startswith("*.")]:
                names = [name for name, each in envs.sensors.items() if not isinstance(each, VectorSensor)]
                if not names:
                    raise ValueError(f"{key} is for every sensor but the vectors, and there is no other")
                changes = dict.fromkeys((name + key[1:] for name in names), changes.pop(key)) | changes
            for key in changes:
                validation.one_of(f"sensor in {key!r}:", key.partition(".")[0], envs.sensors)
            if not self.is_task:
                return plain.with_keywords(sensors=changed(envs.sensors.values(), changes))
            task, behaviours = envs.task, [envs.simulation.players[0].behaviour]
        if not isinstance(asked, list):  # then others, who may learn too, have lists of their own
            behaviours = list(
                task.sensors if isinstance(task.sensors, Mapping) else task.scene.layout.behaviours
            )
        lists = {each: changed(sensors_for(task, each, asked), changes) for each in behaviours}
        return plain.with_keywords(sensors=lists if len(lists) > 1 else lists[behaviours[0]])

    def unwatched(self) -> "Setup":
        """The same episodes with one small sensor, for policies that do not look."""
        return self.with_keywords(sensors=[VectorSensor()]) if self.is_task else self

    def goals(self) -> list[str]:
        """The names of the goal sensors that a task has by default."""
        if not self.is_task:
            return []
        with self.with_keywords(sensors=None, policies=None).open(1) as envs:
            specs = {name: sensor.spec for name, sensor in envs.sensors.items()}
        return [name for name, spec in specs.items() if spec.observation_type is ObservationType.GOAL]

    def record(self) -> tuple[records.Record, dict[str, bytes]]:
        """What a model that is trained here carries: the record, and the models of its opponents by name."""
        spec = replace(gym.spec(self.env_id), kwargs=dict(self.keywords))
        with self.open(1) as envs:
            record, opponents = records.record_of(spec, envs.sensors, simulation_of(envs)), {}
        for number, (side, given) in enumerate(self.policies.items()):
            names = record["keywords"]["policies"]
            for k, policy in enumerate(listed(given) if names[side] else ()):
                if type(policy) is ModelPolicy and policy.content:
                    if policy is given:
                        name = names[side] = f"{OPPONENTS}/{number}.zip"
                    else:
                        name = names[side][k] = f"{OPPONENTS}/{number}-{k}.zip"
                    opponents[name] = policy.content
        return record, opponents

    @contextlib.contextmanager
    def open(self, worlds: int, **keywords: Any) -> Iterator[Any]:
        """A batch that resets in the same step and has `action_from`."""
        keywords = {**self.keywords, "max_episode_steps": self.time_limit, **keywords}
        envs: Any
        if self.is_task:
            envs = gym.make_vec(self.env_id, worlds, autoreset_mode=AutoresetMode.SAME_STEP, **keywords)
        else:
            envs = Copies(self.env_id, worlds, keywords)
        with contextlib.closing(envs):
            if self.parameters:
                envs.set_parameters(**self.parameters)
            yield envs


def setup_of(config: Mapping[str, Any], policy: Any = None) -> Setup:
    """The environment that a configuration asks for, before any lesson.

    Where it is silent, the record of a model that is the `policy` speaks, and then the id's registration.
    A scene file and the opponents' models are read now, once, so that later changes to them have no effect.
    """
    model = policy if isinstance(policy, ModelPolicy) else None
    record = current_record(model) if model else {}
    if "env" not in config and "env" not in record:
        raise ValueError("name an environment, such as FoodCollector, or a model that was trained in one")
    if "env" not in config:
        registration.register_from(record["env"], record.get("source", {}))
    env_id, located = registration.resolve(config.get("env") or record["env"])
    versionless = record.get("env", "").rpartition("-v")[0]
    if env_id.startswith(f"{versionless}-v") and versionless.endswith(str(config.get("env"))):
        env_id = record["env"] if record["env"] in gym.registry else env_id  # the model's, not the newest
    asked = config.get("keywords", {}) | {key: config[key] for key in ALSO_KEYWORDS if key in config}
    if isinstance(asked.get("sensors"), tuple):
        asked["sensors"] = list(asked["sensors"])
    asked["policies"] = (asked.get("policies") or {}) | config.get("other", {})
    keywords, parameters = records.registered_keywords(env_id), {}
    if model and record.get("env") == env_id:
        keywords = records.keywords_of(
            record, [key for key in asked if asked[key] != {}], model.path or Path()
        )
        parameters = {name: each for name, each in record.get("parameters", {}).items() if name not in asked}
    if model and registration.is_task(env_id):  # these are the model's own in any task
        keywords["continuous"] = model.continuous
        keywords |= {"frameskip": model.frameskip} if model.frameskip else {}
    if env_id == registration.SCENE_ID:
        asked |= _scene(asked.get("path"), located.get("path"), keywords)
    asked["policies"] = _policies(keywords, asked)
    # A wrapped game's maker need not know the keywords that are not in use.
    named = {*keywords, *config.get("keywords", ())}
    unused = [key for key in ("continuous", "team", "policies") if not asked.get(key) and key not in named]
    keywords |= {key: value for key, value in asked.items() if key not in unused}
    if model and registration.is_task(env_id):
        keywords["sensors"] = _sensors(model, asked.get("sensors"))
    return Setup(env_id, keywords, parameters | config.get("parameters", {})).with_sensor_settings()


def _sensors(model: ModelPolicy, asked: Any) -> Any:
    """The model's, or those `asked` for, where a name means the model's own before the task's."""
    if not isinstance(asked, list):
        return asked or model.sensors
    named = [each for each in model.sensors or () if not isinstance(each, str)]
    own = {each.get("name") if isinstance(each, Mapping) else each.name: each for each in named}

    def picked(each: Any) -> Any:
        if not isinstance(each, Mapping) or "kind" in each or each.get("name") not in own:
            return own.get(each, each) if isinstance(each, str) else each
        mine = own[each["name"]]
        return choose([each], [mine])[0] if isinstance(mine, Sensor) else {**mine, **each}

    return list(map(picked, asked))


def _scene(asked: str | None, named: str | None, recorded: Mapping[str, Any]) -> dict[str, Any]:
    """A scene file's path and text. The file that a model was trained on means the text that it had then."""
    path: Any = recorded.get("path")
    if asked or "text" not in recorded or Path(named or path).resolve() != Path(path).resolve():
        return SceneTask(asked or named or path).files
    with contextlib.suppress(OSError, ValueError):  # it may be gone, or broken
        if any(recorded[key] != value for key, value in SceneTask(path).files.items()):
            print(
                f"{path} has changed, and this is the scene that the model was trained in. For the file as "
                f"it is now, add --set path={path}.",
                file=sys.stderr,
            )
    return {}


def _policies(earlier: Mapping[str, Any], asked: Mapping[str, Any]) -> dict[str, Any]:
    """Those that are `asked` for, and the `earlier` keywords' for the sides that nobody has now taken."""
    taken = [Side.parse(name) for name in asked["policies"]]
    player = asked.get("player", earlier.get("player"))
    if player and any(key in asked and asked[key] != earlier.get(key, False) for key in ("player", "team")):
        taken.append(Side.parse(player))
    policies = {
        name: each
        for name, each in (earlier.get("policies") or {}).items()
        if not any(side.includes(Side.parse(name)) for side in taken)
    } | asked["policies"]
    for name, given in policies.items():
        policies[name] = each_of(given, functools.partial(as_policy, behaviour=Side.parse(name).behaviour))
    for policy in (policy for given in policies.values() for policy in listed(given)):
        if isinstance(policy, FunctionPolicy):  # the rows of a table give the player other spaces
            spaces = {**earlier, **asked}
            policy.sensors, policy.continuous = spaces.get("sensors"), spaces.get("continuous", False)
            policy.has_own_spaces = True
    return policies
