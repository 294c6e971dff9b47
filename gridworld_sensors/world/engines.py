"""Reading the bodies of a Pymunk space or a Box2D world. Neither library is imported until it is used."""

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from gridworld_sensors import limits, validation
from gridworld_sensors.geometry.arrays import BODY
from gridworld_sensors.geometry.outline import Outline, convex_core, measure
from gridworld_sensors.world.listing import PART, BodyList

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
    ids = _pymunk_ids(tuple(parents), space.static_body)

    def velocity_at(slot: int, point: tuple[float, float]) -> Any:
        return parents[slot].velocity_at_local_point(point)

    return _assemble(tuple(tags), tuple(figures), ids[1], _pymunk_states(space, ids[0]), velocity_at)


@functools.lru_cache(maxsize=32)
def _pymunk_ids(parents: tuple[Any, ...], ground: Any) -> np.ndarray:
    """Each body's id; then the same with 0 for the space's own body, whose shapes are separate things."""
    ids = np.array([parent.id for parent in parents], np.uint64)
    return np.array([ids, ids * (ids != ground.id)])


def _pymunk_states(space: Any, ids: np.ndarray) -> np.ndarray:
    """The states of the bodies with some ids, read in a few calls instead of four for each body."""
    from pymunk.batch import BodyFields, Buffer, get_space_bodies

    buffer = Buffer()
    # One call for each field, since releases of Pymunk pack a joint call in different orders.
    for field in ("BODY_ID", "POSITION", "VELOCITY", "ANGLE", "ANGULAR_VELOCITY"):
        get_space_bodies(space, BodyFields[field], buffer)
    known, values = np.frombuffer(buffer.int_buf(), np.uintp), np.frombuffer(buffer.float_buf())
    vectors, scalars = values[: 4 * len(known)].reshape(2, -1, 2), values[4 * len(known) :].reshape(2, -1, 1)
    order = known.argsort()
    rows = order.take(known.searchsorted(ids, sorter=order), mode="clip")
    if (known[rows] != ids).any():
        raise ValueError("a shape is in the space, but its body is not. Remove them together.")
    return np.concatenate([*vectors, *scalars], axis=1).take(rows, axis=0)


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
    if not np.abs(states).max(initial=0) <= limits.MAGNITUDE:
        _refuse(tags, states)
    vectors = states.view(complex)
    records, parts = np.zeros(len(tags), BODY), np.zeros(len(tags), PART)
    parts["parent"], parts["origin"], parts["motion"] = parents, vectors[:, 0], vectors[:, 1]
    records["position"] = vectors[:, 0] + offsets * np.exp(1j * states[:, 4])
    records["velocity"], records["angle"], records["spin"] = vectors[:, 1], states[:, 4], states[:, 5]
    records["alive"] = True
    for slot in (offsets * states[:, 5]).nonzero()[0]:  # a shape off a spinning body's origin swings round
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
