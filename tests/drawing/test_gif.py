import numpy as np
import pytest
from PIL import Image, ImageSequence

from gridworld_sensors.drawing.gif import write_gif


def test_frames_keep_their_order_colours_and_pace(tmp_path):
    frames = np.full((3, 5, 7, 3), 24, np.uint8)
    for index, frame in enumerate(frames):
        frame[1, index] = (0, 158, 115)
    write_gif(tmp_path / "a.gif", iter(frames), fps=10)
    with Image.open(tmp_path / "a.gif") as gif:
        np.testing.assert_array_equal(
            [np.array(f.convert("RGB")) for f in ImageSequence.Iterator(gif)], frames
        )
        assert (gif.info["duration"], gif.info["loop"]) == (100, 0)


def test_no_frames_is_an_error_and_writes_nothing(tmp_path):
    with pytest.raises(ValueError, match="no frames"):
        write_gif(tmp_path / "a.gif", [], fps=10)
    assert not list(tmp_path.iterdir())
