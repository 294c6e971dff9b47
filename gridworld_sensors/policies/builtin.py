"""The script, random play and plain functions as policies, and the forms in which a policy may be given."""

import os
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from gridworld_sensors.policies.model import ModelPolicy, model_for
from gridworld_sensors.policies.observations import branch_sizes
from gridworld_sensors.policies.policy import Policy, Request


class ScriptedPolicy(Policy):
    """The task's reference play."""

    sensors = ()
    continuous = True

    def decide(self, request: Request) -> np.ndarray:
        return request.scripted_action()


class RandomPolicy(Policy):
    """Any allowed action, each as likely. It draws its world's random numbers, so a seed repeats it."""

    sensors = ()

    def decide(self, request: Request) -> np.ndarray:
        space = request.action_space
        if isinstance(space, spaces.Box):
            return (2 * request.random(space.shape[0]) - 1).astype(np.float32)
        sizes, allowed = branch_sizes(space), True if request.action_mask is None else request.action_mask
        odds = request.random(sum(sizes)) + allowed
        picks = [branch.argmax(axis=1) for branch in np.split(odds, np.cumsum(sizes)[:-1], axis=1)]
        return np.stack(picks, axis=-1) if space.shape else picks[0]


class FunctionPolicy(Policy):
    """A function from a batch of observations to a batch of actions, in the environment's own spaces."""

    has_own_spaces = False  # if set, its `sensors` and `continuous` count in place of the environment's

    def __init__(self, function: Callable[[Mapping[str, np.ndarray]], Any]) -> None:
        self.function = function

    def decide(self, request: Request) -> np.ndarray:
        return self.function(request.observations)


NAMED = {"scripted": ScriptedPolicy, "random": RandomPolicy}


def as_policy(policy: Any, behaviour: str | None = None) -> Policy:
    """A Policy from itself, "scripted" or "random", a model or its path, or a function, for a `behaviour`."""
    if isinstance(policy, Policy):
        return policy
    if isinstance(policy, str) and policy in NAMED:
        return NAMED[policy]()
    if isinstance(policy, str | os.PathLike):
        return model_for(policy, behaviour)
    if hasattr(policy, "predict"):
        return ModelPolicy(policy)
    if callable(policy) and not isinstance(policy, type):
        return FunctionPolicy(policy)
    raise TypeError(
        f'a policy must be a Policy, "scripted", "random", a model, its path or a function, not {policy!r}'
    )


def each_of(given: Any, convert: Callable[[Any], Any]) -> Any:
    """A value of `policies`, which is one policy or a list to draw from, with each converted."""
    return [convert(each) for each in given] if isinstance(given, list | tuple) else convert(given)


def listed(given: Any) -> list[Any]:
    """The same as a list, in either case."""
    return list(given) if isinstance(given, list | tuple) else [given]


def as_given(policy: Policy) -> Any:
    """What `as_policy` takes, with no internal class in it."""
    if isinstance(policy, FunctionPolicy):
        return policy.function
    return next((name for name, kind in NAMED.items() if type(policy) is kind), policy)
