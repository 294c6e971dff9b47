"""Touches and collisions along whole paths, against an oracle that looks at many moments of each.

GRIDWORLD_FUZZ=20 tries twenty times as many cases.
"""

import math
import os

import numpy as np
import pytest
from worlds import begun, run

import gridworld_sensors as gs
from gridworld_sensors.world.stepping import Stepper

EFFORT = int(os.environ.get("GRIDWORLD_FUZZ", "1"))
HULLS = ("ball", "pellet", "box", "plank", "stick", "rod", "rock")
MOMENTS = np.linspace(0, 1, 121)


def shape(rng, form, unit, **details):
    size = unit * rng.uniform(0.3, 1)
    if form in ("stick", "rod"):
        return gs.Segment(start=(-size, 0), end=(size, 0), radius=0.03 * unit * (form == "rod"), **details)
    details.setdefault("position", (0, 0))
    if form in ("ball", "pellet"):
        return gs.Circle(radius=size if form == "ball" else size / 20, **details)
    if form in ("box", "plank"):
        return gs.Box(size=(1.5 * size, size if form == "box" else size / 30), **details)
    angles = (np.arange(4) + rng.uniform(0, 0.7, 4)) * math.tau / 4
    vertices = size * (np.c_[np.cos(angles), np.sin(angles)] + rng.uniform(-0.3, 0.3, 2))
    return gs.Polygon(vertices=vertices.tolist(), radius=unit * rng.choice([0, 0.05]), **details)


def corners_along(world, slot, start, travel, turn, moments=MOMENTS):
    """A core's corners, (worlds, moments, corners), as it goes straight and turns about its centre."""
    hulls, corners, traits = world.scene.layout.model
    core, centre = corners["point"][hulls[slot]["first"] : hulls[slot]["last"]], traits[slot]["centre"]
    middle = (start["position"] + centre * np.exp(1j * start["angle"]))[:, None] + travel[:, None] * moments
    axes = np.exp(1j * (start["angle"][:, None] + turn[:, None] * moments))
    return middle[..., None] + axes[..., None] * (core - centre)


def gaps(a, b):
    """The signed distance between two convex cores: their widest separation along any direction."""
    ways = [(b[..., None] - a[..., None, :]).reshape(*a.shape[:-1], -1)]
    ways += [
        sign * (core - np.roll(core, 1, -1)) for core in (a, b) for sign in (1j, -1j) if core.shape[-1] > 1
    ]
    back = np.exp(-1j * np.angle(np.concatenate(ways, -1)))
    lowest = np.minimum.reduce([(back * corner[..., None]).real for corner in np.moveaxis(b, -1, 0)])
    highest = np.maximum.reduce([(back * corner[..., None]).real for corner in np.moveaxis(a, -1, 0)])
    return (lowest - highest).max(-1)


def throw(rng, world, slot, limit):
    """Give a body any velocity and spin within the speed limit, and often the limit itself."""
    hulls, _, traits = world.scene.layout.model
    rim, count = hulls[slot]["reach"] + abs(traits[slot]["centre"]), len(world)
    speeds = 0.999 * limit * rng.uniform(0, 1.5, count).clip(0, 1)
    world.records["velocity"][:, slot] = speeds * np.exp(1j * rng.uniform(0, math.tau, count))
    world.spin[:, slot] = 0.999 * limit / rim * rng.uniform(-1, 1, count) * rng.integers(2, size=count)


def encounter(seed, kinds, substeps=None):
    """Bodies a and b, in slots 1 and 2, near each other and thrown at random."""
    rng = np.random.default_rng(seed)
    unit, limit = rng.choice([1e-4, 1, 1, 1e3]), rng.choice([10, 30])
    hulls = HULLS[seed % 7], HULLS[(seed // 7 + 3 * seed) % 7]
    material = {"bounce": rng.choice([0, 1]), "friction": rng.choice([0, 1])}
    bodies = [
        shape(rng, form, unit, tag=tag, kind=kind, **material)
        for form, tag, kind in zip(hulls, "ab", kinds, strict=True)
    ]
    substeps = substeps or int(rng.choice([1, 1, 2, 4, 13]))
    world = begun(bodies, 48, walls=False, size=(9 * unit,) * 2, substeps=substeps, max_speed=limit * unit)
    world.angle = rng.uniform(-3, 3, world.angle.shape)
    throw(rng, world, 1, limit * unit)
    if kinds[1] == "dynamic" or (kinds[1] == "trigger" and seed % 2):
        throw(rng, world, 2, limit * unit)
    closing = world.velocity[:, 1] - world.velocity[:, 2]
    spread = 0.6 * world.scene.layout.model.hulls["reach"][1:].sum()
    world.position[:, 1] = rng.normal(0, spread, (48, 2)) - closing * rng.uniform(0.04, 0.1, (48, 1))
    return world


PAIRINGS = [
    ("dynamic", "static"),
    ("trigger", "static"),
    ("dynamic", "dynamic"),
    ("dynamic", "trigger"),
    ("trigger", "dynamic"),
    ("trigger", "trigger"),
]


@pytest.mark.parametrize("kinds", PAIRINGS, ids="-".join)
def test_bodies_touch_if_their_paths_meet_and_otherwise_fly_on(kinds):
    misses = hits = 0
    for seed in range(14 * EFFORT):
        world = encounter(seed + 14 * PAIRINGS.index(kinds), kinds)
        before, hulls = world.records.copy(), world.scene.layout.model.hulls[1:]
        paths = [
            corners_along(world, slot, body, 0.1 * body["velocity"], 0.1 * body["spin"])
            for slot, body in enumerate(before.T[1:], 1)
        ]
        gap = gaps(*paths) - hulls["radius"].sum()
        unseen = sum(abs(np.diff(path, axis=1)).max(axis=(1, 2)) for path in paths) / 2  # between two moments
        precision = 1.5 * min(0.005, 0.02 * hulls["reach"].min()) + 0.001 * hulls["reach"].min()
        touched = run(world, 1).touching("a", "b")[:, 0, 0]

        clear = gap.min(axis=1) - unseen > precision
        assert not touched[clear].any(), seed
        for column in ("velocity", "spin"):
            np.testing.assert_array_equal(world.records[column][clear], before[column][clear], str(seed))
        end = corners_along(world, 1, world.records[:, 1], np.zeros(48), np.zeros(48))[:, 0]
        np.testing.assert_allclose(end[clear], paths[0][clear, -1], atol=1e-6 * precision, err_msg=str(seed))

        solid = kinds in PAIRINGS[:3]
        meet = (
            (gap[:, 0] > precision)
            & (gap.min(axis=1) < -precision)
            & (solid | (before["velocity"][:, 1] != 0))
        )
        assert touched[meet].all(), seed
        misses, hits = misses + clear.sum(), hits + meet.sum()
    assert min(misses, hits) > 60 * EFFORT


def test_no_path_goes_deep_into_a_static_body():
    stopped = 0
    for seed in range(21 * EFFORT):
        world = encounter(seed, ("dynamic" if seed % 3 else "trigger", "static"), substeps=1)
        hulls, _, traits = world.scene.layout.model
        still, size = np.zeros(48), hulls["reach"][1:].min()
        post = corners_along(world, 2, world.records[:, 2], still, still, MOMENTS[::4])
        for step in range(3):
            before = world.records[:, 1].copy()
            after = run(world, 1).records[:, 1]
            turn = np.angle(np.exp(1j * (after["angle"] - before["angle"])))
            centres = [
                body["position"] + traits[1]["centre"] * np.exp(1j * body["angle"])
                for body in (before, after)
            ]
            path = corners_along(world, 1, before, centres[1] - centres[0], turn, MOMENTS[::4])
            gap = gaps(path, post) - hulls["radius"][1:].sum()
            if not step:
                known = gap[:, 0] > 0.01 * size
            if (
                0.1 * world.scene.max_speed > 3 * hulls["reach"][1]
            ):  # the turn may have been the long way round
                gap = gap[:, -1:]
            assert gap[known].min() > -0.145 * size, seed
            stopped += (world.touching("a", "b")[known]).sum()
    assert stopped > 200 * EFFORT


@pytest.mark.parametrize("form", HULLS)
def test_nothing_leaves_a_pen_of_lines_or_sticks_in_it(form):
    for seed in range(3 * EFFORT):
        rng = np.random.default_rng([seed, HULLS.index(form)])
        unit, substeps = (1, 1e-4, 1e3)[seed % 3], int(rng.choice([1, 1, 4]))
        posts = unit * np.array([-4 - 3j, 14, -4 + 3j])  # one corner is a narrow wedge
        lines = [(posts[k - 1], posts[k]) for k in range(3)]
        fence = [gs.Segment(tag="fence", start=(a.real, a.imag), end=(b.real, b.imag)) for a, b in lines]
        material = {"bounce": rng.choice([0, 1]), "friction": rng.choice([0, 0.5])}
        bodies = [shape(rng, form, unit, tag="body", mass=mass, **material) for mass in (1, 30)]
        world = begun([*bodies, *fence], 24, walls=False, substeps=substeps, max_speed=10 * unit)
        world.position[:, 1:3] = unit * np.array([(-2, 0), (1, 0)])
        moved = np.zeros((24, 2))
        for step in range(90):
            if step % 30 == 0:
                throw(rng, world, 1, 10 * unit)
                throw(rng, world, 2, 10 * unit)
            elif 30 < step < 60:
                world.velocity[:, 1:3] += (5 * unit, 0)  # into the wedge
            elif step > 75:
                world.velocity[:, 1:3] = (-5 * unit, 0)  # and out again
            before = world.position[:, 1:3, 0].copy()
            moved += (step > 75) * (before - run(world, 1).position[:, 1:3, 0])
            for slot in (1, 2):
                form_of, still = world.scene.layout.model.hulls[slot], np.zeros(24)
                core = corners_along(world, slot, world.records[:, slot], still, still, MOMENTS[:1])
                inside = np.array([((core - a) * abs(b - a) / (b - a)).imag for a, b in lines])
                assert inside.mean(axis=-1).min() > 0, seed
                assert inside.min() - form_of["radius"] > -0.145 * form_of["reach"], seed
        assert ((moved > unit) | (world.position[:, 1:3, 0] < 0)).all(), seed


@pytest.mark.parametrize("substeps", [1, 4])
@pytest.mark.parametrize(
    ("shot", "target"),
    [
        (
            gs.Circle(tag="shot", radius=0.01, mass=1),
            gs.Segment(tag="it", start=(0, -9), end=(0, 9), kind="trigger"),
        ),
        (gs.Circle(tag="shot", radius=0.01), gs.Box(tag="it", position=(0, 0), size=(0.01, 18), mass=1)),
        (gs.Circle(tag="shot", radius=0.01), gs.Segment(tag="it", start=(0, -9), end=(0, 9), kind="trigger")),
        (
            gs.Segment(tag="shot", start=(0, -1), end=(0, 1), kind="trigger"),
            gs.Segment(tag="it", start=(0, -9), end=(0, 9), kind="trigger"),
        ),
    ],
)
def test_a_shot_does_not_jump_a_thin_target(shot, target, substeps):
    world = begun([shot, target], worlds=50, substeps=substeps, max_speed=40)
    world.group("shot").position = np.c_[np.linspace(-3.9, -0.1, 50), np.zeros(50)][:, None]
    world.group("shot").velocity = (40, 0)
    assert run(world, 1).touching("shot", "it").all()
    assert (world.group("shot").velocity == (40, 0)).all()


@pytest.mark.parametrize("kind", ["static", "trigger", "dynamic"])
def test_nothing_behind_a_fence_is_touched(kind):
    fence = gs.Segment(tag="fence", start=(-10, 0), end=(10, 0))
    post = gs.Circle(tag="post", position=(0, -0.12), radius=0.1, kind=kind)
    world = begun([gs.Circle(tag="ball", radius=0.05, mass=1), fence, post], worlds=90, substeps=1)
    heading = np.exp(-1j * np.linspace(0.25, 2.9, 90))
    world.records["position"][:, 1], world.records["velocity"][:, 1] = -0.12j - 0.9 * heading, 10 * heading
    assert not run(world, 1).touching("ball", "post").any()
    assert world.touching("ball", "fence").all()
    np.testing.assert_allclose(world.velocity[:, 1, 0].var(), (10 * heading.real).var(), rtol=0.3)


@pytest.mark.parametrize("substeps", [1, 4])
@pytest.mark.parametrize("tile", [0.25, 1, 3])
@pytest.mark.parametrize("slider", ["agent", "bouncing ball", "box"])
def test_a_row_of_tiles_feels_like_one_long_box(slider, tile, substeps):
    slope = np.exp(0.3j * (tile == 1))
    body = {
        "agent": gs.Agent(),
        "bouncing ball": gs.Circle(tag="agent2", radius=0.3, mass=1, bounce=0.8, friction=0),
        "box": gs.Box(tag="agent2", size=0.8, mass=1, friction=0),
    }[slider]

    def slide(width, rows):
        centres = [
            complex(x + width / 2, -tile * (row + 0.5)) * slope
            for x in np.arange(-3, 21, width)
            for row in rows
        ]
        floor = [
            gs.Box(tag="floor", position=(at.real, at.imag), size=(width, tile), angle=np.angle(slope))
            for at in centres
        ]
        world = begun([body, *floor], worlds=20, size=(60, 60), substeps=substeps)
        rng, mover = np.random.default_rng(0), world.records[:, world.group(body.tag).slots.start]
        mover["position"] = (rng.uniform(0, 1, 20) + 1j * rng.uniform(0.5, 1, 20)) * slope
        mover["velocity"] = (rng.uniform(0, 7, 20) - 1j * rng.uniform(1, 3, 20)) * slope
        mover["angle"] = np.angle(slope) - (slider == "agent") * rng.uniform(1.7, 2.8, 20)
        track = []
        for _ in range(25):
            mover["velocity"] -= 0.5j * slope
            run(world, 1, drive=(1, 0))
            track.append([mover["position"].copy(), mover["velocity"].copy(), mover["spin"].copy()])
        return np.array(track)

    np.testing.assert_allclose(slide(tile, [0, 1]), slide(24, [0]), atol=0.01)


def test_the_corner_of_a_doorway_still_turns_a_body():
    posts = [gs.Box(tag="wall", position=(x, 0), size=(2, 1)) for x in (-1.6, 1.6)]
    world = run(begun([gs.Circle(tag="ball", position=(0.3, 2), velocity=(0, -5), mass=1), *posts]), 3)
    assert world.group("ball").velocity[0, 0, 0] < -0.5


@pytest.mark.parametrize("substeps", [1, 4])
def test_a_body_at_rest_that_is_knocked_far_still_meets_what_is_in_its_way(substeps):
    balls = [gs.Circle(tag="ball", position=(0.1 * k, 0), radius=0.01, mass=1, friction=0) for k in range(4)]
    hammer = gs.Circle(tag="hammer", position=(-0.2, 0), radius=0.1, mass=100, velocity=(9, 0), friction=0)
    wire = gs.Segment(tag="wire", start=(0.5, -1), end=(0.5, 1), kind="trigger")
    world = run(begun([*balls, hammer, wire], substeps=substeps), 1)
    assert (np.diff(world.group("ball").position[0, :, 0]) > 0).all()
    assert world.touching("ball", "wire").all()


@pytest.mark.parametrize(("unit", "arena"), [(0.01, 1), (1, 1000), (1000, 1)])
def test_the_pairs_follow_the_neighbours_whatever_the_units_and_the_arena(unit, arena):
    region = ((-30 * unit, -30 * unit), (30 * unit, 30 * unit))
    balls = gs.Circle(tag="ball", radius=unit / 4, clearance=0, mass=1, count=900, region=region)
    world = begun([balls], size=(60 * unit * arena,) * 2, max_speed=1e6)
    world.group("ball").velocity = np.random.default_rng(0).normal(0, unit, (900, 2))
    assert len(run(world, 3).contacts)
    assert len(world.bound[Stepper][0].workspace.pairs) < 4 * 900


@pytest.mark.parametrize("count", [5, 300])
def test_the_broad_phase_misses_no_overlap_among_clusters_and_all_sizes(count):
    rng = np.random.default_rng(0)
    radii = 10 ** rng.uniform(-2, 1, 2 * count)
    spins = np.repeat([1, 0], count)  # a trigger that spins counts as moving, and stays where it is
    bodies = [
        gs.Circle(tag="it", radius=r, spin=w, position=(0, 0)) for r, w in zip(radii, spins, strict=True)
    ]
    world = begun(bodies, worlds=4, walls=False)
    spread = rng.choice([0.1, 5, 300], (4, 2 * count, 1))
    places = world.group("it").position = rng.normal(size=(4, 2 * count, 2)) * spread
    overlap = np.linalg.norm(places[:, None] - places[:, :, None], axis=-1) < radii + radii[:, None]
    overlap &= (spins + spins[:, None] > 0) & ~np.eye(2 * count, dtype=bool)
    np.testing.assert_array_equal(run(world, 1).touching("it", "it"), overlap)
    assert len(world.contacts) == overlap.sum() / 2 > 0
