"""What every task declares, whichever way its rules are written, and the check of those declarations."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any

from gridworld_sensors import validation
from gridworld_sensors.rules.controls import Control, Moves
from gridworld_sensors.sensors.sensor import Sensor
from gridworld_sensors.world.scene import Scene

Sensors = Sequence[Sensor] | Mapping[str, Sequence[Sensor]]
Controls = Mapping[str, Control]

HOOKS = ("reset", "act", "step", "script", "action_mask", "score_line")
MOVE = "move"  # the name of the one control of a task that declares no `actions`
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


class Declarations:
    """A scene, the sensors that see it, and what its agents can do. Set these on the class or in `__init__`.

    Attributes:
        scene: The arena and its bodies.
        sensors: The default ones: a list, or a dict with a list for each behaviour.
        extra_sensors: More that `sensors=[...]` can pick by name.
        actions: Its controls by name, or such a dict for each behaviour.
        moves: Without `actions`, the (forward, turn) of each discrete action, by name. By default they are
            the nine ways to thrust and turn.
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


def default_hook(hook: Any) -> Any:
    """Mark a hook that does nothing, and so need not be called."""
    hook.is_default = True
    return hook


def overrides(task: Declarations, hook: str) -> bool:
    """Whether a task has one of the HOOKS of its own."""
    return not getattr(getattr(task, hook), "is_default", False)


def check_declarations(task: Declarations) -> None:
    """Refuse a declaration that is not what its name stands for. `Parameters` checks its own."""
    name = type(task).__name__
    if not isinstance(getattr(task, "scene", None), Scene):
        raise TypeError(f"{name} needs a `scene`, which is a Scene")
    if not hasattr(task, "sensors"):
        raise TypeError(f"{name} needs `sensors`: a list, or a list for each behaviour")
    if isinstance(task.extra_sensors, str) or not isinstance(task.extra_sensors, Sequence):
        raise TypeError(f"`extra_sensors` must be a list of sensors, not {task.extra_sensors!r}")
    for hook in HOOKS:
        if not callable(getattr(task, hook)):
            raise TypeError(f"`{hook}` must be a method that takes the world, not {getattr(task, hook)!r}")
    for terms in ("team_terms", "shaping_terms"):
        validation.names(f"`{terms}`", getattr(task, terms))
    if task.player is not None:
        validation.text("`player`", task.player)
    controls_of(task)


def controls_of(task: Declarations) -> dict[str, dict[str, Control]]:
    """Each behaviour's controls. This is where `moves` become one."""
    actions: Any = task.actions
    behaviours = task.scene.layout.behaviours
    if actions is None:
        actions = {MOVE: Moves(task.moves)}
    elif task.moves is not Declarations.moves:
        raise ValueError("a task cannot have both `actions` and `moves`. Make the moves a Choice.")
    if not isinstance(actions, Mapping):
        raise TypeError(f'`actions` must be a dict by name, such as {{"fire": gs.Button()}}, not {actions!r}')
    if not all(isinstance(each, Mapping) for each in actions.values()):
        actions = dict.fromkeys(behaviours, actions)
    for behaviour in actions:
        validation.one_of("behaviour in `actions`:", behaviour, behaviours)
    for behaviour in behaviours:
        if not actions.get(behaviour):
            raise ValueError(f"`actions` gives behaviour {behaviour!r} no control")
        for name, control in actions[behaviour].items():
            validation.text("the name of a control", name)
            if not isinstance(control, Control):
                raise TypeError(
                    f"control {name!r} must be an Axis(), a Button() or a Choice([...]), not {control!r}"
                )
    return {behaviour: dict(actions[behaviour]) for behaviour in behaviours}
