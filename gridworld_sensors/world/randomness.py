"""Random numbers during an episode: a hash of (episode key, step, stream, element), with no state of its own.

So no draw depends on which others were made, in this world or in any other.
"""

import functools
import hashlib

import numpy as np

from gridworld_sensors.compiling import helper, kernel, record
from gridworld_sensors.geometry.arrays import Record

EPISODE = record(key=np.uint64, steps=np.int64)


@functools.lru_cache(maxsize=1024)
def stream_number(name: str) -> np.uint64:
    return np.uint64(int.from_bytes(hashlib.sha256(name.encode()).digest()[:8], "little"))


@helper
def mix(x: np.uint64) -> np.uint64:
    """One output of SplitMix64."""
    x += np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))


@helper
def stream_of(episode: Record, stream: np.uint64) -> np.uint64:
    return mix(mix(mix(episode.key) ^ np.uint64(episode.steps)) ^ stream)


@helper
def uniform(stream: np.uint64, element: int) -> float:
    return float(mix(stream ^ np.uint64(element)) >> np.uint64(11)) * 2.0**-53


@kernel
def fill_uniform(episodes: np.ndarray, number: np.uint64, out: np.ndarray) -> None:
    """Fill `out`, of shape (worlds, elements), with numbers in [0, 1)."""
    for world in range(len(out)):
        stream = stream_of(episodes[world], number)
        for element in range(out.shape[1]):
            out[world, element] = uniform(stream, element)
