"""What the wrappers for Gymnasium and for PettingZoo share."""

from collections.abc import Mapping
from typing import Any

from gymnasium import spaces

from gridworld_sensors.sensors.render import RenderSensor
from gridworld_sensors.sensors.sensor import Sensor
from gridworld_sensors.wrapping.observers import Observers

OWN = "observation"  # the key of an environment's own observation, unless that is a Dict


class Sensing:
    """A wrapper whose observations are those of `env`, if they are kept, beside those of its sensors."""

    env: Any
    _observers: Observers
    _keep: bool

    def close(self) -> None:
        self._observers.suite.close()
        self.env.close()

    def _space_beside(self, own: spaces.Space) -> spaces.Dict:
        """Our space for one of the environment's. It refuses sensors that could not work."""
        suite, has_bodies = self._observers.suite, self._observers.has_bodies
        own_is_dict, render_mode = isinstance(own, spaces.Dict), getattr(self.env, "render_mode", None)
        for name, sensor in suite.sensors.items():
            if name in self._joined(own, {}, own_is_dict):
                raise ValueError(
                    f"duplicate name {name!r}: the environment's own observation has that key. Rename the "
                    "sensor, or pass keep_observation=False."
                )
            if not has_bodies and sensor.needs_bodies:
                raise ValueError(
                    f"sensor {name!r} reads bodies: give {type(self).__name__} a `bodies` function"
                )
            if (
                isinstance(sensor, RenderSensor)
                and sensor.reads_frame(has_bodies)
                and render_mode != "rgb_array"
            ):
                raise ValueError(
                    f"sensor {name!r} has nothing to read, as the environment's render_mode is "
                    f'{render_mode!r}. Make it with render_mode="rgb_array", give the sensor a function as '
                    "its `source`, or let it draw `bodies`."
                )
        return spaces.Dict(self._joined(own, suite.space, own_is_dict))

    def _sensors_beside(self, own: Any) -> dict[str, Sensor]:
        """By name. Somebody else's `sensors`, which are `own`, may be anything."""
        theirs = own.items() if isinstance(own, Mapping) else ()
        kept = {name: sensor for name, sensor in theirs if isinstance(sensor, Sensor)}
        return self._joined(kept, self._observers.suite.sensors, True)

    def _joined(self, own: Any, sensed: Mapping[str, Any], own_is_dict: bool) -> dict[str, Any]:
        """Observations, or their spaces, in sorted order. A game's own keys need not be strings."""
        kept = {} if not self._keep else own if own_is_dict else {OWN: own}
        both = {**kept, **sensed}
        return {key: both[key] for key in sorted(both, key=str)}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_observers": self._observers.state()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _observers=Observers.restored(state["_observers"]))
