"""from_sprites, against pygame's own collisions; and living beside other users of pygame."""

import math
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pygame
import pytest
from worlds import ROOT, assert_same

import gridworld_sensors as gs

GAME, _ = gs.resolve(ROOT / "envs" / "pygame_game.py")


def sprite(*rect, kind=pygame.Rect, **attributes):
    made = pygame.sprite.Sprite()
    made.rect = kind(rect)
    for name, value in attributes.items():
        setattr(made, name, value)
    return made


def test_a_grid_holds_what_pygame_finds_in_each_cell():
    env = gym.make(
        GAME, sensors=[gs.GridSensor(shape=(9, 13), cell_size=21, tags=["rock", "gem"], combine="max")]
    )
    env.reset(seed=0)
    game, found = env.unwrapped, 0
    for _ in range(30):
        grid = env.step(game.scripted_action())[0]["grid"]
        for (row, column, channel), value in np.ndenumerate(grid):
            cell = game.miner.rect.move(21 * (column - 6), 21 * (row - 4))
            assert value == (cell.collidelist([each.rect for each in (game.rocks, game.gems)[channel]]) >= 0)
        found += grid.sum(axis=(0, 1))
    assert found.min() > 30


def test_a_buffer_gives_each_bats_place_and_velocity_with_y_up():
    motion = gs.encoder(channels=["x", "y", "vx", "vy"])(
        lambda seen: np.hstack([seen.position, seen.velocity])
    )
    env = gym.make(GAME, sensors=[gs.BufferSensor(tags=["bat"], range=999, encode=motion)], bats=1)
    row = env.reset(seed=1)[0]["entities"][0]
    miner, (bat,) = env.unwrapped.miner, env.unwrapped.bats
    x, y = np.subtract(pygame.FRect(bat.rect).center, pygame.FRect(miner.rect).center)
    assert row.tolist() == [1, x, -y, bat.velocity.x, -bat.velocity.y]


def test_groups_sprites_rects_and_lists_are_read_in_order():
    groups = {
        "group": pygame.sprite.Group(sprite(0, 0, 3, 5), sprite(1, 1, 2, 2, radius=4)),
        "sprite": sprite(0.5, 0.25, 1, 1, kind=pygame.FRect),
        "nothing": None,
        "empty": pygame.sprite.GroupSingle(),
        "rect": pygame.Rect(10, 10, -4, 2),
        "list": [pygame.Rect(0, 0, 0, 6)],
    }
    bodies = gs.from_sprites(groups)
    assert [(body.tag, type(body), body.position) for body in bodies] == [
        ("group", gs.Polygon, (1.5, 2.5)),  # where Rect.center would say (1, 2)
        ("group", gs.Circle, (2, 2)),
        ("sprite", gs.Polygon, (1, 0.75)),
        ("rect", gs.Polygon, (8, 11)),
        ("list", gs.Segment, (0, 3)),
    ]
    assert bodies[1].radius == 4
    assert list(gs.from_sprites({})) == []


@pytest.mark.parametrize("heading", [0.4, math.pi / 2, -2.0])
def test_an_angle_turns_the_eye_but_not_the_rect(heading):
    me, other = sprite(-1, -1, 2, 2, heading=heading), sprite(2, -3, 5, 2, heading=1.0)
    bodies = gs.from_sprites({"me": me, "other": other}, angle=lambda each: each.heading)
    expected = [
        gs.Circle(tag="me", position=(0, 0), angle=heading),
        gs.Box(tag="other", position=(4.5, -2), size=(5, 2)),
    ]
    sensors = [gs.GridSensor(tags=["other"])]
    assert_same(gs.observe(sensors, bodies), gs.observe(sensors, expected))
    assert bodies[1].angle == 1.0


def test_sprites_have_teams_and_fields_and_one_in_two_groups_does_not_see_itself():
    me, friend, foe = (sprite(3 * x, 0, 1, 1, side=side, health=x + 1) for x, side in enumerate([0, 0, 1]))
    bodies = gs.from_sprites(
        {"me": me, "unit": [me, friend, foe]},
        team=lambda each: each.side,
        fields=lambda each: {"health": each.health},
    )
    health = gs.encoder()(lambda seen: {"enemy": seen.tag, "health": seen["health"]})
    sensor = gs.BufferSensor(tags=["ally:unit", "enemy:unit"], capacity=3, encode=health)
    assert gs.observe([sensor], bodies)["entities"].tolist() == [[1, 0, 2], [1, 1, 3], [0, 0, 0]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"groups": pygame.sprite.Group()}, "reads a dict by tag"),
        ({"groups": {1: []}}, "each tag of from_sprites"),
        ({"groups": {"a": 3}}, "tag 'a' needs a group, a sprite or a Rect, not 3"),
        ({"groups": {"a": [pygame.sprite.Sprite()]}}, "each sprite with tag 'a' needs a `rect`"),
        ({"groups": {"a": sprite(0, 0, 1, 1, radius=-1)}}, "the radius of body 'a'"),
        ({"angle": "heading"}, "`angle` of from_sprites must be a function"),
        ({"angle": lambda each: math.nan}, "the angle of sprite 'a'"),
        ({"velocity": lambda each: 3}, "the velocity of sprite 'a'"),
        ({"team": lambda each: "red"}, "what `team` returns"),
        ({"fields": lambda each: 3}, "what `fields` returns"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        gs.from_sprites(**{"groups": {"a": sprite(0, 0, 1, 1)}} | arguments)


def test_a_wrapped_game_needs_no_display_and_outlives_anybodys_pygame_quit():
    pygame.quit()
    env, twin = (gym.make(GAME, sensors=["camera"]) for _ in range(2))
    expected = [twin.reset(seed=0), twin.step(1)]
    assert not pygame.display.get_init()
    first = env.reset(seed=0)
    other = gs.SensorObservation(gym.make("CartPole-v1", render_mode="rgb_array"), [gs.RenderSensor()])
    other.reset()
    other.close()  # which calls pygame.quit()
    assert_same([first, env.step(1)], expected)


def test_closing_a_wrapped_game_leaves_pygame_running():
    pygame.font.init()
    env = gym.make(GAME, sensors=["camera"])
    env.reset()
    env.close()
    assert pygame.font.get_init()


def test_upstream_pygame_over_ours_is_named_with_its_cure():
    """Both install into one folder. Upstream's lacks these names."""
    code = "import pygame; del pygame.IS_CE, pygame.Window, pygame.FRect; import gridworld_sensors"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, cwd=ROOT)
    assert "ImportError: gridworld-sensors needs pygame-ce" in result.stderr
    assert "pip uninstall" in result.stderr


def test_the_caves_script_collects_far_more_than_chance():
    def total(decide):
        env, gems = gym.make(GAME, sensors=["rays"], max_episode_steps=60), 0
        env.action_space.seed(0)
        for seed in range(4):
            env.reset(seed=seed)
            ended = False
            while not ended:
                _, reward, terminated, truncated, _ = env.step(decide(env))
                gems, ended = gems + reward, terminated or truncated
        return gems

    assert (
        total(lambda env: env.unwrapped.scripted_action()) > total(lambda env: env.action_space.sample()) + 6
    )
