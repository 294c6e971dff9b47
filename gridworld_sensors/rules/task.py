"""The rules of a task, and its reference play."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any

import numpy as np

from gridworld_sensors.rules.controls import Control, holds_controls
from gridworld_sensors.sensors.sensor import Sensor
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

    Args:
        reward: A value, or a dict of named terms. They are summed, and `info["reward/NAME"]` reports each.
        terminated: Ends a world's episode if it holds for any of its agents.
        truncated: Likewise, for an episode that is only cut short.
        finished: Takes agents out for the rest of the episode, while the others play on. The last to finish
            ends the world.
        info: A dict of more numbers or flags to report, which may have further axes after (worlds, agents).
            For a yes-or-no aim, give "is_success".
    """

    reward: Any = 0.0
    terminated: Any = False
    truncated: Any = False
    finished: Any = False
    info: Mapping[str, Any] | None = None


class Task(ABC):
    """A scene, the sensors that see it, and rules written for all worlds at once.

    A subclass needs `scene`, `sensors` and `step`. Attributes may be set on the class or in `__init__`. A
    task holds settings alone. Whatever changes belongs in the scene's fields, and luck comes from
    `world.random`: then batches, copies and threads are all exact.

    With `actions`, `act` gets and `script` returns a dict of (worlds, agents) arrays, by control. Without,
    they use one array of (worlds, agents, 2) commands: (ahead, left), each from -1 to 1. A continuous action
    is then a command, and a discrete action is the index of one in `moves`.

    Attributes:
        scene: The arena and its bodies.
        sensors: The default ones: a list, or a dict with a list for each behaviour.
        extra_sensors: More that `sensors=[...]` can pick by name.
        actions: Its controls by name, or such a dict for each behaviour.
        moves: Without `actions`, the command of each discrete action, by name. By default they are the nine
            ways to thrust and turn.
        player: The behaviour, or "BEHAVIOUR/TEAM", that `gym.make` controls. By default it is the first.
        team_terms: The reward terms that are a team's, and that `step` gives alike to all its agents.
            ML-Agents gets them as the group's reward.
        shaping_terms: The reward terms that only guide learning, which `shaping` weighs.
        parameters: The defaults of numbers that may change between episodes, read as `world["name"]`.
        parameter_ranges: The (lowest, highest) value of some parameters, by name.
    """

    scene: Scene
    sensors: Sensors
    extra_sensors: Sequence[Sensor] = ()
    actions: Controls | Mapping[str, Controls] | None = None
    moves: Mapping[str, Sequence[float]] = THRUST_AND_TURN
    player: str | None = None
    team_terms: Sequence[str] = ()
    shaping_terms: Sequence[str] = ()
    parameters: Mapping[str, Any] = MappingProxyType({})
    parameter_ranges: Mapping[str, tuple[float, float]] = MappingProxyType({})

    @abstractmethod
    def step(self, world: World) -> Outcome:
        """Apply the rules to every `world` of the batch, after physics."""

    def reset(self, world: World, rng: np.random.Generator) -> None:  # noqa: B027
        """Finish setting up an episode, once the scene's bodies are placed.

        `world` is a batch of one, and `rng` is that world's generator.
        """

    def act(self, world: World, commands: Any) -> Any:
        """Apply the agents' `commands` to the `world`, before physics, and return what drives their bodies.

        In a dict, that is "forward", "side" and "turn", each from -1 to 1, with left positive.
        """
        return commands

    def action_mask(self, world: World) -> Any:
        """Which actions make sense in each `world`, or None for all. It is advice, and `act` may get any.

        It is (worlds, agents, moves), or a dict by control of (worlds, agents, values of its branch).
        """
        return None

    def script(self, world: World) -> Any:
        """The reference policy's commands for each `world`, in the form that `act` gets.

        A control that is left out idles. The script plays the agents that nobody controls, and is the 1 of
        `train`'s score. Without a script there is no score.
        """
        return {} if holds_controls(self.actions) else np.zeros((len(world), world.agents.count, 2))

    def score_line(self, world: World) -> str:
        """How the game stands, for the viewer and `render` to write above it. `world` is a batch of one."""
        return ""


def overrides(task: Task, hook: str) -> bool:
    """Whether a task has a `reset`, `act`, `action_mask` or `script` of its own."""
    return getattr(getattr(task, hook), "__func__", None) is not getattr(Task, hook)
