"""What stays the same through an episode, but may differ by world: bodies' properties, and the map."""

import functools

import numpy as np

from gridworld_sensors import limits, validation
from gridworld_sensors.geometry.arrays import Shapes, corner_counts, read_only
from gridworld_sensors.physics.traits import weigh
from gridworld_sensors.world.layout import Layout

_POSITIVE, _FROM_ZERO = (1 / limits.MAGNITUDE, limits.MAGNITUDE), (0, limits.MAGNITUDE)
PROPERTIES = {  # and their ranges
    "scale": _POSITIVE,
    "mass": _POSITIVE,
    "drag": _FROM_ZERO,
    "friction": _FROM_ZERO,
    "bounce": (0, 1),
    "thrust": _FROM_ZERO,
}
TUNABLE = ("mass", "drag", "thrust")  # these may also change within an episode, in a batch's `mechanics`


class Tables:
    """A batch's tables, which its parts share. One has a row for each world only once some world needs it.

    `own` holds those: any of PROPERTIES, and "hulls", "corners", "traits" and "areas", which kernels read.
    """

    def __init__(self, layout: Layout, worlds: int) -> None:
        self.layout, self.worlds = layout, worlds
        self.own: dict[str, np.ndarray] = {}
        self.hulls, self.corners, _ = layout.start.shapes  # these three are read-only
        self.traits = layout.traits
        for name in ("hulls", "corners", "areas") if layout.map else ():
            self.writable(name)

    @functools.cached_property
    def working(self) -> np.ndarray:
        """Space for each world's traits in one step, once rules have changed some."""
        validation.affordable("the bodies' traits in each world", self.worlds * self.layout.traits.nbytes)
        return self.layout.traits.repeat(self.worlds, axis=0)

    def writable(self, name: str) -> np.ndarray:
        """A table with a row for each world."""
        if name not in self.own:
            usual = self.layout.usual(name)
            validation.affordable(f"the bodies' {name} in each world", self.worlds * usual.nbytes)
            self.own[name] = usual[None].repeat(self.worlds, axis=0)
            if name in ("hulls", "corners", "traits"):
                setattr(self, name, read_only(self.own[name]))
        return self.own[name]

    def read(self, name: str, rows: np.ndarray) -> np.ndarray:
        """Some worlds' values of a property: (worlds, bodies), read-only."""
        if name in self.own:
            return read_only(self.own[name][rows])
        usual = self.layout.usual(name)
        return np.broadcast_to(usual, (len(rows), len(usual)))

    def put(self, rows: np.ndarray, other: "Tables", its_rows: np.ndarray) -> None:
        if other is self and np.array_equal(rows, its_rows):
            return
        for name in self.own | other.own:
            values = other.own[name].take(its_rows, axis=0) if name in other.own else self.layout.usual(name)
            self.writable(name).view(np.uint8)[rows] = values.view(np.uint8)

    def drop_unchanged(self) -> None:
        """Forget the properties that were only read."""
        for name in PROPERTIES.keys() & self.own.keys():
            if (self.own[name] == self.layout.usual(name)).all():
                del self.own[name]

    def derive(self, rows: slice) -> None:
        """Check some worlds' properties, and bring what kernels read into line with them."""
        given = {name: self.own[name][rows] for name in PROPERTIES if name in self.own}
        if not given:
            return
        for name, values in given.items():
            self.check(name, values)
        changed = {name for name, values in given.items() if (values != self.layout.usual(name)).any()}
        if changed or "traits" in self.own:
            self._derive_traits(rows, {name: given.get(name, self.layout.usual(name)) for name in PROPERTIES})
        if "scale" in changed or ("scale" in given and "hulls" in self.own):
            self._derive_shapes(rows, given["scale"])

    def check(self, name: str, values: np.ndarray, first: int = 0) -> None:
        """`values` are (worlds, slots from `first` on)."""
        (low, high), layout = PROPERTIES[name], self.layout
        wrong = ~((low <= values) & (values <= high))
        if wrong.any():
            what = f"the {name} of body {layout.tag_of(first + wrong.nonzero()[1][0])!r}"
            if low:
                validation.positive(what, values[wrong][0])
            validation.number(what, values[wrong][0], low, high)
        tiled = layout.map.slots if layout.map else slice(*layout.fixed_tree["slots"][0, :2])
        if name == "scale" and (values[:, tiled] != 1).any():
            raise ValueError("the walls of a map cannot be scaled: the scene's tile_size sets their size")

    def _derive_traits(self, rows: slice, given: dict[str, np.ndarray]) -> None:
        usual, traits = self.layout.usual("traits"), self.writable("traits")[rows]
        for name in PROPERTIES:
            traits[name] = given[name]
        traits["centre"], traits["gyration"] = (
            usual["centre"] * given["scale"],
            usual["gyration"] * given["scale"],
        )
        weigh(traits, usual)

    def _derive_shapes(self, rows: slice, scale: np.ndarray) -> None:
        hulls, corners = self.writable("hulls")[rows], self.writable("corners")[rows]
        usual, outline = self.layout.usual("hulls"), self.layout.usual("corners")
        plain = np.ones(len(usual), bool)  # the map's boxes have sizes of their own
        if self.layout.map:
            plain[self.layout.map.slots] = False
        for name, power in (("radius", 1), ("reach", 1), ("area", 2)):
            np.copyto(hulls[name], usual[name] * scale**power, where=plain)
        slots = np.arange(len(usual)).repeat(corner_counts(Shapes(usual, outline)))
        for name in ("point", "length"):
            np.copyto(corners[name], outline[name] * scale[:, slots], where=plain[slots])
