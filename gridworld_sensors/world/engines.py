"""Reading the bodies of a Pymunk space or a Box2D world. Neither library is imported until it is used."""

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from gridworld_sensors import limits, validation
from gridworld_sensors.geometry.arrays import BODY
from gridworld_sensors.geometry.intake import PART, attach
from gridworld_sensors.geometry.outline import Outline, convex_core, measure
from gridworld_sensors.world.listing import BodyList

Tagger = Callable[[Any], str | None]

# A shape as its engine gives it, in its parent's frame: a radius, then the (x, y) of each corner of its core.
# It is read afresh at every step, because engines let users resize shapes.
Figure = tuple[Any, ...]


class _Layout(NamedTuple):
    outlines: tuple[Outline, ...]
    offsets: np.ndarray  # of each shape's position from its parent's, in the parent's frame


def from_pymunk(space: Any, tag: Tagger) -> BodyList:
    """A body for each shape of a `pymunk.Space`. `tag(shape)` gives its tag, or None to leave it out."""
    import pymunk

    _require("from_pymunk", space, pymunk.Space, tag)
    tags, figures, parents = [], list[Figure](), []
    for shape in space.shapes:
        name = tag(shape)
        if name is None:
            continue
        if isinstance(shape, pymunk.Circle):
            figures.append((shape.radius, shape.offset))
        elif isinstance(shape, pymunk.Segment):
            figures.append((shape.radius, shape.a, shape.b))
        else:
            figures.append((shape.radius, *shape.get_vertices()))
        tags.append(name)
        parents.append(shape.body)
    ids, states = _pymunk_states(space, tuple(parents))

    def velocity_at(slot: int, point: tuple[float, float]) -> Any:
        return parents[slot].velocity_at_local_point(point)

    return _assemble(tuple(tags), tuple(figures), ids, states, velocity_at)


def _pymunk_states(space: Any, parents: tuple[Any, ...]) -> tuple[np.ndarray, np.ndarray]:
    """The ids and the states of some bodies, read in two calls instead of four for each body."""
    batch, vectors, scalars = _pymunk_batch()
    buffer = batch.Buffer()
    batch.get_space_bodies(space, vectors, buffer)
    batch.get_space_bodies(space, scalars, buffer)
    ids, places = _pymunk_places(parents, space.static_body, buffer.int_buf()[:])
    return ids, np.frombuffer(buffer.float_buf()).take(places)


@functools.cache
def _pymunk_batch() -> tuple[Any, Any, Any]:
    """Pymunk's batch reader, and two sets of fields: its releases order a joint set differently."""
    from pymunk import batch

    fields = batch.BodyFields
    return batch, fields.BODY_ID | fields.POSITION | fields.VELOCITY, fields.ANGLE | fields.ANGULAR_VELOCITY


@functools.lru_cache(maxsize=32)
def _pymunk_places(parents: tuple[Any, ...], ground: Any, listed: bytes) -> tuple[np.ndarray, np.ndarray]:
    """Each body's id, and where its state is in a batch that lists some ids.

    The space's own body gets the id 0, since its shapes are separate things.
    """
    known = {id: row for row, id in enumerate(np.frombuffer(listed, np.uintp).tolist())}
    ids = [parent.id for parent in parents]
    if not known.keys() >= set(ids):
        raise ValueError("a shape is in the space, but its body is not. Remove them together.")
    rows = np.array([known[id] for id in ids], int)[:, None]
    places = np.hstack([4 * rows + np.arange(4), 4 * len(known) + 2 * rows + np.arange(2)])
    return np.array([0 if id == ground.id else id for id in ids], np.uint64), places


def from_box2d(world: Any, tag: Tagger) -> BodyList:
    """A body for each fixture of a `Box2D.b2World`, and for each edge of a chain.

    `tag(body)` gives the tag of all of a body's fixtures, or None to leave it out. So is an inactive body.
    """
    import Box2D

    _require("from_box2d", world, Box2D.b2World, tag)
    tags, figures, parents, states = [], [], [], []
    for body in world.bodies:
        name = tag(body) if body.active else None
        if name is None:
            continue
        state = *body.position.tuple, *body.linearVelocity.tuple, body.angle, body.angularVelocity
        for figure in _box2d_figures(body):
            tags.append(name)
            figures.append(figure)
            parents.append(body)
            states.append(state)

    def velocity_at(slot: int, point: tuple[float, float]) -> Any:
        return parents[slot].GetLinearVelocityFromLocalPoint(point)

    ids = np.array(list(map(hash, parents)), np.uint64)  # a Box2D body hashes to its address
    return _assemble(tuple(tags), tuple(figures), ids, np.array(states).reshape(-1, 6), velocity_at)


def _box2d_figures(body: Any) -> Iterator[Figure]:
    """Polygons and edges have a thin skin for collisions. Box2D's own rays ignore it, and so do we."""
    for fixture in body.fixtures:
        shape = fixture.shape
        if fixture.type == shape.e_circle:
            yield shape.radius, shape.pos.tuple
        elif fixture.type == shape.e_chain:
            yield from ((0.0, *edge) for edge in itertools.pairwise(shape.vertices))
        else:
            yield 0.0, *shape.vertices


def _require(function: str, source: Any, kind: type, tag: Any) -> None:
    if not isinstance(source, kind):
        raise TypeError(f"{function} reads a {kind.__name__}, not {source!r}")
    if not callable(tag):
        raise TypeError(f"`tag` of {function} must be a function that gives a tag or None, not {tag!r}")


def _assemble(
    tags: tuple[str, ...],
    figures: tuple[Figure, ...],
    parents: np.ndarray,
    states: np.ndarray,
    velocity_at: Callable[[int, tuple[float, float]], Any],
) -> BodyList:
    """Each row of `states` is the x, y, vx, vy, angle and spin of one shape's parent."""
    outlines, offsets = _lay_out(tags, figures)
    records, parts = np.zeros(len(tags), BODY), np.zeros(len(tags), PART)
    sound, swinging = attach(states, offsets, parents, records, parts)
    if not sound:
        _refuse(tags, states)
    for slot in np.flatnonzero(offsets * states[:, 5]).tolist() if swinging else ():
        records["velocity"][slot] = complex(*velocity_at(slot, (offsets[slot].real, offsets[slot].imag)))
    return BodyList(tags, outlines, records, parts)


def _refuse(tags: Sequence[str], states: np.ndarray) -> None:
    columns = "position", "position", "velocity", "velocity", "angle", "spin"
    for tag, state in zip(tags, states.tolist(), strict=True):
        for column, value in zip(columns, state, strict=True):
            validation.number(f"the {column} of body {tag!r}", value)


@functools.lru_cache(maxsize=32)
def _lay_out(tags: tuple[str, ...], figures: tuple[Figure, ...]) -> _Layout:
    placed = list(map(_place, tags, figures))
    return _Layout(tuple(outline for outline, _ in placed), np.array([at for _, at in placed], complex))


@functools.lru_cache(maxsize=4096)
def _place(tag: str, figure: Figure) -> tuple[Outline, complex]:
    """A shape's outline about its position, and that position in its parent's frame.

    A polygon that covers its parent's origin is there. Any other shape is at its own centre.
    """
    what = f"body {validation.text('what `tag` returns, unless None,', tag)!r}"
    validation.whole(f"the number of vertices of {what}", len(figure) - 1, limits.VERTICES)
    radius = validation.number(f"the radius of {what}", figure[0], low=0)
    core = tuple(dict.fromkeys(complex(*validation.point(f"a point of {what}", p)) for p in figure[1:]))
    centre = sum(core) / len(core)
    if len(core) > 2:
        core = convex_core(what, core)
        measures = measure(Outline(core, radius))
        covers = all((point * normal.conjugate()).real >= 0 for point, normal, _ in measures.corners)
        centre = 0j if covers else measures.centre
    return Outline(tuple(point - centre for point in core), radius), centre
