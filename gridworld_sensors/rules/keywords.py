"""Checks for the keywords of a game's `__init__`."""

from gridworld_sensors import limits, validation


def check_count(name: str, value: int, *, low: int = 0, high: int = limits.BODIES) -> int:
    """A `value` that is a whole number from `low` to `high`. Any other raises an error that has its `name`.

    By default `high` is the most bodies that a world can hold.
    """
    return validation.whole(name, value, high, low)


def check_number(
    name: str, value: float, *, low: float = -limits.MAGNITUDE, high: float = limits.MAGNITUDE
) -> float:
    """A `value` from `low` to `high`, as a float. Any other raises an error that has its `name`."""
    return validation.number(name, value, low, high)
