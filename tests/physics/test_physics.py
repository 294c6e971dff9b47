"""Collisions against conservation laws, Shapely and Pymunk."""

import itertools

import numpy as np
import pymunk
import pytest
from worlds import any_shape, begun, core, run

import gridworld_sensors as gs
from gridworld_sensors.geometry.outline import measure


def totals(world):
    """Momentum, angular momentum about the origin, and kinetic energy of the first world."""
    bodies, traits = world.records[0], world.scene.layout.model.traits
    moving = bodies["alive"] & (traits["inverse_mass"] > 0)
    bodies, traits = bodies[moving], traits[moving]
    mass = 1 / traits["inverse_mass"]
    inertia, velocity = mass * traits["gyration"] ** 2, bodies["velocity"]
    centre = bodies["position"] + traits["centre"] * np.exp(1j * bodies["angle"])
    turning = mass * (centre.conj() * velocity).imag + inertia * bodies["spin"]
    energy = mass * abs(velocity) ** 2 + inertia * bodies["spin"] ** 2
    return (mass * velocity).sum(), turning.sum(), energy.sum() / 2


def crash(seed, **material):
    rng = np.random.default_rng(seed)
    a, b = (
        any_shape(
            rng,
            tag=tag,
            position=(3 * side, rng.uniform(-0.2, 0.2)),
            velocity=(-2 * side, 0),
            angle=rng.uniform(-3, 3),
            mass=rng.uniform(1, 3),
            **material,
        )
        for tag, side in (("a", -1), ("b", 1))
    )
    return begun([a, b], walls=False, max_speed=40, substeps=16)


@pytest.mark.parametrize("seed", range(20))
def test_a_collision_keeps_momentum_and_adds_no_energy(seed):
    world = crash(seed, bounce=seed % 2 * 0.5, friction=0.5)
    before = totals(world)
    after = totals(run(world, 30))
    assert after[0] == pytest.approx(before[0], abs=1e-9)
    assert after[1] == pytest.approx(before[1], abs=0.05)
    assert after[2] < before[2] - 0.01


@pytest.mark.parametrize("seed", range(20))
def test_an_elastic_collision_keeps_energy(seed):
    world = crash(seed, bounce=1, friction=0)
    before, speed = totals(world), world.group("a").velocity.copy()
    assert totals(run(world, 30))[2] == pytest.approx(before[2], rel=1e-3)
    assert not np.allclose(world.group("a").velocity, speed)


def test_a_gas_of_elastic_balls_keeps_its_energy():
    world = begun([gs.Circle(tag="ball", count=20, mass=1, bounce=1, friction=0)], max_speed=30)
    world.group("ball").velocity = np.random.default_rng(0).normal(0, 2, (1, 20, 2))
    before = totals(world)[2]
    assert totals(run(world, 300))[2] == pytest.approx(before, rel=0.02)


def in_pymunk(bodies, seconds):
    space, made = pymunk.Space(), []
    for body in bodies:
        twin = pymunk.Body()
        twin.position, twin.angle, twin.velocity = body.position, body.angle, body.velocity
        round = isinstance(body, gs.Circle)
        shape = pymunk.Circle(twin, body.radius) if round else pymunk.Poly.create_box(twin, body.size)
        # Pymunk multiplies the two bodies' values.
        shape.mass, shape.elasticity, shape.friction = body.mass, body.bounce**0.5, body.friction**0.5
        space.add(twin, shape)
        made.append(twin)
    space.collision_slop = 0.001
    for _ in range(round_steps := 4000):
        space.step(seconds / round_steps)
    return [(*twin.velocity, twin.angular_velocity) for twin in made]


@pytest.mark.parametrize(("bounce", "friction"), [(0, 0), (0.7, 0), (1, 0), (0, 0.4)])
@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"radius": 0.5}, {"radius": 0.8}),
        ({"radius": 0.5}, {"size": (1, 2), "angle": 0.3}),
        ({"size": (1, 1), "angle": 0.6}, {"size": (1, 3)}),
    ],
)
def test_collisions_end_as_in_pymunk(first, second, bounce, friction):
    def body(form, **state):
        kind = gs.Circle if "radius" in form else gs.Box
        return kind(tag="body", bounce=bounce, friction=friction, **form, **state)

    bodies = [body(first, position=(-2, 0.5), velocity=(3, 0), mass=1), body(second, position=(0, 0), mass=2)]
    group = run(begun(bodies, walls=False, substeps=100), 5).group("body")
    ours = np.c_[group.velocity[0], group.spin[0]]
    np.testing.assert_allclose(ours, in_pymunk(bodies, 0.5), atol=0.06)
    assert ours[1, 0] > 0.3


def test_mass_properties_match_pymunk():
    vertices = [(0, 0), (3, 0), (4, 2), (1, 3)]
    measures = measure(gs.Polygon(tag="rock", vertices=vertices).outline)
    twin = pymunk.Poly(None, vertices)
    twin.mass = 1
    assert measures.area == pytest.approx(twin.area)
    assert measures.centre == pytest.approx(complex(*twin.center_of_gravity))
    assert measures.gyration**2 == pytest.approx(twin.moment)


def test_contacts_with_triggers_match_shapely():
    rng = np.random.default_rng(0)
    zones = [any_shape(rng, tag="zone", kind="trigger") for _ in range(6)]
    zones.append(gs.Segment(tag="zone", start=(-1, 0), end=(1, 0), kind="trigger"))
    for _ in range(6):
        world = begun([any_shape(rng, tag="body", mass=1), *zones], worlds=40, walls=False, size=(40, 40))
        world.position, world.angle = rng.uniform(-2, 2, world.position.shape), rng.uniform(-3, 3, (40, 9))
        touching = run(world, 1).touching("body", "zone")[:, 0]
        for index, zone in itertools.product(range(40), range(7)):
            (a, radius_a), (b, radius_b) = core(world, index, 1), core(world, index, 2 + zone)
            assert touching[index, zone] == (a.distance(b) <= radius_a + radius_b)


@pytest.mark.parametrize(
    "bullet",
    [
        gs.Circle(tag="bullet", radius=0.01, mass=1, region=((-5, -3), (-1, 3))),
        gs.Circle(tag="bullet", radius=0.01, bounce=1, region=((-5, -3), (-1, 3))),
        gs.Box(tag="bullet", size=0.05, mass=1, angle=None, bounce=0.5, region=((-5, -3), (-1, 3))),
        gs.Box(tag="bullet", size=(1.5, 0.05), mass=1, angle=None, region=((-5, -3), (-1, 3))),
    ],
)
def test_nothing_tunnels_through_a_thin_fence_at_the_speed_limit(bullet):
    world = begun([bullet, gs.Segment(tag="fence", start=(0, -11), end=(0, 11))], worlds=200)
    bullets, heading = world.group("bullet"), np.linspace(-1.4, 1.4, 200)[:, None]
    for _ in range(40):
        bullets.velocity = 1000 * np.stack([np.cos(heading), np.sin(heading)], axis=-1)
        run(world, 1)
        assert (bullets.position[..., 0] < 0).all()
        assert (np.abs(bullets.position) < 10).all()


@pytest.mark.parametrize("crowd", [gs.Circle, gs.Box])
def test_a_crowd_pushed_into_a_corner_stays_inside_and_comes_to_rest(crowd):
    bodies = [gs.Agent(count=20), crowd(tag="crate", count=15, mass=1, drag=2, region=((0, 0), (7, 7)))]
    world = begun(bodies, worlds=4, size=(14, 14))
    for _ in range(150):
        towards = 7 - world.agents.position
        world.agents.angle = np.arctan2(-towards[..., 0], towards[..., 1])
        before = world.position[:, :35].copy()
        run(world, 1, drive=(1, 0))
        assert (np.abs(world.position[:, :35]) < 6.55).all()
    assert np.median(np.abs(world.position[:, :35] - before)) < 0.01
    apart = np.linalg.norm(before[:, :, None] - before[:, None], axis=-1) + np.eye(35)
    assert apart.min() > 0.9


def test_an_agent_goes_forward_along_its_own_y_and_turns_left():
    world = run(begun([gs.Agent(position=(0, 0), angle=np.pi / 2)], size=(100, 100)), 30, drive=(1, 0))
    np.testing.assert_allclose(world.agents.velocity[0, 0], (-6, 0), atol=1e-3)
    assert run(world, 1, drive=(0, 1)).agents.angle[0, 0] == pytest.approx(np.pi / 2 + 0.4)


def test_drag_slows_travel_and_spin_at_its_rate():
    puck = gs.Circle(tag="puck", position=(0, 0), velocity=(1, 0), spin=2, mass=1, drag=0.5)
    puck = run(begun([puck], substeps=50), 20).group("puck")
    assert (puck.velocity[0, 0, 0], puck.spin[0, 0]) == pytest.approx((1 / np.e, 2 / np.e), rel=1e-3)


def test_floor_friction_stops_a_body_in_the_textbook_distance():
    puck = gs.Circle(tag="puck", position=(0, 0), velocity=(4, 0), mass=3, floor_friction=2)
    puck = run(begun([puck], substeps=50), 30).group("puck")
    assert puck.position[0, 0] == pytest.approx((4, 0), abs=0.01)
    assert not puck.velocity.any()


def test_a_trigger_is_reported_and_pushes_nothing():
    agent = gs.Agent(position=(0, -3), angle=0)
    alone, world = begun([agent]), begun([agent, gs.Circle(tag="food", position=(0.2, 0))])
    touched = [run(world, 1, drive=(1, 0)).touching("food", "agent").item() for _ in range(15)]
    assert 0 < sum(touched) < 6
    np.testing.assert_array_equal(world.agents.position, run(alone, 15, drive=(1, 0)).agents.position)
    assert world.group("food").position.tolist() == [[[0.2, 0]]]


def test_a_touch_in_any_substep_counts_for_the_step():
    ball = gs.Circle(tag="ball", position=(9.3, 0), velocity=(9, 0), mass=1, bounce=1)
    world = run(begun([ball]), 1)
    assert world.group("ball").position[0, 0, 0] < 9
    assert world.touching("ball", "wall").sum() == 1
    assert not run(world, 1).touching("ball", "wall").any()


def test_more_contacts_than_the_first_scratch_holds_are_all_found():
    coins = [gs.Circle(tag="coin", position=(0, 0))] * 300
    assert run(begun([gs.Agent(position=(0, 0)), *coins], worlds=3), 1).touching("agent", "coin").all()


@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
@pytest.mark.parametrize("origin", [0, 1e8])
def test_coincident_bodies_of_any_size_anywhere_stay_finite(scale, origin):
    at = {"tag": "pile", "position": (origin, origin), "mass": 1}
    bodies = [
        gs.Circle(radius=scale, **at),
        gs.Box(size=scale, **at),
        gs.Agent(position=(origin, origin)),
    ] * 2
    line = gs.Segment(tag="line", start=(origin - scale, origin), end=(origin + scale, origin), mass=1)
    world = run(begun([*bodies, line, line], walls=False), 20, drive=(1, 1))
    assert np.isfinite(world.position).all()
    assert (np.linalg.norm(world.velocity, axis=-1) <= 10 + 1e-9).all()


def test_bodies_that_start_on_each_other_come_apart():
    world = run(begun([gs.Agent(position=(0, 0)), gs.Agent(position=(0, 0))]), 30)
    assert np.linalg.norm(np.diff(world.agents.position[0], axis=0)) > 0.98
