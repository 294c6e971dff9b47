"""Attached and frozen bodies, against conservation laws, Shapely and Pymunk."""

import numpy as np
import pymunk
import pytest
from worlds import any_shape, assert_same, begun, core, run

import gridworld_sensors as gs


def carrying(*more, mass=2.0, worlds=1, **scene):
    """An agent at the origin, with a box ahead of it."""
    box = gs.Box(tag="box", size=(1.5, 1), position=(0, 1.1), mass=mass, drag=4)
    world = begun([gs.Agent(position=(0, 0), angle=0), box, *more], worlds, **scene)
    world.attach("agent", "box")
    return world


def poses(world, slots):
    """The places and angles of some bodies, as the first of them has them."""
    bodies = world.records[:, slots]
    turn = np.exp(-1j * bodies["angle"][:, :1])
    return np.c_[(bodies["position"] - bodies["position"][:, :1]) * turn, np.exp(1j * bodies["angle"]) * turn]


def in_pymunk(world, compound, seconds, thrust=0.0, turn=0.0):
    """Where Pymunk takes the first world's bodies, if those of `compound` are shapes of one rigid body."""
    space, made, dt, records = pymunk.Space(), {}, 1 / 2000, world.records[0]
    space.collision_slop, rigid, traits = 1e-3, pymunk.Body(), world.scene.layout.model.traits
    space.add(rigid)
    for slot in world.alive[0].nonzero()[0]:
        static = not traits["inverse_mass"][slot]
        body = made[slot] = space.static_body if static else rigid if slot in compound else pymunk.Body()
        outline, radius = core(world, 0, slot)
        if outline.geom_type == "Point":
            shape = pymunk.Circle(body, radius, outline.coords[0])
        else:
            shape = pymunk.Poly(body, list(outline.exterior.coords), radius=radius)
        shape.friction, shape.mass = traits["friction"][slot] ** 0.5, traits["mass"][slot] * (not static)
        space.add(*([body] if body.space is None else []), shape)
    for slot, body in made.items():
        if traits["inverse_mass"][slot]:
            body.velocity = tuple(world.velocity[0, slot])
    drag = np.average(traits["drag"][compound], weights=traits["mass"][compound])

    def drive(body, gravity, damping, dt):
        body.velocity = (body.velocity + pymunk.Vec2d(0, thrust * dt / body.mass).rotated(body.angle)) / (
            1 + drag * dt
        )
        body.angular_velocity = turn or body.angular_velocity

    rigid.velocity_func = drive
    for _ in range(round(seconds / dt)):
        space.step(dt)
    places = [tuple(body.local_to_world(tuple(world.position[0, slot]))) for slot, body in made.items()]
    return np.array(places), records["angle"][compound[0]] + rigid.angle


@pytest.mark.parametrize("seed", range(8))
def test_a_compound_is_struck_as_one_body_of_pymunks_is(seed):
    rng = np.random.default_rng(seed)
    parts = [
        gs.Box(
            tag="a", size=tuple(rng.uniform(0.8, 1.6, 2)), position=(0, 1), angle=0, mass=rng.uniform(1, 3)
        ),
        gs.Circle(tag="b", radius=0.7, position=(rng.uniform(-0.3, 0.3), -1), mass=rng.uniform(1, 3)),
    ]
    aim = rng.choice([-1, 1]) + rng.uniform(-0.2, 0.2)
    ball = gs.Circle(tag="ball", position=(-3, aim), velocity=(3, 0), mass=2, friction=0)
    world = begun([*parts, ball], walls=False, substeps=32)
    world.attach("a", "b")
    places, angle = in_pymunk(world, [1, 2], 2.0)
    run(world, 20)
    assert abs(angle) > 0.2
    np.testing.assert_allclose(world.position[0, 1:], places, atol=0.04)
    assert world.angle[0, 1] == pytest.approx(angle, abs=0.03)


@pytest.mark.parametrize("turn", [0.0, 0.5, -1.0])
def test_a_carrier_drives_and_shoves_as_in_pymunk(turn):
    world = carrying(gs.Circle(tag="ball", position=(0, 3), mass=1, friction=0), walls=False, substeps=64)
    places, angle = in_pymunk(world, [0, 1], 2.0, thrust=24, turn=turn * 4 / 3)
    run(world, 20, (1, turn))
    np.testing.assert_allclose(world.position[0], places, atol=0.05)
    assert world.angle[0, 0] == pytest.approx(angle, abs=0.02)


def test_a_load_slows_its_carrier_and_two_carry_it_faster():
    world = carrying(gs.Agent(tag="mate", position=(0, 2.2), angle=0), size=(99, 99))
    world.remove("mate")
    assert run(world, 30, (1, 0)).velocity[0, 0] == pytest.approx([0, 24 / (3 * 4)], abs=1e-3)
    world.respawn("mate", at=world.position[0, 2] + (0, 1.1))
    world.attach("mate", "box")
    assert run(world, 30, (1, 0)).velocity[0, :3, 1] == pytest.approx(48 / (4 * 4), abs=1e-3)
    world.detach("agent")
    assert world.attached[0, :3].tolist() == [False, True, True]
    world.remove("box")
    assert not world.attached.any()


def test_a_load_stops_its_carrier_at_a_wall():
    world = run(carrying(size=(8, 8)), 40, (1, 0))
    np.testing.assert_allclose(world.position[0, :2], [(0, 2.4), (0, 3.5)], atol=0.01)
    assert world.touched("box", "wall").all()
    assert not world.touched("agent", ["wall", "box"]).any()


def test_attaching_keeps_momentum_and_detaching_keeps_each_bodys_motion():
    balls = [gs.Circle(tag="ball", position=(x, 0), velocity=(1, 2 * x), mass=1) for x in (-1, 1)]
    world = begun(balls, walls=False)
    world.attach("ball", [[2, -1]])
    run(world, 7)
    spin = 4 / (2 + 2 * 0.125)  # the angular momentum over the inertia
    np.testing.assert_allclose(world.group("ball").spin, spin)
    np.testing.assert_allclose(world.group("ball").velocity.mean(axis=1), [(1, 0)], atol=1e-12)
    before = world.velocity.copy()
    assert np.linalg.norm(before[0, 1] - (1, 0)) == pytest.approx(spin)
    world.detach("ball")
    np.testing.assert_array_equal(run(world, 3).velocity, before)


@pytest.mark.parametrize("seed", range(6))
def test_compounds_stay_rigid_and_out_of_walls_however_they_are_driven(seed):
    rng = np.random.default_rng(seed)
    loads = [
        any_shape(rng, tag="load", position=(x, 2), mass=rng.uniform(0.2, 5), drag=1, kind=kind)
        for x, kind in ((-2, "dynamic"), (2, "dynamic" if seed % 2 else "trigger"))
    ]
    agents = [gs.Agent(position=(x, 0), thrust=150) for x in (-2, 2, 0)]
    rails = [gs.Segment(tag="rail", start=(x, -6), end=(x, -2)) for x in (-2, 2)]
    world = begun([*agents, *loads, *rails, gs.Box(tag="junk", mass=1, count=3)], 4, seed, size=(12, 12))
    world.attach("agent", [[3, 4, 3]])
    before = poses(world, [0, 2, 3]), poses(world, [1, 4])
    solid = [slot for slot in range(world.count) if not world.scene.layout.model.traits["inverse_mass"][slot]]
    fixed = [core(world, 0, slot) for slot in solid]
    for _ in range(25):
        drive = rng.choice([-1.0, 1.0], (4, 3, 3))
        for _ in range(6):
            world.advance(drive)
        for index, slot in np.ndindex(4, 5):
            shape, radius = core(world, index, slot)
            inner = shape.buffer(radius - 0.2)
            assert not any(inner.intersects(wall) for wall, _ in fixed)
        assert np.abs(world.position[:, :5]).max() < 6.3
        assert np.linalg.norm(world.velocity, axis=-1).max() < 10 + 1e-9
    np.testing.assert_allclose(poses(world, [0, 2, 3]), before[0], atol=1e-9)
    np.testing.assert_allclose(poses(world, [1, 4]), before[1], atol=1e-9)


def test_a_chain_of_attachments_may_be_made_in_any_order():
    world = begun([gs.Box(tag="box", position=(2 * x, 0), mass=1) for x in range(-2, 3)], walls=False)
    for one, other in ((1, 2), (4, 5), (1, 3), (4, 3), (5, 2)):  # the last two already move as one
        world.attach(world, np.where(np.arange(6) == one, other, -1)[None])
    world.velocity[0, 3] = 0, 5
    np.testing.assert_allclose(run(world, 1).velocity[0, 1:], [(0, 1)] * 5, atol=1e-12)
    world.detach(world, (np.arange(6) == 3)[None])
    world.velocity[0, 1:3] = 0
    np.testing.assert_allclose(run(world, 1).velocity[0, 1:, 1], [0, 0, 1, 1, 1], atol=1e-12)


def test_a_frozen_body_is_exactly_a_static_one_until_it_is_unfrozen():
    frozen, static = (
        begun(
            [gs.Agent(position=(0, 0), angle=0), gs.Box(tag="box", position=(0.4, 2), angle=0.3, mass=mass)]
        )
        for mass in (1, None)
    )
    frozen.freeze("box")
    assert_same(run(frozen, 8, (1, 0)).records, run(static, 8, (1, 0)).records)
    frozen.unfreeze("box")
    frozen.respawn("agent", at=(0.4, 0))
    assert run(frozen, 8, (1, 0)).group("box").position[0, 0, 1] > 2.5


def test_a_frozen_load_holds_its_carrier():
    world = carrying(worlds=2)
    world.freeze("box", np.array([True, False]))
    run(world, 5, (1, 1))
    assert not world.position[0, 0].any()
    assert not world.angle[0].any()
    assert world.position[1, 0].all()


def test_worlds_that_use_nothing_step_to_the_bit_as_if_none_did():
    rng = np.random.default_rng(0)
    bodies = [gs.Agent(count=3), *(any_shape(rng, tag="junk", mass=1, count=2, drag=1) for _ in range(4))]
    plain, mixed = (begun(bodies, 3, size=(12, 12)) for _ in range(2))
    mixed.attach("agent", [[3, 4, 5]], np.array([True, False, False]))
    mixed.mass[1] *= 1
    assert_same(run(mixed, 60, (1, 0.2)).records[1:], run(plain, 60, (1, 0.2)).records[1:])


@pytest.mark.parametrize(("name", "value"), [("mass", 3.3), ("drag", 0.7), ("thrust", 11.0)])
def test_a_number_that_is_changed_in_an_episode_acts_as_one_that_reset_gave(name, value):
    scene = gs.Scene(bodies=[gs.Agent(), gs.Box(tag="box", mass=1, count=9)], size=(7, 7))
    early, late = (gs.World(scene, 2).fresh(np.arange(2, dtype=np.uint64)) for _ in range(2))
    getattr(early, name)[0, :10] = value
    early.settle(), late.settle()
    getattr(late, name)[0, :10] = value
    assert_same(run(late, 30, (1, 0.3)).state(), run(early, 30, (1, 0.3)).state())
