"""The one interface behind everything that decides: a script, a keyboard, a model, another process."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from gymnasium import spaces

from gridworld_sensors.sensors.sensor import Sensor


@dataclass(frozen=True, kw_only=True)
class Request:
    """The agents of one behaviour and team that wait for a decision, or whose episodes have just ended.

    Every array has one row for each agent, world by world. Rows come and go: an agent that has finished, or
    whose world rests, has none. So keep any memory by `agents`.

    Attributes:
        behaviour: Its name.
        team: Its number; or an array of each row's, where `action_from` is asked for several teams at once.
        side: "BEHAVIOUR/TEAM" if the behaviour plays on several teams, and otherwise the behaviour.
        sensors: By name.
        action_space: That of one agent.
        agents: Ids, distinct across all worlds and behaviours and the same in every episode: (agents,).
        worlds: Each agent's world: (agents,).
        steps: Those taken in this episode, 0 at its start: (agents,).
        observations: By sensor: (agents, *the spec's shape).
        reward: The sum of `terms`: (agents,).
        terms: By name, the parts of the reward since the agent's last request: (agents,).
        team_reward: The part of `reward` in the task's `team_terms`, or None if it has none.
        terminated: Set on an episode's last request: (agents,).
        truncated: Likewise.
        action_mask: (agents, values of all branches), True where allowed; or None.
        scripted_action: `scripted_action()` is what the task's script would do, for each row.
        random: `random(n)` is numbers in [0, 1), fixed by each agent's world and step: (agents, n).
        memory: A dict for what policies remember of these agents. Their environment holds it.
        codec: Internal, as are `branch_mask` and `team_size`: they serve transports with their own spaces.
    """

    behaviour: str
    team: int
    side: str = ""
    sensors: Mapping[str, Sensor]
    action_space: spaces.Discrete | spaces.MultiDiscrete | spaces.Box
    agents: np.ndarray
    worlds: np.ndarray
    steps: np.ndarray
    observations: Mapping[str, np.ndarray]
    reward: np.ndarray
    terms: Mapping[str, np.ndarray]
    team_reward: np.ndarray | None
    terminated: np.ndarray
    truncated: np.ndarray
    action_mask: np.ndarray | None
    scripted_action: Callable[[], np.ndarray]
    random: Callable[[int], np.ndarray]
    memory: dict[Any, Any] = field(default_factory=dict, repr=False)
    codec: Any = field(default=None, repr=False)
    branch_mask: np.ndarray | None = field(default=None, repr=False)  # even for continuous actions
    team_size: int = field(default=1, repr=False)  # in one world, those that have finished included

    @property
    def ended(self) -> bool:
        """Whether this holds the last observations of episodes, which need no decision."""
        return bool((self.terminated | self.truncated).all())


class Policy(ABC):
    """Decides for a behaviour. In each step, every policy gets its requests before any has to decide.

    Attributes:
        sensors: As the `sensors` keyword of an environment. None is the task's own.
        continuous: Whether its actions are a `Box`.
        skips_frames: Under `frameskip`, whether it decides only when the caller does, and not at every frame.
        frameskip: If it `skips_frames`, the frames between its decisions, in place of the caller's.
    """

    sensors: Sequence[Any] | None = None
    continuous: bool = False
    skips_frames: bool = False
    frameskip: int | None = None

    def request(self, request: Request) -> None:  # noqa: B027
        """Hear a `request` of waiting or ended agents ahead of `decide`, to batch several behaviours."""

    @abstractmethod
    def decide(self, request: Request) -> np.ndarray:
        """The actions for a `request` that has not ended: (agents, *the shape of its `action_space`)."""

    def close(self) -> None:  # noqa: B027
        """Release what the policy holds. Whoever made the policy calls this."""


def consult(policy: Policy, request: Request) -> np.ndarray:
    """A policy's actions, where no other policy has to hear a request first."""
    policy.request(request)
    return policy.decide(request)
