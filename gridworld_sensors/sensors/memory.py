"""A buffer's `memory`: bodies that went out of sight, as they were last seen."""

import contextlib
from collections.abc import Iterator, Sequence

import numpy as np

from gridworld_sensors.compiling import Entries, kernel
from gridworld_sensors.geometry.arrays import BODY
from gridworld_sensors.sensors.detect.observers import MARK, SIGHTING
from gridworld_sensors.sensors.detect.traces import FRESH, TRACE, recall, remember
from gridworld_sensors.sensors.encoding import BodyFunction, Encoder
from gridworld_sensors.sensors.noise import quantiles
from gridworld_sensors.sensors.view import Seen, View

Memory = dict[str, np.ndarray]  # "traces", "bodies" and a FIELD for each: (observers, capacity, ...)
FIELD = "field/"
_NO_ROWS, _NO_QUANTILES = np.empty((0, 0, 0), np.float32), np.empty(0, np.float32)


def empty_memory(capacity: int, observers: tuple[int, ...] = ()) -> Memory:
    shape = *observers, capacity
    return {"traces": np.zeros(shape, TRACE), "bodies": np.zeros(shape, BODY)}


def _fields_in(memory: Memory) -> Memory:
    return {key.removeprefix(FIELD): values for key, values in memory.items() if key.startswith(FIELD)}


def _by_body(values: np.ndarray) -> np.ndarray:
    """(worlds or observers, bodies, ...) as a row of bytes for each body."""
    count = values.shape[0] * values.shape[1]
    return np.ndarray((count, values.nbytes // count), np.uint8, values)


@kernel
def _swap(one: np.ndarray, rows: np.ndarray, other: np.ndarray, other_rows: np.ndarray) -> None:
    for k in range(len(rows)):
        a, b = one[rows[k]], other[other_rows[k]]
        for byte in range(len(a)):
            a[byte], b[byte] = b[byte], a[byte]


_REMEMBER, _RECALL, _SWAP = Entries(remember), Entries(recall), Entries(_swap)


class Recalled(Seen):
    """Bodies as they were last seen, from where the observers are now. It reads nothing newer of them."""

    def __init__(
        self, view: View, sightings: np.ndarray, tags: Sequence[str], memory: Memory, places: np.ndarray
    ) -> None:
        super().__init__(view, sightings, tags)
        self._memory, self._places = memory, places

    def __getitem__(self, field: str) -> np.ndarray:
        if FIELD + field in self._memory:
            return self._kept(self._memory[FIELD + field])
        return super().__getitem__(field)

    @property
    def age(self) -> np.ndarray:
        """The steps since each was seen: (bodies,)."""
        return self._kept(self._memory["traces"]["age"])

    @property
    def area(self) -> np.ndarray:
        return self._kept(self._memory["traces"]["area"])

    def encoded(self, sensor: str, encoder: Encoder) -> np.ndarray:
        """As `encoder.rows`. A `per_body` function reads the world, so the bodies are put there for it."""
        if not isinstance(encoder.function, BodyFunction) or not len(self):
            return encoder.rows(sensor, self)
        rows, slots = np.empty((len(self), len(encoder.channels)), np.float32), self.view.slots[self.observer]
        for slot in np.bincount(slots).nonzero()[0]:  # two observers may remember one body differently
            own = np.flatnonzero(slots == slot)
            some = Recalled(self.view, self.records.take(own), self.tags, self._memory, self._places[own])
            with some._in_the_world():
                rows[own] = encoder.rows(sensor, some)
        return rows

    @contextlib.contextmanager
    def _in_the_world(self) -> Iterator[None]:
        world = self.view.world
        at = np.ravel_multi_index((self.records["world"], self.slots), world.records.shape)
        pairs = [(world.records, self._memory["bodies"])]
        pairs += [(world.fields[name], kept) for name, kept in _fields_in(self._memory).items()]
        swaps = [(_by_body(live), at, _by_body(kept), self._places) for live, kept in pairs]
        for swap in swaps:
            _SWAP[False](*swap)
        try:
            yield
        finally:
            for swap in swaps:
                _SWAP[False](*swap)

    def _column(self, name: str) -> np.ndarray:
        return self._kept(self._memory["bodies"][name])

    def _kept(self, values: np.ndarray) -> np.ndarray:
        return values.reshape(-1, *values.shape[2:])[self._places]


class Tracker:
    """Works on the `memory` of a view's observers, in which a body lasts for some `steps`.

    `deviation` is the noise in a remembered position: right + ahead * 1j, in the world's units.
    """

    def __init__(
        self, sensor: str, view: View, memory: Memory, steps: int, reach: float, deviation: complex
    ) -> None:
        world, shape = view.world, memory["traces"].shape
        self.view, self.memory, self._steps, self._reach = view, memory, steps, reach
        self.found = np.empty(shape[0] * shape[1], SIGHTING), np.empty(shape[0] * shape[1], MARK)
        self.keys = np.empty(shape, np.uint64)  # of the noise of each row
        self._sources, self._places = np.empty(shape, np.int64), np.empty(shape[0] * shape[1], np.int64)
        self._traces, self._fields = (memory["traces"], memory["bodies"]), _fields_in(memory)
        noise = view.stream(sensor, "noise"), deviation, quantiles() if deviation else _NO_QUANTILES
        in_sight = np.empty(world.records.shape[1], bool)
        self._fixed = world.records, world.shapes[:], view.records, noise, in_sight, self._sources

    def take_in(self, count: int, passed: int) -> None:
        """Remember the first `count` sightings in `found`, once some steps have `passed`."""
        sightings = self.found[0][:count]
        _REMEMBER[False](*self._fixed, self._traces, sightings, (passed, self._steps))
        if self._fields:
            rows, fresh = np.arange(len(self.view))[:, None], self._sources == FRESH
            for name, kept in self._fields.items():
                kept[...] = kept[rows, self._sources]
                kept[fresh] = self.view.world.read(name, sightings["world"], sightings["slot"])

    def describe(self, tags: Sequence[str], out: np.ndarray) -> int:
        """Write the built-in rows, and return their number."""
        settings = self._reach, self._steps, len(tags)
        return _RECALL[False](
            self.view.records, settings, self.found, self._places, self.keys, self._traces, out
        )

    def recalled(self, tags: Sequence[str]) -> tuple[Recalled, np.ndarray]:
        """The bodies that have rows, and their marks."""
        count = self.describe(tags, _NO_ROWS)
        sightings, marks = (each[:count] for each in self.found)
        return Recalled(self.view, sightings, tags, self.memory, self._places[:count]), marks
