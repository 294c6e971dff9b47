import re
import types

import gymnasium as gym
import numpy as np
import pygame
import pytest
from viewing import Odd, Poked, Still
from worlds import FOOD, every_task

import gridworld_sensors as gs
from gridworld_sensors.drawing import theme
from gridworld_sensors.viewer.canvas import Canvas

SIZES = [(640, 480), (1280, 720), (700, 1100), (1920, 1080)]


def assert_tidy(app):
    """No text overlaps another, or leaves its area; and no number is cut short."""
    whole, viewport = app.screen.canvas.surface.get_rect(), app.screen.world.viewport.rect
    texts = [text for text in app.written() if text[1].width and not viewport.contains(text[1])]
    for index, (words, taken, given) in enumerate(texts):
        assert whole.contains(taken), words
        assert given.inflate(0, 2).contains(taken), words
        assert taken.collidelistall([other for _, other, _ in texts]) == [index], words
        assert all(card.contains(taken) for _, card in app.screen.places if card.colliderect(taken)), words
        if re.fullmatch(r"-?[\d.e]+", words):
            assert app.screen.canvas.plain.width(words) <= given.width, words


@every_task
def test_every_task_shows_all_its_sensors_with_tidy_text(id, keywords):
    app = Poked(gym.make(id, **keywords))
    app.tap("n", "n")
    assert {panel.name for panel, _ in app.screen.places} == {*app.session.observation, "reward"}
    for size in SIZES:
        app.screen.resize(size)
        assert_tidy(app)
        width = app.screen.canvas.plain.width
        assert [
            words for words, _, given in app.written() if " " in words and width(words) > given.width
        ] == []


@pytest.mark.parametrize("size", SIZES)
def test_long_names_and_large_sensors_stay_tidy_and_every_panel_can_be_reached(size):
    app, reached = Poked(Odd, size=size), set()
    app.tap("n")
    for _ in range(7):
        assert_tidy(app)
        reached |= {panel.name for panel, _ in app.screen.places}
        app.tap("page down")
    assert reached == {sensor.name for sensor in Odd.sensors} | {"reward"}


def test_the_help_fits_the_smallest_window_whole():
    app = Poked(Still, size=(640, 480))
    before = len(app.written())
    app.tap("h")
    lines = app.written()[before:]
    assert len(lines) > 30
    for words, taken, given in lines:
        assert app.screen.canvas.surface.get_rect().contains(taken)
        assert app.screen.canvas.plain.width(words) <= given.width, words


def test_letters_that_no_font_has_are_told_apart():
    face = Canvas((10, 10), 13).plain
    first, second = (pygame.image.tobytes(face.render(c, theme.TEXT, 200), "RGBA") for c in "\u0378\u0379")
    assert first != second


def test_a_users_sensor_gets_a_panel_from_its_spec():
    kinds = {panel.name: type(panel).__name__ for panel in Poked(Odd).screen.panels}
    assert [kinds[name] for name in ("long", "deep", "broad", "four axes", "camera")] == [
        "BarsPanel",
        "GridPanel",
        "TablePanel",
        "TablePanel",
        "PicturePanel",
    ]


def test_panels_show_what_step_returned_and_not_what_the_world_holds():
    paint = np.random.default_rng(0).integers(256, size=(64, 64, 3), dtype=np.uint8)
    env = gym.make(FOOD, sensors=["camera"])
    app = Poked(gym.wrappers.TransformObservation(env, lambda _: {"camera": paint}, None))
    frame = app.pixels()
    y, x = np.argwhere((frame == paint[0, 0]).all(axis=-1) & (np.arange(1280) > 640))[0]
    scale = int((frame[y, x:] == paint[0, 0]).all(axis=-1).argmin())
    shown = frame[y : y + 64 * scale, x : x + 64 * scale]
    np.testing.assert_array_equal(shown, paint.repeat(scale, 0).repeat(scale, 1))  # crisp, too


def test_hovering_a_row_gives_its_values_and_marks_its_body():
    app = Poked(Still)
    plain, (x, y) = app.pixels(), app.at(1, -8)
    top = app.place_of("present", "entities")
    focus = app.hover(top.move(0, 2 * app.screen.canvas.line).center)
    assert (focus.title, focus.slots) == ("entities[1]", [2])
    assert dict(focus.rows)["poison"] == "1"
    assert float(dict(focus.rows)["x"]) == pytest.approx(-7 / 20)
    assert (app.pixels() != plain)[y + 10 : y + 25, x].any()  # the ring
    assert app.hover(top.move(0, 3 * app.screen.canvas.line).center).title == "entities[2]: padding"


def test_hovering_a_cell_gives_its_values_and_outlines_it_where_its_body_lies():
    app = Poked(Still)
    app.tap("o")
    plain, card = app.pixels(), app.panel("grid")[1]
    green = np.argwhere((plain[card.top : card.bottom, card.left : card.right] == (0, 158, 115)).all(axis=-1))
    focus = app.hover(green[0][::-1] + card.topleft + 3)
    assert (focus.title, focus.slots) == ("grid[3, 9]", [1])
    assert dict(focus.rows) == {"food[t-1]": "0", "poison[t-1]": "0", "food": "1", "poison": "0"}
    viewport = app.screen.world.viewport
    white = np.argwhere(
        (app.pixels()[:, : viewport.rect.right] > 200).all(axis=-1)
        & (plain[:, : viewport.rect.right] < 200).all(axis=-1)
    )
    np.testing.assert_allclose(white.min(axis=0)[::-1], app.at(-4, 2), atol=2)
    np.testing.assert_allclose(white.max(axis=0)[::-1], app.at(-3, 1), atol=2)


def test_hovering_a_body_names_it():
    app = Poked(Still)
    assert app.hover(app.at(8.8, 7.3)).title == "crate"
    assert app.hover(app.at(7, 8.2)).title == ""  # within its reach, but not on it
    assert dict(app.hover(app.at(-3.5, 1.5)).rows)["position"] == "-3.50, 1.50"


@pytest.mark.parametrize(
    ("name", "on", "off"),
    [("rays", (-6, -1), (6, -1)), ("entities", (-1.25, 0.25), (-1.25, -2.25)), ("camera", (-9, 9), (8, 3))],
)
def test_an_overlay_lies_where_its_sensor_looks_and_can_be_switched(name, on, off):
    app = Poked(Still)
    app.tap("o")
    plain = app.pixels()
    key = str(1 + [panel.name for panel in app.screen.world.overlays].index(name))
    app.tap(key)
    changed = (app.pixels() != plain).any(axis=-1)
    for (x, y), expected in ((app.at(*on), True), (app.at(*off), False)):
        assert changed[y - 2 : y + 3, x - 2 : x + 3].any() == expected
    app.tap(key)
    np.testing.assert_array_equal(app.pixels(), plain)


def test_a_grids_channels_show_together_or_singly():
    app = Poked(Still)
    grid = app.panel("grid")[0]

    def lit():
        return (grid.pixels() != theme.FLOOR).any(axis=-1)

    np.testing.assert_array_equal(lit(), app.values("grid").any(axis=-1))
    app.click(app.place_of("food", "grid").center)
    np.testing.assert_array_equal(lit(), app.values("grid")[..., 2] > 0)
    app.tap("c")
    np.testing.assert_array_equal(lit(), app.values("grid")[..., 3] > 0)


def test_overflow_and_reward_terms_are_written():
    app = Poked(gym.make(FOOD, sensors=[gs.BufferSensor(tags=["food"], capacity=5, range=100)]))
    assert "20 dropped, 5 of 5 filled" in app.words()
    app = Poked(Still)
    app.tap("n", "n", "n")
    assert {"return 2.25", "time", "-0.75", "luck", "3", "this step 0.75"} <= set(app.words())


def test_the_wheel_reaches_the_last_row_column_and_channel():
    app = Poked(Odd)
    for name, wheel, expected in [
        ("entities", (0, -999), "299"),
        ("broad", (999, 0), "199"),
        ("long", (0, -999), "499"),
        ("deep", (0, 1), "299"),
    ]:
        app.screen.enlarge(name)
        app.hover(np.add(app.screen.places[0][1].topleft, 2))
        assert expected not in app.words()
        app.wheel(*wheel)
        assert expected in app.words()


def test_a_scenes_labels_are_written_on_its_bodies():
    env = gym.make("GridworldSensors/Sorter-v0")
    app, world = Poked(env), env.unwrapped.world
    numbers, written = world[world.scene.label][world.alive], []
    face = types.SimpleNamespace(
        width=len, height=1, write=lambda _, text, *rest: written.append(float(text))
    )
    app.screen.world.viewport.write_labels(app.screen.surface, world, face)
    assert sorted(written) == sorted(numbers[numbers != 0])


def test_values_that_are_not_finite_are_shown():
    env = gym.wrappers.TransformObservation(
        gym.make("CartPole-v1"), lambda _: np.array([np.nan, np.inf, -np.inf, 0], np.float32), None
    )
    assert {"nan", "inf", "-inf"} <= set(Poked(env).words())


def overlay_of(sensor, bodies):
    """Says whether a point is lit by the overlay of a sensor on an agent at (0, 0) that faces -x."""
    scene = gs.Scene(bodies=[gs.Agent(position=(0, 0), angle=np.pi / 2), *bodies])
    app = Poked(type("One", (Still,), {"scene": scene, "sensors": [sensor]}))
    lit = app.pixels()
    app.tap("o")
    changed = (app.pixels() != lit).any(axis=-1)
    return lambda *point: changed[tuple(slice(k - 2, k + 3) for k in app.at(*point)[::-1])].any()


def test_rays_are_drawn_from_their_offset_at_their_angles_to_where_they_stop():
    road = gs.Box(tag="road", kind="trigger", position=(0, 0), size=(12, 8), angle=0, color="black")
    lines = gs.Box(tag="lines", kind="decor", position=(9, 9))  # with decor, a pad lies under the overlays
    rays = {"angles": [0, -np.pi / 2], "offset": (1, 2), "within": ["road"]}
    lit = overlay_of(gs.RaySensor(**rays, rotate=False), [road, lines])
    assert [lit(1, 3.5), lit(5.5, 2), lit(1, 4.5), lit(6.5, 2), lit(0, 3)] == [
        True,
        True,
        False,
        False,
        False,
    ]
    lit = overlay_of(gs.RaySensor(**rays), [road, lines])
    assert [lit(-5.5, 1), lit(-2, 3.5), lit(-6.5, 1), lit(1, 3.5)] == [True, True, False, False]


def test_what_a_cameras_occluders_hide_is_left_dark():
    bodies = [
        gs.Box(tag=tag, position=(x, 0), size=(1, 2), angle=0) for tag, x in (("rock", 3), ("bush", -3))
    ]
    lit = overlay_of(gs.RenderSensor(extent=14, occluders=["rock"]), bodies)
    assert [lit(2, 0), lit(6, 4), lit(-6, 0), lit(6, 0), lit(6, 2), lit(0, 8)] == [True] * 3 + [False] * 3
