"""Sensors for any Gymnasium environment."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, SupportsFloat

import gymnasium as gym
from gymnasium import spaces
from gymnasium.error import ResetNeeded

from gridworld_sensors import validation
from gridworld_sensors.adapters.introspection import sensors_of
from gridworld_sensors.sensors.choosing import choose
from gridworld_sensors.sensors.render import RenderSensor
from gridworld_sensors.sensors.rig import Rig
from gridworld_sensors.sensors.sensor import Sensor
from gridworld_sensors.sensors.snapshot import DIRECTIONS, Arena, Habits, Snapshot, arena_between, tags_of
from gridworld_sensors.sensors.view import View
from gridworld_sensors.world.colors import Color, as_color
from gridworld_sensors.world.listing import BodyList
from gridworld_sensors.world.shapes import Circle, Shape

Observation = dict[str, Any]
OWN = "observation"  # the key of an environment's own observation, unless that is a Dict
_NOBODY = BodyList.of([Circle(tag="observer", position=(0, 0), alive=False)])


class SensorObservation(gym.Wrapper[Observation, Any, Any, Any], gym.utils.RecordConstructorArgs):
    """Adds sensors to an environment, whose observation becomes a Dict with a key for each.

    `bodies(env.unwrapped)` returns the world's bodies at each step. `observer` is the tag or the index of the
    one that looks, or a function like `bodies` that returns it. The environment's own observation keeps its
    keys, or is under "observation", unless `keep_observation` is False.

    `y_down` is for screen coordinates. `forward` is the axis of its own that a body faces, in the world's
    coordinates: "+x", "-x", "+y" or "-y". By default a body at angle 0 faces the top of the picture.
    `arena` is two opposite corners of what a camera with `follow=False` frames. By default that is the box
    round the bodies at the start of each episode. `colors` gives tags their colours in drawn pictures.
    """

    def __init__(
        self,
        env: gym.Env,
        sensors: Iterable[Any],
        *,
        bodies: Callable[[Any], Iterable[Shape]] | None = None,
        observer: Callable[[Any], int | str] | int | str = 0,
        forward: str | None = None,
        y_down: bool = False,
        arena: Sequence[Sequence[float]] | None = None,
        colors: Mapping[str, Color | str] | None = None,
        keep_observation: bool = True,
    ) -> None:
        if not isinstance(env, gym.Env):
            raise TypeError(f"SensorObservation wraps one gymnasium.Env, before any batching, not {env!r}")
        if bodies is not None and not callable(bodies):
            raise TypeError(
                f"bodies must be a function that takes the environment, not a {type(bodies).__name__}"
            )
        chosen = choose(sensors)
        gym.utils.RecordConstructorArgs.__init__(
            self,
            sensors=chosen,
            bodies=bodies,
            observer=observer,
            forward=forward,
            y_down=y_down,
            arena=arena,
            colors=colors,
            keep_observation=keep_observation,
            _disable_deepcopy=True,
        )
        gym.Wrapper.__init__(self, env)
        self._bodies, self._observer = bodies, observer
        self._habits = _habits(forward, y_down, colors or {})
        self._given_arena = self._arena = None if arena is None else _arena(arena, y_down)
        self._keep = validation.flag("keep_observation", keep_observation)
        self._own_is_dict = isinstance(env.observation_space, spaces.Dict)
        self._check(chosen)
        self._rig = Rig(chosen, 1)
        self._tags = tags_of(chosen)
        self.observation_space = spaces.Dict(self._joined(env.observation_space, self._rig.space))
        self._latest: tuple[View, BodyList] | None = None

    def _check(self, sensors: list[Sensor]) -> None:
        if not sensors:
            raise ValueError("sensors is empty: SensorObservation needs at least one")
        taken = self._joined(self.env.observation_space, {})
        for sensor in sensors:
            name = getattr(sensor, "name", None)
            if name in taken:
                raise ValueError(
                    f"duplicate name {name!r}: the environment's own observation has that key. Rename the "
                    "sensor, or pass keep_observation=False."
                )
            if self._bodies is None and sensor._needs_bodies:
                raise ValueError(f"sensor {name!r} reads bodies: give SensorObservation a `bodies` function")
            framed = isinstance(sensor, RenderSensor) and sensor._reads_frame(self._bodies is not None)
            if framed and self.env.render_mode != "rgb_array":
                raise ValueError(
                    f"sensor {name!r} has nothing to read, as the environment's render_mode is "
                    f'{self.env.render_mode!r}. Make it with render_mode="rgb_array", give the sensor a '
                    "function as its `source`, or let it draw `bodies`."
                )

    @property
    def sensors(self) -> dict[str, Sensor]:
        """By name, with those of the wrapped environment if it has some and they are kept."""
        ours = (sensors_of(self.env) if self._keep else {}) | self._rig.sensors
        return {name: ours[name] for name in sorted(ours)}

    @property
    def _specs(self) -> dict[str, Any]:
        return {name: sensor.spec for name, sensor in self.sensors.items()}

    @property
    def view(self) -> View | None:
        """What the sensors last looked at, with y up. None before a reset, and without `bodies`."""
        return self._latest[0] if self._latest and self._bodies else None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        own, info = self.env.reset(seed=seed, options=options)
        self._rig.reset()
        self._arena = self._given_arena
        return self._observe(own, info, ended=False)

    def step(self, action: Any) -> tuple[Observation, SupportsFloat, bool, bool, dict[str, Any]]:
        self._require_started()
        own, reward, terminated, truncated, info = self.env.step(action)
        observation, info = self._observe(own, info, ended=terminated or truncated)
        return observation, reward, terminated, truncated, info

    def peek(self) -> Observation:
        """What the sensors show of the world as it is now. No stack or memory advances."""
        self._require_started()
        look = self._rig.look(self._look_round(ended=True)[0], peek=True)
        return {name: rows[0] for name, rows in look.observations.items()}

    def close(self) -> None:
        self._rig.close()
        self.env.close()

    def _require_started(self) -> None:
        if self._latest is None:
            raise ResetNeeded("call reset() before step() or peek()")

    def _observe(self, own: Any, info: dict[str, Any], ended: bool) -> tuple[Observation, dict[str, Any]]:
        self._latest = self._look_round(ended)
        look = self._rig.look(self._latest[0])
        sensed, counts = ({name: rows[0] for name, rows in part.items()} for part in look)
        return self._joined(own, sensed), {**info, **counts}

    def _look_round(self, ended: bool) -> tuple[View, BodyList]:
        game = self.env.unwrapped
        listed, observer = _NOBODY, self._observer
        if self._bodies is None:
            observer = 0
        else:
            listed = BodyList.of(self._bodies(game))
        observer = observer(game) if callable(observer) else observer
        if ended and self._latest and isinstance(observer, str) and observer not in listed.tags:
            # A game may remove its player as the episode ends. The last look is from where it last was.
            slot = int(self._latest[0].slots[0])
            listed += self._latest[1][slot : slot + 1]
        world = Snapshot(listed, self._tags, self._habits)
        world.has_bodies, world.render = self._bodies is not None, self.env.render
        world.arena = self._arena = self._arena or world.arena
        return world.view(observer, game), listed

    def _joined(self, own: Any, sensed: Any) -> dict[str, Any]:
        """The environment's own observation beside the sensors', in sorted order; or their spaces."""
        kept = {} if not self._keep else own if self._own_is_dict else {OWN: own}
        joined = {**kept, **sensed}
        return {key: joined[key] for key in sorted(joined)}


def _habits(forward: str | None, y_down: bool, colors: Mapping[str, Color | str]) -> Habits:
    y_down = validation.flag("y_down", y_down)
    if forward is None:
        forward = "-y" if y_down else "+y"
    direction = DIRECTIONS[validation.one_of("forward", forward, DIRECTIONS)]
    if not isinstance(colors, Mapping):
        raise TypeError(f'colors must be a dict by tag, such as {{"coin": "gold"}}, not {colors!r}')
    checked = tuple((tag, as_color(f"the color of tag {tag!r}", color)) for tag, color in colors.items())
    return Habits(y_down, direction.conjugate() if y_down else direction, checked)


def _arena(corners: Any, y_down: bool) -> Arena:
    if not isinstance(corners, Sequence) or len(corners) != 2:
        raise ValueError(f"arena must be two opposite corners, such as ((0, 0), (640, 480)), not {corners!r}")
    first, second = (validation.point("a corner of arena", corner) for corner in corners)
    if first[0] == second[0] or first[1] == second[1]:
        raise ValueError(f"arena must have a width and a height, but its corners are {first} and {second}")
    centre, size = arena_between(first, second)
    return Arena(centre.conjugate() if y_down else centre, size)
