"""Reading the bodies of a Pymunk space or a Box2D world. Neither library is imported until it is used."""

import functools
import itertools
import threading
import weakref
from collections.abc import Callable, Iterable, Sequence
from operator import attrgetter
from typing import Any

import numpy as np

from gridworld_sensors import validation
from gridworld_sensors.wrapping.body_list import BodyList
from gridworld_sensors.wrapping.colliders import (
    Collider,
    FieldsOf,
    TeamOf,
    annotate,
    assemble,
    require_functions,
)

TagOf = Callable[[Any], str | None]


def from_pymunk(
    space: Any,
    tag: TagOf,
    *,
    team: TeamOf = None,
    fields: FieldsOf = None,
    solid_only: bool = False,
    compound: bool = False,
) -> BodyList:
    """A body for each shape of a Pymunk `space`. `tag(shape)` gives its tag, or None to leave it out.

    `team(shape)` gives its team, and `fields(shape)` a dict of its fields; either may give None. `solid_only`
    leaves out sensor shapes, which nothing collides with. With `compound`, a body of several shapes takes one
    row of a buffer, at its origin.
    """
    import pymunk

    if not isinstance(space, pymunk.Space):
        raise TypeError(f"from_pymunk reads a Space, not {space!r}")
    _check("from_pymunk", tag, team, fields, solid_only=solid_only, compound=compound)
    tags, sources = [], []
    colliders: list[Collider] = []
    for shape in space.shapes:
        name = None if solid_only and shape.sensor else tag(shape)
        if name is None:
            continue
        if isinstance(shape, pymunk.Circle):
            colliders.append((shape.radius, shape.offset))
        elif isinstance(shape, pymunk.Segment):
            colliders.append((shape.radius, shape.a, shape.b))
        else:
            colliders.append((shape.radius, *shape.get_vertices()))
        tags.append(name)
        sources.append(shape)
    parents = [shape.body for shape in sources]
    listed, offsets = assemble(tags, colliders, parents, *_pymunk_states(space, parents))
    _swing(listed, offsets, parents, attrgetter("center_of_gravity"), pymunk.Body.velocity_at_local_point)
    annotate(listed, sources, team, fields)
    return _compounded(listed) if compound else listed


class _PymunkBatch(threading.local):
    """Pymunk's batch reader. It never frees a buffer, so each thread makes one and keeps it."""

    def __init__(self) -> None:
        import pymunk

        if tuple(map(int, pymunk.version.split(".")[:2])) < (6, 6):
            raise ImportError(f"from_pymunk needs Pymunk 6.6 or later, and this is {pymunk.version}")
        from pymunk import batch

        self.read, self.buffer, fields = batch.get_space_bodies, batch.Buffer(), batch.BodyFields
        # Two sets of fields, because Pymunk's releases order a joint set differently.
        self.vectors = fields.BODY_ID | fields.POSITION | fields.VELOCITY
        self.scalars = fields.ANGLE | fields.ANGULAR_VELOCITY


_pymunk_batch = functools.cache(_PymunkBatch)
_NO_BODY = "a shape is in the space, but its body is not. Remove them together."


def _pymunk_states(space: Any, parents: list[Any]) -> tuple[np.ndarray, np.ndarray]:
    """The ids and the states of some bodies, read in two calls instead of four for each body."""
    batch = _pymunk_batch()
    batch.buffer.clear()
    batch.read(space, batch.vectors, batch.buffer)
    batch.read(space, batch.scalars, batch.buffer)
    try:
        references = tuple(map(weakref.ref, parents))  # so that the cache keeps nothing of the game alive
    except TypeError:  # a body has been collected, which left None
        raise ValueError(_NO_BODY) from None
    ids, places = _pymunk_places(weakref.ref(space), references, batch.buffer.int_buf()[:])
    return ids, np.frombuffer(batch.buffer.float_buf()).take(places)


@functools.lru_cache(maxsize=64)
def _pymunk_places(space: Any, parents: tuple[Any, ...], listed: bytes) -> tuple[np.ndarray, np.ndarray]:
    """Each body's id, and where its state is in a batch that lists some ids.

    The space's own body gets the id 0, since its shapes are separate things. It is known as the one that was
    never added: reading `space.static_body` would create it, which inside a callback aborts the process.
    """
    known = {id: row for row, id in enumerate(np.frombuffer(listed, np.uintp).tolist())}
    ids, added = [parent().id for parent in parents], {body.id for body in space().bodies}
    if not known.keys() >= set(ids):
        raise ValueError(_NO_BODY)
    rows = np.array([known[id] for id in ids], int)[:, None]
    places = np.hstack([4 * rows + np.arange(4), 4 * len(known) + 2 * rows + np.arange(2)])
    return np.array([id if id in added else 0 for id in ids], np.uint64), places


def from_box2d(
    world: Any,
    tag: TagOf,
    *,
    team: TeamOf = None,
    fields: FieldsOf = None,
    solid_only: bool = False,
    compound: bool = False,
    by_fixture: bool = False,
) -> BodyList:
    """A body for each fixture of a Box2D `world`, or of a list of its bodies, and for each edge of a chain.

    `tag(body)` gives the tag of all of a body's fixtures, or None to leave it out, as an inactive one is.
    `team(body)` gives its team, and `fields(body)` a dict of its fields; either may give None. With
    `by_fixture`, all three are given each fixture instead. `solid_only` leaves out sensor fixtures. With
    `compound`, a body of several shapes takes one row of a buffer, at its origin.
    """
    import Box2D

    if isinstance(world, Box2D.b2World):
        bodies = world.bodies
    else:
        bodies = list(world) if isinstance(world, (list, Iterable)) else [None]
        if not all(isinstance(body, Box2D.b2Body) for body in bodies):
            raise TypeError(f"from_box2d reads a b2World, or a list of its bodies, not {world!r}")
    _check("from_box2d", tag, team, fields, solid_only=solid_only, compound=compound, by_fixture=by_fixture)
    tags: list[Any] = []
    states: list[float] = []
    colliders, sources, parents = [], [], []
    for body in bodies:
        if not body.active or not (by_fixture or (name := tag(body)) is not None):
            continue
        state = *body.position.tuple, *body.linearVelocity.tuple, body.angle, body.angularVelocity
        for fixture in body.fixtures:
            if (solid_only and fixture.sensor) or (by_fixture and (name := tag(fixture)) is None):
                continue
            for collider in _box2d_colliders(fixture):
                tags.append(name)
                colliders.append(collider)
                sources.append(fixture if by_fixture else body)
                parents.append(body)
                states += state
    addresses = np.array([int(body.this) for body in parents], np.uint64)  # a hash may be only 32 bits
    listed, offsets = assemble(tags, colliders, world, addresses, np.array(states, float).reshape(-1, 6))
    _swing(listed, offsets, parents, lambda body: body.localCenter.tuple, _box2d_velocity_at)
    annotate(listed, sources, team, fields)
    return _compounded(listed) if compound else listed


def _box2d_velocity_at(body: Any, point: tuple[float, float]) -> tuple[float, float]:
    return body.GetLinearVelocityFromLocalPoint(point).tuple


def _box2d_colliders(fixture: Any) -> list[Collider]:
    """Polygons and edges have a thin skin for collisions. Box2D's own rays ignore it, and so do we."""
    shape, kind = fixture.shape, fixture.type
    if kind == shape.e_circle:
        return [(shape.radius, shape.pos.tuple)]
    if kind == shape.e_chain:
        return [(0.0, *edge) for edge in itertools.pairwise(shape.vertices)]
    return [(0.0, *shape.vertices)]


def _check(reader: str, tag: Any, team: Any, fields: Any, **flags: Any) -> None:
    if not callable(tag):
        raise TypeError(f"`tag` of {reader} must be a function that gives a tag or None, not {tag!r}")
    require_functions(reader, team=team, fields=fields)
    for name, flag in flags.items():
        validation.flag(name, flag)


def _swing(
    listed: BodyList,
    offsets: np.ndarray,
    parents: Sequence[Any],
    centre_of_mass: Callable[[Any], tuple[float, float]],
    velocity_at: Callable[[Any, tuple[float, float]], Any],
) -> None:
    """Mend the velocities on spinning parents: an engine's own is that of the centre of mass.

    That centre, and the points given to `velocity_at`, are in the parent's frame.
    """
    records = listed.records
    spinning = records["spin"].nonzero()[0]
    for slot, offset in zip(spinning.tolist(), offsets[spinning].tolist(), strict=True):
        parent = parents[slot]
        if centre_of_mass(parent) != (0.0, 0.0):
            velocity = complex(*velocity_at(parent, (0.0, 0.0)))
            records["origin_velocity"][slot] = records["velocity"][slot] = velocity
        if offset:
            records["velocity"][slot] = complex(*velocity_at(parent, (offset.real, offset.imag)))


def _compounded(listed: BodyList) -> BodyList:
    """Mark the shapes that share a parent, and move each parent's next to its first, as a buffer needs."""
    parents = listed.records["parent"]
    _, firsts, groups, sizes = np.unique(parents, return_index=True, return_inverse=True, return_counts=True)
    listed.records["compound"] = shared = (sizes[groups] > 1) & (parents != 0)
    order = np.argsort(np.where(shared, firsts[groups], np.arange(len(parents))), kind="stable")
    fields = {name: column[order] for name, column in listed.fields.items()}
    return BodyList(listed.kinds, listed.records[order], fields, listed.sources)
