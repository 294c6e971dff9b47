"""Sensors for any Gymnasium environment."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, SupportsFloat

import gymnasium as gym
from gymnasium import spaces

from gridworld_sensors import validation
from gridworld_sensors.sensors.sensor import Sensor
from gridworld_sensors.sensors.sensor_list import choose
from gridworld_sensors.sensors.settings import settings_of
from gridworld_sensors.sensors.spec import ObservationSpec
from gridworld_sensors.sensors.view import View
from gridworld_sensors.world.colors import Color
from gridworld_sensors.wrapping.observers import BodiesOf, Corners, Observers
from gridworld_sensors.wrapping.sensing import Sensing

Observation = dict[str, Any]
_PLAYER = (None,)  # the one agent, which has no name


class SensorObservation(Sensing, gym.Wrapper[Observation, Any, Any, Any], gym.utils.RecordConstructorArgs):
    """Adds sensors to an environment, whose observation becomes a Dict with a key for each.

    Each function among the keywords is given `env.unwrapped`.

    Args:
        env: Any Gymnasium environment.
        sensors: Sensor objects, or their dicts.
        bodies: A function, called at each step and reset. It returns shapes, as many as there are now, or
            what a reader such as `from_pymunk` gives.
        static: The same, for bodies that do not change in an episode. It is called once, at each reset.
        observer: The index of the body that looks, counting `bodies` and then `static`; or a tag, for the
            first body with it; or a function that returns either.
        forward: The axis that a body faces at angle 0, in the game's coordinates: "+x", "-x", "+y" or "-y".
            By default it faces the top of the picture.
        y_down: True for screen coordinates.
        arena: Two opposite corners, or a function that gives them at each step. A camera with `follow=False`
            frames it, and the viewer takes it for what the game's frame shows. By default it is the box round
            the bodies at each reset.
        colors: A dict by tag, for a camera that draws bodies with no `color` of their own. By default each
            tag's name has a fixed colour.
        keep_observation: Whether the environment's own observation stays: under its own keys if it is a Dict,
            and otherwise under "observation".
    """

    def __init__(
        self,
        env: gym.Env,
        sensors: Iterable[Any],
        *,
        bodies: BodiesOf | None = None,
        static: BodiesOf | None = None,
        observer: Callable[[Any], int | str | None] | int | str = 0,
        forward: str | None = None,
        y_down: bool = False,
        arena: Corners | Callable[[Any], Corners] | None = None,
        colors: Mapping[str, Color | str] | None = None,
        keep_observation: bool = True,
    ) -> None:
        if not isinstance(env, gym.Env):
            raise TypeError(
                f"SensorObservation wraps one gymnasium.Env, before any batching, not {env!r}. For "
                "PettingZoo there is gridworld_sensors.adapters.pettingzoo.ParallelSensorObservation."
            )
        chosen = choose(sensors)
        gym.utils.RecordConstructorArgs.__init__(
            self,
            sensors=chosen,
            bodies=bodies,
            static=static,
            observer=observer,
            forward=forward,
            y_down=y_down,
            arena=arena,
            colors=colors,
            keep_observation=keep_observation,
            _disable_deepcopy=True,
        )
        gym.Wrapper.__init__(self, env)
        self._observer = observer
        self._keep = validation.flag("keep_observation", keep_observation)
        self._own_is_dict = isinstance(env.observation_space, spaces.Dict)
        self._observers = Observers(chosen, bodies, static, forward, y_down, arena, colors)
        self.observation_space = self._space_beside(env.observation_space)

    @property
    def sensors(self) -> dict[str, Sensor]:
        """By name, with those of the wrapped environment if it has some and they are kept."""
        env = self.env
        return self._sensors_beside(env.has_wrapper_attr("sensors") and env.get_wrapper_attr("sensors"))

    @property
    def sensor_specs(self) -> dict[str, ObservationSpec]:
        """For `policy_kwargs` in another process, where a sensor's own functions may not pickle."""
        return {name: sensor.spec for name, sensor in self.sensors.items()}

    @property
    def environment_record(self) -> dict[str, Any]:
        """As plain data, for `policy_kwargs` in another process."""
        return {"sensors": [settings_of(sensor) for sensor in self.sensors.values()]}

    @property
    def view(self) -> View | None:
        """What the sensors last looked at, with y up. None before a reset, and without `bodies`."""
        return self._observers.views(self.env).get(None)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        own, info = self.env.reset(seed=seed, options=options)
        self._observers.reset(self.env, seed)
        return self._observe(own, info, ended=False)

    def step(self, action: Any) -> tuple[Observation, SupportsFloat, bool, bool, dict[str, Any]]:
        self._observers.require_started()
        own, reward, terminated, truncated, info = self.env.step(action)
        observation, info = self._observe(own, info, ended=terminated or truncated)
        return observation, reward, terminated, truncated, info

    def peek(self) -> Observation:
        """What the sensors show of the world as it is now. No stack or memory advances."""
        return self._observers.peek(self.env, self._locate)[None]

    def _locate(self, game: Any, agent: None) -> int | str | None:
        return self._observer(game) if callable(self._observer) else self._observer

    def _observe(self, own: Any, info: dict[str, Any], ended: bool) -> tuple[Observation, dict[str, Any]]:
        [(sensed, counts)] = self._observers.look(self.env, _PLAYER, self._locate, _PLAYER if ended else ())
        return self._joined(own, sensed, self._own_is_dict), {**info, **counts}
