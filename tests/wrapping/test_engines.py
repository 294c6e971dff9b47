"""from_pymunk and from_box2d, against the engines' own queries."""

import gc
import math
import pickle
import weakref
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import Box2D
import numpy as np
import oracles
import pymunk
import pytest
from oracles import ME
from worlds import assert_same

import gridworld_sensors as gs

TRIANGLE = [(-1, -0.5), (1, -0.5), (0, 1)]
AROUND = {"tags": ["thing"], "rays_per_side": 40, "half_angle": 3.1, "length": 15}


def pymunk_body(space, *makers, **state):
    body = pymunk.Body(1, 1)
    for name, value in state.items():
        setattr(body, name, value)
    space.add(body, *(make(body) for make in makers))
    return body


def disc(radius=0.5, offset=(0, 0)):
    return lambda body: pymunk.Circle(body, radius, offset)


def things(space):
    return gs.from_pymunk(space, tag=lambda shape: "thing")


def motion(rng):
    place = oracles.turned((0, rng.uniform(6, 10)), rng.uniform(0, math.tau))
    return tuple(place), rng.uniform(-4, 4), tuple(rng.normal(size=2)), rng.normal()


def pymunk_scene(rng):
    space = pymunk.Space()
    makers = [
        disc(0.7),
        disc(0.4, (1, 0.5)),
        lambda body: pymunk.Segment(body, (0, 1), (2, 0), 0.2),
        lambda body: pymunk.Segment(body, (-1, 0), (1, 0), 0),
        lambda body: pymunk.Poly(body, TRIANGLE),
        lambda body: pymunk.Poly(body, [(x + 2, y) for x, y in TRIANGLE], radius=0.3),
        lambda body: pymunk.Poly.create_box(body, (2, 1)),
    ]
    for make in makers:
        state = zip(("position", "angle", "velocity", "angular_velocity"), motion(rng), strict=True)
        pymunk_body(space, make, center_of_gravity=(0.3, 0.1), **dict(state))
    space.add(pymunk.Segment(space.static_body, (-20, -12), (20, -12), 1))
    return space


def box2d_scene(rng):
    world = Box2D.b2World()
    shapes = [
        Box2D.b2CircleShape(radius=0.7, pos=(1, 0.5)),
        Box2D.b2PolygonShape(vertices=TRIANGLE),
        Box2D.b2PolygonShape(box=(1, 0.5, (2, 0), 0.4)),
        Box2D.b2EdgeShape(vertices=[(0, 1), (2, 0)]),
        Box2D.b2ChainShape(vertices_chain=TRIANGLE),
        Box2D.b2LoopShape(vertices=TRIANGLE),
    ]
    for shape in shapes:
        state = zip(("position", "angle", "linearVelocity", "angularVelocity"), motion(rng), strict=True)
        world.CreateKinematicBody(shapes=shape, **dict(state))
    return world


def ends(sensor):
    return [tuple(oracles.turned((0, sensor.length), angle)) for angle in sensor.angles]


@pytest.mark.parametrize("seed", range(5))
def test_every_pymunk_shape_is_where_pymunks_own_rays_find_it(seed):
    space, sensor = pymunk_scene(np.random.default_rng(seed)), gs.RaySensor(**AROUND)
    hits = [space.segment_query_first((0, 0), end, 0, pymunk.ShapeFilter()) for end in ends(sensor)]
    for bodies in ([ME] + things(space), [ME, *things(space)]):  # noqa: RUF005
        distances = gs.observe([sensor], bodies)["rays"][2::3]
        assert distances == pytest.approx([hit.alpha if hit else 1 for hit in hits], abs=1e-6)


@pytest.mark.parametrize("seed", range(5))
def test_every_box2d_shape_is_where_box2ds_own_rays_find_it(seed):
    world, sensor = box2d_scene(np.random.default_rng(seed)), gs.RaySensor(**AROUND)

    class Closest(Box2D.b2RayCastCallback):
        fraction = 1.0

        def ReportFixture(self, fixture, point, normal, fraction):
            self.fraction = fraction
            return fraction

    hits = [Closest() for _ in sensor.angles]
    for hit, end in zip(hits, ends(sensor), strict=True):
        world.RayCast(hit, (0, 0), end)
    bodies = gs.from_box2d(world, tag=lambda body: "thing")
    assert len(bodies) == 4 + 2 + 3
    distances = gs.observe([sensor], [ME, *bodies])["rays"][2::3]
    assert distances == pytest.approx([hit.fraction for hit in hits], abs=1e-4)


def test_a_shape_moves_with_its_body_and_swings_round_it():
    space = pymunk_scene(np.random.default_rng(0))
    for body, shape in zip(things(space), space.shapes, strict=True):
        assert body.velocity == pytest.approx(shape.body.velocity_at_world_point(body.position))
        assert (body.angle, body.spin) == (shape.body.angle, shape.body.angular_velocity)
    world = Box2D.b2World()
    wheel = world.CreateKinematicBody(position=(5, 5), linearVelocity=(1, 2), angularVelocity=3)
    wheel.CreateCircleFixture(radius=1, pos=(2, 0))
    (body,) = gs.from_box2d(world, tag=lambda body: "thing")
    assert (body.position, body.velocity, body.spin) == ((7, 5), (1, 8), 3)


def test_the_result_is_a_sequence_of_shapes_that_joins_lists():
    bodies = things(pymunk_scene(np.random.default_rng(0)))
    kinds = [gs.Circle] * 2 + [gs.Segment] * 2 + [gs.Polygon] * 3 + [gs.Segment]
    assert list(map(type, bodies)) == kinds
    assert bodies[-1] == gs.Segment(tag="thing", start=(-20, -12), end=(20, -12), radius=1)
    assert list(bodies[1:3]) == [bodies[1], bodies[2]]
    assert list(bodies + [ME]) == [*bodies, ME]  # noqa: RUF005
    sensors = [gs.GridSensor(tags=["thing"]), gs.BufferSensor(tags=["thing"]), gs.RenderSensor()]
    assert_same(gs.observe(sensors, bodies), gs.observe(sensors, list(bodies)))


def test_what_has_no_tag_or_is_inactive_is_left_out():
    rng = np.random.default_rng(0)
    space, world = pymunk_scene(rng), box2d_scene(rng)
    assert len(gs.from_pymunk(space, lambda shape: "disc" if isinstance(shape, pymunk.Circle) else None)) == 2
    assert (
        list(gs.from_pymunk(space, lambda shape: None)) == list(gs.from_box2d(world, lambda body: None)) == []
    )
    for body in world.bodies[1:]:
        body.active = False
    assert len(gs.from_box2d(world, lambda body: "thing")) == 1


@pytest.mark.parametrize("form", [lambda bodies: bodies, list], ids=["arrays", "list"])
def test_all_of_the_observers_body_is_the_observer_and_looks_from_its_origin(form):
    space, world = pymunk.Space(), Box2D.b2World()
    pymunk_body(space, disc(offset=(2, 0)), disc(offset=(0, 2)), position=(1, 1))
    pymunk_body(space, disc(), position=(1, 6))
    world.CreateStaticBody(
        position=(1, 1), shapes=[Box2D.b2CircleShape(radius=0.5, pos=(0, y)) for y in (2, 3)]
    )
    world.CreateStaticBody(position=(1, 6), shapes=Box2D.b2CircleShape(radius=0.5))
    sensors = [gs.RaySensor(tags=["thing"], rays_per_side=0, length=9), gs.BufferSensor(tags=["thing"])]
    for bodies in (things(space), gs.from_box2d(world, lambda body: "thing")):
        seen = gs.observe(sensors, form(bodies))
        assert (seen["rays"].tolist(), seen["entities"][:, 0].sum()) == ([1, 0, 0.5], 1)


def test_shapes_on_the_static_body_are_separate_things():
    space = pymunk.Space()
    post, coin = (pymunk.Circle(space.static_body, 0.5, (3, y)) for y in (0, 6))
    wall = pymunk.Segment(space.static_body, (0, 3), (6, 3), 0)
    space.add(post, wall, coin)
    bodies = gs.from_pymunk(space, {post: "post", wall: "wall", coin: "coin"}.get)
    sensor = gs.BufferSensor(tags=["wall", "coin"], occluders=["wall"], capacity=2, range=12)
    assert gs.observe([sensor], bodies)["entities"][:, :5].tolist() == [[1, 1, 0, 0, 0.25], [0] * 5]


def test_changes_of_place_size_and_membership_show_at_once():
    space = pymunk.Space()
    bodies = [pymunk_body(space, disc(), position=(x, 0)) for x in range(4)]
    assert len(things(space)) == 4
    space.remove(bodies[1], *bodies[1].shapes)
    bodies[2].position, bodies[0].body_type = (7, 7), pymunk.Body.STATIC
    next(iter(bodies[3].shapes)).unsafe_set_radius(2)
    assert [(b.position, b.radius) for b in things(space)] == [((0, 0), 0.5), ((7, 7), 0.5), ((3, 0), 2)]


def test_shapes_with_no_area_are_still_seen():
    space = pymunk.Space()
    flat = [
        lambda b: pymunk.Segment(b, (1, 1), (1, 1), 0),
        lambda b: pymunk.Poly(b, [(0, 0), (1, 0), (2, 0)]),
    ]
    pymunk_body(space, disc(0, (-2, 0)), *flat, position=(0.5, 2.5))
    for bodies in ([ME] + things(space), [ME, *things(space)]):  # noqa: RUF005
        assert gs.observe([gs.GridSensor(tags=["thing"])], bodies)["grid"].sum() == 1 + 1 + 3


def test_bad_input_is_named():
    space, world = pymunk.Space(), Box2D.b2World()
    body = pymunk_body(space, lambda body: pymunk.Poly(body, TRIANGLE))
    world.CreateDynamicBody(shapes=Box2D.b2CircleShape(radius=1), linearVelocity=(1e12, 0))
    with pytest.raises(ValueError, match=r"velocity of body 'ball' must be a number from"):
        gs.from_box2d(world, lambda body: "ball")
    with pytest.raises(TypeError, match="from_pymunk reads a Space"):
        things(world)
    with pytest.raises(TypeError, match="`tag` of from_pymunk must be a function"):
        gs.from_pymunk(space, "thing")
    for tag in (0, ""):
        with pytest.raises(TypeError, match="what `tag` returns, unless None, must be a non-empty string"):
            gs.from_pymunk(space, lambda shape, tag=tag: tag)
    body.position = (math.nan, 0)
    with pytest.raises(ValueError, match=r"position of body 'thing' .* not nan"):
        things(space)
    next(iter(body.shapes)).unsafe_set_vertices([(0, 0), (4, 0), (0, 4), (4, 4)])
    with pytest.raises(ValueError, match="body 'thing' crosses"):
        things(space)


def test_a_velocity_is_the_rate_of_change_of_the_position_beside_it():
    """Each body's centre of mass is off its origin, and some of its shapes are off both."""
    space, world = pymunk_scene(np.random.default_rng(0)), Box2D.b2World(gravity=(0, 0))
    body = world.CreateDynamicBody(linearVelocity=(1, 2), angularVelocity=3)
    body.CreatePolygonFixture(vertices=[(-1, -1), (5, -1), (-1, 1)], density=1)
    body.CreateCircleFixture(radius=0.5, pos=(0, 3), density=1)
    for shape in space.shapes:
        shape.sensor = True
        shape.body.position = shape.body.position  # Pymunk takes up a new centre of gravity only now
    engines = [
        (lambda: things(space), lambda: space.step(1e-3)),
        (lambda: gs.from_box2d(world, lambda body: "thing"), lambda: world.Step(1e-3, 1, 1)),
    ]
    for read, step in engines:
        before, after = read(), (step(), read())[1]
        rates = np.subtract([b.position for b in after], [b.position for b in before]) / 1e-3
        np.testing.assert_allclose([b.velocity for b in before], rates, atol=0.02)


def test_the_observer_feels_the_velocity_of_its_origin():
    space = pymunk.Space()
    pymunk_body(space, disc(offset=(5, 0)), center_of_gravity=(0, 1), angular_velocity=1, position=(0, 0))
    assert gs.observe([gs.VectorSensor()], things(space))["state"].tolist() == [0.5, 0, 0.5]


def tanks():
    """In each engine: the observer; a tank at (0, 6) of two tracks and a sensor; and a wall of one shape."""
    space, world = pymunk.Space(), Box2D.b2World()
    pymunk_body(space, disc())
    world.CreateStaticBody(shapes=Box2D.b2CircleShape(radius=0.5))
    tank = pymunk_body(space, disc(offset=(-2, 0)), position=(0, 6), velocity=(1, 0), angular_velocity=2)
    pymunk_body(space, lambda body: pymunk.Segment(body, (-3, 3), (-0.5, 3), 0))
    radar = pymunk.Circle(tank, 1)
    radar.sensor = True
    space.add(pymunk.Circle(tank, 0.5, (2, 0)), radar)  # not next to its first shape
    tank = world.CreateKinematicBody(position=(0, 6), linearVelocity=(1, 0), angularVelocity=2)
    for x in (-2, 2):
        tank.CreateCircleFixture(radius=0.5, pos=(x, 0))
    tank.CreateCircleFixture(radius=1, isSensor=True)
    world.CreateStaticBody(shapes=Box2D.b2EdgeShape(vertices=[(-3, 3), (-0.5, 3)]))

    def tag(body):
        return "tank" if body.position.y else "wall"

    return partial(gs.from_pymunk, space, lambda shape: tag(shape.body)), partial(gs.from_box2d, world, tag)


MOTION = gs.encoder(channels=["x", "y", "vx", "vy"])(lambda seen: np.hstack([seen.position, seen.velocity]))


@pytest.mark.parametrize("engine", [0, 1], ids=["pymunk", "box2d"])
@pytest.mark.parametrize("form", [lambda bodies: bodies, list], ids=["arrays", "list"])
def test_a_compound_body_takes_one_row_at_its_origin_if_any_part_shows(engine, form):
    read = partial(tanks()[engine], solid_only=True)
    apart, joined = form(read()), form(read(compound=True))
    sensor = gs.BufferSensor(tags=["tank", "wall"], capacity=3, encode=MOTION)
    wall, tank = [1, -1.75, 3, 0, 0], [1, 0, 6, 1, 0]
    assert gs.observe([sensor], apart)["entities"].tolist() == [wall, [1, -2, 6, 1, -4], [1, 2, 6, 1, 4]]
    for each in (sensor, replace(sensor, occluders=["wall"])):  # which hides the first track
        assert gs.observe([each], joined)["entities"].tolist() == [wall, tank, [0] * 5]
    others = [gs.GridSensor(tags=["tank", "wall"]), gs.RaySensor(**AROUND), gs.RenderSensor(follow=False)]
    assert_same(gs.observe(others, joined), gs.observe(others, apart))


def test_sensor_shapes_are_seen_unless_only_solid_ones_are_asked_for():
    for read in tanks():
        assert [body.radius for body in read() if body.tag == "tank"] == [0.5, 0.5, 1]
        assert [body.radius for body in read(solid_only=True) if body.tag == "tank"] == [0.5, 0.5]


def test_box2d_tags_teams_and_fields_go_by_body_or_by_fixture():
    world = Box2D.b2World()
    body = world.CreateStaticBody(userData=7)
    for radius, name in enumerate(["hull", None, "gun"], 1):
        body.CreateCircleFixture(radius=radius, userData=name)
    listed = gs.from_box2d(
        world,
        lambda fixture: fixture.userData,
        team=lambda fixture: 1 if fixture.userData == "gun" else None,
        fields=lambda fixture: {"size": fixture.shape.radius},
        by_fixture=True,
    )
    assert [(b.tag, b.team, b.fields) for b in listed] == [
        ("hull", None, {"size": 1}),
        ("gun", 1, {"size": 3}),
    ]
    assert [b.team for b in gs.from_box2d(world, lambda body: "a", team=lambda body: body.userData)] == [
        7
    ] * 3


def test_box2d_reads_just_the_bodies_of_a_list():
    world = box2d_scene(np.random.default_rng(0))
    assert (
        list(gs.from_box2d(world.bodies[1:3], lambda body: "a"))
        == list(gs.from_box2d(world, lambda b: "a"))[1:3]
    )
    for wrong in (pymunk.Space(), [None], world.bodies[0]):
        with pytest.raises(TypeError, match="from_box2d reads a b2World, or a list of its bodies"):
            gs.from_box2d(wrong, lambda body: "a")


def test_box2d_bodies_are_told_apart_whatever_they_hash_to(monkeypatch):
    """On Windows the hash is a signed 32-bit number."""
    read, sensors = tanks()[1], [gs.BufferSensor(tags=["tank"])]
    expected = gs.observe(sensors, read())
    monkeypatch.setattr(Box2D.b2Body, "__hash__", lambda body: -5)
    assert_same(gs.observe(sensors, read()), expected)


def test_reading_changes_nothing_in_either_engine():
    space, world = pymunk.Space(), box2d_scene(np.random.default_rng(0))
    pymunk_body(space, disc(), angular_velocity=1)
    world.bodies[0].awake = False

    def state():
        return pickle.dumps(space), [(b.awake, b.angle, *b.position, *b.linearVelocity) for b in world.bodies]

    before = state()
    things(space), gs.from_box2d(world, lambda body: "thing", compound=True)
    assert state() == before
    assert not world.bodies[0].awake


def test_a_space_can_be_read_inside_a_callback():
    """Were its static body made there, Pymunk would abort the process."""
    space, counts = pymunk.Space(), []
    for x in (0, 0.5):
        pymunk_body(space, disc(), position=(x, 0))
    space.on_collision(begin=lambda arbiter, space, data: counts.append(len(things(space))))
    space.step(0.1)
    assert counts == [2]


def test_reading_keeps_nothing_of_a_space_alive_and_makes_no_buffers(monkeypatch):
    """Pymunk never frees a batch's buffer."""
    things(pymunk.Space())
    monkeypatch.setattr("pymunk.batch.Buffer", None)
    space = pymunk.Space()
    body = weakref.ref(pymunk_body(space, disc()))
    things(space)
    del space
    gc.collect()
    assert body() is None


def test_each_thread_reads_its_own_space():
    spaces = [pymunk_scene(np.random.default_rng(seed)) for seed in range(2)]
    with ThreadPoolExecutor(2) as pool:
        assert (
            list(pool.map(lambda s: list(things(s)), spaces * 10)) == [list(things(s)) for s in spaces] * 10
        )


def test_a_pymunk_with_no_batch_reader_is_named(monkeypatch):
    monkeypatch.setattr(pymunk, "version", "6.5.2")
    with (
        ThreadPoolExecutor(1) as pool,
        pytest.raises(ImportError, match=r"needs Pymunk 6\.6 or later, and this is 6\.5"),
    ):
        pool.submit(things, pymunk.Space()).result()  # a thread checks as it first reads
