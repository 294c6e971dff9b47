import functools
import random

import numpy as np
import pytest
from worlds import ROOT, every_task

import gridworld_sensors as gs


class Sound(gs.Task):
    scene = gs.Scene(
        size=(8, 8),
        bodies=[gs.Agent(), gs.Circle(tag="food", count=3), gs.Circle(tag="wasp")],
        world_fields={"level": 0.0},
    )
    sensors = (gs.VectorSensor(),)

    def step(self, world):
        ate = world.touching("agent", "food")
        world.respawn("food", where=ate.any(axis=1))
        return gs.Outcome(reward=self.reward(world, ate))

    def reward(self, world, ate):
        return ate.sum(axis=-1)


def but(**changes):
    return type("Faulty", (Sound,), changes)


def counts(self, world, ate):
    self.eaten = getattr(self, "eaten", 0) + ate.sum()
    return 0


def remembers(self, world, ate):
    self.history.append(len(world))
    return 0


def drains(self, world, ate):
    world["level"] -= 0.01
    return 0


def strays(self, world, rng):
    world.agents.position = (6, 0)


def divides(self, world, ate):
    world.group("wasp").position = np.nan
    return 0


def aims_in_place(self, world):
    food = world.group("food").position
    food -= world.agents.position
    return gs.steer(food[:, :1])


def masks_in_place(self, world):
    world["level"] += 1


def reads_in_place(view):
    view.world["level"] += 1
    return [0]


def level(**bounds):
    return [gs.VectorSensor(fields=["level"], **bounds)]


MISTAKES = {
    "wrong axis": (but(reward=lambda s, w, ate: ate.sum(axis=1)), "Reduce over the bodies"),
    "no reduction": (but(reward=lambda s, w, ate: ate), "Reduce over the bodies"),
    "no axis": (but(reward=lambda s, w, ate: ate.sum()), "the reward differs .* leak"),
    "first world": (but(reward=lambda s, w, ate: {"time": w.steps[0]}), "term 'time' differs .* leak"),
    "rare leak": (but(reward=lambda s, w, ate: w.touching("agent", "wasp").any()), "leak"),
    "batch-wide if": (but(reward=lambda s, w, ate: -1 if ate.any() else 0), "leak"),
    "leaky script": (
        but(script=lambda s, w: np.full((len(w), 1, 2), 1 / len(w))),
        "script's command .* leak",
    ),
    "counter": (but(reward=counts), r"`self\.eaten` changes .* `world_fields`"),
    "class list": (but(history=[], reward=remembers), r"`self\.history` changes"),
    "own generator": (
        but(rng=np.random.default_rng(0), reward=lambda s, w, ate: s.rng.random(len(w))),
        r"`self\.rng` changes .* `world.random`",
    ),
    "global luck": (but(reward=lambda s, w, ate: random.random()), "same seeds .* `world.random`"),
    "luck at reset": (
        but(reset=lambda s, w, rng: w["level"].fill(np.random.default_rng().random())),
        "field 'level'.* same seeds",
    ),
    "bounds": (but(reward=drains, sensors=level(low=-0.5, high=0)), "'state'.*-0.5"),
    "extra sensor": (but(reward=drains, extra_sensors=level(name="gauge", low=-0.5, high=0)), "'gauge'"),
    "infinite": (but(sensors=[gs.VectorSensor(read=lambda: [np.inf], size=1)]), "'state'"),
    "outside": (but(reset=strays), "outside the 8 x 8 arena"),
    "nan": (
        but(reward=divides),
        "position became infinity or NaN, for body 0 of group 'wasp', in a task's `step`",
    ),
    "terms": (but(reward=lambda s, w, ate: {"food": 1} if ate.any() else {}), "'food' comes and goes"),
    "team terms": (but(team_terms=["goal"]), "`team_terms` names 'goal'"),
    "bare term": (but(team_terms="goal"), r"such as \['goal'\]"),
    "idle control": (but(actions={"move": gs.Axis()}), "control 'move' does nothing"),
    "teamless rule": (
        but(reward=lambda s, w, ate: w.touched("agent", "enemy:food")),
        "no body 'food' has a team",
    ),
    "teamless sensor": (but(sensors=[gs.GridSensor(tags=["enemy:wall"])]), "'grid' looks for 'enemy:wall'"),
    "decor": (
        but(
            scene=gs.Scene(bodies=[*Sound.scene.bodies, gs.Box(tag="zone", kind="decor", position=(0, 0))]),
            reward=lambda s, w, ate: w.touched("agent", "zone"),
        ),
        "'zone', which is decor",
    ),
    "script writes": (but(script=aims_in_place), "`script` changed the bodies' position"),
    "mask writes": (but(action_mask=masks_in_place), "`action_mask` changed field 'level'"),
    "sensor writes": (but(sensors=[gs.VectorSensor(read=reads_in_place, size=1)]), "a sensor changed"),
    "empty mask": (
        but(action_mask=lambda s, w: np.zeros((len(w), 1, 9), bool)),
        "forbids every value of 'move'",
    ),
}


@pytest.mark.parametrize(("task", "advice"), MISTAKES.values(), ids=MISTAKES)
def test_a_mistake_is_found_and_explained(task, advice):
    with pytest.raises((TypeError, ValueError), match=advice):
        gs.check_task(task)


def test_an_error_from_numpy_says_what_the_axes_were():
    with pytest.raises(ValueError, match=r"(?s)broadcast.*plays 5 worlds.*1 'agent', 3 'food'"):
        gs.check_task(but(reward=lambda s, w, ate: ate[:, 0] * w.steps))


def test_settings_caches_and_the_worlds_luck_are_no_mistakes():
    class Careful(Sound):
        def __init__(self):
            self.table, self.shape, self.handle = np.arange(3), lambda x: x, (x for x in ())

        @functools.cached_property
        def prices(self):
            return self.table + 1

        def reward(self, world, ate):
            return (ate * self.prices).sum(axis=-1) * world.random("luck", 1) if ate.any() else 0

    assert gs.check_task(Careful) is gs.check_task(Careful()) is None


class Quiet(gs.Game):
    rewards = ("penned",)
    scene = gs.Scene(bodies=[gs.Agent(), gs.Box(tag="pen", kind="decor", position=(0, 0))])
    sensors = (gs.VectorSensor(),)

    def step(self, world):
        pass

    def script(self, world):
        world.agents[0].action["turn"] = 1


def pays_late(self, world):
    if world.steps == 500:
        world.agents[0].add_reward("pened", 1)


def compares(self, world):
    if any(body.tag in ("pen", "agnet") for body in world.agents):
        world.end()


def seeks_decor(self, world):
    if world.agents[0].touched("pen"):
        world.end()


@pytest.mark.parametrize(
    ("step", "error", "message"),
    [
        (pays_late, KeyError, "Did you mean 'penned'"),
        (compares, ValueError, r"line \d+ of `compares` .* 'agnet'. Did you mean 'agent'"),
        (seeks_decor, ValueError, "'pen', which is decor"),
    ],
)
def test_a_games_silent_mistakes_are_found(step, error, message):
    with pytest.raises(error, match=message):
        gs.check_task(type("Faulty", (Quiet,), {"step": step}))


def test_keywords_reach_a_class_or_an_id():
    with pytest.raises(TypeError, match="Did you mean 'food'"):
        gs.check_task("FoodCollector", fod=1)
    with pytest.raises(ValueError, match="count of body 'fruit'"):
        gs.check_task(ROOT / "envs/harvest.py", fruit=-1)
    with pytest.raises(TypeError, match="not an instance"):
        gs.check_task(Sound(), food=1)


@every_task
def test_every_task_that_ships_passes(id, keywords):
    assert gs.check_task(id, **keywords) is None
