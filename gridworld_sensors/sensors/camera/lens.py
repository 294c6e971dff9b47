"""What a camera looks at, and the way between the world and its pixels."""

from typing import NamedTuple

from gridworld_sensors.compiling import helper
from gridworld_sensors.geometry.arrays import Record
from gridworld_sensors.geometry.sight import ALL_ROUND
from gridworld_sensors.geometry.vectors import scaled


class Lens(NamedTuple):
    height: int
    width: int
    scale: float  # pixels to a unit
    follow: bool
    rotate: bool
    centre: complex  # where it looks if it does not follow
    cone: complex = ALL_ROUND


@helper
def camera_of(observer: Record, lens: Lens) -> tuple[complex, complex]:
    """Where a view is centred, and its right-hand direction."""
    axes = observer.axes if lens.follow and lens.rotate else 1 + 0j
    return (observer.position if lens.follow else lens.centre), axes


@helper
def to_pixels(offset: complex, axes: complex, lens: Lens) -> complex:
    """From an offset from the centre of a view to its pixels, in which y is down."""
    return (
        complex(lens.width / 2, lens.height / 2) + scaled(offset * axes.conjugate(), lens.scale).conjugate()
    )


@helper
def to_offset(column: int, row: int, axes: complex, lens: Lens) -> complex:
    """From a pixel to its centre's offset from the centre of the view."""
    pixel = complex(column + 0.5 - lens.width / 2, lens.height / 2 - row - 0.5)
    return scaled(pixel * axes, 1 / lens.scale)
