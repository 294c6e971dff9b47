"""What a buffer remembers: for each observer, the bodies that had its rows, from the latest seen on."""

import numpy as np

from gridworld_sensors.compiling import helper, kernel, record
from gridworld_sensors.geometry.arrays import ShapeTables, shapes_of
from gridworld_sensors.geometry.vectors import within
from gridworld_sensors.sensors.detect.draws import Stream, key_of, normal
from gridworld_sensors.sensors.detect.nearest import describe
from gridworld_sensors.sensors.detect.observers import Detections, note
from gridworld_sensors.world.randomness import mix

# A body that was seen. Its BODY, as it was then, is at the same place in another array.
TRACE = record(
    key=np.uint64,  # of the noise that it was seen with
    area=float,
    slot=np.int32,
    owner=np.int32,  # which tells one body from another
    listed=np.int32,
    age=np.int32,  # in steps
    held=bool,  # False for a place that is free
)
FRESH = -1  # as a trace's source: it is of a body in sight
Traces = tuple[np.ndarray, np.ndarray]  # (observers, capacity) of TRACE, and of BODY


@helper
def _move(source: int, target: int, traces: np.ndarray, kept: np.ndarray) -> None:
    traces[target], kept[target] = traces[source], kept[source]


@kernel
def remember(
    worlds: np.ndarray,
    tables: ShapeTables,
    observers: np.ndarray,
    noise: tuple[Stream, complex, np.ndarray],
    in_sight: np.ndarray,
    sources: np.ndarray,
    memory: Traces,
    sightings: np.ndarray,
    steps: tuple[int, int],
) -> None:
    """Put each observer's `sightings` ahead of its other traces. `steps` have passed, and a trace may last.

    `noise` has the deviations of a position in the observer's frame, and the quantiles. `in_sight`,
    (bodies,), is scratch space. `sources`, (observers, capacity), gets where each trace was before.
    """
    (stream, deviation, table), (passed, most), first = noise, steps, 0
    for row in range(len(observers)):
        observer, traces, kept, came = observers[row], memory[0][row], memory[1][row], sources[row]
        bodies, hulls, last = worlds[observer.world], shapes_of(tables, observer.world).hulls, first
        for k in range(len(traces)):
            if 0 <= traces[k].owner < len(bodies):
                in_sight[traces[k].owner] = False
        while last < len(sightings) and sightings[last].observer == row:
            in_sight[hulls[sightings[last].slot].owner] = True
            last += 1
        fresh, count = last - first, 0
        for k in range(len(traces)):
            trace = traces[k]
            is_seen = 0 <= trace.owner < len(bodies) and in_sight[trace.owner]
            if trace.held and trace.age + passed <= most and not is_seen and fresh + count < len(traces):
                trace.age += passed
                _move(k, count, traces, kept)
                came[fresh + count], count = k, count + 1
        for k in range(count - 1, -1, -1):
            _move(k, fresh + k, traces, kept)
        for k in range(fresh + count, len(traces)):
            traces[k].held, came[k] = False, k
        key = key_of(observer, stream[0], stream[1])
        for k in range(fresh):
            slot, trace = sightings[first + k].slot, traces[k]
            owner, kept[k], came[k] = hulls[slot].owner, bodies[slot], FRESH
            trace.key, trace.area, trace.slot = mix(key ^ np.uint64(owner)), hulls[slot].area, slot
            trace.owner, trace.listed, trace.age, trace.held = owner, sightings[first + k].tag, 0, True
            kept[k].position, kept[k].velocity = bodies[owner].position, bodies[owner].velocity
            if deviation:  # so that the error stays put as the observer turns
                x, y = normal(trace.key, -1, table), normal(trace.key, -2, table)
                kept[k].position += observer.axes * complex(deviation.real * x, deviation.imag * y)
        first = last


@kernel
def recall(
    observers: np.ndarray,
    settings: tuple[float, int, int],
    found: Detections,
    places: np.ndarray,
    keys: np.ndarray,
    memory: Traces,
    out: np.ndarray,
) -> int:
    """Give a row to each trace in reach. `settings` is the reach, the greatest age and the number of tags.

    The built-in rows go in `out`, (observers, capacity, tags + 6), or if that is empty, the bodies in
    `found`. `places` gets each one's flat index in `memory`, and `keys`, (observers, capacity), each row's.
    Returns how many there are.
    """
    (reach, most, tags), found, count = settings, Detections(*found), 0
    for row in range(len(observers)):
        observer, traces, kept, rank = observers[row], memory[0][row], memory[1][row], 0
        for k in range(len(traces)):
            trace, body = traces[k], kept[k]
            in_reach = trace.age == 0 or within(body.position - observer.position, reach)
            if not (trace.held and in_reach and 0 <= trace.listed < tags):
                continue
            if len(out):
                describe(observer, body, trace.listed, reach, out[row, rank, :-1])
                out[row, rank, -1] = min(trace.age / most, 1.0)
            else:
                note(found.sightings[count], row, observer, observer.axes, trace.slot, body, trace.listed)
                found.marks[count].sighting, found.marks[count].cell = count, rank
            places[count], keys[row, rank] = row * len(traces) + k, trace.key
            count, rank = count + 1, rank + 1
    return count
