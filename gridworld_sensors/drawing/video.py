"""Frames to an MP4 file."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

import numpy as np

from gridworld_sensors import validation
from gridworld_sensors.files import replacing


def write_mp4(path: str | Path, frames: Iterable[np.ndarray], fps: float) -> None:
    """Write RGB frames as they come, in the H.264 that browsers and slides play. Its sides must be even."""
    import av

    rate = Fraction(validation.positive("fps", fps)).limit_denominator(1000)
    with replacing(path) as partial, av.open(str(partial), "w", "mp4") as video:
        stream = video.add_stream("h264", rate, pix_fmt="yuv420p", options={"crf": "18"})
        for number, frame in enumerate(frames):
            even = np.pad(frame, [(0, len(frame) % 2), (0, frame.shape[1] % 2), (0, 0)], "edge")
            if number == 0:
                stream.height, stream.width, _ = even.shape
            video.mux(stream.encode(av.VideoFrame.from_ndarray(even, "rgb24")))
        video.mux(stream.encode())
