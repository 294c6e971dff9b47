"""What a hook may say. Each probe runs compiled and as Python, and must do the same in both."""

import dataclasses
import enum
import functools
import math
import random
import traceback
import warnings
from math import sqrt
from typing import NamedTuple

import numpy as np
import pytest
from numba.core.interpreter import Interpreter
from worlds import assert_same

import gridworld_sensors as gs
from gridworld_sensors.adapters.env import TaskEnv

UP, FOES, TABLE = gs.Vector(0, 1), ("enemy:ship", "wall"), np.arange(4.0)
PRICES, MIXED = {"ship": 1, "wall": 2.5}, {"count": 2, "tag": "wall"}
SINGLE = np.array([0.1], np.float32)
ROWS, LONG = [[1, 2], [3, 4.5]], list(range(100))


class Mood(enum.IntEnum):
    CALM, ANGRY = 0, 1


class Weapon(NamedTuple):
    damage: int
    reach: float


@dataclasses.dataclass
class Tuning:
    gain: float = 1.5

    def twice(self):
        return 2 * self.gain


def hurt(body, field, by=1):
    body[field] -= by


def scaled(x, *, by=1, plus=0):
    return x * by + plus


def gap(body, tag):
    return (body.nearest(tag).position - body.position).length()


def factorial(n):
    return n * factorial(n - 1) if n else 1


class Base(gs.Game):
    actions = {"forward": gs.Axis(), "fire": gs.Button(), "gear": gs.Choice(["low", "high"])}
    parameters = {"speed": 5.0}
    rewards = ["out"]
    info = {"note": 0}
    scene = gs.Scene(
        body_fields={
            "health": 3,
            "fuel": 1.0,
            "small": np.uint8(0),
            "single": np.float32(0.1),
            "trail": np.zeros(2),
        },
        world_fields={"board": np.zeros((2, 2), int), "on": False, "cell": (1, 2)},
        bodies=[
            gs.Agent(tag="ship", team=0, count=2),
            gs.Agent(tag="ship", team=1, count=2),
            gs.Circle(tag="shot", count=2, alive=False),
            gs.Circle(tag="épée", count=2),
        ],
    )
    sensors = [gs.VectorSensor()]

    def bonus(self, x):
        return x + self.reach

    def step(self, world):
        world.agents[0].add_reward("out", self.probe(world, world.agents[0]))


class Probes(Base):
    reach, prey, home, kinds, count = 8.0, "wall", gs.Vector(1, 2), ["ship", "wall"], 0
    tuning, weapon, weights = Tuning(), Weapon(2, 0.5), np.array([1.0, 2.0])

    @property
    def double(self):
        return 2 * self.reach

    @staticmethod
    def half(x):
        return x / 2

    def bonus(self, x):
        return 2 * super().bonus(x)

    def far(self, body, tag, scale=1.0):
        return gap(body, tag) * scale > self.reach

    def same_fields(self, world, ship):
        hurt(ship, "health")
        hurt(ship, "fuel", by=0.25)
        for key in ("health", "fuel"):
            ship[key] += 1
        ship["trail"][1], world["board"][0, 1], world["on"], ship.info["note"] = 2.5, 7, True, 4
        world.agents[1]["trail"] = (1, 2.5)
        return TABLE[ship["health"]] + ship.action["fire"] + ship.action["gear"] + world["speed"]

    def same_tuple_field_keeps_its_value(self, world, ship):
        old = world["cell"]
        world["cell"] = old[0] + 1, old[1]
        return 1 / (world["cell"][0] - old[0]) / (world["cell"] == (old[0] + 1, 2))

    def same_settings(self, world, ship):
        far = self.far(ship, "wall") + self.far(ship, tag=self.prey, scale=9.0) + gap(ship, self.kinds[1])
        own = self.double + self.half(3) + self.bonus(1) + self.tuning.twice() + self.weapon.reach
        return far + own + self.home.y + self.weights[1] + scaled(2, by=3) + scaled(2) + Mood.ANGRY

    def same_tags(self, world, ship):
        total = gap(ship, "wall" if world["speed"] > 1 else "ship") + gap(ship, FOES[ship["health"] % 2])
        for tag in ("épée", "wall"):
            total += len(world.group(tag)) + world.random(tag, 1)
        for tag, value in (("ship", 1), ("wall", -0.5)):
            total += value * gap(ship, tag)
        return total + gap(ship, ["épée", "enemy:ship"]) + gap(ship, FOES) + gap(ship, world.agents)

    def same_constants(self, world, ship):
        total = (
            PRICES["wall"]
            + PRICES.get("shot", 7)
            + ("ship" in PRICES)
            + len(PRICES)
            + gap(ship, MIXED["tag"])
        )
        for tag, price in PRICES.items():
            total += price * gap(ship, tag)
        for tag in PRICES:
            total += PRICES[tag]
        for k in range(MIXED["count"]):
            total += ROWS[k][1] + LONG[50 + k]
        return total + PRICES[ship.tag] + sqrt(4) + math.dist(UP, (3, 5)) + math.pi

    def same_comprehensions(self, world, ship):
        healths = [each["health"] + k for k, each in enumerate(world.agents) if each is not ship]
        found = any(each.team == 1 for each in world.agents) + all(h > 4 for h in healths)
        pairs = sum(1 for a in world.agents for b in world.agents if a.team < b.team)
        return (
            sum(healths) + found + pairs + min(each.position.x for each in world.agents) + np.zeros(4).sum()
        )

    def same_writes_beside_a_comprehension(self, world, ship):
        def feed(body):
            body["fuel"] = 5.0

        for each in world.agents:
            each["health"], each.info["note"], each["trail"][0] = 9, 2, 1.5
        feed(world.agents[1])
        world["board"][1, 1] = 3
        return len([each.slot for each in world.agents])

    def same_identity(self, world, ship):
        shot, foe, best = world.emit("shot", source=ship, speed=2), ship.nearest("enemy:ship"), None
        for each in world.agents:
            if best is None or each.position.x > best.position.x:
                best = each
        facts = (
            *(shot.owner is ship, ship is shot.owner, foe is ship, foe is not ship, ship.owner is ship),
            *(shot.owner == ship, foe != ship, ship.owner == ship.owner, foe is ship.nearest("enemy:ship")),
            *(bool(foe), not ship.owner, foe in (ship, world.agents[2])),
            *(bool(ship.touching("shot")), not world.group("shot"), not ship.nearby("ship", 99)),
        )
        return sum([fact * 2**k for k, fact in enumerate(facts)]) + best.position.x

    def same_vectors(self, world, ship):
        ship.velocity += gs.Vector(1, 0)
        ship.velocity *= 2
        ship.velocity -= (0.5, 1)
        ship.position = (1, 2.5)
        x, y = (2 * ship.position - UP / 4 + self.home).rotated(0.3).normalized()
        target = ship.position if x > 5 else (3, 4)
        equal = ship.position == (1, 2.5)
        return x + y + (target - UP).cross((1, 1)) + (-ship.position)[1] + equal + ship.offset((0, 0)).x

    def same_verbs(self, world, ship):
        world.spawn("shot", at=ship.position + UP.rotated(ship.angle)).retag("épée")
        world.group("épée")[-1].respawn()
        world.agents[3].finish()
        body, distance = ship.raycast(ignore="ship")
        near = [each.slot for each in ship.nearby("épée", 10)]
        ship.color = (1, 2, 3)
        return (
            distance + body.index + sum(near) + world.agents.count_alive() + ship.raycast(length=0.1).distance
        )

    def same_sight(self, world, ship):
        foe, total = ship.nearest("enemy:ship"), 0
        for other in world.agents:
            total = 3 * total + ship.sees(other, occluders=["ship", "wall"], fov=4, range=15)
            total += other.sees(ship, occluders=FOES) + other.sees("épée", occluders="wall", fov=1.0)
        return total + ship.sees(foe) + ship.sees(world.group("shot")) + ship.sees(ship.nearest("shot"))

    def same_keys(self, world, ship):
        near = min(world.group("épée"), key=lambda each: (each.position - ship.position).length())
        last = max([each for each in world.agents if each.team != ship.team], key=lambda each: each.team)
        none = min(world.group("shot"), key=lambda each: each.slot, default=None)
        tag = max(("ship", "wall"), key=lambda tag: gap(ship, tag))
        return (
            near.slot + 10 * last.slot + 100 * (none is None) + gap(ship, tag) + min((3, -5), key=self.half)
        )

    def same_index_of_a_name(self, world, ship):
        return self.kinds.index("wall") + FOES.index(FOES[ship["health"] % 2]) + ship.index + self.count

    def same_sets(self, world, ship):
        taken = {(each.team, each.slot % 2) for each in world.agents} | {(ship.team, ship.slot + 5)}
        return len(taken) + 10 * ((1, 0) in taken) + 100 * ((2, 0) not in taken) + sorted({3, ship.slot})[1]

    def slow_order_of_a_set(self, world, ship):
        return [slot for slot in {8 * each.slot + 1 for each in world.agents}][2]  # noqa: C416

    def slow_list_of_a_set(self, world, ship):
        return list({8 * each.slot + 1 for each in world.agents})[2]

    def same_narrow_numbers(self, world, ship):
        other, pixels = world.agents[1], np.array([1, 9], np.uint8)
        other["small"], ship.color = 5, (1, 2, 7)
        red, _, blue = ship.color
        less = (ship["small"] - other["small"] < 0) + (red - blue < 0) + (int(pixels[0]) - int(pixels[1]) < 0)
        return (
            less + ship["single"] * ship["single"] + float(SINGLE[0]) * float(SINGLE[0]) * (float("inf") > 0)
        )

    def same_walrus(self, world, ship):
        total = 0.0
        if ship.alive and (foe := ship.nearest("enemy:ship")) is not None:
            total += foe.position.x
        if ship.alive and (shot := world.emit("shot", source=ship)):
            total += shot.slot
        return total

    def raises_least_of_nothing(self, world, ship):
        return min(world.group("shot"), key=lambda each: each.slot).slot

    def raises_fov(self, world, ship):
        return ship.sees("ship", fov=90)

    def raises_key(self, world, ship):
        return ship["helth"]

    def raises_term(self, world, ship):
        return ship.add_reward("oot", 1) or 0

    def raises_tag(self, world, ship):
        return ship.touched("enemy:shoot")

    def raises_index(self, world, ship):
        return world.agents[4].alive

    def raises_array_index(self, world, ship):
        return TABLE[ship["health"] + 1]

    def raises_fraction(self, world, ship):
        ship["health"] -= 0.5
        return 0

    def raises_fraction_in_array(self, world, ship):
        world["board"][0, 0] = 0.5
        return 0

    def raises_overflow(self, world, ship):
        ship["small"] -= 1
        return 0

    def raises_none(self, world, ship):
        return ship.nearest("shot").position.x

    def raises_division(self, world, ship):
        return (UP / ship.action["forward"]).x

    def raises_root(self, world, ship):
        return math.sqrt(-world["speed"]) > 0

    def raises_nan(self, world, ship):
        ship.velocity = (math.nan, 0)
        return 0

    def raises_no_agent(self, world, ship):
        return world.group("wall")[0].action["fire"]

    def raises_unbound(self, world, ship):
        if not ship.alive:
            x = 5
        return x

    def raises_setting(self, world, ship):
        self.count += 1
        return 0

    def raises_list_setting(self, world, ship):
        self.kinds.append("shot")
        return 0

    def slow_power(self, world, ship):
        return 2 ** -ship["health"]

    def slow_getattr(self, world, ship):
        return getattr(self, "count", 5)

    def slow_recursion(self, world, ship):
        return factorial(3)

    def slow_random(self, world, ship):
        return random.Random(0).random()

    def slow_except(self, world, ship):
        try:
            return ship["helth"]
        except Exception:
            return 3


def probed(name, compiled):
    env = TaskEnv(type("Probe", (Probes,), {"probe": getattr(Probes, name)}), compiled=compiled)
    env.reset(seed=0)
    return env


def named(prefix):
    return pytest.mark.parametrize("name", [name for name in vars(Probes) if name.startswith(prefix)])


@named("same_")
@pytest.mark.filterwarnings("error")
def test_it_compiles_and_does_what_python_does(name):
    if name == "same_sets" and not hasattr(Interpreter, "op_SET_ADD"):
        pytest.skip("this Numba has no set comprehensions")
    ours, pythons = probed(name, True), probed(name, False)
    assert_same(ours.step([0, 1, 1]), pythons.step([0, 1, 1]))
    assert_same(gs.save_state(ours), gs.save_state(pythons))


@named("raises_")
@pytest.mark.filterwarnings("ignore:Numba cannot compile")
def test_a_mistake_is_pythons_own_error_at_its_line_and_moves_nothing(name):
    errors = []
    for env in probed(name, True), probed(name, False):
        before = gs.save_state(env)
        with pytest.raises(Exception) as caught:  # noqa: PT011
            env.step([0, 0, 0])
        assert_same(gs.save_state(env), before)
        assert name in [frame.name for frame in traceback.extract_tb(caught.tb)]
        assert "numba" not in "".join(traceback.format_exception(caught.value)).lower()
        errors.append(repr(caught.value))
    assert errors[0] == errors[1]


@pytest.mark.parametrize("name", ["raises_key", "raises_term", "raises_tag"])
@pytest.mark.filterwarnings("error")
def test_a_misspelt_name_gets_its_own_error_and_no_notice(name):
    with pytest.raises((KeyError, ValueError), match="Did you mean"):
        probed(name, True).step([0, 0, 0])


def test_a_hook_that_is_itself_beyond_numba_runs_as_python():
    env = TaskEnv(
        type("Probe", (Probes,), {"step": functools.partialmethod(Base.step), "probe": lambda *_: 2})
    )
    env.reset(seed=0)
    with pytest.warns(UserWarning, match="runs as Python"):
        assert env.step([0, 0, 0])[1] == 2


@named("slow_")
def test_what_cannot_be_compiled_runs_as_python_after_one_notice(name):
    ours, pythons = probed(name, True), probed(name, False)
    with warnings.catch_warnings(record=True, action="always") as notices:
        for _ in range(2):
            assert_same(ours.step([0, 0, 0]), pythons.step([0, 0, 0]))
    [notice] = notices
    assert (notice.filename, "`Base.step` runs as Python" in str(notice.message)) == (__file__, True)
