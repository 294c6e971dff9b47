"""The rules of a task, and its reference play."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any

import numpy as np

from gridworld_sensors.sensors.sensor import Sensor
from gridworld_sensors.tasks.controls import Control, holds_controls
from gridworld_sensors.world.scene import Scene
from gridworld_sensors.world.world import World

Sensors = Sequence[Sensor] | Mapping[str, Sequence[Sensor]]
Controls = Mapping[str, Control]

THRUST_AND_TURN = {
    "idle": (0, 0),
    "forward": (1, 0),
    "back": (-1, 0),
    "left": (0, 1),
    "forward left": (1, 1),
    "back left": (-1, 1),
    "right": (0, -1),
    "forward right": (1, -1),
    "back right": (-1, -1),
}


@dataclass(slots=True, kw_only=True)
class Outcome:
    """What a step came to. Each value is (worlds, agents), or (worlds,) or one number for all agents alike.

    `reward` may be a dict of named terms, which `info` reports as "reward/NAME". `terminated` and `truncated`
    end a world's episode if they hold for any of its agents. `finished` takes agents out for the rest of the
    episode, while the others play on. `info` is a dict of more numbers or flags to report, which may have
    further axes after (worlds, agents).
    """

    reward: Any = 0.0
    terminated: Any = False
    truncated: Any = False
    finished: Any = False
    info: Mapping[str, Any] | None = None


class Task(ABC):
    """A scene, the sensors that see it, and rules written for all worlds at once.

    A task holds settings alone. Whatever changes belongs in the scene's fields, and luck comes from
    `world.random`: then batches, copies and threads are all exact.

    With `actions`, `act` gets and `script` returns a dict of (worlds, agents) arrays, by control. Without,
    they use one array of (worlds, agents, 2) commands: (ahead, left), each from -1 to 1. A continuous action
    is then a command, and a discrete action is the index of one in `moves`.
    """

    scene: Scene
    sensors: Sensors  # the default ones: a list, or a list for each behaviour
    extra_sensors: Sequence[Sensor] = ()  # more that may be picked by name
    actions: Controls | Mapping[str, Controls] | None = None  # by name, or such a dict for each behaviour
    moves: Mapping[str, Sequence[float]] = THRUST_AND_TURN
    player: str | None = None  # the behaviour, or "BEHAVIOUR/TEAM", that `gym.make` controls; None: the first
    team_terms: Sequence[str] = ()  # the reward terms that a team earns together
    shaping_terms: Sequence[str] = ()  # the reward terms that only guide learning; `shaping` weighs them
    parameters: Mapping[str, Any] = MappingProxyType({})  # defaults of numbers read as `world["name"]`
    parameter_ranges: Mapping[str, tuple[float, float]] = MappingProxyType({})  # (lowest, highest), by name

    @abstractmethod
    def step(self, world: World) -> Outcome:
        """Apply the rules, after physics."""

    def reset(self, world: World, rng: np.random.Generator) -> None:  # noqa: B027
        """Finish setting up an episode, once the scene's bodies are placed. `world` is a batch of one."""

    def act(self, world: World, commands: Any) -> Any:
        """Apply the agents' commands, before physics, and return what drives their bodies.

        In a dict, that is "forward", "side" and "turn", each from -1 to 1, with left positive.
        """
        return commands

    def action_mask(self, world: World) -> Any:
        """Which actions make sense. It is advice, and `act` may get any.

        It is (worlds, agents, moves), or a dict by control of (worlds, agents, values of its branch).
        """
        return None

    def script(self, world: World) -> Any:
        """The reference policy's commands, in the form that `act` gets. A control that is left out idles."""
        return {} if holds_controls(self.actions) else np.zeros((len(world), world.agents.count, 2))

    def score_line(self, world: World) -> str:
        """How the game stands, for the viewer and `render` to write above it. `world` is a batch of one."""
        return ""


def overrides(task: Task, hook: str) -> bool:
    """Whether a task has a `reset`, `act`, `action_mask` or `script` of its own."""
    return getattr(getattr(task, hook), "__func__", None) is not getattr(Task, hook)
