"""How to build a task's worlds for a trainer, whose environment parameters are the task's keywords."""

import inspect
from collections.abc import Mapping
from typing import Any

from gridworld_sensors import registration, validation
from gridworld_sensors.core.simulation import Simulation
from gridworld_sensors.policies.mlagents.side_channels import Parameter
from gridworld_sensors.policies.policy import Policy
from gridworld_sensors.policies.simple import as_policy
from gridworld_sensors.tasks.making import ENVIRONMENT_KEYWORDS, task_factory


class Recipe:
    """An id with the keywords of `gym.make`."""

    def __init__(self, env_id: str, keywords: Mapping[str, Any]) -> None:
        self._id = env_id
        spec = registration.find_spec(env_id)
        self._keywords = {"max_episode_steps": spec.max_episode_steps, **spec.kwargs, **keywords}
        self.sensors = self._keywords.pop("sensors", None)
        self.continuous = self._keywords.pop("continuous", False)
        self._player = self._keywords.pop("player", None)
        given = self._keywords.pop("policies", None) or {}
        self._others = {behaviour: as_policy(policy) for behaviour, policy in given.items()}

    def simulation(self, keywords: Mapping[str, Any], worlds: int, trainer: Policy) -> Simulation:
        """One whose task also gets `keywords`, and in which `trainer` plays the trainer's behaviours."""
        task, settings, limit = registration.recipe(self._id, {**self._keywords, **keywords})
        settings = {name: value for name, value in settings.items() if name not in ENVIRONMENT_KEYWORDS}
        simulation = Simulation(task, worlds, settings, max_episode_steps=limit)
        behaviours = [self._player] if self._player else simulation.task.scene.layout.behaviours
        policies = dict.fromkeys(behaviours, trainer) | self._others
        if trainer not in policies.values():
            raise ValueError(f"no behaviour is left for the trainer: {', '.join(self._others)} have policies")
        simulation.set_policies(policies)
        return simulation

    def keywords_from(self, parameters: Mapping[str, Parameter]) -> dict[str, Any]:
        """Keywords for one episode: samplers are drawn from, and floats take the task's types."""
        if not parameters:
            return {}
        declared = inspect.signature(task_factory(self._keywords["task"])).parameters
        kinds = {name: _kind(each) for name, each in declared.items()} | {"max_episode_steps": int}
        if not any(each.kind is each.VAR_KEYWORD for each in declared.values()):
            for name in parameters:
                validation.one_of("environment parameter", name, kinds)
        return {name: _typed(name, value, kinds.get(name)) for name, value in parameters.items()}


def _kind(keyword: inspect.Parameter) -> type:
    """By its annotation if that is a plain number's, and otherwise by its default."""
    annotated = [
        kind for kind in (bool, int, float) if keyword.annotation in (kind, kind.__name__, kind | None)
    ]
    return annotated[0] if annotated else type(keyword.default)


def _typed(name: str, parameter: Parameter, kind: type | None) -> float:
    what = f"environment parameter {name!r}"
    value = validation.number(what, parameter() if callable(parameter) else parameter)
    if callable(parameter) and kind in (int, bool):
        value = float(round(value))
    if kind is bool:
        if value not in (0, 1):
            raise ValueError(f"{what} is a switch, and must be 0 or 1, not {value:g}")
        return bool(value)
    return int(value) if kind is not float and value.is_integer() else value
