"""The one interface behind everything that decides: a script, a keyboard, a model, another process."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium import spaces

if TYPE_CHECKING:
    from gridworld_sensors.sensors.sensor import Sensor


@dataclass(frozen=True, kw_only=True)
class Request:
    """The agents of one behaviour and team that wait for a decision, or whose episodes have just ended.

    Every array has one row for each agent, world by world. Rows come and go: an agent that has finished, or
    whose world rests, has none. Rewards are those since the agent's last request.
    """

    behaviour: str
    team: int  # an array of each row's, where `action_from` is asked for several teams at once
    side: str = ""  # "BEHAVIOUR/TEAM" if the behaviour plays on several teams, and otherwise the behaviour
    sensors: Mapping[str, "Sensor"]
    action_space: spaces.Discrete | spaces.MultiDiscrete | spaces.Box  # of one agent
    agents: np.ndarray  # ids, distinct across all worlds and behaviours and the same in every episode
    worlds: np.ndarray
    steps: np.ndarray  # taken in this episode: 0 at its start
    observations: Mapping[str, np.ndarray]
    reward: np.ndarray  # the sum of `terms`
    terms: Mapping[str, np.ndarray]
    team_reward: np.ndarray | None  # the part of `reward` that the team earned together, if the task has one
    terminated: np.ndarray
    truncated: np.ndarray
    action_mask: np.ndarray | None  # (agents, values of all branches), True where allowed
    scripted_action: Callable[[], np.ndarray]
    # So many numbers in [0, 1) for each agent, fixed by its world and step.
    random: Callable[[int], np.ndarray]
    # What policies remember of these agents. Their environment holds it, so no other batch shares it.
    _memory: dict[Any, Any] = field(default_factory=dict, repr=False)
    # For transports that have action spaces of their own.
    _codec: Any = field(default=None, repr=False)
    _mask: np.ndarray | None = field(
        default=None, repr=False
    )  # as `action_mask`, even for continuous actions
    _team_size: Any = field(default=1, repr=False)  # in one world, those that have finished included

    def __post_init__(self) -> None:
        vars(self)["side"] = self.side or self.behaviour

    @property
    def ended(self) -> bool:
        """Whether this holds the last observations of episodes, which need no decision."""
        return bool((self.terminated | self.truncated).all())


class Policy(ABC):
    """Decides for a behaviour. In each step, every policy gets its requests before any has to decide."""

    sensors: Sequence[Any] | None = None  # as the `sensors` keyword of an environment; None is the task's own
    continuous: bool = False
    skips_frames: bool = (
        False  # under `frameskip`: whether it decides when the caller does, not at every frame
    )

    def request(self, request: Request) -> None:  # noqa: B027
        """Hear of waiting or ended agents ahead of `decide`, so as to batch several behaviours."""

    @abstractmethod
    def decide(self, request: Request) -> np.ndarray:
        """One action for each row of a request that has not ended."""

    def close(self) -> None:  # noqa: B027
        """Release what the policy holds. Whoever made the policy calls this."""


def consult(policy: Policy, request: Request) -> np.ndarray:
    """A policy's actions, where no other policy has to hear a request first."""
    policy.request(request)
    return policy.decide(request)
