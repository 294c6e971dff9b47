"""NaN stops at its source, errors leave nothing half done, and other libraries' conventions hold."""

import sys

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from worlds import FOOD, ROOT, assert_same, made, play

import gridworld_sensors as gs
from gridworld_sensors.adapters.pettingzoo import parallel_env


class Plain(gs.Task):
    scene = gs.Scene(bodies=[gs.Agent(), gs.Box(tag="crate", mass=1, count=3)], world_fields={"count": 0})
    sensors = (gs.VectorSensor(stack=2),)

    def step(self, world):
        world["count"] += 1
        return gs.Outcome(reward=1.0 * world["count"], terminated=world.steps == 2)


@pytest.mark.parametrize("quantity", ["position", "velocity", "angle", "spin"])
@pytest.mark.parametrize("hook", ["reset", "act", "step"])
def test_nan_is_traced_to_its_body_its_quantity_and_its_hook(hook, quantity):
    def spoil(self, world, *rest):
        getattr(world.group("crate"), quantity)[-1, 2] = np.inf if quantity == "angle" else np.nan
        return getattr(Plain, hook)(self, world, *rest)

    with pytest.raises(
        ValueError, match=f"{quantity} became .* body 2 of group 'crate', in a task's `{hook}`"
    ):
        made(type("Spoilt", (Plain,), {hook: spoil}), 3).step([0, 0, 0])


def test_nan_from_between_steps_is_not_blamed_on_the_task():
    env = made(Plain)
    env.world.agents.velocity = np.nan
    with pytest.raises(ValueError, match=r"velocity .* 'agent', in code that ran between steps"):
        env.step(0)


def test_commands_that_act_spoils_in_place_are_refused():
    def act(self, world, commands):
        commands[:] = np.nan
        return commands

    with pytest.raises(ValueError, match="`act` returned NaN or infinity as a command of agent 0"):
        made(type("Spoilt", (Plain,), {"act": act})).step(0)


@pytest.mark.parametrize("keywords", [{}, {"threads": 2}, {"autoreset_mode": "SameStep"}, {"frameskip": 2}])
@pytest.mark.parametrize("hook", ["act", "step", "reset", "sensor"])
@pytest.mark.parametrize("when", range(5))
def test_after_an_error_a_batch_is_whole_or_demands_a_reset(hook, keywords, when):
    armed = []

    def trip(name):
        if name == hook and len(armed) > 0:
            armed.pop()
            if not armed:
                raise KeyboardInterrupt

    class Fragile(Plain):
        sensors = (*Plain.sensors, gs.VectorSensor(name="trap", read=lambda: trip("sensor") or [0], size=1))

        def reset(self, world, rng):
            world["count"] = rng.integers(2)
            trip("reset")

        def act(self, world, commands):
            trip("act")
            return commands

        def step(self, world):
            world["count"] += 1
            trip("step")
            return gs.Outcome(reward=1.0 * world["count"], terminated=world["count"] == 3)

    expected, envs = play(made(Fragile, 4, **keywords), 8), made(Fragile, 4, **keywords)
    armed += [1] * (when + 1)
    results, demanded = [], False
    while len(results) < 8 and not demanded:
        try:
            results.append(envs.step(np.zeros(4, int)))
        except KeyboardInterrupt:
            continue
        except ResetNeeded:
            demanded = True
    assert not armed
    assert_same(results, expected[: len(results)])
    assert demanded or hook in ("act", "step")
    envs.reset(seed=0)
    assert_same(play(envs, 8), expected)


def test_the_state_of_a_scene_with_other_fixed_places_is_refused():
    def walled(size):
        scene = gs.Scene(bodies=[gs.Agent(), gs.Box(tag="block", position=(3, 3), size=size)])
        return made(type("Walled", (Plain,), {"scene": scene}))

    with pytest.raises(ValueError, match="another environment: shapes and fixed places"):
        gs.restore_state(walled((2, 4)), gs.save_state(walled((4, 2))))


def test_an_unknown_keyword_is_pythons_own_error():
    with pytest.raises(TypeError, match="unexpected keyword argument 'from_pixels'"):
        gym.make(FOOD, from_pixels=False)


@pytest.mark.parametrize(("limit", "steps"), [(None, [100]), (40, [40, 81]), (-1, [])])
def test_a_batchs_time_limit_is_read_as_gym_make_reads_it(limit, steps):
    envs = gym.make_vec(
        "GridworldSensors/Tag", 1, sensors=["state"], max_episode_steps=limit, disable_env_checker=True
    )
    envs.reset(seed=0)
    assert [step for step in range(1, 110) if envs.step([0])[3][0]] == steps


def test_an_id_needs_no_version():
    assert gs.resolve("GridworldSensors/Tag") == ("GridworldSensors/Tag-v0", {})


def test_a_mask_samples_once_it_is_cast():
    env = gym.make("GridworldSensors/GridWorld-v0", size=3)
    mask = env.reset(seed=1)[1]["action_mask"]
    assert (mask.dtype, mask.all()) == (bool, False)
    assert all(mask[env.action_space.sample(mask.astype(np.int8))] for _ in range(30))


def test_a_centralised_critic_gets_every_body():
    env = parallel_env("Tag")
    env.reset(seed=0)
    assert env.state() in env.state_space
    rows = env.state().reshape(env.world.count, -1)
    np.testing.assert_allclose(rows[:, 1:3] * 7, env.world.position[0], atol=1e-5)


def test_a_step_changes_file_at_most_twenty_times():
    env = gym.make(FOOD, sensors=["grid", "state"])
    env.reset(seed=0)
    for _ in range(2):  # these bind the kernels
        env.step(1)
    files = []

    def note(frame, event, _):
        name = frame.f_code.co_filename
        if event == "call" and name.startswith(str(ROOT / "gridworld_sensors")) and files[-1:] != [name]:
            files.append(name)

    sys.setprofile(note)
    try:
        env.step(1)
    finally:
        sys.setprofile(None)
    assert 5 < len(files) <= 20, files
