"""A fan of rays from the observer."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from gridworld_sensors import limits, validation
from gridworld_sensors.geometry.rays import Fan, detect_hits
from gridworld_sensors.sensors.sensor import Sensor, observation_type, settle_spec
from gridworld_sensors.sensors.spec import ObservationSpec
from gridworld_sensors.sensors.view import Seen, View, roles


@dataclass(frozen=True, kw_only=True)
class RaySensor(Sensor):
    """A flat vector with, for each ray, a flag for each tag, a miss flag, and the distance over `length`.

    The centre ray comes first, then right and left in pairs, out to `half_angle` radians. Any body stops a
    ray, listed or not. With a `radius` a ray is a swept circle, and the distance is how far its centre went.
    """

    kind: str = field(default="ray", init=False, repr=False)
    name: str = "rays"
    tags: Sequence[str] = ()
    rays_per_side: int = 3
    half_angle: float = 1.22
    length: float = 20.0
    radius: float = 0.0
    stack: int = 1
    goal: bool = False

    _keeps_bounds = True
    _needs_bodies = True

    if TYPE_CHECKING:  # derived from the settings, and so no part of the dict form
        _fan: Fan = field(init=False)

    def __post_init__(self) -> None:
        of = f"of sensor {self.name!r}"
        validation.settle(
            self,
            tags=validation.names(f"the tags {of}", self.tags),
            rays_per_side=validation.whole(
                f"rays_per_side {of}", self.rays_per_side, limits.RAYS_PER_SIDE, 0
            ),
            half_angle=validation.number(f"half_angle {of}, in radians,", self.half_angle, 0, math.pi),
            length=validation.positive(f"the length {of}", self.length),
            radius=validation.number(f"the radius {of}", self.radius, low=0),
        )
        validation.settle(self, _fan=Fan(1j * np.exp(1j * self.angles), self.length, self.radius))
        size = validation.whole(f"the size {of}", len(self.angles) * (len(self.tags) + 2), limits.CHANNELS)
        spec = ObservationSpec.vector(
            size, observation_type=observation_type(self.goal), low=0, high=1, channels=self._channels()
        )
        settle_spec(self, spec)

    def _channels(self) -> list[str]:
        rays = [f"{side}{k + 1}" for k in range(self.rays_per_side) for side in ("right", "left")]
        flags = [f"is_{tag}" if tag in ("miss", "distance") else tag for tag in self.tags]
        return [f"{ray}/{column}" for ray in ("ahead", *rays) for column in (*flags, "miss", "distance")]

    @property
    def angles(self) -> np.ndarray:
        """Each ray's angle to the left of ahead, in the order of the output."""
        left = np.linspace(0, self.half_angle, self.rays_per_side + 1)
        return np.column_stack([-left, left]).ravel()[1:]

    def detect(self, view: View) -> tuple[Seen, np.ndarray, np.ndarray]:
        """The listed bodies hit, their marks (`cell` is the ray), and how far each observer's rays went."""
        readings = np.zeros((len(view), len(self.angles), len(self.tags) + 2), np.float32)
        sightings, marks = self._cast(view, readings)
        return Seen(view, sightings, tuple(self.tags)), marks, readings[..., -1] * self.length

    def write(self, view: View, out: np.ndarray) -> None:
        self._cast(view, out.reshape(len(view), -1, len(self.tags) + 2))

    def _cast(self, view: View, readings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        world, rays = view.world, len(view) * readings.shape[1]
        parts, finds = roles(world.tags, self.tags), view.room(rays, rays)
        hits = detect_hits(world.records, world.shapes[:], view.records, parts, self._fan, finds, readings)
        return finds.sightings[:hits], finds.marks[:hits]
