"""A fan of rays from the observer."""

import dataclasses
import functools
import math
from collections.abc import Callable, Sequence, Sized
from dataclasses import dataclass, field
from threading import get_ident
from typing import TYPE_CHECKING, Any

import numpy as np

from gridworld_sensors import limits, validation
from gridworld_sensors.compiling import Entries
from gridworld_sensors.compiling.chains import Call, Link
from gridworld_sensors.geometry.fixed_tree import NO_TREE
from gridworld_sensors.sensors.builtin import BuiltInSensor, Writer
from gridworld_sensors.sensors.detect.nearby import scratch_for
from gridworld_sensors.sensors.detect.observers import MARK, NO_DETECTIONS, SIGHTING, roles_of
from gridworld_sensors.sensors.detect.rays import RayLayout, detect_hits
from gridworld_sensors.sensors.encoding import Encoder, as_encoder
from gridworld_sensors.sensors.noise import Noise
from gridworld_sensors.sensors.painting import bounds_of, check_bounds
from gridworld_sensors.sensors.spec import Bound, ObservationSpec
from gridworld_sensors.sensors.view import Seen, View

_DETECT = Entries(detect_hits)
Cast = Callable[[], tuple[Seen, np.ndarray, np.ndarray]]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class RaySensor(BuiltInSensor):
    """What a fan of rays hits: float32, (rays * (tags + 2 + encoded channels),).

    Each ray gives a flag for each tag, a miss flag, and the distance over `length`, which is 1 on a miss. Any
    body stops a ray, listed or not, but for the observer, decor and those in `ignore`.

    Args:
        name: Its key in the observation.
        tags: Those that it tells apart. With none, it is a range finder.
        rays_per_side: There are twice as many rays, and one more.
        half_angle: Radians from ahead to the outermost ray, up to pi.
        alternating: Whether the centre ray comes first, and then right and left in pairs going outward.
            Otherwise they sweep from right to left.
        angles: In place of the last three: each ray's radians to the left of ahead, up to a turn either way.
            Given or not, `sensor.angles` lists the rays' angles in their order.
        length: How far a ray goes.
        radius: Above 0, a ray is a swept circle, and its distance is how far the centre went.
        rotate: Whether the rays turn with the observer. Otherwise ahead is the world's +y.
        offset: Of their start from the observer, in the sensor's frame.
        ignore: Tags that they pass through, listed or not.
        within: Tags that they stay within: a ray stops where its centre leaves those bodies.
        encode: An `encoder`, for more values after each ray's distance, from the body that it hit. They are
            zeros unless that body has one of the `tags`.
        noise: The standard deviation of Gaussian noise: one number, or one for each of a ray's values. Flags,
            misses and an encoder's bools stay exact, and values stay within the bounds.
        dropout: The chance that a ray reads as a miss in one look.
        delay: It shows what it saw so many steps ago, and zeros before that.
        stack: How many frames it joins, oldest first.
        goal: Whether a network should take it for a goal.
    """

    kind: str = field(default="ray", init=False, repr=False)
    name: str = "rays"
    tags: Sequence[str] = ()
    rays_per_side: int = 3
    half_angle: float = 1.22
    alternating: bool = True
    angles: Any = field(default=None, compare=False)
    length: float = 20.0
    radius: float = 0.0
    rotate: bool = True
    offset: Sequence[float] = (0.0, 0.0)
    ignore: Sequence[str] = ()
    within: Sequence[str] = ()
    encode: Encoder | None = None
    noise: Bound = 0.0
    dropout: float = 0.0
    delay: int = 0
    stack: int = 1
    goal: bool = False

    _keeps_bounds = True

    if TYPE_CHECKING:  # derived from the settings, and so no part of the dict form
        _bounds: np.ndarray = field(init=False)
        _layout: tuple = field(init=False)

    def __post_init__(self) -> None:
        of = f"of sensor {self.name!r}"
        self._check_names("tags", "ignore", "within")
        validation.store(
            self,
            rays_per_side=validation.whole(
                f"rays_per_side {of}", self.rays_per_side, limits.RAYS_PER_SIDE, 0
            ),
            half_angle=validation.number(f"half_angle {of}, in radians,", self.half_angle, 0, math.pi),
            alternating=validation.flag(f"alternating {of}", self.alternating),
            length=validation.positive(f"the length {of}", self.length),
            radius=validation.number(f"the radius {of}", self.radius, low=0),
            rotate=validation.flag(f"rotate {of}", self.rotate),
            offset=validation.point(f"the offset {of}", self.offset),
        )
        if both := {*self.ignore} & {*self.within}:
            raise ValueError(f"sensor {self.name!r} cannot both ignore {min(both)!r} and stay within it")
        rays = self._spread() if self.angles is None else self._given()
        directions = 1j * np.exp(1j * np.array(self.angles))
        layout = RayLayout(directions, self.length, self.radius, complex(*self.offset), self.rotate)
        validation.store(self, _layout=layout[:])
        ray = self._one_ray()
        validation.store(self, _bounds=bounds_of(ray))
        self._check_noise(self._bounds, range(len(self.tags) + 1), miss=len(self.tags))
        spec = ObservationSpec.vector(
            validation.whole(f"the size {of}", len(rays) * ray.size, limits.CHANNELS),
            observation_type=self._observation_type,
            low=np.tile(ray.low, len(rays)).tolist(),
            high=np.tile(ray.high, len(rays)).tolist(),
            channels=[f"{name}/{column}" for name in rays for column in ray.channels],
        )
        self._finish(spec.with_zero())

    def _one_ray(self) -> ObservationSpec:
        more, low, high = [], [0.0] * (len(self.tags) + 2), [1.0] * (len(self.tags) + 2)
        if self.encode is not None:
            if not self.tags:
                raise ValueError(f"sensor {self.name!r} needs the `tags` of the bodies that it should encode")
            validation.store(self, _encoder=as_encoder(self.name, self.encode, tuple(self.tags)))
            more = list(self._encoder.channels)
            own = ObservationSpec.vector(len(more), low=self._encoder.low, high=self._encoder.high)
            low, high = np.append(low, own.low).tolist(), np.append(high, own.high).tolist()
        flags = [f"is_{tag}" if tag in ("miss", "distance", *more) else tag for tag in self.tags]
        names = validation.names(
            f"a ray's values in sensor {self.name!r}", [*flags, "miss", "distance", *more]
        )
        return ObservationSpec.vector(len(names), low=low, high=high, channels=names)

    def _spread(self) -> list[str]:
        """Work out the angles, and return the rays' names.

        These angles are no setting. So this sensor's fields leave them out, and `dataclasses.replace` and
        `asdict` do not carry them to a sensor with another `rays_per_side`.
        """
        count = self.rays_per_side
        left = np.linspace(0, self.half_angle, count + 1)
        angles = np.column_stack([-left, left]).ravel()[1:]
        names = ["ahead", *(f"{side}{k + 1}" for k in range(count) for side in ("right", "left"))]
        order = (
            [*range(len(names))]
            if self.alternating
            else [*range(2 * count - 1, 0, -2), *range(0, len(names), 2)]
        )
        settings = {name: each for name, each in self.__dataclass_fields__.items() if name != "angles"}
        validation.store(self, angles=angles[order], __dataclass_fields__=settings)
        return [names[k] for k in order]

    def _given(self) -> list[str]:
        """Check the angles, and return the rays' names."""
        of = f"of sensor {self.name!r}"
        for setting in ("rays_per_side", "half_angle", "alternating"):
            if getattr(self, setting) != getattr(RaySensor, setting):
                raise ValueError(f"sensor {self.name!r} takes `angles` or `{setting}`, not both")
        if isinstance(self.angles, str) or not isinstance(self.angles, Sized):
            raise TypeError(f"the angles {of} must be a list of numbers, not {self.angles!r}")
        count = validation.whole(f"the number of angles {of}", len(self.angles), 2 * limits.RAYS_PER_SIDE + 1)
        what, turn = f"each angle {of}, in radians,", math.tau + 1e-6  # a float32 turn is a little more
        validation.store(self, angles=tuple(validation.number(what, a, -turn, turn) for a in self.angles))  # type: ignore[attr-defined]
        return [f"ray{k}" for k in range(count)]

    def _settings(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in dataclasses.fields(self) if each.init}

    def __eq__(self, other: Any) -> bool:
        return self._settings() == other._settings() if type(other) is type(self) else NotImplemented

    def __hash__(self) -> int:
        return hash(tuple(self._settings().values()))

    def __repr__(self) -> str:
        settings = ", ".join(f"{name}={value!r}" for name, value in self._settings().items())
        return f"{type(self).__qualname__}({settings})"

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"angles": self._settings().get("angles")}

    @property
    def needs_bodies(self) -> bool:
        return True

    @property
    def named_tags(self) -> tuple[str, ...]:
        return (*self.tags, *self.ignore, *self.within)

    def aim(self, view: View) -> tuple[np.ndarray, np.ndarray]:
        """Where the rays start, (observers,), and their directions, (observers, rays): complex, x + iy."""
        axes = view.records["axes"] if self.rotate else np.ones(len(view))
        layout = RayLayout(*self._layout)
        return view.records["position"] + axes * layout.offset, axes[:, None] * layout.directions

    def detect(self, view: View) -> tuple[Seen, np.ndarray, np.ndarray]:
        """The listed bodies hit, their marks (`cell` is the ray), and how far each observer's rays went."""
        seen, marks, plain = self._caster(view, get_ident())()
        return seen, marks, plain[..., -1] * self.length

    def write(self, view: View, out: np.ndarray) -> None:
        if not self._suits(view, out):
            return self._write_aside(RaySensor.write, view, out)
        if self.encode:
            return self._write_encoded(self._caster(view, get_ident()), out)
        _DETECT[bool(self.within)](*self._arguments(view, get_ident()), NO_DETECTIONS, out)
        if self.noise:
            self._add_noise(view, out)

    def writer(self, view: View, out: np.ndarray) -> Writer:
        if self.encode:
            return Writer([Link(functools.partial(self._write_encoded, self._caster(view, object()), out))])
        arguments = *self._arguments(view, object()), NO_DETECTIONS, out
        return self._noisy(view, out, Call(_DETECT, arguments, variant=bool(self.within)))

    def _caster(self, view: View, owner: Any) -> Cast:
        """A function for the listed bodies hit, their marks, and the rays' values but the encoder's."""
        count = len(view) * len(self.angles)
        sightings, marks = np.empty(count, SIGHTING), np.empty(count, MARK)
        plain = np.empty((len(view), len(self.angles), len(self.tags) + 2), np.float32)
        fixed = *self._arguments(view, owner), (sightings, marks), plain.reshape(len(view), -1)
        detect = _DETECT.bind(fixed, variant=bool(self.within))

        def cast() -> tuple[Seen, np.ndarray, np.ndarray]:
            plain.fill(0)
            hits = detect()
            return Seen(view, sightings[:hits], self.tags, self.rotate), marks[:hits], plain

        return cast

    def _write_encoded(self, cast: Cast, out: np.ndarray) -> None:
        seen, marks, plain = cast()
        rays, first = out.reshape(*plain.shape[:2], -1), plain.shape[2]
        values = self._encoder.rows(self.name, seen)
        rays[..., :first], rays[seen.observer, marks["cell"], first:] = plain, values
        check_bounds(self, rays[seen.observer, marks["cell"]], self._bounds)
        if self.noise:
            self._learn_flags(seen.view, seen)
            self._noise.add(self.name, seen.view, out)
            rays[~plain[..., :-2].any(axis=-1), first:] = 0

    def _sparing_flags(self, view: View, seen: Seen | None = None) -> Noise | None:
        if seen is None:
            return self._noise
        return self._noise.sparing(self._encoder.flags(seen), len(self.tags) + 2) if len(seen) else None

    def _arguments(self, view: View, owner: Any) -> tuple[Any, ...]:
        """The kernel's first, with the scratch space of an `owner`."""
        world = view.world
        count = world.records.shape[1]
        return (
            world.records,
            world.shapes[:],
            NO_TREE if self.within else world.fixed_tree,
            view.records,
            roles_of(world.tags, self.tags, (), self.ignore, self.within),
            self._dropout(view),
            self._layout,
            bool(world.sided),
            scratch_for(owner, count.bit_length()),
            np.empty(count, np.int64) if self.within else None,
        )
