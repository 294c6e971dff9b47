"""A sensor's random numbers: the world's hash of (episode, step, stream), mixed with the observer's slot."""

import numpy as np

from gridworld_sensors.compiling import helper, kernel
from gridworld_sensors.geometry.arrays import Record
from gridworld_sensors.world.randomness import EPISODE, mix, stream_of, uniform

BITS = 16  # of a draw, which pick its quantile: ten times as fast as a logarithm and a cosine
Stream = tuple[np.ndarray, np.uint64]  # each world's EPISODE, and the stream's number
Dropout = tuple[np.ndarray, np.uint64, float]  # a Stream, and the chance of a miss
NO_DROPOUT: Dropout = np.zeros(1, EPISODE), np.uint64(0), 0.0


@helper
def key_of(observer: Record, episodes: np.ndarray, number: np.uint64) -> np.uint64:
    """What all of one observer's draws from a stream, in this step, are hashed from."""
    return mix(stream_of(episodes[observer.world], number) ^ np.uint64(observer.slot))


@helper
def is_missed(element: int, observer: Record, dropout: Dropout) -> bool:
    """Whether a ray, or the body that owns a slot, drops out of this look."""
    episodes, number, chance = dropout
    return chance > 0 and uniform(key_of(observer, episodes, number), element) < chance


@helper
def normal(key: np.uint64, element: int, table: np.ndarray) -> float:
    """A standard normal number, given a `table` of 2 ** BITS quantiles."""
    return table[mix(key ^ np.uint64(element)) >> np.uint64(64 - BITS)]


@kernel
def fill_draws(observers: np.ndarray, stream: Stream, out: np.ndarray) -> None:
    """Fill `out`, of shape (observers, elements), with numbers in [0, 1)."""
    for row in range(len(out)):
        key = key_of(observers[row], stream[0], stream[1])
        for element in range(out.shape[1]):
            out[row, element] = uniform(key, element)
