"""How to build a task's worlds for a trainer, and what its environment parameters mean to the task."""

import inspect
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from gridworld_sensors import registration, signatures, validation
from gridworld_sensors.adapters.mlagents.side_channels import Parameter
from gridworld_sensors.core.simulation import Simulation
from gridworld_sensors.policies.builtin import as_policy, each_of
from gridworld_sensors.policies.policy import Policy
from gridworld_sensors.rules.factory import make_task, task_factory
from gridworld_sensors.rules.parameters import Parameters


class Episode(NamedTuple):
    """The trainer's values for one episode of one world."""

    keywords: dict[str, Any]  # that the task must be built with
    parameters: dict[str, Any]  # that any world of that task takes up at a reset


class Recipe:
    """An id with the keywords of `gym.make`."""

    def __init__(self, env_id: str, keywords: Mapping[str, Any]) -> None:
        task, self._keywords, self._limit = registration.recipe(env_id, keywords)
        self._factory = task_factory(task)
        self.sensors = self._keywords.pop("sensors", None)
        self.continuous = self._keywords.pop("continuous", False)
        self._player = self._keywords.pop("player", None)
        given = self._keywords.pop("policies", None) or {}
        self._others = {behaviour: each_of(policy, as_policy) for behaviour, policy in given.items()}
        self.task = make_task(self._factory, self._keywords)[0]
        self._parameters = Parameters(self.task)

    def simulation(self, keywords: Mapping[str, Any], worlds: int, trainer: Policy) -> Simulation:
        """One whose task also gets `keywords`, and in which `trainer` plays the trainer's behaviours."""
        settings = {"max_episode_steps": self._limit, **self._keywords, **keywords}
        limit = settings.pop("max_episode_steps")
        simulation = Simulation(self._factory, worlds, settings, max_episode_steps=limit)
        behaviours = [self._player] if self._player else simulation.task.scene.layout.behaviours
        simulation.set_policies(dict.fromkeys(behaviours, trainer) | self._others)
        if not any(each.policy is trainer and each.next.any() for each in simulation.roster.assignments):
            raise ValueError(f"no behaviour is left for the trainer: {', '.join(self._others)} have policies")
        return simulation

    def episode(self, values: Mapping[str, Parameter]) -> Episode:
        """Samplers are drawn from, and floats take the task's types.

        A value is one of the task's parameters where it can be. Past a parameter's range, or for what is no
        parameter, it is a keyword.
        """
        episode = Episode({}, {})
        if not values:
            return episode
        signature = signatures.signature(self._factory).parameters
        keywords = {name: _kind(each) for name, each in signature.items()} | {"max_episode_steps": int}
        kinds = keywords | self._parameters.types
        for name, parameter in values.items():
            if not any(each.kind is each.VAR_KEYWORD for each in signature.values()):
                validation.one_of("environment parameter", name, kinds)
            value = _typed(name, parameter, kinds.get(name))
            if name in self._parameters.types:
                try:
                    episode.parameters.update(self._parameters.checked({name: value}))
                except ValueError:
                    if name not in keywords:
                        raise
            if name not in episode.parameters:
                episode.keywords[name] = value
        return episode


def _kind(keyword: inspect.Parameter) -> type:
    """By its annotation if that is a plain number's, and otherwise by its default."""
    written = keyword.annotation  # a string, under `from __future__ import annotations`
    words = re.findall(r"\w+", written if isinstance(written, str) else inspect.formatannotation(written))
    named = set(words) - {"typing", "Optional", "None"}
    return next((kind for kind in (bool, int, float) if named == {kind.__name__}), type(keyword.default))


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
