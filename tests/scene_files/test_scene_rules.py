import gymnasium as gym
import numpy as np
import pytest
from worlds import ROOT

from gridworld_sensors.compiling import programs
from gridworld_sensors.scene_files import SceneTask

ID = "gridworld_sensors:GridworldSensors/Scene-v0"
FORWARD = 1


def corridor(drawing, touch, top="", thing='shape = "circle"'):
    """An agent that faces right, and things at each o."""
    return f"""format = 1\n{top}\nmap = '''\n{drawing}\n'''
        bodies = [
            {{ shape = "agent", symbol = "A", angle = {-np.pi / 2} }},
            {{ {thing}, tag = "thing", symbol = "o" }},
        ]
        sensors = ["state"]
        [touch]\n{touch}"""


def drive(path, steps=30):
    """Full thrust until the episode ends: the environment, the rewards, and the last step's result."""
    env, rewards = gym.make(ID, path=path).unwrapped, []
    env.reset(seed=0)
    for _ in range(steps):
        result = env.step(FORWARD)
        rewards.append(result[1])
        if result[2] or result[3]:
            break
    return env, np.array(rewards), result


def test_short_rows_end_in_floor(saved):
    ragged, clean = (
        SceneTask(saved(corridor(rows, ""))) for rows in ("A#\n.\n\n..o#", "A#..\n....\n....\n..o#")
    )
    assert ragged.scene == clean.scene


def test_removed_bodies_pay_once_and_the_last_ends_the_episode(saved):
    env, rewards, last = drive(saved(corridor("Ao.o..", 'thing = {reward = 2, remove = true, end = "last"}')))
    assert rewards[rewards != 0].tolist() == [2, 2]
    assert (last[1:4], last[4]["reward/thing"]) == ((2, True, False), 2)
    assert not env.world.group("thing").alive.any()


def test_a_respawned_body_reappears_elsewhere(saved):
    env, rewards, _ = drive(
        saved(corridor("Ao....\n......", "thing = {reward = 1, respawn = true}")), steps=5
    )
    assert rewards.sum() == 1
    assert env.world.group("thing").alive.all()
    assert env.world.group("thing").position[0, 0].tolist() != [-3, 1]


def test_bodies_that_stay_pay_once_a_step_however_many_are_touched(saved):
    lava = 'shape = "box", kind = "trigger"'
    _, rewards, _ = drive(saved(corridor("Aooo....", "thing = {reward = -1}", thing=lava)))
    assert set(rewards) == {0, -1}
    assert rewards.sum() < -8


def test_bodies_that_respawn_in_one_step_all_leave_before_any_is_placed(saved):
    """The region holds one seed, and the second lies in it. The first finds room only once that has gone."""
    seed = "shape = 'circle', tag = 'seed', radius = 0.3, clearance = 0, region = [[0.5, -0.3], [1.1, 0.3]]"
    text = f"""format = 1
        bodies = [
            {{ shape = "agent", position = [0, 0], radius = 0.4, thrust = 0 }},
            {{ {seed}, position = [-0.5, 0] }},
            {{ {seed}, position = [0.6, 0] }},
        ]
        touch.seed = {{ reward = 1, respawn = true }}"""
    env, rewards, _ = drive(saved(text), steps=1)
    assert rewards.tolist() == [2]
    assert env.world.group("seed").alive.tolist() == [[True, False]]


@pytest.mark.filterwarnings("error")
def test_a_new_file_compiles_nothing(saved):
    def play(path):
        env = gym.make(ID, path=path, sensors=["state"]).unwrapped
        env.reset(seed=0)
        env.step(env.scripted_action())
        return set(programs._ENTRIES)

    known = play(ROOT / "envs/maze.toml")
    assert play(ROOT / "tests/fixtures/scene.toml") == known
    assert play(ROOT / "envs/orchard.toml") == known
    assert play(saved("format = 1\nbodies = [{shape = 'agent', tag = 'ant', fields = {load = 1}}]")) == known


def test_a_touch_can_end_the_episode(saved):
    _, rewards, last = drive(saved(corridor("A.o.o", "thing = {end = true}")))
    assert len(rewards) < 10
    assert last[2:4] == (True, False)


def test_the_files_step_limit_truncates_and_steps_can_cost(saved):
    _, rewards, last = drive(saved(corridor("Ao", "", top="max_episode_steps = 7\nstep_reward = -0.5")))
    assert rewards.tolist() == [-0.5] * 7
    assert last[2:4] == (False, True)


def test_a_count_draws_distinct_tiles_and_scattered_bodies_keep_clear(saved):
    envs = gym.make_vec(
        ID,
        200,
        path=saved(
            "format = 1\nmap = 'AAAA'\nbodies = [{shape='agent', symbol='A', count=2},"
            "{shape='circle', tag='seed', radius=0.2, count=3}]"
        ),
        sensors=["state"],
    )
    envs.reset(seed=0)
    pairs = {tuple(row) for row in envs.world.agents.position[..., 0].tolist()}
    assert pairs == {(a, b) for a in (-3, -1, 1, 3) for b in (-3, -1, 1, 3) if a != b}
    assert envs.world.alive.all()
    assert np.linalg.norm(envs.world.offsets("agent", "seed"), axis=-1).min() > 0.7


def test_sensors_default_to_the_usual_four_or_are_picked_by_name(saved):
    text = corridor("A#\n.o", "")
    env = gym.make(ID, path=saved(text.replace('sensors = ["state"]', ""))).unwrapped
    assert list(env.sensors) == ["camera", "entities", "grid", "state"]
    assert (env.sensors["grid"].tags, env.sensors["entities"].tags) == (("thing", "wall"), ("thing",))
    assert list(gym.make(ID, path=saved(text)).observation_space) == ["state"]
    empty = gym.make(ID, path=saved("format = 1\nwalls = false\nbodies = [{shape = 'agent'}]"))
    assert list(empty.reset(seed=0)[0]) == ["camera", "state"]
    assert empty.unwrapped.scripted_action() == 0


def scripted_returns(path, worlds=16, **keywords):
    """The return of each world's first episode, and whether it terminated."""
    envs = gym.make_vec(ID, worlds, path=path, sensors=["state"], **keywords)
    envs.reset(seed=0)
    total, playing, finished = np.zeros(worlds), np.ones(worlds, bool), np.zeros(worlds, bool)
    while playing.any():
        _, reward, terminated, truncated, _ = envs.step(envs.scripted_action())
        total += reward * playing
        finished |= terminated & playing
        playing &= ~(terminated | truncated)
    return total, finished


@pytest.mark.parametrize("continuous", [False, True])
def test_the_script_finds_its_way_round_walls_and_lava(continuous):
    assert scripted_returns(ROOT / "envs/maze.toml", continuous=continuous)[1].all()
    assert (scripted_returns(ROOT / "envs/lava.toml", continuous=continuous)[0] == 6).all()


def test_the_script_takes_prizes_before_the_exit(saved):
    text = corridor(
        "o.A.E", "thing = {reward = 1, remove = true}\nexit = {end = true}", "step_reward = -1e-3"
    )
    text = text.replace("bodies = [", "bodies = [{shape = 'circle', tag = 'exit', symbol = 'E'},")
    total, finished = scripted_returns(saved(text), 1)
    assert finished.all()
    assert total > 0.9


def test_the_script_crosses_a_hazard_only_where_there_is_no_way_round(saved):
    def earned(drawing):
        lava, table = (
            'shape = "box", kind = "trigger"',
            "thing = {reward = -0.1}\nexit = {reward = 9, end = true}",
        )
        text = corridor(drawing, table, thing=lava)
        text = text.replace("bodies = [", "bodies = [{shape = 'circle', tag = 'exit', symbol = 'E'},")
        return scripted_returns(saved(text), 1)[0].item()

    assert earned("A.o.E\n.....") == 9
    assert 7 < earned("A.o.E\n..o..") < 9


def test_rays_can_be_picked_by_name_as_in_the_tasks(saved):
    observation, _ = gym.make(ID, path=saved(corridor("Ao", "")), sensors=["rays"]).reset(seed=0)
    assert observation["rays"][:4].tolist() == [1, 0, 0, pytest.approx(1.5 / 20)]


def test_a_list_written_in_both_ways_is_explained(saved):
    with pytest.raises(ValueError, match=r"either `bodies = "):
        SceneTask(saved(corridor("Ao", '[[bodies]]\nshape = "box"')))
