"""Which tags and fields a game's bodies have had. A game declares none, so only time shows a misspelling."""

import difflib
import warnings
from collections.abc import Collection, Iterable

import numpy as np

from gridworld_sensors.geometry.teams import split_tag
from gridworld_sensors.sensors.sensor import Sensor
from gridworld_sensors.wrapping.snapshot import Member, Snapshot


def named_tags(sensors: Iterable[Sensor]) -> dict[str, str]:
    """Every tag that some sensors name, as it is written, with the name of one sensor that does."""
    return {tag: sensor.name for sensor in sensors for tag in sensor.named_tags}


class Vocabulary:
    def __init__(self, sensors: Iterable[Sensor]) -> None:
        self.missing = named_tags(sensors)  # those that no body has had yet
        self.tags = set[str]()  # that bodies have had, counted only while some are missing
        self.members = set[Member]()  # in this episode, so that a team's colour outlives its rivals
        self.fields: dict[str, np.ndarray] = {}  # one zero for each that bodies have had
        self.asked = set[str]()  # fields that were read before any body had them
        self.reported = False

    def count(self, world: Snapshot) -> None:
        for name, column in world.fields.items():
            if name not in self.fields:
                self.fields[name] = np.zeros(column.shape[2:], column.dtype)
        if world.has_teams or self.missing:
            self.members |= world.members()
        if world.has_teams:
            world.paint_teams(self.members)
        if self.missing:
            self.tags.update(tag for tag, _ in self.members)
            teamed = {tag for tag, team in self.members if team is not None}
            for name in list(self.missing):
                if name in self.tags or split_tag(name, ())[0] in teamed:
                    del self.missing[name]

    def zeros(self, field: str, rows: int) -> np.ndarray:
        """The values of a field that no body has now. One that is nearly the name of another is refused."""
        if rows and field not in self.fields and field not in self.asked:
            for close in difflib.get_close_matches(str(field), self.fields, n=1, cutoff=0.8):
                raise ValueError(
                    f"unknown field {field!r}. Did you mean {close!r}? If its bodies are yet to come, give "
                    f"any body fields={{{field!r}: 0}}."
                )
            self.asked.add(field)
        zero = self.fields.get(field, np.zeros((), int))
        return np.zeros((rows, *zero.shape), zero.dtype)

    def report(self) -> None:
        """Warn of what the sensors read and no body has had. Only the first call does."""
        if self.reported:
            return
        missing, self.missing, self.reported = self.missing, {}, True
        for name, sensor in missing.items():
            tag = split_tag(name, ())[0]
            start = f"sensor {sensor!r} reads tag {name!r}, but in the first episode no body"
            if tag in self.tags:
                warnings.warn(f"{start} with tag {tag!r} had a team.", stacklevel=2)
            else:
                warnings.warn(f"{start} had it.{_nearest(tag, self.tags)}", stacklevel=2)
        for field in sorted(self.asked - self.fields.keys()):
            start = f"a sensor reads field {field!r}, but in the first episode no body"
            warnings.warn(f"{start} had it, so it read 0.{_nearest(field, self.fields)}", stacklevel=2)


def _nearest(name: str, real: Collection[str]) -> str:
    close = difflib.get_close_matches(name, real, n=1, cutoff=0)
    return f" The nearest that one had is {close[0]!r}." if close else ""
