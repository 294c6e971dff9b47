"""Encoders for a buffer's built-in rows, whose columns are known, and so need not be learned.

Their `prepare` has no weights. A trainer may call it once for each observation, and give `forward` the result
in place of the rows. Inside it the batch is the last axis, along which torch vectorises.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from gridworld_sensors.networks.layers import Conditioning

TOP_SPEED = 2.0  # in ranges a second. Noise can take a squashed velocity to 1, which stands for any speed.


class PolarEncoder(nn.Module):
    """For each tag, its nearest body in polar form, and a sum over all its bodies, weighted by closeness.

    The rows are nearest first. `reach` is the sensor's range, and `aged` says that a last column is the age.
    """

    def __init__(
        self, shape: Sequence[int], scale: Sequence[float], goal_size: int, *, reach: float, aged: bool
    ) -> None:
        super().__init__()
        self.reach, self.tags = reach, shape[-1] - 5 - aged
        self.size = self.prepared_size = self.tags * (11 + aged)
        self.conditioning = Conditioning(goal_size, self.size)

    def forward(self, rows: Tensor, goal: Tensor | None) -> Tensor:
        return self.conditioning(self.prepare(rows) if rows.ndim == 3 else rows, goal)

    def prepare(self, rows: Tensor) -> Tensor:
        """From (batch, rows, columns) to (batch, `prepared_size`)."""
        return self._features(*self._columns(rows)).t()

    def _columns(self, rows: Tensor) -> tuple[Tensor, ...]:
        """The flags, position, velocity and age, each (columns, rows, batch). Lengths are in ranges."""
        columns, start = rows.permute(2, 1, 0).contiguous(), 1 + self.tags
        squashed = columns[start + 2 : start + 4]
        velocity = squashed / ((1 - squashed.abs()).clamp(min=1e-4) * self.reach)
        velocity = velocity / (_length(velocity) / TOP_SPEED).clamp(min=1)
        return columns[1:start], columns[start : start + 2], velocity, columns[start + 4 :]

    def _features(self, flags: Tensor, position: Tensor, velocity: Tensor, age: Tensor) -> Tensor:
        distance = _length(position)
        closeness = 1 / (1 + 8 * distance)
        motion = torch.cat([position / distance, velocity / (0.125 + _length(velocity) / 2)])
        body = torch.cat([motion, 3 * closeness, 3 * distance - 1, torch.ones_like(distance), age])
        is_nearest = flags * (flags.cumsum(dim=1) < 1.5)
        nearest = (is_nearest[:, None] * body).sum(dim=2)
        crowd = ((flags * (8 * closeness * closeness))[:, None] * motion).sum(dim=2)
        return torch.cat([nearest, crowd], dim=1).flatten(0, 1)


class ApproachEncoder(PolarEncoder):
    """The polar features, and two layers on where each of the nearest bodies will pass, summed over those.

    Its `goal` also holds the vector sensors, since the observer's own motion decides what is a threat.
    """

    def __init__(
        self,
        shape: Sequence[int],
        scale: Sequence[float],
        goal_size: int,
        *,
        reach: float,
        aged: bool,
        nearest: int = 8,
        width: int = 48,
    ) -> None:
        super().__init__(shape, scale, 0, reach=reach, aged=aged)
        self.polar_size, self.row_shape = self.size, (min(nearest, shape[0]), 11 + self.tags + aged)
        self.prepared_size += self.row_shape[0] * self.row_shape[1]
        self.size += width
        self.context = nn.Linear(goal_size, width, bias=False) if goal_size else None
        # With no biases, padding stays zero.
        self.embedding = nn.Linear(self.row_shape[1], width, bias=False)
        self.linear = nn.Linear(width, width, bias=False)

    def forward(self, rows: Tensor, goal: Tensor | None) -> Tensor:
        prepared = self.prepare(rows) if rows.ndim == 3 else rows
        bodies = prepared[:, self.polar_size :].reshape(-1, *self.row_shape).contiguous()
        x = self.embedding(bodies)
        if self.context is not None:
            x = torch.addcmul(x, bodies[..., :1], self.context(goal)[:, None])
        summed = self.linear(x.relu_()).relu_().sum(dim=1)
        return torch.cat([prepared[:, : self.polar_size], 0.3 * summed], dim=1)

    def _features(self, flags: Tensor, position: Tensor, velocity: Tensor, age: Tensor) -> Tensor:
        polar = super()._features(flags, position, velocity, age)
        flags, position, velocity, age = (
            each[:, : self.row_shape[0]] for each in (flags, 5 * position, 5 * velocity, age)
        )
        when = (-_dot(position, velocity) / (_dot(velocity, velocity) + 1e-3)).clamp(0, 1)  # in seconds
        where = position + velocity * when
        miss, present = _length(where), flags.sum(dim=0, keepdim=True)
        weight = 2 * present / (1 + _dot(position, position) / 8 + miss * miss / 2)
        passing = [where, where / miss, 2 * when - 1, miss - 1]
        bodies = weight * torch.cat([present, flags, 0.8 * position, velocity / 2, *passing, age])
        return torch.cat([polar, bodies.transpose(0, 1).flatten(0, 1)])


def _dot(first: Tensor, second: Tensor) -> Tensor:
    """Of vectors that are (2, ...), as (1, ...)."""
    return first[:1] * second[:1] + first[1:] * second[1:]


def _length(vectors: Tensor) -> Tensor:
    """Never quite zero, so that it can divide."""
    return (_dot(vectors, vectors) + 1e-8).sqrt()
