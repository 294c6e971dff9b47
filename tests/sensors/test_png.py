import io
import struct
import zlib
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from gridworld_sensors.sensors import png
from gridworld_sensors.sensors.spec import ObservationSpec

SIGNATURE = b"\x89PNG\r\n\x1a\n"


def grid(shape, frames=1, low=0, high=1):
    return ObservationSpec.visual(shape=shape, low=low, high=high).stacked(frames)


def picture(shape):
    return ObservationSpec.visual(shape=shape, dtype=np.uint8)


def decompress(data, spec):
    return png.decompress(data, SimpleNamespace(spec=spec))


def images_in(data):
    return [Image.open(io.BytesIO(SIGNATURE + rest)) for rest in data.split(SIGNATURE)[1:]]


def saved(image, **options):
    file = io.BytesIO()
    image.save(file, "PNG", **options)
    return file.getvalue()


def chunk(kind, contents):
    return struct.pack(">I", len(contents)) + kind + contents + struct.pack(">I", zlib.crc32(kind + contents))


def by_hand(width, height, pixels):
    header = struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    return SIGNATURE + chunk(b"IHDR", header) + chunk(b"IDAT", pixels) + chunk(b"IEND", b"")


@pytest.mark.parametrize(
    ("channels", "frames", "mapping"),
    [
        (1, 1, [0, -1, -1]),
        (3, 1, [0, 1, 2]),
        (5, 1, [0, 1, 2, 3, 4, -1]),
        (1, 2, [0, -1, -1, 1, -1, -1]),
        (4, 2, [0, 1, 2, 3, -1, -1, 4, 5, 6, 7, -1, -1]),
    ],
)
def test_each_plane_holds_the_channel_that_the_mapping_names_or_zeros(channels, frames, mapping):
    spec = grid((4, 6, channels), frames)
    levels = np.random.default_rng(0).integers(1, 256, spec.shape)
    images = images_in(png.compress(levels / 255, spec))
    assert png.channel_mapping(spec) == mapping
    assert [(image.mode, image.size) for image in images] == [("RGB", (6, 4))] * (len(mapping) // 3)
    for plane, channel in zip(np.dstack(images).transpose(2, 0, 1), mapping, strict=True):
        np.testing.assert_array_equal(plane, levels[..., channel] if channel >= 0 else 0)


def test_a_grey_picture_is_an_rgb_file():
    (image,) = images_in(png.compress(np.full((16, 24, 1), 7, np.uint8), picture((16, 24, 1))))
    assert (image.mode, image.size) == ("RGB", (24, 16))


def test_pictures_come_back_exactly_and_floats_within_half_a_level():
    rng = np.random.default_rng(1)
    for _ in range(40):
        shape, frames = rng.integers(1, 9, 3).tolist(), int(rng.integers(1, 4))
        for spec, tolerance in ((picture(shape).stacked(frames), 0), (grid(shape, frames), 0.5001 / 255)):
            original = (rng.random(spec.shape) * spec.high).astype(spec.dtype)
            restored = decompress(png.compress(original, spec), spec)
            assert restored.dtype == spec.dtype
            assert restored.flags.c_contiguous
            assert restored.flags.writeable
            np.testing.assert_allclose(restored, original, rtol=0, atol=tolerance)


def test_a_one_hot_grid_comes_back_exactly():
    spec = grid((5, 7, 4))
    original = np.eye(4, dtype=np.float32)[np.random.default_rng(2).integers(4, size=(5, 7))]
    np.testing.assert_array_equal(decompress(png.compress(original, spec), spec), original)


def test_pixels_that_spell_a_signature_do_not_split_an_image():
    row = SIGNATURE + b"\0"
    data = by_hand(3, 1, zlib.compress(b"\0" + row, level=0))
    assert data.count(SIGNATURE) == 2
    assert decompress(data, picture((1, 3, 3))).tobytes() == row


def test_only_pictures_and_floats_within_the_unit_range_are_normalised():
    assert png.is_normalised(picture((2, 2, 3)))
    assert png.is_normalised(grid((2, 2, 2), low=0.25, high=0.5))
    assert not png.is_normalised(grid((2, 2, 2), low=(0, -1)))
    assert not png.is_normalised(grid((2, 2, 2), high=(1, 2)))


@pytest.mark.parametrize(
    ("array", "spec", "message"),
    [
        (np.zeros((3, 2, 1)), grid((2, 3, 1)), r"\(2, 3, 1\), not \(3, 2, 1\)"),
        (np.full((2, 3, 1), 1.5), grid((2, 3, 1)), r"not \[1.5, 1.5\]"),
        (np.full((2, 3, 1), np.nan), grid((2, 3, 1)), "nan"),
        (np.zeros((2, 3, 1)), grid((2, 3, 1), high=2), r"bounds are \[0, 2\]"),
        (np.zeros((2, 3, 1)), picture((2, 3, 1)), "must be uint8"),
        (np.zeros(3), ObservationSpec.vector(3, low=0, high=1), "grids and pictures"),
    ],
)
def test_what_png_cannot_hold_is_refused(array, spec, message):
    with pytest.raises(ValueError, match=message):
        png.compress(array, spec)


GOOD = saved(Image.new("RGB", (3, 2)))
BAD_DATA = {
    "takes 1 PNG images, but the data holds 0": b"",
    "takes 1 PNG images, but the data holds 2": GOOD * 2,
    "no PNG image starts at byte 0": b"GIF89a",
    f"no PNG image starts at byte {len(GOOD)}": GOOD + b"\0",
    "cut short": GOOD[:-1],
    "3 rows and 2 columns, not 2 and 3": saved(Image.new("RGB", (2, 3))),
    "100000 rows": by_hand(100_000, 100_000, b""),
    "must be 8-bit RGB": saved(Image.new("RGBA", (3, 2))),
    "8-bit RGB": saved(Image.new("L", (3, 2))),
    "damaged": by_hand(3, 2, b"not deflate"),
    "past the limit": GOOD * 1000,
}


@pytest.mark.parametrize("message", BAD_DATA)
def test_bad_data_is_refused_with_its_cause(message):
    with pytest.raises(ValueError, match=message):
        decompress(BAD_DATA[message], grid((2, 3, 3)))


def test_text_is_not_png_data():
    with pytest.raises(TypeError, match="must be bytes, not str"):
        decompress("picture.png", grid((2, 3, 3)))


def test_mangled_data_never_decodes():
    rng = np.random.default_rng(3)
    spec = grid((5, 7, 5))
    data = png.compress(rng.random(spec.shape), spec)
    for at in range(len(data)):
        flipped = bytes([data[at] ^ rng.integers(1, 256)])
        for rest in (b"", flipped + data[at + 1 :], data[at + 1 :], flipped + data[at:]):
            with pytest.raises(ValueError, match="PNG"):
                decompress(data[:at] + rest, spec)
