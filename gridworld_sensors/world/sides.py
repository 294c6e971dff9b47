"""The agents of one behaviour on one team, and their name."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from gridworld_sensors import validation


class Side(NamedTuple):
    """Written "BEHAVIOUR/TEAM". With no team it is the bare behaviour, which means all its teams."""

    behaviour: str
    team: int | None = None

    @classmethod
    def parse(cls, name: str) -> "Side":
        behaviour, _, team = name.rpartition("/")
        return cls(behaviour, int(team)) if behaviour and team.isdecimal() else cls(name)

    def __str__(self) -> str:
        return self.behaviour if self.team is None else f"{self.behaviour}/{self.team}"

    def includes(self, other: "Side") -> bool:
        return self.behaviour == other.behaviour and self.team in (None, other.team)

    def among(self, sides: Collection["Side"]) -> "Side":
        """As it is named among a scene's `sides`: bare, unless its behaviour plays on several teams."""
        return self if sum(side.behaviour == self.behaviour for side in sides) > 1 else Side(self.behaviour)


def side_of(sides: Mapping[Side, Any], slot: int) -> Side:
    """That of an agent, given the slots of a scene's `sides`."""
    return next(side for side, slots in sides.items() if slot in slots)


def sides_named(name: str, sides: Collection[Side]) -> list[Side]:
    """Those of a scene's `sides` that a name means."""
    behaviours = dict.fromkeys(side.behaviour for side in sides)
    behaviour, _, team = str(name).rpartition("/")
    if name in behaviours or behaviour not in behaviours:
        validation.one_of("behaviour", name, behaviours)
        return [side for side in sides if side.behaviour == name]
    if Side.parse(name) not in sides:
        teams = ", ".join(str(side.team) for side in sides if side.behaviour == behaviour)
        raise ValueError(f"unknown team {team!r} in {name!r}. The teams of {behaviour!r} are {teams}")
    return [Side.parse(name)]
