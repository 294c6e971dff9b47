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


def test_a_write_that_fails_halfway_leaves_the_earlier_file(tmp_path, monkeypatch):
    def fill_the_disk(_, path, *args, **keywords):
        path.write_bytes(b"GIF")
        raise OSError("no space left")

    (tmp_path / "a.gif").write_bytes(b"earlier")
    monkeypatch.setattr(Image.Image, "save", fill_the_disk)
    with pytest.raises(OSError, match="no space"):
        write_gif(tmp_path / "a.gif", np.zeros((2, 4, 4, 3), np.uint8), fps=10)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"earlier"]


def test_a_link_stays_a_link_and_a_missing_folder_is_named(tmp_path):
    frames = np.zeros((2, 4, 4, 3), np.uint8)
    (tmp_path / "link.gif").symlink_to(tmp_path / "real.gif")
    write_gif(tmp_path / "link.gif", frames, fps=10)
    assert (tmp_path / "real.gif").read_bytes().startswith(b"GIF")
    with pytest.raises(FileNotFoundError, match=r"no folder .*absent"):
        write_gif(tmp_path / "absent/a.gif", frames, fps=10)
