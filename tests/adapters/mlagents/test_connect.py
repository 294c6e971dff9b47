"""`connect` against a scripted server, for what the stock client would never send or takes long to reach."""

import re
import struct
from types import SimpleNamespace
from uuid import UUID

import gymnasium as gym
import numpy as np
import pytest
from worlds import every_task

import gridworld_sensors as gs
from gridworld_sensors.adapters.mlagents import connect
from gridworld_sensors.adapters.mlagents.connection import address
from gridworld_sensors.cli import main

HUNTER, PREY = "hunter?team=0", "prey?team=1"
RESET, QUIT = 1, 2


def parameters(**values):
    """A number is a constant, and a pair is a uniform sampler."""
    data = b""
    for key, value in values.items():
        body = struct.pack("<3i2f", 1, 7, 0, *value) if np.ndim(value) else struct.pack("<if", 0, value)
        payload = struct.pack("<i", len(key)) + key.encode() + body
        data += (
            UUID("534c891e-810f-11ea-a9d0-822485860400").bytes_le + struct.pack("<i", len(payload)) + payload
        )
    return data


def reset(**values):
    return {"command": RESET, "side_channel": parameters(**values)}


def reply(actions, **values):
    behaviours = [{"key": name, "value": {"actions": batch}} for name, batch in actions.items()]
    return {"behaviours": behaviours, "side_channel": parameters(**values)}


def agents(step, name):
    return [agent for entry in step.behaviours if entry.key == name for agent in entry.value.agents]


def act(step, choose=lambda agent: 0, **values):
    waiting = {e.key: [agent for agent in e.value.agents if not agent.done] for e in step.behaviours}
    return reply(
        {name: [{"discrete": np.ravel(choose(a))} for a in batch] for name, batch in waiting.items()},
        **values,
    )


def floats(agent, sensor="state"):
    (observation,) = (each for each in agent.observations if each.name == sensor)
    return np.frombuffer(observation.floats.packed, "<f4").tolist()


def idle(steps, branches=1, **values):
    step = yield reset(**values)
    for _ in range(steps):
        step = yield act(step, lambda _: [0] * branches)


def episodes(server):
    """Each finished episode of the prey: the number of its first message, and its records."""
    running, finished = {}, []
    for number, message in enumerate(server.heard):
        for agent in agents(message.output.step, PREY):
            running.setdefault(agent.id, SimpleNamespace(start=number, records=[])).records.append(agent)
            if agent.done:
                finished.append(running.pop(agent.id))
    return finished


def test_a_lesson_reaches_each_world_at_its_next_episode_and_cuts_none_short(trainer, arena):
    def script():
        step = yield reset(hunters=1, bonus=0.5)
        for number in range(30):
            step = yield act(step, **({"hunters": 3, "bonus": 2} if number == 3 else {}))
            waiting = [agent for agent in agents(step, PREY) if not agent.done]
            assert len(waiting) == 8
            hunters = [agent.id for agent in agents(step, HUNTER) if not agent.done]
            assert len(set(hunters)) == sum(floats(agent)[0] for agent in waiting)

    server = trainer(script())
    connect(arena, port=server.port, worlds=8, sensors=["state"])
    lesson = 2 + 3  # the handshake's two messages, then the one that the new parameters answered
    for episode in episodes(server):
        expected = [3, 2] if episode.start > lesson else [1, 0.5]
        assert all(floats(record) == expected for record in episode.records)
        assert all(0 <= record.reward - expected[1] < 1 for record in episode.records[1:])
        assert len(episode.records) == 7 or not episode.records[-1].interrupted
    ends = {episode.start + len(episode.records) for episode in episodes(server) if episode.start <= lesson}
    assert len({end for end in ends if end > lesson}) > 2  # the worlds changed over at different times


def test_actions_reach_their_own_agents_while_worlds_have_different_keywords(trainer, arena):
    def turn(agent):
        return (3, 6)[agent.id // 2 % 2]  # left or right

    def script():
        step = yield reset()
        for number in range(12):
            step = yield act(step, turn, **({"bonus": (1, 2)} if number == 1 else {}))

    server = trainer(script())
    connect(arena, port=server.port, worlds=6, sensors=["motion"])
    for episode in episodes(server):
        for record in episode.records[1:]:
            assert np.sign(floats(record, "motion")[2]) == (1 if turn(record) == 3 else -1)
    assert len(episodes(server)) >= 12


def test_samplers_are_drawn_for_every_episode_and_a_seed_repeats_them(trainer, arena):
    def run(seed):
        server = trainer(idle(12, bonus=(1, 2), hunters=(1, 3)), seed=seed)
        connect(arena, port=server.port, worlds=4, sensors=["state"])
        return [floats(episode.records[0]) for episode in episodes(server)]

    hunters, bonuses = zip(*run(seed=1), strict=True)
    assert set(hunters) == {1, 2, 3}
    assert len(set(bonuses)) == len(bonuses) >= 8
    assert run(seed=1) == run(seed=1) != run(seed=2)


def test_sorters_curriculum_climbs_to_twenty_tiles_in_one_batch(trainer):
    def script():
        step, most = (yield reset(tiles=2)), []
        for tiles in range(2, 21, 2):
            for _ in range(3):
                step = yield act(step, tiles=tiles)
            rows = [floats(agent, "entities") for agent in agents(step, "Sorter?team=0") if not agent.done]
            most.append(np.reshape(rows, (100, 20, -1))[..., 0].sum(axis=1).max())
            assert {agent.id for agent in agents(step, "Sorter?team=0")} == set(range(100))
        assert most == list(range(2, 21, 2))

    settings = {"tiles": 20, "max_episode_steps": 2, "sensors": ["entities"], "seed": 0}
    connect(
        "Sorter", port=trainer(script()).port, worlds=100, behaviour_names={"agent": "Sorter"}, **settings
    )


def test_a_count_past_a_parameters_room_builds_the_task_again(trainer):
    server, counter = trainer(idle(0, food=40)), gs.BufferSensor(tags=["food"], capacity=50, range=99)
    connect("FoodCollector", port=server.port, sensors=[counter])
    rows = floats(agents(server.heard[2].output.step, "agent?team=0")[0], "entities")
    assert np.reshape(rows, (50, -1))[:, 0].sum() == 40


@pytest.mark.parametrize(
    ("names", "message"), [({"pray": "A"}, "Did you mean 'prey'"), ({"prey": "hunter"}, "duplicate name")]
)
def test_a_bad_new_name_is_refused(arena, silent_port, names, message):
    with pytest.raises(ValueError, match=message):
        connect(arena, port=silent_port, behaviour_names=names)


def test_a_trainer_that_reads_channels_last_gets_no_pictures(trainer, arena):
    with pytest.raises(ConnectionError, match=r"mlagents 0\.28\.0.*'colour'"):
        connect(arena, port=trainer(idle(1), package_version="0.28.0").port)
    connect(arena, port=trainer(idle(1), package_version="0.28.0").port, sensors=["state"])


def test_a_parameter_sets_the_time_limit(trainer, arena):
    server = trainer(idle(6, max_episode_steps=2, mortal=0))
    connect(arena, port=server.port, sensors=["state"])
    assert [len(episode.records) for episode in episodes(server)] == [3, 3, 3]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"bonsu": 1}, "unknown environment parameter 'bonsu'. Did you mean 'bonus'"),
        ({"sensors": 1}, "unknown environment parameter 'sensors'"),
        ({"mortal": 2}, "'mortal' is a switch"),
        ({"bonus": np.nan}, "'bonus' must be a number"),
        ({"hunters": 1.5}, "whole number, not 1.5"),
    ],
)
def test_a_bad_parameter_is_named_and_the_trainer_is_told_to_stop(trainer, arena, values, message):
    server = trainer(idle(1, **values))
    with pytest.raises((TypeError, ValueError), match=message):
        connect(arena, port=server.port)
    assert server.heard[-1].header.status == 400


@pytest.mark.parametrize("by_reset", [True, False])
def test_a_parameter_may_not_change_a_sensors_shape(trainer, arena, by_reset):
    def script():
        step = yield reset()
        step = yield reset(reach=3) if by_reset else act(step, reach=3)
        for _ in range(6):
            step = yield act(step)

    with pytest.raises(ValueError, match=r"sensor 'floats' of agent \d+ .* \(3, 7, 1\), .* \(5, 7, 1\)"):
        connect(arena, port=trainer(script()).port, worlds=4)


IDLE = {"discrete": [0]}


@pytest.mark.parametrize(
    ("prey", "message"),
    [
        ([], "0 actions for 1 agents of prey"),
        ([IDLE, IDLE], "2 actions for 1 agents of prey"),
        ([{"discrete": [0, 0]}], "2 discrete and 0 continuous values for agent 2"),
        ([{"continuous": [0, 0]}], "0 discrete and 2 continuous values for agent 2"),
        ([{"discrete": [9]}], "unknown action 9"),
    ],
)
def test_a_bad_reply_is_an_error_and_moves_nothing(trainer, arena, monkeypatch, prey, message):
    def script():
        yield reset()
        yield reply({HUNTER: [IDLE, IDLE], PREY: prey})

    monkeypatch.setattr(gs.World, "advance", lambda *_: pytest.fail("a world moved"))
    with pytest.raises(ValueError, match=message):
        connect(arena, port=trainer(script()).port, sensors=["state"])


def test_quit_ends_the_run_without_another_message(trainer, arena, capsys):
    def script():
        yield reset()
        yield {"command": QUIT}

    server = trainer(script())
    connect(arena, port=server.port)
    assert len(server.heard) == 3
    assert capsys.readouterr().out.endswith("The trainer has stopped.\n")


def test_the_trainer_may_be_given_one_behaviour(trainer, arena):
    server = trainer(idle(1))
    connect(arena, port=server.port, player="prey")
    assert [behaviour.name for behaviour in server.heard[2].output.setup.behaviours] == [PREY]
    assert not server.heard[3].output.setup.behaviours


def test_a_trainer_needs_a_behaviour(arena, silent_port):
    with pytest.raises(ValueError, match="no behaviour is left"):
        connect(arena, port=silent_port, policies={"hunter": "random", "prey": "scripted"})


def test_another_major_version_is_refused(trainer, arena):
    with pytest.raises(ConnectionError, match=r"speaks protocol '2\.0\.0'"):
        connect(arena, port=trainer(idle(1), protocol_version="2.0.0").port)


def test_with_no_trainer_it_says_so_after_the_stated_wait(silent_port, capsys):
    assert main(["connect", "FoodCollector", "--port", str(silent_port), "--wait", "0.2"]) == 1
    out, error = capsys.readouterr()
    assert f"Waiting up to 0.2 s for a trainer at 127.0.0.1:{silent_port}" in out
    assert f"no trainer answered at 127.0.0.1:{silent_port} within 0.2 s" in error


def test_a_launched_copy_writes_its_error_to_the_trainers_log(silent_port, tmp_path):
    log = tmp_path / "Player-0.log"
    launch = ["-nographics", "-batchmode", "--mlagents-port", str(silent_port), "-logFile", str(log)]
    assert main([*launch, "connect", "FoodColector"]) == 1
    assert "Did you mean 'FoodCollector'?" in log.read_text()


def test_too_large_a_batch_is_refused_before_connecting_and_the_advised_one_fits(trainer, silent_port):
    env_id = "GridworldSensors/FoodCollector-v0"
    with pytest.raises(ValueError, match=r"limit of 4 MiB.*--png.*'camera'") as refusal:
        connect(env_id, port=silent_port, worlds=65_536)
    advised = int(re.search(r"--worlds to (\d+)", str(refusal.value))[1])
    server = trainer(idle(1))
    connect(env_id, port=server.port, worlds=advised, max_episode_steps=1)
    assert 0.95 < server.heard[-1].ByteSize() / 2**22 < 1
    with pytest.raises(ValueError, match="limit of 4 MiB"):
        connect(env_id, port=trainer(idle(1), areas=advised + 1).port)


def test_pictures_that_outgrow_the_limit_are_not_sent(trainer, arena):
    class Static(gs.Sensor):
        name, compression = "static", "png"
        spec = gs.ObservationSpec.visual(shape=(400, 400, 3), dtype=np.uint8)

        def write(self, view, out):
            if view.world.steps.any():
                out[:] = np.random.default_rng(0).integers(256, size=out.shape, dtype=np.uint8)

    server = trainer(idle(1))
    with pytest.raises(ValueError, match="would pass the trainer's limit of 4 MiB"):
        connect(arena, port=server.port, worlds=3, sensors=[Static()])
    assert server.heard[-1].header.status == 400


def test_png_on_request_holds_what_it_can_and_leaves_the_rest_as_floats(trainer, arena):
    server = trainer(idle(0))
    connect(arena, port=server.port, png=True, sensors=["floats", "grey", "state"], seed=4)
    unbounded, grey, state = agents(server.heard[2].output.step, HUNTER)[0].observations
    env = gym.make(arena, sensors=["grey"])
    np.testing.assert_array_equal(
        gs.decompress(grey.png, env.get_wrapper_attr("sensors")["grey"]), env.reset(seed=4)[0]["grey"]
    )
    assert not unbounded.png + state.png


def test_an_ipv6_host_is_bracketed():
    assert address("::1", 5004) == "[::1]:5004"


@every_task
def test_every_task_is_served_with_all_its_sensors(trainer, id, keywords):
    env = gym.make(id, **keywords)
    server = trainer(idle(2, np.size(env.action_space.sample()), max_episode_steps=2))
    connect(id, port=server.port, worlds=2, png=True, **keywords)
    sensors = env.observation_space
    for behaviour in server.heard[-1].output.step.behaviours:
        assert {agent.done for agent in behaviour.value.agents} == {False, True}
        assert [each.name for each in behaviour.value.agents[0].observations] == list(sensors)
    assert len(server.heard) == 5
