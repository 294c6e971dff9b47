"""ParallelSensorObservation: on mpe2, on a Pymunk game, and on agents that come and go."""

import copy
import pickle
import runpy
import warnings
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pymunk
import pytest
from games import Odometer
from mpe2 import simple_tag_v4
from pettingzoo import ParallelEnv
from pettingzoo.test import parallel_api_test, parallel_seed_test
from pettingzoo.utils import parallel_to_aec
from worlds import FOOD, ROOT, assert_same

import gridworld_sensors as gs
from gridworld_sensors.adapters.pettingzoo import ParallelSensorObservation, parallel_env

DUEL = runpy.run_path(ROOT / "envs" / "pymunk_duel.py")
TAGS = ["chaser", "runner", "obstacle"]
SENSORS = [
    gs.BufferSensor(tags=TAGS, range=9, capacity=4),
    gs.GridSensor(tags=TAGS, shape=(7, 9), cell_size=0.3, occluders=["obstacle"]),
    gs.RaySensor(tags=TAGS, length=2),
    gs.RenderSensor(shape=(12, 12), extent=2),
    gs.VectorSensor(),
]


def entities(game):
    return [
        gs.Circle(
            tag="obstacle" if not each.movable else "chaser" if each.adversary else "runner",
            position=each.state.p_pos,
            velocity=each.state.p_vel,
            radius=each.size,
        )
        for each in game.world.entities
    ]


def index_of(game, agent):
    return game.possible_agents.index(agent)


def simple_tag(sensors=SENSORS, bodies=entities, **settings):
    game = simple_tag_v4.parallel_env(max_cycles=6, **settings)
    return ParallelSensorObservation(game, sensors, bodies=bodies, observer=index_of)


def sensed(observation):
    return {name: value for name, value in observation.items() if name != "observation"}


def test_each_agent_of_simple_tag_sees_what_it_would_alone_from_one_reading():
    readings = []
    env, bare = simple_tag(bodies=lambda game: readings.append(1) or entities(game)), simple_tag().env
    env.reset(seed=0), bare.reset(seed=0)
    while env.agents:
        actions = {agent: 1 + (row + len(readings) // 3) % 4 for row, agent in enumerate(env.agents)}
        (seen, *results, infos), (own, *expected, _) = env.step(actions), bare.step(actions)
        assert_same(results, expected)
        for row, agent in enumerate(env.possible_agents):
            alone = gs.observe(SENSORS, entities(env.unwrapped), row)
            assert_same(seen[agent], alone | {"observation": own[agent]})
            assert seen[agent] in env.observation_space(agent)
            assert infos[agent] == {"dropped/entities": 1}
    assert len(readings) == 7


def test_a_buffer_agrees_with_simple_tags_own_observation():
    places = gs.encoder(channels=["x", "y"])(lambda seen: seen.position)
    env = simple_tag([gs.BufferSensor(tags=["obstacle"], capacity=2, range=9, encode=places)])
    for seen in env.reset(seed=1)[0].values():
        theirs = sorted(seen["observation"][4:8].reshape(2, 2), key=np.linalg.norm)
        np.testing.assert_allclose(seen["entities"][:, 1:], theirs, atol=1e-6)


@pytest.mark.parametrize("make", [simple_tag, DUEL["parallel_env"]], ids=["mpe2", "pymunk"])
def test_pettingzoos_own_tests_pass(make):
    with warnings.catch_warnings(action="error"):
        parallel_api_test(make(), num_cycles=200)
    parallel_seed_test(make, num_cycles=10)
    turns = parallel_to_aec(make())
    turns.reset(seed=0)
    assert turns.last()[0] in turns.observation_space(turns.agent_selection)


@pytest.mark.parametrize("compound", [False, True])
def test_robots_of_several_shapes_see_what_they_would_alone_until_the_last_is_out(compound):
    def bodies(game):
        return gs.from_pymunk(game.space, lambda s: "robot", team=lambda s: s.body.team, compound=compound)

    tags = DUEL["SEEN"]
    sensors = [*DUEL["SENSORS"].values(), gs.VectorSensor(), gs.RenderSensor(shape=(12, 12), extent=200)]
    sensors.append(gs.BufferSensor(name="unhidden", tags=tags, occluders=["robot"], range=400))
    env = ParallelSensorObservation(DUEL["SumoGame"](), sensors, bodies=bodies, observer=DUEL["observer"])
    env.reset(seed=0)
    game, fallen = env.unwrapped, 0
    while len(env.agents) > 2:
        before = {agent: tuple(robot.position) for agent, robot in game.robots.items()}
        seen = env.step(dict.fromkeys(env.agents, 1))[0]
        for agent in seen:
            if agent in game.robots:
                assert_same(
                    sensed(seen[agent]), gs.observe(sensors, bodies(game), DUEL["observer"](game, agent))
                )
            else:
                fallen += 1
                assert env.views[agent].position[0].tolist() == list(before[agent])
                assert seen[agent]["entities"][:, 0].sum() == min(3, len(game.robots) * (2 - compound))
    assert fallen >= 2


class Party(ParallelEnv):
    """Guests come and go by a list for each step. Each stands at x = the step, y = its number."""

    metadata, render_mode = {}, None

    def __init__(self, *present, announced=True):
        self.present, self.space = present, gym.spaces.Discrete(9)
        if announced:
            self.possible_agents = sorted({guest for guests in present for guest in guests})

    def observation_space(self, agent):
        return self.space

    action_space = observation_space

    def reset(self, seed=None, options=None):
        self.steps, self.agents = 0, list(self.present[0])
        return dict.fromkeys(self.agents, 0), {agent: {} for agent in self.agents}

    def step(self, actions):
        self.steps += 1
        told, self.agents = sorted({*self.agents, *self.present[self.steps]}), list(self.present[self.steps])
        gone = {agent: agent not in self.agents for agent in told}
        seen = dict.fromkeys(told, self.steps) | {"common": "news"}
        return seen, dict.fromkeys(told, 0), gone, dict.fromkeys(told, False), {a: {"own": 1} for a in told}

    def bodies(self):
        return [gs.Circle(tag=str(guest), position=(self.steps, guest), radius=0.2) for guest in self.agents]


def whereabouts(view):
    return 10 * view.position[:, 1] + view.position[:, 0]


def party(announced=True, **settings):
    sensors = [
        gs.VectorSensor(size=1, read=whereabouts, stack=3),
        Odometer(),
        gs.BufferSensor(tags=list("1234")),
    ]
    game = Party([2, 1], [1, 2, 3], [3, 1], [4, 3], [], announced=announced)
    return ParallelSensorObservation(game, sensors, **{"bodies": Party.bodies} | settings)


@pytest.mark.parametrize("observer", [None, lambda game, agent: game.agents.index(agent)])
@pytest.mark.parametrize("announced", [True, False])
def test_agents_come_and_go_each_with_its_own_stack_and_memory(announced, observer):
    env = party(announced, observer=observer)
    for _ in range(2):
        steps = [env.reset()[0]] + [env.step({})[0] for _ in range(4)]
        assert [step.pop("common", None) for step in steps] == [None] + ["news"] * 4
        assert [{agent: seen["state"].tolist() for agent, seen in step.items()} for step in steps] == [
            {1: [0, 0, 10], 2: [0, 0, 20]},
            {1: [0, 10, 11], 2: [0, 20, 21], 3: [0, 0, 31]},
            {1: [10, 11, 12], 2: [20, 21, 21], 3: [0, 31, 32]},
            {1: [11, 12, 12], 3: [31, 32, 33], 4: [0, 0, 43]},
            {3: [32, 33, 33], 4: [0, 43, 43]},
        ]
        assert {agent: seen["odometer"].item() for agent, seen in steps[3].items()} == {1: 5, 3: 6, 4: 3}
        # Those who have left see those who stay, and nobody sees them.
        assert {agent: seen["entities"][:, 0].sum() for agent, seen in steps[3].items()} == {1: 2, 3: 1, 4: 1}
        assert all(seen in env.observation_space(agent) for step in steps for agent, seen in step.items())


def test_a_peek_and_the_views_advance_nothing():
    env, twin = party(), party()
    assert env.views == {}
    env.reset(), twin.reset()
    for _ in range(4):
        result = env.step({})
        assert_same(env.peek(), {agent: sensed(result[0][agent]) for agent in env.views})
        assert {a: whereabouts(view).item() for a, view in env.views.items()} == {
            agent: result[0][agent]["state"][-1] for agent in result[1]
        }
        assert_same(result, twin.step({}))


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_continues_identically(clone):
    """This module cannot be imported by name, so the game is one of ours."""
    camera = gs.RenderSensor(name="screen", shape=(8, 8), source="frame", stack=3)
    env = ParallelSensorObservation(
        parallel_env(FOOD, agents=2, sensors=["state"], render_mode="rgb_array"), [camera]
    )
    env.reset(seed=0)
    env.step(env.scripted_action())
    twin = clone(env)
    assert_same(twin.step(twin.scripted_action()), env.step(env.scripted_action()))
    assert list(twin.sensors["agent_1"]) == list(twin.observation_spaces["agent_1"]) == ["screen", "state"]


def test_a_copy_remembers_where_an_agent_last_was():
    env = party(keep_observation=False)
    env.reset(), env.step({})
    twin = copy.deepcopy(env)
    assert_same([twin.step({}) for _ in range(3)], [env.step({}) for _ in range(3)])
    assert list(env.observation_space(1)) == ["entities", "odometer", "state"]


def test_a_tag_that_no_body_had_warns_when_the_last_agent_finishes():
    env = ParallelSensorObservation(Party([1, 2], [2], []), [gs.GridSensor(tags=["22"])], bodies=Party.bodies)
    with warnings.catch_warnings(action="error"):
        env.reset(), env.step({})
    with pytest.warns(UserWarning, match="reads tag '22'.* nearest that one had is '2'"):
        env.step({})


def test_an_error_in_observer_is_not_taken_for_a_body_that_has_gone():
    env = ParallelSensorObservation(
        simple_tag_v4.parallel_env(max_cycles=1),
        SENSORS,
        bodies=entities,
        observer=lambda game, agent: game.agents.index(agent),  # empty once the time is up
    )
    env.reset()
    with pytest.raises(ValueError, match="not in list"):
        env.step(dict.fromkeys(env.agents, 0))


def test_bad_input_is_named():
    for wrong in (simple_tag_v4.env(), gym.make("CartPole-v1")):
        with pytest.raises(TypeError, match=r"wraps a pettingzoo\.ParallelEnv"):
            ParallelSensorObservation(wrong, SENSORS, bodies=entities)
    with pytest.raises(TypeError, match="ParallelSensorObservation"):
        gs.SensorObservation(simple_tag_v4.parallel_env(), SENSORS)
    with pytest.raises(TypeError, match="observer must be a function of the environment and an agent"):
        party(observer=0)
    with pytest.raises(ValueError, match="give ParallelSensorObservation a `bodies` function"):
        party(bodies=None)
    with pytest.raises(ValueError, match="duplicate name 'observation'"):
        simple_tag([replace(SENSORS[0], name="observation")])
    with pytest.raises(gym.error.ResetNeeded):
        party().step({})
    with pytest.raises(ValueError, match="the observer of agent 2 is missing: `observer` gave None"):
        party(observer=lambda game, agent: None).reset()


class Respawns(Party):
    """Guest 2 is out in step 1, in one of several ways, and plays again from step 2."""

    def __init__(self, how, others):
        super().__init__([*others, 2])
        self.how, self.others = how, others

    def step(self, actions):
        self.steps += 1
        out, everyone = self.steps == 1, self.present[0]
        self.agents = self.others if out and self.how != "stays listed" else everyone
        told = self.others if out and self.how == "unannounced" else everyone
        ends, never = {guest: out and guest == 2 for guest in told}, dict.fromkeys(told, False)
        flags = {"truncated": (never, ends), "unflagged": (never, never)}.get(self.how, (ends, never))
        return dict.fromkeys(told, 0), dict.fromkeys(told, 0), *flags, {guest: {} for guest in told}


@pytest.mark.parametrize("others", [[], [1]])
@pytest.mark.parametrize("how", ["terminated", "truncated", "stays listed", "unflagged", "unannounced"])
def test_an_agent_that_rejoins_starts_afresh(how, others):
    sensors = [gs.VectorSensor(size=1, read=whereabouts, stack=3), Odometer()]
    env = ParallelSensorObservation(Respawns(how, others), sensors, bodies=Party.bodies)
    first = env.reset()[0][2]["odometer"].item()
    env.step({})
    for each in (copy.deepcopy(env), env):
        seen = each.step({})[0]
        assert seen[2]["state"].tolist() == [0, 0, 22]
        assert seen[2]["odometer"].item() == first + 2  # it counts from where its life began
        assert [seen[guest]["state"].tolist() for guest in others] == [[10, 11, 12]] * len(others)
        assert each.step({})[0][2]["state"].tolist() == [0, 22, 23]


@pytest.mark.parametrize("compound", [False, True])
def test_in_a_crowd_of_bodies_with_several_shapes_each_sees_what_it_would_alone(compound):
    """There are enough for the sensors to hash them, and the shapes are far from their bodies' origins."""
    space, rng = pymunk.Space(), np.random.default_rng(0)
    for _ in range(100):
        body = pymunk.Body(1, 1)
        body.position, body.angle = tuple(rng.uniform(0, 150, 2)), rng.uniform(0, 6)
        space.add(body, *(pymunk.Circle(body, 0.5, tuple(rng.uniform(-4, 4, 2))) for _ in range(3)))
    bodies = gs.from_pymunk(space, lambda shape: "robot", compound=compound)
    sensors = [gs.BufferSensor(tags=["robot"], range=9), gs.RaySensor(tags=["robot"], length=9)]
    sensors.append(gs.BufferSensor(name="unhidden", tags=["robot"], occluders=["robot"], range=9))
    env = ParallelSensorObservation(
        Party(range(100)), sensors, bodies=lambda game: bodies, observer=lambda game, agent: 3 * agent
    )
    seen = env.reset()[0]
    for agent in env.agents:
        assert_same(sensed(seen[agent]), gs.observe(sensors, bodies, 3 * agent))
    if compound:
        origins = np.array([body.position for body in space.bodies])
        near = (np.linalg.norm(origins[:, None] - origins, axis=-1) <= 9).sum(axis=1) - 1
        assert [seen[agent]["entities"][:, 0].sum() for agent in env.agents] == near.tolist()
        apart = gs.from_pymunk(space, lambda shape: "robot")
        for agent in env.agents:
            assert_same(seen[agent]["rays"], gs.observe(sensors[1:2], apart, 3 * agent)["rays"])


def test_an_agent_whose_body_has_gone_is_in_its_own_picture_alone():
    camera, colors = gs.RenderSensor(shape=(40, 40), extent=8), {"1": "red", "2": "lime", "3": "blue"}
    env = ParallelSensorObservation(Party([1, 2, 3], [3]), [camera], bodies=Party.bodies, colors=colors)
    env.reset()
    pictures = {agent: seen["camera"] for agent, seen in env.step({})[0].items() if agent != "common"}
    shown = {agent: (picture == 255).any(axis=(0, 1)).tolist() for agent, picture in pictures.items()}
    assert shown == {1: [True, False, True], 2: [False, True, True], 3: [False, False, True]}
