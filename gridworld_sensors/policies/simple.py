"""The policies that need no model."""

import os
from typing import Any

import numpy as np
from gymnasium import spaces

from gridworld_sensors.policies.policy import Policy, Request


class ScriptedPolicy(Policy):
    """The task's reference play."""

    sensors = ()
    continuous = True

    def decide(self, request: Request) -> np.ndarray:
        return request.scripted_action()


class RandomPolicy(Policy):
    """Any allowed action, each as likely. Its luck is its world's, so a seed repeats it."""

    sensors = ()

    def decide(self, request: Request) -> np.ndarray:
        if isinstance(request.action_space, spaces.Box):
            return (2 * request.random(2) - 1).astype(np.float32)
        allowed = True if request.action_mask is None else request.action_mask
        return (request.random(int(request.action_space.n)) + allowed).argmax(axis=1)


def as_policy(policy: Any) -> Policy:
    """A Policy from itself, from "scripted" or "random", or from the path of a saved model."""
    if isinstance(policy, Policy):
        return policy
    if not isinstance(policy, str | os.PathLike):
        raise TypeError(f'a policy must be a Policy, "scripted", "random" or a model\'s path, not {policy!r}')
    if policy in ("scripted", "random"):
        return ScriptedPolicy() if policy == "scripted" else RandomPolicy()
    from gridworld_sensors.policies.model import ModelPolicy

    return ModelPolicy(policy)
