"""Frames to an animated GIF."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from PIL import Image

from gridworld_sensors import validation
from gridworld_sensors.files import replacing

SHORTEST_FRAME = 20  # milliseconds; browsers slow anything quicker down to 100


def write_gif(path: str | Path, frames: Iterable[np.ndarray], fps: float) -> None:
    """Write RGB frames of shape (rows, columns, 3) as a GIF that loops. `frames` may be a generator."""
    duration = max(1000 / validation.positive("fps", fps), SHORTEST_FRAME)
    pictures = [Image.fromarray(frame).quantize(method=Image.Quantize.FASTOCTREE) for frame in frames]
    if not pictures:
        raise ValueError(f"there are no frames to write to {path}")
    with replacing(path) as partial:
        pictures[0].save(partial, "GIF", save_all=True, append_images=pictures[1:], duration=duration, loop=0)
