"""Which shapes count as the observer's own. An address alone does not say, as addresses are reused."""

import copy
import pickle

import Box2D
import pygame
import pymunk
import pytest

import gridworld_sensors as gs

RADAR = gs.BufferSensor(tags=["apple"], capacity=2, range=100)
FORMS = {
    "arrays": lambda bodies: bodies,
    "slice": lambda bodies: bodies[:],
    "joined": lambda bodies: [] + bodies,  # noqa: RUF005
    "shapes": list,
    "deepcopy": copy.deepcopy,
    "pickle": lambda bodies: pickle.loads(pickle.dumps(bodies)),
}


def apples_seen(bodies):
    return gs.observe([RADAR], bodies, "head")["entities"][:, 0].sum()


def fresh_rect(tag, y):
    return gs.from_sprites({tag: pygame.Rect(0, y, 20, 20)})


def fresh_space(tag, y):
    space, body = pymunk.Space(), pymunk.Body(1, 1)
    body.position = 0, y
    space.add(body, pymunk.Circle(body, 1))
    return gs.from_pymunk(space, lambda shape: tag)


def fresh_world(tag, y):
    world = Box2D.b2World()
    world.CreateStaticBody(position=(0, y), shapes=Box2D.b2CircleShape(radius=1))
    return gs.from_box2d(world, lambda body: tag)


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
@pytest.mark.parametrize("y", [0, 40])
@pytest.mark.parametrize("read", [fresh_rect, fresh_space, fresh_world])
def test_an_object_that_is_made_for_one_reading_is_not_taken_for_the_next(read, y, form):
    assert [apples_seen(form(read("apple", y)) + form(read("head", 0))[:]) for _ in range(10)] == [1] * 10


def test_one_rect_that_is_moved_about_stands_for_several_things():
    cell = pygame.Rect(0, 0, 20, 20)
    head = gs.from_sprites({"head": cell})
    cell.y = 40
    assert apples_seen(head + gs.from_sprites({"apple": cell})) == 1


def test_a_box2d_body_at_the_address_of_a_destroyed_one_is_another():
    world, shape = Box2D.b2World(), Box2D.b2CircleShape(radius=1)
    apple = world.CreateStaticBody(position=(0, 9), shapes=shape)
    address, apples = int(apple.this), gs.from_box2d(world, lambda body: "apple")
    world.DestroyBody(apple)
    assert int(world.CreateStaticBody(shapes=shape).this) == address
    assert apples_seen(apples + gs.from_box2d(world, lambda body: "head")) == 1


@pytest.mark.parametrize("form", [FORMS[name] for name in ("arrays", "slice", "joined", "shapes")])
def test_a_sprite_that_is_read_twice_does_not_see_itself(form):
    me, other = pygame.Rect(0, 0, 20, 20), pygame.Rect(0, 0, 20, 20)
    bodies = form(gs.from_sprites({"head": me})) + form(gs.from_sprites({"apple": [me, other]}))
    assert apples_seen(bodies) == 1
