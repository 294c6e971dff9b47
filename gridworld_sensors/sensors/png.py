"""Grids and pictures as PNG bytes: three channels to an RGB image, the images joined byte to byte."""

import io
import struct
import zlib
from collections.abc import Iterator
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from gridworld_sensors.sensors.spec import ObservationSpec

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_CHUNK_START = struct.Struct(">I4s")  # length of the contents, type
_HEADER = struct.Struct(">8xI4sIIBB")  # the first chunk's length and type, width, height, depth, colour type
_RGB = 2
_METADATA = 4096  # bytes in each image, which other encoders may use


class _HasSpec(Protocol):
    @property
    def spec(self) -> ObservationSpec: ...


def is_normalised(spec: ObservationSpec) -> bool:
    """Whether every value that the spec allows fits a byte: a picture, or floats within [0, 1]."""
    return bool(spec.dtype == np.uint8 or (np.min(spec.low) >= 0 and np.max(spec.high) <= 1))


def channel_mapping(spec: ObservationSpec) -> list[int]:
    """For each colour plane of the images, the channel that it holds, or -1. Each frame is packed alone."""
    per_frame = spec.frame_shape[-1]
    spare = [-1] * (-per_frame % 3)
    starts = range(0, spec.shape[-1], per_frame)
    return [channel for start in starts for channel in (*range(start, start + per_frame), *spare)]


def compress(array: ArrayLike, spec: ObservationSpec) -> bytes:
    """One observation as PNG images. Floats are rounded to the nearest of 256 levels."""
    _check_spec(spec)
    values = np.asarray(array)
    if values.shape != spec.shape:
        raise ValueError(f"compress takes one observation of shape {spec.shape}, not {values.shape}")
    held = np.array(channel_mapping(spec)) >= 0
    planes = np.zeros((*spec.shape[:2], len(held)), np.uint8)
    planes[..., held] = _to_bytes(values, spec)
    images = io.BytesIO()
    for first in range(0, len(held), 3):
        Image.fromarray(planes[..., first : first + 3]).save(images, "PNG")
    return images.getvalue()


def decompress(data: bytes, sensor: _HasSpec) -> np.ndarray:
    """The observation that `sensor.compress` turned into `data`, in the sensor's shape and dtype."""
    spec = sensor.spec
    _check_spec(spec)
    if not isinstance(data, bytes | bytearray | memoryview):
        raise TypeError(f"PNG data must be bytes, not {type(data).__name__}")
    held = np.array(channel_mapping(spec)) >= 0
    rows, columns, _ = spec.shape
    count = len(held) // 3
    most = count * (2 * rows * (3 * columns + 1) + _METADATA)  # twice the uncompressed scanlines
    if len(data) > most:
        raise ValueError(f"PNG data of {len(data):,} bytes is past the limit of {most:,} for {spec.shape}")
    images = list(_split(bytes(data)))
    if len(images) != count:
        raise ValueError(f"shape {spec.shape} takes {count} PNG images, but the data holds {len(images)}")
    planes = np.concatenate([_decode(image, rows, columns) for image in images], axis=-1)
    levels = np.ascontiguousarray(planes[..., held])
    return levels if spec.dtype == np.uint8 else levels / np.float32(255)


def _check_spec(spec: ObservationSpec) -> None:
    if len(spec.shape) != 3:
        raise ValueError(f"PNG holds grids and pictures, of rows, columns and channels, not {spec.shape}")
    if not is_normalised(spec):
        low, high = np.min(spec.low), np.max(spec.high)
        raise ValueError(f"PNG holds values within [0, 1], but the bounds are [{low:g}, {high:g}]")


def _to_bytes(values: np.ndarray, spec: ObservationSpec) -> np.ndarray:
    if spec.dtype == np.uint8:
        if values.dtype != np.uint8:
            raise ValueError(f"a picture must be uint8, not {values.dtype}")
        return values
    if not (values.min() >= 0 and values.max() <= 1):
        raise ValueError(f"PNG holds values within [0, 1], not [{values.min():g}, {values.max():g}]")
    return np.rint(values * np.float32(255))


def _split(data: bytes) -> Iterator[bytes]:
    """The images, found by walking their chunks, since pixel data may look like a signature."""
    start = 0
    while start < len(data):
        if not data.startswith(_SIGNATURE, start):
            raise ValueError(f"no PNG image starts at byte {start} of the data")
        end, kind = start + len(_SIGNATURE), b""
        while kind != b"IEND":
            end, kind = _pass_chunk(data, end)
        yield data[start:end]
        start = end


def _pass_chunk(data: bytes, start: int) -> tuple[int, bytes]:
    """Where the chunk at `start` ends, and its type. Pillow does not check the checksum of pixel data."""
    length, kind = _CHUNK_START.unpack(data[start : start + 8].ljust(8))
    end = start + 8 + length + 4
    if end > len(data):
        raise ValueError(f"the PNG data is cut short, in the chunk at byte {start}")
    if zlib.crc32(data[start + 4 : end - 4]) != int.from_bytes(data[end - 4 : end]):
        raise ValueError(f"the PNG data is damaged: the chunk at byte {start} fails its checksum")
    return end, kind


def _decode(image: bytes, rows: int, columns: int) -> np.ndarray:
    length, kind, width, height, depth, colour = _HEADER.unpack(image[: _HEADER.size].ljust(_HEADER.size))
    if (length, kind) != (13, b"IHDR") or (depth, colour) != (8, _RGB):
        raise ValueError("each PNG image must be 8-bit RGB")
    if (height, width) != (rows, columns):
        raise ValueError(f"a PNG image has {height} rows and {width} columns, not {rows} and {columns}")
    try:
        with Image.open(io.BytesIO(image), formats=["PNG"]) as opened:
            return np.asarray(opened)
    except (OSError, SyntaxError, ValueError) as error:
        raise ValueError(f"the PNG data is damaged: {error}") from None
