"""Rules that are written for all worlds at once, in NumPy."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from gridworld_sensors.rules.declarations import Declarations, default_hook
from gridworld_sensors.world.world import World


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


class Task(Declarations, ABC):
    """A scene, the sensors that see it, and rules written for all worlds at once.

    A subclass needs `scene`, `sensors` and `step`. Attributes may be set on the class or in `__init__`. A
    task holds settings alone. Whatever changes belongs in the scene's fields, and randomness comes from
    `world.random`: then batches, copies and threads are all exact.

    With `actions`, `act` gets and `script` returns a dict of (worlds, agents) arrays, by control. Without,
    they use one array of (worlds, agents, 2) commands: (ahead, left), each from -1 to 1. A continuous action
    is then a command, and a discrete action is the index of one in `moves`.
    """

    @abstractmethod
    def step(self, world: World) -> Outcome:
        """Apply the rules to every `world` of the batch, after physics."""

    @default_hook
    def reset(self, world: World, rng: np.random.Generator) -> None:
        """Finish setting up an episode, once the scene's bodies are placed.

        `world` is a batch of one, and `rng` is that world's generator.
        """

    @default_hook
    def act(self, world: World, commands: Any) -> Any:
        """Apply the agents' `commands` to the `world`, before physics, and return what drives their bodies.

        In a dict, that is "forward", "side" and "turn", each from -1 to 1, with left positive.
        """
        return commands

    @default_hook
    def action_mask(self, world: World) -> Any:
        """Which actions make sense in each `world`, or None for all. It is advice, and `act` may get any.

        It is (worlds, agents, moves), or a dict by control of (worlds, agents, values of its branch).
        """
        return None

    @default_hook
    def script(self, world: World) -> Any:
        """The reference policy's commands for each `world`, in the form that `act` gets.

        A control that is left out idles. The script plays the agents that nobody controls, and is the 1 of
        `train`'s score. Without a script there is no score.
        """
        return np.zeros((len(world), world.agents.count, 2)) if self.actions is None else {}

    @default_hook
    def score_line(self, world: World) -> str:
        """How the game stands, for the viewer and `render` to write above it. `world` is a batch of one."""
        return ""
