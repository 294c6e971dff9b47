"""Environment ids, and the names that the command takes for them."""

import importlib
import os
import re
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec, find_highest_version, get_env_id, parse_env_id

from gridworld_sensors import task_scripts, validation
from gridworld_sensors.catalogue import NAMESPACE, OLDER, PATHS, TASKS
from gridworld_sensors.rules.factory import ENVIRONMENT_KEYWORDS, Factory, make_task
from gridworld_sensors.rules.game import Game
from gridworld_sensors.rules.task import Task

SCENE_ID = f"{NAMESPACE}/Scene-v0"
CLASSES = "Class"  # the namespace of classes that were given in place of an id
_ENV = "gridworld_sensors:TaskEnv"
_VECTOR_ENV = "gridworld_sensors:TaskVectorEnv"
_ADOPTED: dict[str, tuple[EnvSpec, dict[str, str]]] = {}  # by id, with its source


def register(
    id: str, task: str | Callable[..., Task | Game], *, max_episode_steps: int | None = None, **keywords: Any
) -> None:
    """Give a task an `id`, for `gym.make`, `gym.make_vec`, stable-baselines3, PettingZoo and the viewer.

    `task` is a Game or Task class, or its "module:name". `max_episode_steps` is its time limit, in calls of
    `step`. `keywords` are defaults for the task or the environment.
    """
    if not isinstance(task, str):
        if not callable(task):
            raise TypeError(f"register takes a Game or Task class, not {task!r}")
        module, name = task.__module__, getattr(task, "__qualname__", "")
        found = sys.modules.get(module)
        if module != "__main__" and getattr(found, name, None) is task and not task_scripts.is_script(found):
            task = f"{module}:{name}"  # so that the EnvSpec has a JSON form
    if max_episode_steps is not None:
        validation.time_limit(max_episode_steps)
    gym.register(
        id,
        _ENV,
        vector_entry_point=_VECTOR_ENV,
        max_episode_steps=max_episode_steps,
        kwargs={"task": task, **keywords},
    )


def registered() -> list[str]:
    """The ids of all tasks, ours and users', that need no further keyword."""
    specs = [spec for spec in gym.registry.values() if spec.entry_point == _ENV and spec.namespace != CLASSES]
    return [spec.id for spec in specs if spec.id != SCENE_ID]


def id_of(task: Any) -> str:
    """The id that a class has with no keywords. If it has none, it gets one that no short name means."""
    if not (isinstance(task, type) and issubclass(task, Game | Task)):
        raise TypeError(f"an environment is a name, an id, a path, or a class of Game or Task, not {task!r}")
    path = f"{task.__module__}:{task.__qualname__}"
    for id in registered():
        is_shipped = PATHS.get(id) == path and id not in OLDER
        if is_shipped or gym.registry[id].kwargs in ({"task": task}, {"task": path}):
            return id
    gym.registry.pop(id := f"{CLASSES}/{task.__name__}-v0", None)  # a notebook may have defined it again
    register(id, task)
    return id


def find_spec(id: str) -> EnvSpec:
    """The spec of an id, which may start with a "module:" to import."""
    module, _, id = id.rpartition(":")
    if module:
        importlib.import_module(module)
    if id not in gym.registry and re.fullmatch(r"([\w-]+/)?[\w.-]+", id):
        namespace, name, version = parse_env_id(id)
        if version is None:  # like `gym.make`, take the newest
            id = get_env_id(namespace, name, find_highest_version(namespace, name))
    if id not in gym.registry:
        validation.one_of("environment", id, registered())
    return gym.registry[id]


def is_task(id: str) -> bool:
    """Whether `register` made this id, which then has a native batch."""
    return find_spec(id).entry_point == _ENV


def recipe(id: str, keywords: Mapping[str, Any]) -> tuple[Factory, dict[str, Any], int | None]:
    """The task behind an id, its keywords over the id's own, and its time limit, as `gym.make` reads them."""
    if not is_task(id):
        raise ValueError(f"{id} is not a task: it was not registered with gridworld_sensors.register")
    spec = find_spec(id)
    settings = {**spec.kwargs, **keywords}
    return settings.pop("task"), settings, time_limit(settings.pop("max_episode_steps", None), spec)


def time_limit(max_episode_steps: int | None, spec: EnvSpec | None) -> int | None:
    """As in `gym.make`: None is the id's own limit, and -1 is no limit."""
    if max_episode_steps is None:
        return spec.max_episode_steps if spec else None
    return None if max_episode_steps == -1 else validation.time_limit(max_episode_steps)


def load_task(id: str, **keywords: Any) -> tuple[Task | Game, int | None]:
    """The task behind an id, made with some of its own keywords, and the id's time limit."""
    task, settings, limit = recipe(id, keywords)
    own = {name: value for name, value in settings.items() if name not in ENVIRONMENT_KEYWORDS}
    return make_task(task, own)[0], limit


def resolve(name: str | os.PathLike) -> tuple[str, dict[str, Any]]:
    """An id and its keywords, from a short name, an id, or the path of a scene file or of a task script."""
    name = os.fspath(name)
    suffix = Path(name).suffix.lower()
    if suffix == ".toml":
        return SCENE_ID, {"path": name}
    if suffix == ".py":
        return task_scripts.run(Path(name).resolve()), {}
    if ":" in name or "/" in name or name in gym.registry:
        return find_spec(name).id, {}
    short = {}
    for id in sorted(registered(), key=lambda id: parse_env_id(id)[2] or 0):  # the newest version wins
        short[parse_env_id(id)[1]] = short[id.rpartition("/")[2]] = id
    bare = [each for each in short if "-v" not in each]
    return short[validation.one_of("environment", name, short if name in short else bare)], {}


def source_of(id: str) -> dict[str, str]:
    """What registers an id in another process: its "script", or an importable "task" or "entry_point"."""
    spec = gym.registry.get(id)
    if id in _ADOPTED and _ADOPTED[id][0] is spec:
        return _ADOPTED[id][1]
    if script := task_scripts.path_of(id):
        return {"script": script}
    source = spec and ({"task": spec.kwargs["task"]} if is_task(id) else {"entry_point": spec.entry_point})
    return {
        key: name
        for key, name in (source or {}).items()
        if isinstance(name, str) and not name.startswith("gridworld_sensors.")
    }


def adopt(spec: EnvSpec, source: dict[str, str]) -> None:
    """Register an id that another process sent with its code, and with its `source_of` there."""
    gym.registry[spec.id] = spec
    _ADOPTED[spec.id] = spec, source


def register_from(id: str, source: Mapping[str, str]) -> None:
    """See that an id is registered, given its `source_of`."""
    if script := source.get("script"):
        is_taken = source_of(id).get("script", script) != script and Path(script).is_file()
        if is_taken or id not in gym.registry:
            task_scripts.run(Path(script))
    for key, add in (("task", register), ("entry_point", gym.register)):
        if key in source and id not in gym.registry:
            importlib.import_module(source[key].partition(":")[0])  # which usually registers it
            if id not in gym.registry:
                add(id, source[key])
    find_spec(id)


def register_catalogue() -> None:
    for name, (_, steps) in TASKS.items():
        id = f"{NAMESPACE}/{name}"
        register(id, id, max_episode_steps=steps)
