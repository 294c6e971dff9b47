"""Someone else's world at one moment, in the form and the conventions that sensors read."""

import cmath
import functools
from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

import numpy as np

from gridworld_sensors import validation
from gridworld_sensors.compiling import Entries
from gridworld_sensors.drawing.viewport import corners_of
from gridworld_sensors.geometry.arrays import BODY, CORNER, HULL, NONE, OBSERVER, Shapes, read_only
from gridworld_sensors.sensors.view import View, place_observers
from gridworld_sensors.world.bodies import MOST_TAGS, Bodies
from gridworld_sensors.world.colors import color_by_name, sided_tags
from gridworld_sensors.world.randomness import EPISODE
from gridworld_sensors.wrapping.body_list import BodyList, Kinds, packed
from gridworld_sensors.wrapping.body_records import embody, restate
from gridworld_sensors.wrapping.conventions import Arena, Conventions

Member = tuple[str, int | None]  # a tag and a team
_RESTATE, _PLACE, _EMBODY = Entries(restate), Entries(place_observers), Entries(embody)


class Snapshot(Bodies):
    """A list of outside bodies as one world, with y up and each body facing its +y.

    `tags` are numbered first, whether or not a body has them now. After the list's own slots comes a dead one
    for each compound body, at its origin, which owns its shapes.
    """

    arena_is_given = False  # whether the user said so, and it is not merely the box round the bodies
    episode = 0, 0  # the key of its episode, and the looks that came before in it
    absent: Callable[[str, int], np.ndarray] | None = None  # some rows of a field that no body has now
    render: Callable[[], Any] | None = None  # a wrapped environment's

    def __init__(self, listed: BodyList, tags: tuple[str, ...], conventions: Conventions) -> None:
        self.conventions, self.given_count, owners = conventions, len(listed.records), None
        if np.count_nonzero(listed.records["compound"]):
            listed, owners = _with_origins(listed)
        table, given = _table(listed.kinds, tags, conventions), listed.records
        records, hulls = np.empty(len(given), BODY), np.empty(len(given), HULL)
        self._numbers, self._firsts = table.numbers, np.empty(len(table.tags), int)
        self.has_teams = _RESTATE[False](
            given, table.labels, table.hulls, conventions.y_down, table.turn, records, hulls, self._firsts
        )
        if owners is not None:
            hulls["owner"] = owners
            hulls["reach"] += np.abs(given["position"] - given["position"][owners])
        super().__init__(records[None], Shapes(hulls, table.corners), table.tags)
        self._given, self._hulls = given, hulls
        for name, column in listed.fields.items():
            self.fields[name] = read_only(column[None])

    def slot_of(self, observer: int | str) -> int | None:
        """The body with an index, or the first with a tag, if there is one."""
        if isinstance(observer, str):
            slot = self._firsts.item(self._numbers[observer]) if observer in self._numbers else NONE
        elif type(observer) is int and observer >= 0:
            slot = observer
        else:
            slot = validation.whole("the observer, unless it is a tag,", observer, 2**62, low=0)
        return slot if 0 <= slot < self.given_count else None

    def view(self, slots: Sequence[int], env: Any = None) -> View:
        """The view from some slots, each as if it were the only observer. A snapshot gives just one view.

        If a slot is one shape of an engine's body, all of that body is the observer, and looks from its
        origin.
        """
        observers, places = np.empty(len(slots), OBSERVER), np.array(slots, np.int64)
        _PLACE[False](self.records, places, observers)
        (parents := self._given["parent"][places]).sort()
        _EMBODY[False](self._given, parents, self.conventions.y_down, self._hulls, observers)
        return View(self, observers, env)

    def linger(self, slots: list[int]) -> None:
        """Let the cameras on some dead bodies show them. Nobody else sees them."""
        self._hulls["lingers"][slots] = True

    def members(self) -> set[Member]:
        """The pairs of a tag and a team that the bodies have."""
        pairs = set(zip(self.records["tag"][0].tolist(), self.records["team"][0].tolist(), strict=True))
        return {(self.tags[tag], None if team == NONE else team) for tag, team in pairs}

    def paint_teams(self, members: Collection[Member]) -> None:
        """Let cameras tell allies from enemies among `members`, unless the user has chosen their colours."""
        painted = self.records["tag"][0, self._given["color"] != NONE].tolist()
        chosen = {*dict(self.conventions.colors), *(self.tags[number] for number in painted)}
        sided = set(sided_tags([*self.tags, *(tag for tag, _ in members)], members))
        self.sided = tuple(tag for tag in self.tags if tag in sided and tag not in chosen)

    def read(self, field: str, worlds: np.ndarray, slots: np.ndarray) -> np.ndarray:
        if field not in self.fields and self.absent is not None:
            return self.absent(field, len(slots))
        if field not in self.fields and not len(slots):
            return np.zeros(0, int)
        return super().read(field, worlds, slots)

    @functools.cached_property
    def episodes(self) -> np.ndarray:
        return np.array([self.episode], EPISODE)

    @functools.cached_property
    def frame(self) -> Any:
        """The environment's own picture, drawn when it is first asked for."""
        return self.render and self.render()

    @functools.cached_property
    def arena(self) -> Arena:
        """What a camera frames if it does not follow. Unless it is set, the box round the bodies."""
        if not len(slots := np.flatnonzero(self.records["alive"][0])):
            return Arena.between(0j, 0j)
        points, sizes = corners_of(self, slots)
        pairs, radii = points[:, None].view(float), self._hulls["radius"][slots].repeat(sizes)[:, None]
        return Arena.between(complex(*(pairs - radii).min(axis=0)), complex(*(pairs + radii).max(axis=0)))


def _with_origins(listed: BodyList) -> tuple[BodyList, np.ndarray]:
    """The list with a dead body at the origin of each compound one, and the owner of every slot."""
    parts = listed.records["compound"].nonzero()[0]
    _, firsts, groups = np.unique(listed.records["parent"][parts], return_index=True, return_inverse=True)
    count = len(listed)
    rows = np.concatenate([np.arange(count), parts[firsts]])
    records = listed.records.take(rows)
    fields = {name: column[rows] for name, column in listed.fields.items()}
    origins, owners = records[count:], np.arange(len(rows))
    origins["position"], origins["velocity"] = origins["origin"], origins["origin_velocity"]
    origins["alive"], origins["parent"], owners[parts] = False, 0, count + groups
    return BodyList(listed.kinds, records, fields), owners


class _Table(NamedTuple):
    """All that follows from a list's kinds, and so seldom changes from one step to the next."""

    tags: tuple[str, ...]
    numbers: dict[str, int]  # of those
    labels: np.ndarray  # (kinds, 2) a tag's number and its colour, which depends on no other tag
    hulls: np.ndarray  # (kinds,)
    corners: np.ndarray
    turn: float  # from the angles of the game's bodies to ours


@functools.lru_cache(maxsize=64)
def _table(blocks: tuple[Kinds, ...], first: tuple[str, ...], conventions: Conventions) -> _Table:
    tags = tuple(dict.fromkeys([*first, *(tag for kinds in blocks for tag in kinds.tags)]))
    validation.whole("the number of tags", len(tags), MOST_TAGS, low=0)
    chosen, numbers = dict(conventions.colors), {tag: number for number, tag in enumerate(tags)}
    rows = {tag: (number, packed(chosen.get(tag) or color_by_name(tag))) for tag, number in numbers.items()}
    labels, hulls, corners, start = [], [], [], 0
    for kinds in blocks:
        shapes = kinds.shapes(conventions)
        labels.append(np.array([rows[tag] for tag in kinds.tags], np.int32).reshape(-1, 2)[kinds.numbers])
        hulls.append(shapes.hulls.copy())
        hulls[-1]["first"] += start
        hulls[-1]["last"] += start
        corners.append(shapes.corners)
        start += len(shapes.corners)
    joined = np.concatenate(labels), np.concatenate(hulls, dtype=HULL), np.concatenate(corners, dtype=CORNER)
    return _Table(tags, numbers, *joined, cmath.phase(conventions.forward / 1j))
