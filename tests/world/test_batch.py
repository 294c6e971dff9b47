"""Splitting, joining, saving and restoring a batch of worlds."""

import copy
import pickle

import numpy as np
import pygame
import pytest
from worlds import assert_same, begun, run

import gridworld_sensors as gs
from gridworld_sensors.core.checkpoint import Checkpoint
from gridworld_sensors.threads import Threads

BODIES = [gs.Agent(count=4), gs.Circle(tag="food", count=6, fields={"n": 2})]


def jostling(worlds=5):
    world = run(begun(BODIES, worlds, size=(5, 5), body_fields={"n": 0}), 6, drive=(1, 0))
    assert world.touching(world, world).any(axis=(1, 2)).all()
    return world


@pytest.mark.parametrize("parts", [(slice(2, 5), slice(0, 2)), (np.array([4, 0, 3]), np.array([2, 1]))])
def test_stepping_in_parts_is_stepping_the_whole(parts):
    whole, split = jostling(), jostling()
    for worlds in parts:
        part = split.part(worlds)
        assert_same(part.touching(part, part), whole.touching(whole, whole)[worlds])
        split.put(worlds, run(part, 1, drive=(1, 1)))
    assert_same(split.state(), run(whole, 1, drive=(1, 1)).state())


def test_a_part_may_take_a_world_many_times():
    world, many = jostling(), np.array([2] * 9)
    part = world.part(many)
    assert_same(part.touching(part, part), world.touching(world, world)[many])


def test_a_fresh_world_has_touched_nothing_and_has_its_starting_fields():
    world = jostling()
    world["n"] = 9
    world.put(np.array([1]), world.fresh(np.array([7], np.uint64)))
    assert world.touching(world, world).any(axis=(1, 2)).tolist() == [True, False, True, True, True]
    assert world["n"][1].tolist() == [0] * 4 + [2] * 6 + [0] * 4


@pytest.mark.parametrize("threads", [1, 2, 3, 7])
def test_a_rollback_a_restore_and_a_pickle_each_bring_back_everything(threads):
    world = jostling()
    state, stored = world.state(), pickle.dumps(world)
    checkpoint = Checkpoint(world, Threads(threads))
    checkpoint.save()
    for go_back in (checkpoint.roll_back, lambda: world.restore(state)):
        run(world, 3, drive=(-1, 1))["n"] += 1
        go_back()
        assert_same(world.state(), state)
    assert_same(pickle.loads(stored).state(), state)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda state: state["bodies"]["tag"].fill(3), "damaged: a body has a tag"),
        (lambda state: state["bodies"]["team"].fill(1), "damaged: a body has a team"),
        (lambda state: state["bodies"]["owner"].fill(-2), "damaged: a body has an owner"),
        (lambda state: state["bodies"]["spin"].fill(np.nan), "damaged: .* NaN"),
        (lambda state: state["contacts"][:, 0].fill(5), "damaged: a contact is in no world"),
        (lambda state: state["contacts"][:, 2].fill(14), "damaged: a contact is with no body"),
        (lambda state: state.update({"property/mass": np.zeros((5, 14))}), "damaged: the mass"),
        (lambda state: state.update(episodes=[]), "damaged: its 'episodes' is no array"),
        (lambda state: state.pop("field/n"), "another environment: its 'field/n' is absent"),
        (lambda state: state.update(jostling(2).state()), r"another environment: its 'bodies' is \(2, 14\)"),
    ],
)
def test_a_bad_state_is_refused_and_changes_nothing(damage, message):
    world = jostling()
    state, before = world.state(), run(world, 1).state()
    damage(state)
    with pytest.raises(ValueError, match=message):
        world.restore(state)
    assert_same(world.state(), before)


def test_side_pushes_to_the_left_and_a_diagonal_is_no_faster():
    drives = (1, 0, 0), (0, 0, 1), (1, 0, -1)
    agent = gs.Agent(position=(0, 0), angle=0)
    worlds = [begun([agent]) for _ in drives]
    for world, drive in zip(worlds, drives, strict=True):
        world.advance(np.array([[drive]], float))
    ahead, left, diagonal = (world.records["velocity"][0, 0] for world in worlds)
    assert (left, diagonal) == pytest.approx((ahead * 1j, ahead * np.exp(-0.25j * np.pi)))


def test_sides_are_in_the_order_declared_and_teams_may_interleave():
    bodies = [gs.Agent(team=1), gs.Agent(tag="keeper"), gs.Agent(count=2), gs.Agent(team=1)]
    sides = gs.Scene(bodies=bodies).layout.sides
    assert [(*side, slots.tolist()) for side, slots in sides.items()] == [
        ("agent", 1, [0, 3]),
        ("keeper", 0, [4]),
        ("agent", 0, [1, 2]),
    ]


def test_the_fingerprint_tells_shapes_kinds_and_places_apart_but_not_colours():
    changes = [{}, {"size": (1, 2)}, {"position": (1, 0)}, {"position": None}, {"kind": "trigger"}]
    boxes = [{"tag": "a", "size": (2, 1), "position": (0, 0)} | each for each in [*changes, {"color": "red"}]]
    prints = [gs.Scene(bodies=[gs.Agent(), gs.Box(**box)]).layout.fingerprint for box in boxes]
    assert (len(set(prints)), prints[-1]) == (len(changes), prints[0])


def test_a_scene_pickles_as_its_arguments_alone():
    wedge = gs.Polygon(tag="wedge", vertices=[(0, 0), (1, 0), (0, 1)], color=pygame.Color("red"))
    scene = gs.Scene(bodies=[gs.Agent(), wedge, gs.Segment(tag="rail", start=(0, 0), end=(2, 2))])
    fingerprint, stored = scene.layout.fingerprint, pickle.dumps(scene)
    assert b"Layout" not in stored
    assert (pickle.loads(stored), pickle.loads(stored).layout.fingerprint) == (scene, fingerprint)
    assert copy.deepcopy(scene) is scene
    assert wedge.color == (255, 0, 0)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"ignore": ["ally:agnet"]}, "for body 'a' to ignore: 'agnet'. Did you mean 'agent'"),
        ({"ignore": "agent"}, "must be a list"),
        ({"fields": {"m": 1}}, "not in the scene's body_fields: 'm'"),
        ({"fields": {"n": 0.5}}, "cannot start as 0.5"),
        ({"fields": {"n": "1"}}, "must start as a number"),
        ({"team": -1}, "team of body 'a' must be at least 0"),
        ({"kind": "decor", "spin": 1}, "is decor, so it cannot have a velocity or a spin"),
    ],
)
def test_a_bad_body_names_its_cause(keywords, message):
    with pytest.raises((TypeError, ValueError), match=message):
        gs.Scene(bodies=[gs.Agent(), gs.Box(tag="a", **keywords)], body_fields={"n": 0})


def test_a_copy_of_a_world_has_arrays_of_its_own():
    world = begun([gs.Agent(position=(1, 2))], worlds=2)
    assert world.position[0, 0, 0] == world.agents.position[0, 0, 0] == 1
    for twin in copy.deepcopy(world), world.part(np.arange(2)):
        twin.agents.position += 1
        twin.position[:, 0] += 1
        assert twin.records["position"][:, 0].tolist() == [3 + 4j] * 2
    assert world.records["position"][:, 0].tolist() == [1 + 2j] * 2
