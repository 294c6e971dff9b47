"""Making a task from the keywords of an environment."""

import inspect
import pkgutil
import re
from collections.abc import Callable, Collection, Mapping
from typing import Any

from gridworld_sensors import validation
from gridworld_sensors.rules.parameters import Uniform, declared_parameters
from gridworld_sensors.rules.task import Task
from gridworld_sensors.world.scene import Scene

Factory = str | Callable[..., Task]  # a Task class, a function that gives a Task, or either's "module:name"

ENVIRONMENT_KEYWORDS = ("sensors", "continuous", "player", "policies")  # these never reach a task


class UnknownKeyword(TypeError, ValueError):
    """TorchRL and others probe an environment with keywords, and expect Python's own TypeError."""


def task_factory(task: Factory) -> Callable[..., Task]:
    return pkgutil.resolve_name(task) if isinstance(task, str) else task


def make_task(task: Factory | Task, keywords: Mapping[str, Any]) -> tuple[Task, dict[str, Any]]:
    """The task, and the keywords that it left to the simulation: `frameskip` and parameters.

    The task's own keywords win over those, except that a Uniform is always a parameter's.
    """
    own: list[str]
    if isinstance(task, Task):
        made, own, left = task, [], dict(keywords)
    else:
        made, own, left = _call(task_factory(task), keywords)
    if not isinstance(made, Task) or not isinstance(getattr(made, "scene", None), Scene):
        raise TypeError(f"{task!r} must give a Task whose `scene` is a Scene")
    if not hasattr(made, "sensors"):
        raise TypeError(f"task {type(made).__name__} needs `sensors`: a list, or a list for each behaviour")
    parameters = declared_parameters(made)
    for name in left:
        if name in own:
            validation.one_of("parameter", name, parameters)
        _require_known(name, dict.fromkeys([*own, *parameters, "frameskip", *ENVIRONMENT_KEYWORDS]))
    return made, left


def _call(
    factory: Callable[..., Task], keywords: Mapping[str, Any]
) -> tuple[Task, list[str], dict[str, Any]]:
    signature = inspect.signature(factory).parameters
    own = [name for name, each in signature.items() if each.kind is not each.VAR_KEYWORD]
    takes_any = len(own) < len(signature)
    given = {
        name: value
        for name, value in keywords.items()
        if (takes_any or name in own) and not isinstance(value, Uniform)
    }
    while True:
        try:
            return factory(**given), own, {name: keywords[name] for name in keywords if name not in given}
        except TypeError as error:  # `**keywords` may be passed on to something that lacks one
            refused = re.search(r"unexpected keyword argument '(\w+)'", str(error))
            if not (takes_any and refused and refused[1] in given):
                raise
            del given[refused[1]]


def _require_known(name: str, known: Collection[str]) -> None:
    try:
        validation.one_of("keyword", name, known)
    except ValueError as error:
        cause = "only `gym.make_vec` takes it" if name in ("team", "threads", "autoreset_mode") else error
        raise UnknownKeyword(f"unexpected keyword argument {name!r}: {cause}") from None
