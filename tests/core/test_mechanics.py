"""Attaching, freezing, retuning and suspending, through the environments of a Game and of its twin Task."""

import copy
import pickle

import numpy as np
import pytest
from worlds import assert_close, assert_same, begun, made

import gridworld_sensors as gs
from gridworld_sensors.adapters.pettingzoo import parallel_env

SCENE = gs.Scene(
    size=(8, 8),
    bodies=[gs.Agent(count=3), gs.Box(tag="box", size=(1, 0.5), count=3, mass=1, drag=2)],
    world_fields={"fail_at": 0},
)
SENSORS = [gs.BufferSensor(tags=["agent", "box"], capacity=5), gs.RaySensor(tags=["wall"], stack=2)]


class Porters(gs.Game):
    scene, sensors, rewards = SCENE, SENSORS, ["load"]

    def act(self, world):
        for agent in world.agents.all():
            draw = world.random("deed", agent.index)
            if draw < 0.2 and agent.alive:
                agent.attach(agent.nearest("box"))
            elif 0.2 <= draw < 0.3:
                agent.detach()
        for agent in world.agents.all():
            box, draw = world.group("box")[agent.index], world.random("deed", agent.index)
            if 0.3 <= draw < 0.35:
                box.freeze()
            elif 0.35 <= draw < 0.6:
                box.unfreeze()
            elif draw > 0.9:
                box.mass += box.size.x * box.scale
                box.drag, agent.thrust = 3 * draw, agent.thrust + 5

    def step(self, world):
        for agent in world.agents.all():
            box = world.group("box")[agent.index]
            agent.add_reward("load", agent.attached * box.mass + box.frozen + agent.suspended)
            if world.random("out", agent.index) < 0.05:
                agent.suspend(3)
        if world.steps == world["fail_at"]:
            raise RuntimeError("the rules failed")


class PortersTask(gs.Task):
    scene, sensors = SCENE, SENSORS

    def act(self, world, actions):
        agents, boxes, draw = world.agents, world.group("box"), world.random("deed", 3)
        for k in range(3):
            turn = np.arange(3) == k
            world.attach(agents, world.nearest(agents, "box").slot, turn & (draw < 0.2))
            world.detach(agents, turn & (draw >= 0.2) & (draw < 0.3))
        world.freeze(boxes, (draw >= 0.3) & (draw < 0.35))
        world.unfreeze(boxes, (draw >= 0.35) & (draw < 0.6))
        boxes.mass += (draw > 0.9) * boxes.size[..., 0]
        boxes.drag[draw > 0.9] = 3 * draw[draw > 0.9]
        agents.thrust[draw > 0.9] += 5
        return actions

    def step(self, world):
        agents, boxes = world.agents, world.group("box")
        load = agents.attached * boxes.mass + boxes.frozen + agents.suspended
        world.suspend(agents, 3, world.random("out", 3) < 0.05)
        if (world.steps == world["fail_at"]).any():
            raise RuntimeError("the rules failed")
        return gs.Outcome(reward={"load": load})


both = pytest.mark.parametrize("rules", [Porters, PortersTask])
pytestmark = pytest.mark.filterwarnings("error")


def batch(rules, **keywords):
    return made(rules, 4, team=True, max_episode_steps=25, **keywords)


def played(envs, steps=40):
    return [envs.step((np.arange(envs.num_envs) + step // 5) % 9) for step in range(steps)]


def test_a_compiled_game_its_python_and_a_task_play_alike():
    compiled = played(batch(Porters))
    assert_close(compiled, played(batch(Porters, compiled=False)))
    assert_close(compiled, played(batch(PortersTask)))
    assert len({reward for _, rewards, *_ in compiled for reward in rewards}) > 6


@both
def test_threads_copies_and_saved_states_are_exact(rules):
    envs, threaded, other = batch(rules), batch(rules, threads=2), batch(rules)
    assert_same(played(envs, 18), played(threaded, 18))
    state = gs.save_state(envs)
    assert {"mechanics/link", "mechanics/frozen", "mechanics/suspended", "property/mass"} <= state[
        "world"
    ].keys()
    gs.restore_state(other, state)
    twins = [threaded, other, copy.deepcopy(envs), pickle.loads(pickle.dumps(envs))]
    future = played(envs)
    gs.restore_state(envs, state)
    for twin in (*twins, envs):
        assert_same(played(twin), future)


@both
@pytest.mark.parametrize("step", [1, 9])  # in the first, nothing had been used before
def test_a_step_that_fails_is_undone(rules, step):
    envs, twin = batch(rules), batch(rules)
    played(envs, step - 1), played(twin, step - 1)
    envs.world["fail_at"] = step
    with pytest.raises(RuntimeError, match="rules failed"):
        played(envs, 1)
    envs.world["fail_at"] = 0
    assert_same(envs.world.state(), twin.world.state())
    assert_same(played(envs), played(twin))


@both
def test_the_checker_accepts_them(rules):
    assert gs.check_task(rules) is None


class Idle(gs.Task):
    scene, sensors = SCENE, SENSORS

    def step(self, world):
        return gs.Outcome(finished=(np.arange(3) == 1) & (world.steps == world["fail_at"])[:, None])


def test_a_suspended_agent_sees_nothing_is_not_active_and_comes_back_afresh():
    envs = made(Idle, 2, team=True)
    envs.world.attach("agent", "box")
    envs.world.suspend("agent", np.array([3, 0]), np.array([[False, True, False]] * 2))
    place = envs.world.position[0, 1].copy()
    for step in range(1, 5):
        seen, _, terminated, _, info = envs.step(np.ones(6, int))
        assert info["active"].tolist() == [True, step >= 3, True, True, True, True]
        assert not terminated.any()
        assert seen["entities"][1].any() == envs.world.alive[0, 1] == (step >= 3)
        assert np.split(seen["rays"][1], 2)[0].any() == (step == 4)  # the older frame of its stack
    assert (envs.world.position[0, 1] != place).all()
    assert envs.world.agents.attached.tolist() == [[True, False, True], [True] * 3]


def test_a_suspended_agent_sees_nothing_in_any_interface():
    seen = []
    env = made(Idle, policies={"agent_2": lambda each: seen.append(each["entities"].any()) or [0]})
    env.world.suspend("agent", 2)
    assert [env.step(0)[0]["entities"].any() for _ in range(3)] == [False, True, True]
    assert seen == [False, False, True]
    zoo = parallel_env(gs.registration.id_of(Idle))
    zoo.reset(seed=0)
    zoo.world.suspend("agent", np.array([[0, 2, 0]]))
    observations = zoo.step(dict.fromkeys(zoo.agents, 0))[0]
    assert [observations[name]["entities"].any() for name in zoo.agents] == [True, False, True]


def test_an_agent_that_finishes_or_is_removed_while_suspended_stays_out():
    envs = made(Idle, 1, team=True)
    envs.world.suspend("agent", 2)
    envs.world["fail_at"] = 1
    envs.world.remove("agent", np.array([[False, False, True]]))
    played(envs, 1)
    assert envs.world.agents.suspended.tolist() == [[1, 0, 0]]


def test_a_suspended_agent_waits_for_a_free_place():
    corner = ((0, 0), (1.2, 1.2))
    world = begun([gs.Agent(region=corner), gs.Box(tag="lid", position=(0.6, 0.6), alive=False)])
    world.suspend("agent", 1)
    world.respawn("lid", at=(0.6, 0.6))
    for lid in (True, True, False):
        world.alive[0, 1] = lid
        world.advance(np.zeros((1, 1, 2)))
        assert world.alive[0, 0] != lid


def test_sizes_follow_shapes_and_scales():
    shapes = [
        gs.Agent(),
        gs.Box(tag="a", size=(2, 1), angle=1),
        gs.Polygon(tag="b", vertices=[(0, 0), (3, 0), (0, 1)]),
    ]
    world = gs.World(gs.Scene(bodies=shapes), 2).fresh(np.arange(2, dtype=np.uint64))
    world.group("a").scale[1] = 1.5
    assert world.agents.size.tolist() == [[[1, 1]]] * 2
    assert world.group("b").size.tolist() == [[[3, 1]]] * 2
    assert world.group("a").size.tolist() == [[[2, 1]], [[3, 1.5]]]


def removed(body):
    body.remove()
    return body


@pytest.mark.parametrize(
    ("deed", "message"),
    [
        (lambda world, agent: agent.attach(agent), "attached to itself"),
        (lambda world, agent: agent.attach(removed(world.group("box")[0])), "<box 0>: .* removed"),
        (lambda world, agent: agent.attach(world.group("wall")[0]), "static or decor"),
        (lambda world, agent: world.group("wall")[0].freeze(), "static or decor"),
        (lambda world, agent: world.group("box")[0].suspend(1), "no agent"),
        (lambda world, agent: agent.suspend(-1), "-1 steps"),
        (lambda world, agent: setattr(agent, "mass", 0), "mass of <agent 0>"),
        (lambda world, agent: setattr(agent, "drag", np.nan), "drag of <agent 0>"),
        (lambda world, agent: setattr(agent, "friction", 1), "only a game's `reset`"),
    ],
)
def test_a_games_mistake_is_named_and_changes_nothing(deed, message):
    class Mistaken(gs.Game):
        scene, sensors = SCENE, SENSORS

        def step(self, world):
            world.agents[1].attach(world.agents[2])
            deed(world, world.agents[0])

    env = made(Mistaken, compiled=False)
    before = env.world.state()
    with pytest.raises((ValueError, TypeError), match=message):
        env.step(1)
    assert_same(env.world.state(), before)


@pytest.mark.parametrize(
    ("deed", "message"),
    [
        (lambda world: world.attach("agent", [[3, 4, 2]]), "attached to itself"),
        (lambda world: world.attach("agent", [[3, 4, 5]]), "'agent' to body 'box': .* removed"),
        (lambda world: world.attach("agent", [[3, 4, 6]]), "static or decor"),
        (lambda world: world.attach("agent", [[3, 4, 99]]), "slots from -1 to 9"),
        (lambda world: world.attach("agent", "wall"), "1 or 3 bodies"),
        (lambda world: world.freeze("wall"), "static or decor"),
        (lambda world: world.suspend("box", 1), "no agent"),
        (lambda world: world.suspend("agent", np.nan), "steps"),
        (lambda world: setattr(world.agents, "mass", [1, 2, -1]), "mass of body 'agent'"),
    ],
)
def test_a_tasks_mistake_is_named_and_changes_nothing(deed, message):
    world = made(Idle).world
    world.alive[0, 5] = False
    before = world.state()
    with pytest.raises((ValueError, TypeError), match=message):
        deed(world)
    assert_same(world.state(), before)


def test_a_bad_number_that_is_written_into_an_array_undoes_its_step():
    class Lightening(Idle):
        def step(self, world):
            world.agents.mass[:, 1] -= 0.5
            return gs.Outcome()

    env = made(Lightening)
    env.step(0)
    with pytest.raises(ValueError, match="mass of body 'agent'"):
        env.step(0)
    assert env.world.agents.mass.tolist() == [[1, 0.5, 1]]


@pytest.mark.parametrize("links", [{0: 1, 1: 0}, {0: 0}, {0: 6}, {0: 99}])
def test_a_state_with_impossible_attachments_is_refused(links):
    env = made(Idle)
    state = gs.save_state(env)
    state["world"]["mechanics/link"] = np.array([[links.get(slot, -1) + 1 for slot in range(10)]], np.int32)
    with pytest.raises(ValueError, match="damaged: its attachments"):
        gs.restore_state(env, state)
