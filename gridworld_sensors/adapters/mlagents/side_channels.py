"""What travels beside the agents: environment parameters from the trainer, and stats to it.

A side channel's bytes are frames of a channel's UUID, a length and a payload. Numbers are little-endian.
"""

import enum
import struct
from collections.abc import Callable, Iterator
from uuid import UUID

import numpy as np

_PARAMETERS = UUID("534c891e-810f-11ea-a9d0-822485860400")
_STATS = UUID("a1d8f7b7-cec8-50f9-b78b-d3e165a78520")
_AVERAGE = 0  # how the trainer sums up a stat

Sampler = Callable[[], float]
Parameter = float | Sampler


class _Kind(enum.IntEnum):
    CONSTANT = 0
    SAMPLER = 1


class _Distribution(enum.IntEnum):
    UNIFORM = 0
    GAUSSIAN = 1
    RANGES = 2


class _Reader:
    def __init__(self, data: bytes) -> None:
        self.rest = memoryview(data)

    def take(self, size: int) -> bytes:
        if not 0 <= size <= len(self.rest):
            raise ValueError(
                f"the trainer's side channel is damaged: {size} bytes due, {len(self.rest)} left"
            )
        taken, self.rest = self.rest[:size], self.rest[size:]
        return bytes(taken)

    def whole(self) -> int:
        return int.from_bytes(self.take(4), "little", signed=True)

    def numbers(self, count: int) -> list[float]:
        # By way of their shortest decimals, so that the 0.1 of a configuration is not 0.10000000149.
        return [float(str(number)) for number in np.frombuffer(self.take(4 * count), "<f4")]

    def counted(self) -> bytes:
        return self.take(self.whole())


def read_parameters(data: bytes, seed: int) -> dict[str, Parameter]:
    """The environment parameters in `data`. Other channels, such as the engine's settings, are passed over.

    `seed` joins each sampler's own, which the trainer sends unchanged to every copy of the environment.
    """
    return dict(_parameter(payload, seed) for channel, payload in _frames(data) if channel == _PARAMETERS)


def write_stat(key: str, value: float) -> bytes:
    """One frame, for a value that the trainer will average over each summary period."""
    text = key.encode("ascii", "backslashreplace")
    payload = struct.pack(f"<i{len(text)}sfi", len(text), text, value, _AVERAGE)
    return _STATS.bytes_le + struct.pack("<i", len(payload)) + payload


def _frames(data: bytes) -> Iterator[tuple[UUID, _Reader]]:
    reader = _Reader(data)
    while reader.rest:
        yield UUID(bytes_le=reader.take(16)), _Reader(reader.counted())


def _parameter(payload: _Reader, seed: int) -> tuple[str, Parameter]:
    key = payload.counted().decode("ascii", "backslashreplace")
    kind = payload.whole()
    if kind == _Kind.CONSTANT:
        return key, payload.numbers(1)[0]
    if kind != _Kind.SAMPLER:
        raise ValueError(f"environment parameter {key!r} is of unknown kind {kind}")
    return key, _sampler(key, payload, np.random.default_rng([payload.whole() % 2**32, seed]))


def _sampler(key: str, payload: _Reader, rng: np.random.Generator) -> Sampler:
    distribution = payload.whole()
    if distribution not in list(_Distribution):
        raise ValueError(f"environment parameter {key!r} has a sampler of unknown type {distribution}")
    numbers = payload.numbers(payload.whole() if distribution == _Distribution.RANGES else 2)
    if not numbers or len(numbers) % 2 or not np.isfinite(numbers).all():
        raise ValueError(f"the sampler of {key!r} needs pairs of finite numbers, not {numbers}")
    if distribution == _Distribution.GAUSSIAN:
        mean, deviation = numbers
        return lambda: mean + deviation * rng.standard_normal()
    ranges = np.sort(np.reshape(numbers, (-1, 2)))
    lengths = ranges[:, 1] - ranges[:, 0]
    chances = lengths / lengths.sum() if lengths.any() else None
    return lambda: rng.uniform(*rng.choice(ranges, p=chances))
