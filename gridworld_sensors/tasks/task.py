"""The rules of a task, and its reference play."""

import inspect
import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gridworld_sensors import validation
from gridworld_sensors.sensors.sensor import Sensor
from gridworld_sensors.world.scene import Scene
from gridworld_sensors.world.world import World

Sensors = Sequence[Sensor] | Mapping[str, Sequence[Sensor]]

ENVIRONMENT_KEYWORDS = ("sensors", "continuous", "player", "policies")  # these never reach a task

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

    `reward` may be a dict of named terms, which `info` reports. A world's episode ends if any agent's does.
    """

    reward: Any = 0.0
    terminated: Any = False
    truncated: Any = False


class Task(ABC):
    """A scene, the sensors that see it, and rules written for all worlds at once.

    A task holds settings alone. Whatever changes belongs in the scene's fields, and luck comes from
    `world.random`: then batches, copies and threads are all exact.

    An agent's command is (ahead, left), each from -1 to 1. A continuous action is a command, and a discrete
    action is the index of one in `moves`.
    """

    scene: Scene
    sensors: Sensors  # the default ones: a list, or a list for each behaviour
    extra_sensors: Sequence[Sensor] = ()  # more that may be picked by name
    moves: Mapping[str, Sequence[float]] = THRUST_AND_TURN
    player: str | None = None  # the behaviour that `gym.make` controls by default; None: the first
    team_terms: Sequence[str] = ()  # the reward terms that a team earns together

    @abstractmethod
    def step(self, world: World) -> Outcome:
        """Apply the rules, after physics."""

    def reset(self, world: World, rng: np.random.Generator) -> None:  # noqa: B027
        """Finish setting up an episode, once the scene's bodies are placed. `world` is a batch of one."""

    def act(self, world: World, commands: np.ndarray) -> np.ndarray:
        """Turn commands, of shape (worlds, agents, 2), into thrust and turn of that shape, before physics."""
        return commands

    def action_mask(self, world: World) -> np.ndarray | None:
        """Which moves make sense: (worlds, agents, moves). It is advice, and `act` may get any move."""
        return None

    def script(self, world: World) -> np.ndarray:
        """The reference policy's commands: (worlds, agents, 2). Without one, the agents idle."""
        return np.zeros((len(world), world.agents.count, 2))


def task_factory(task: str | Callable[..., Task]) -> Callable[..., Task]:
    """A Task class, or a function that gives a Task, or either's "module:name"."""
    return pkgutil.resolve_name(task) if isinstance(task, str) else task


def make_task(task: str | Callable[..., Task], keywords: Mapping[str, Any]) -> Task:
    factory = task_factory(task)
    parameters = inspect.signature(factory).parameters
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        for keyword in keywords:
            validation.one_of("keyword", keyword, [*parameters, *ENVIRONMENT_KEYWORDS])
    made = factory(**keywords)
    if not isinstance(made, Task) or not isinstance(getattr(made, "scene", None), Scene):
        raise TypeError(f"{task!r} must give a Task whose `scene` is a Scene")
    if not hasattr(made, "sensors"):
        raise TypeError(f"task {type(made).__name__} needs `sensors`: a list, or a list for each behaviour")
    return made
