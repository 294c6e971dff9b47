"""Making a task from the keywords of an environment."""

import inspect
import pkgutil
from collections.abc import Callable, Collection, Mapping
from typing import Any

from gridworld_sensors import catalogue, signatures, validation
from gridworld_sensors.rules.declarations import check_declarations
from gridworld_sensors.rules.game import Game
from gridworld_sensors.rules.parameters import Uniform, as_uniform, declared_parameters
from gridworld_sensors.rules.task import Task
from gridworld_sensors.sensors.sensor import Sensor
from gridworld_sensors.sensors.sensor_list import changed

# A Game or Task class, a function that gives one, either's "module:name", or the id of a shipped task.
Factory = str | Callable[..., Task | Game]

ENVIRONMENT_KEYWORDS = ("sensors", "continuous", "player", "policies")  # these never reach a task
SIMULATION_KEYWORDS = ("frameskip", "compiled")
BATCH_KEYWORDS = ("team", "threads", "autoreset_mode")
ALIASES: dict[str, str] = {}  # ids, by other names that stand for them. `storage/` fills it.


def task_factory(task: Factory) -> Callable[..., Task | Game]:
    return pkgutil.resolve_name(catalogue.PATHS.get(task, task)) if isinstance(task, str) else task


def make_task(task: Factory | Task | Game, keywords: Mapping[str, Any]) -> tuple[Task | Game, dict[str, Any]]:
    """The task, and the keywords that it left to the simulation: `frameskip` and parameters.

    The task's own keywords win over those, except that a Uniform is always a parameter's.
    """
    own: list[str]
    task = ALIASES.get(task, task) if isinstance(task, str) else task
    if isinstance(task, Task | Game):
        made, own, left = task, [], dict(keywords)
    else:
        made, own, left = _call(task_factory(task), keywords)
    if not isinstance(made, Task | Game):
        raise TypeError(f"{task!r} must give a Game or a Task, not {made!r}")
    check_declarations(made)
    parameters = declared_parameters(made)
    for name in parameters.keys() & {*SIMULATION_KEYWORDS, *ENVIRONMENT_KEYWORDS, *BATCH_KEYWORDS}:
        raise ValueError(f"parameter {name!r} needs another name, as environments take that keyword")
    for name in left:
        if name in own:
            validation.one_of("parameter", name, parameters)
        _require_known(name, dict.fromkeys([*own, *parameters, *SIMULATION_KEYWORDS, *ENVIRONMENT_KEYWORDS]))
    if isinstance(task, str) and task in catalogue.OLDER:
        vars(made).update(sensors=changed(made.sensors, catalogue.OLDER[task]), older_id=task)  # type: ignore[arg-type]
    if isinstance(task, str) and task in catalogue.PATHS:
        _mark_callbacks(made, task, {name: keywords[name] for name in keywords if name not in left})
    return made, left


def declared_sensors(task: Task | Game) -> list[Sensor]:
    """Those of every behaviour, and the extra ones."""
    lists = task.sensors.values() if isinstance(task.sensors, Mapping) else [task.sensors]
    return [sensor for sensors in (*lists, task.extra_sensors) for sensor in sensors]


def callback_of(sensor: Sensor) -> tuple[str, Any]:
    """The setting in which a sensor would hold a game's own function, and that function or None."""
    setting = "encode" if hasattr(sensor, "encode") else "read"
    held = getattr(sensor, setting, None)
    return setting, getattr(held, "function", held) if callable(held) else None


def _mark_callbacks(task: Task | Game, id: str, keywords: dict[str, Any]) -> None:
    """Note on a shipped game's functions where they are found again, as a pickle must not name them."""
    for sensor in declared_sensors(task):
        if callback := callback_of(sensor)[1]:
            callback.shipped_in = id, keywords, sensor.name, type(sensor)


def _call(
    factory: Callable[..., Task | Game], keywords: Mapping[str, Any]
) -> tuple[Task | Game, list[str], dict[str, Any]]:
    signature = signatures.signature(factory).parameters
    own = [name for name, each in signature.items() if each.kind is not each.VAR_KEYWORD]
    taken = set(own)
    if len(own) < len(signature):  # its `**keywords` get all but what is plainly the simulation's
        declared = getattr(factory, "parameters", None)
        taken |= keywords.keys() - {
            *SIMULATION_KEYWORDS,
            "shaping",
            *(declared if isinstance(declared, Mapping) else ()),
        }
    given = {
        name: value
        for name, value in keywords.items()
        if name in taken and not _is_range(value, signature.get(name))
    }
    return factory(**given), own, {name: keywords[name] for name in keywords if name not in given}


def _is_range(value: Any, keyword: inspect.Parameter | None) -> bool:
    """A Uniform, or the dict that a spec's JSON makes of one, where the task's keyword is a number."""
    is_number = keyword is not None and isinstance(keyword.default, int | float)
    return isinstance(value, Uniform) or (is_number and as_uniform(value) is not None)


def _require_known(name: str, known: Collection[str]) -> None:
    try:
        validation.one_of("keyword", name, known)
    except ValueError as error:
        cause = "only `gym.make_vec` takes it" if name in BATCH_KEYWORDS else error
        # TorchRL and others probe an environment with keywords, and expect Python's own words.
        raise TypeError(f"unexpected keyword argument {name!r}: {cause}") from None
