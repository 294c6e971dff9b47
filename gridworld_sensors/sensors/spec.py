"""What a sensor's observations look like, and the Gymnasium space that follows from it."""

import enum
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from gymnasium import spaces

from gridworld_sensors import limits, validation

Bound = float | Sequence[float]


class DimensionProperty(enum.IntFlag):
    """What a network may assume about one axis. The numbers are those of Unity ML-Agents.

    Attributes:
        UNSPECIFIED: Nothing is said.
        NONE: Each place on the axis has a meaning of its own.
        TRANSLATIONAL_EQUIVARIANCE: A pattern means the same anywhere along it, as in a picture.
        VARIABLE_SIZE: It holds rows in any order, of which some are padding.
    """

    UNSPECIFIED = 0
    NONE = 1
    TRANSLATIONAL_EQUIVARIANCE = 2
    VARIABLE_SIZE = 4


class ObservationType(enum.IntEnum):
    """What an observation is for. The numbers are those of Unity ML-Agents.

    Attributes:
        DEFAULT: It describes the world.
        GOAL: It says what the agent should do, and conditions the network's other encoders.
    """

    DEFAULT = 0
    GOAL = 1


@dataclass(frozen=True)
class ObservationSpec:
    """The shape and meaning of one observer's observation. `vector`, `variable_length` and `visual` make one.

    Args:
        shape: Of the array, with no axis for the batch.
        dimension_properties: What a network may assume about each axis.
        observation_type: Whether it is a goal.
        dtype: float32, or uint8 for pictures.
        low: The lower bound: one number, or one for each channel.
        high: The upper bound, likewise.
        channels: Names for the last axis.
        stack: How many frames are joined on the last axis.
        reach: For a buffer's built-in rows, and no others, the distance that an `x` or `y` of 1 stands for.
    """

    shape: tuple[int, ...]
    dimension_properties: tuple[DimensionProperty, ...] = ()
    observation_type: ObservationType = ObservationType.DEFAULT
    dtype: Any = np.float32
    low: Bound = -math.inf
    high: Bound = math.inf
    channels: Sequence[str] = ()
    stack: int = 1
    reach: float | None = None

    def __post_init__(self) -> None:
        most = limits.CHANNELS * limits.STACK
        shape = tuple(validation.whole("each size in a spec's shape", n, most) for n in self.shape)
        properties = tuple(map(DimensionProperty, self.dimension_properties or (0,) * len(shape)))
        if not shape or len(properties) != len(shape):
            raise ValueError(f"shape {shape} needs one dimension property for each axis, not {properties}")
        dtype = np.dtype(self.dtype)
        if dtype not in (np.float32, np.uint8):
            raise ValueError(f"a spec's dtype must be float32 or uint8, not {dtype}")
        validation.affordable(f"an observation of shape {shape}", math.prod(shape) * dtype.itemsize)
        if shape[-1] % validation.whole("stack", self.stack, limits.STACK):
            raise ValueError(f"{shape[-1]} channels do not divide into {self.stack} frames")
        channels = validation.names("channels", self.channels) or tuple(map(str, range(shape[-1])))
        if len(channels) != shape[-1]:
            raise ValueError(f"{len(channels)} channel names were given for {shape[-1]} channels")
        low, high = (_per_channel(bound, shape[-1], dtype) for bound in (self.low, self.high))
        if not np.less_equal(low, high).all():
            raise ValueError(f"low must not exceed high, but low is {self.low} and high is {self.high}")
        validation.store(self, shape=shape, dimension_properties=properties, dtype=dtype, channels=channels)
        validation.store(self, low=low, high=high, observation_type=ObservationType(self.observation_type))

    @classmethod
    def vector(cls, size: int, **details: Any) -> Self:
        """A flat list of numbers: (size,). `details` are the spec's other fields, such as `low`."""
        return cls((size,), (DimensionProperty.NONE,), **details)

    @classmethod
    def variable_length(cls, *, capacity: int, row_size: int, **details: Any) -> Self:
        """Rows whose order means nothing: (capacity, row_size). Rows of zeros are padding.

        `details` are as for `vector`.
        """
        return cls((capacity, row_size), (DimensionProperty.VARIABLE_SIZE, DimensionProperty.NONE), **details)

    @classmethod
    def visual(cls, *, shape: Sequence[int], **details: Any) -> Self:
        """A grid or a picture, whose `shape` is (rows, columns, channels). `details` are as for `vector`."""
        sliding = DimensionProperty.TRANSLATIONAL_EQUIVARIANCE
        return cls(tuple(shape), (sliding, sliding, DimensionProperty.NONE), **details)

    def with_zero(self) -> Self:
        """This spec with its bounds widened to hold zero, which stands for empty."""
        return replace(self, low=np.minimum(self.low, 0).tolist(), high=np.maximum(self.high, 0).tolist())

    def stacked(self, frames: int) -> Self:
        """This spec with the last `frames` frames joined on the last axis, oldest first."""
        if validation.whole("stack", frames, limits.STACK) == 1:
            return self
        if DimensionProperty.VARIABLE_SIZE in self.dimension_properties:
            raise ValueError(
                "a buffer cannot be stacked: a row holds different entities from one step to the next, so "
                "joined rows would mix them. Put velocities in the rows, or use a recurrent policy."
            )
        shape = (*self.shape[:-1], self.shape[-1] * frames)
        validation.whole("the frames in a stack", self.stack * frames, limits.STACK)
        validation.whole("each size in a spec's shape", shape[-1], limits.CHANNELS * limits.STACK)
        validation.affordable(f"an observation of shape {shape}", math.prod(shape) * self.dtype.itemsize)
        ages = range(frames - 1, -1, -1)
        padded = self.with_zero()  # missing history is zeros
        return replace(
            self,
            shape=shape,
            low=np.tile(padded.low, frames).tolist(),
            high=np.tile(padded.high, frames).tolist(),
            channels=[f"{name}[t-{age}]" if age else name for age in ages for name in self.channels],
            stack=self.stack * frames,
        )

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self.shape)

    @property
    def frame_shape(self) -> tuple[int, ...]:
        """The shape of one frame of a stack."""
        return (*self.shape[:-1], self.shape[-1] // self.stack)

    @property
    def space(self) -> spaces.Box:
        """The Gymnasium `Box` of this shape, dtype and bounds."""
        # Whole arrays in C order: saved models hold them, and older NumPy cannot unpickle other layouts.
        low, high = (np.full(self.shape, bound, self.dtype) for bound in (self.low, self.high))
        return spaces.Box(low, high, self.shape, self.dtype.type)


def _per_channel(bound: Bound, channels: int, dtype: np.dtype) -> tuple[float, ...]:
    values = np.array(bound, float)
    if values.shape not in ((), (channels,)):
        raise ValueError(f"a bound must be one number or one for each of {channels} channels, not {bound}")
    if dtype == np.uint8:
        values = values.clip(0, 255)
    return tuple(np.broadcast_to(values, channels).tolist())


def dict_space(specs: Mapping[str, ObservationSpec]) -> spaces.Dict:
    return spaces.Dict({name: specs[name].space for name in sorted(specs)})
