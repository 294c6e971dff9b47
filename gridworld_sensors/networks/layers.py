"""One small encoder for each kind of observation. Each maps (observations, goal) to (batch, `size`)."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional


class Conditioning(nn.Module):
    """Lets a goal scale and shift each channel of some features (FiLM). With no goal it does nothing."""

    def __init__(self, goal_size: int, channels: int) -> None:
        super().__init__()
        self.linear = nn.Linear(goal_size, 2 * channels) if goal_size else None

    def forward(self, features: Tensor, goal: Tensor | None) -> Tensor:
        """`features` is (batch, ..., channels), and `goal` is (batch, goal_size)."""
        if self.linear is None:
            return features
        spread = (features.shape[0], *[1] * (features.ndim - 2), -1)
        gain, shift = self.linear(goal).view(spread).chunk(2, dim=-1)
        return features * (1 + gain) + shift


class Encoder(nn.Module):
    size: int
    scale: Tensor

    def __init__(self, scale: Sequence[float]) -> None:
        super().__init__()
        self.register_buffer("scale", torch.tensor(scale, dtype=torch.float32), persistent=False)


class VectorEncoder(Encoder):
    """Passes the numbers on, flattened. The layers that follow are the trainer's."""

    def __init__(self, shape: Sequence[int], scale: Sequence[float], goal_size: int) -> None:
        super().__init__(scale)
        self.size, self.channels = math.prod(shape), len(scale)
        self.conditioning = Conditioning(goal_size, self.size)

    def forward(self, values: Tensor, goal: Tensor | None) -> Tensor:
        scaled = values.reshape(-1, self.size // self.channels, self.channels) * self.scale
        return self.conditioning(scaled.flatten(1), goal)


class VisualEncoder(Encoder):
    """Two convolutions and a linear layer, for a grid or a picture of any size.

    The first cuts the input into at most `patches` a side, so a large picture costs little more than a grid.
    """

    def __init__(
        self,
        shape: Sequence[int],
        scale: Sequence[float],
        goal_size: int,
        *,
        filters: Sequence[int] = (8, 16),
        patches: int = 16,
        size: int = 64,
    ) -> None:
        super().__init__(scale)
        self.size = size
        self.shape = rows, columns, channels = (1, *shape)[-3:]  # a strip is a picture of one row
        patch = (math.ceil(rows / patches), math.ceil(columns / patches))
        self.padding = (0, -columns % patch[1], 0, -rows % patch[0])
        sides = (math.ceil(rows / patch[0]), math.ceil(columns / patch[1]))
        first, second = filters
        self.patches = nn.Conv2d(channels, first, patch, stride=patch)
        self.conditioning = Conditioning(goal_size, first)
        self.convolution = nn.Conv2d(first, second, 3, stride=2, padding=1)
        self.linear = nn.Linear(second * math.prod(math.ceil(side / 2) for side in sides), self.size)

    def forward(self, pictures: Tensor, goal: Tensor | None) -> Tensor:
        x = pictures.reshape(-1, *self.shape).permute(0, 3, 1, 2)
        if any(self.padding):
            x = functional.pad(x, self.padding)
        # Scaling the few weights is the same as scaling the many pixels, and far cheaper.
        weight = self.patches.weight * self.scale[:, None, None]
        x = functional.conv2d(x, weight, self.patches.bias, self.patches.stride)
        if goal is not None:
            x = self.conditioning(x.permute(0, 2, 3, 1), goal).permute(0, 3, 1, 2)
        x = self.convolution(x.relu_()).relu_()
        # Likewise, reordering the weights leaves the pictures channels-last, as they lie in memory.
        weight = self.linear.weight.view(self.size, x.shape[1], -1).transpose(1, 2).flatten(1)
        return functional.linear(x.permute(0, 2, 3, 1).flatten(1), weight, self.linear.bias).relu()


class SetEncoder(Encoder):
    """Encodes the rows of a buffer, whatever their order. Rows of zeros are padding, and are ignored.

    With `extremes`, each row is told in which columns it is the lowest or the highest of all rows. Attention
    heads then pick rows out. The last feature is how full the buffer is. An empty buffer gives zeros.
    """

    _GAIN = 4  # what matters is mostly near, so its offsets are a small part of their bounds

    def __init__(
        self,
        shape: Sequence[int],
        scale: Sequence[float],
        goal_size: int,
        *,
        width: int = 32,
        heads: int = 2,
        extremes: bool = True,
    ) -> None:
        super().__init__([self._GAIN * factor for factor in scale])
        self.size, self.extremes = heads * width + 1, extremes
        self.embedding = nn.Linear((3 if extremes else 1) * shape[-1], width)
        self.conditioning = Conditioning(goal_size, width)
        self.linear = nn.Linear(width, width)
        self.attention = nn.Linear(width, heads, bias=False)

    def forward(self, rows: Tensor, goal: Tensor | None) -> Tensor:
        present = (rows != 0).any(dim=2, keepdim=True)  # (batch, rows, 1)
        x = rows * self.scale
        if self.extremes:
            lowest = rows == rows.where(present, math.inf).amin(dim=1, keepdim=True)
            highest = rows == rows.where(present, -math.inf).amax(dim=1, keepdim=True)
            x = torch.cat([x, lowest.float(), highest.float()], dim=2)
        x = self.embedding(x)
        x = self.linear(self.conditioning(x, goal).relu()).tanh() * present
        # A finite floor, since a softmax over nothing but -inf is NaN.
        weights = self.attention(x).where(present, torch.finfo(x.dtype).min).softmax(dim=1)
        return torch.cat([(weights.transpose(1, 2) @ x).flatten(1), present.float().mean(dim=1)], dim=1)
