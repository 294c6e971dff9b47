"""From a state that 1.1.0 saved, one step of each game and scene file is what it was then.

The states lie along scripted and random play, with at least one before each kind of event. Observations and
continuous actions are float32, so they may differ in their last digit; all else agrees to 1e-9.
"""

from pathlib import Path

import pytest
from fixtures.make_release_1_1 import GAMES, first_version, load
from worlds import assert_close

import gridworld_sensors as gs
from gridworld_sensors.adapters.pettingzoo import parallel_env

pytestmark = [
    pytest.mark.usefixtures("among_fixtures"),
    pytest.mark.parametrize("name", GAMES),
    pytest.mark.parametrize("case", ["default", "continuous"]),
]


def opened(name, case):
    recorded = load(f"steps/{Path(name).stem}")[case]
    return parallel_env(first_version(name), **recorded["keywords"]), recorded


def assert_same_world(env, theirs, where):
    """Each array, and each column of the bodies, that 1.1.0 had."""
    ours = gs.save_state(env)["world"]
    if "beam" in env.world.tags:  # 1.1.0 also laid out the dashes that it did not show
        hidden = ~ours["bodies"]["alive"] & (ours["bodies"]["tag"] == env.world.tags.index("beam"))
        for column in ("position", "angle"):
            ours["bodies"][column][hidden] = theirs["bodies"][column][hidden]
    for key, array in theirs.items():
        for column in array.dtype.names or [...]:
            assert_close(ours[key][column], array[column], f"{where}: {key} {column}")


def test_a_step_from_a_saved_state_is_what_it_was(name, case):
    env, recorded = opened(name, case)
    assert any(
        any(step["result"][2].values()) or any(step["result"][3].values()) for step in recorded["steps"]
    )
    for number, step in enumerate(recorded["steps"]):
        gs.restore_state(env, step["state"])
        assert_close(env.scripted_action(), step["script"], f"step {number}: the script")
        assert_close(env.step(step["actions"]), step["result"], f"step {number}")
        assert_same_world(env, step["world"], f"step {number}")


def test_a_seed_starts_the_episode_that_it_did(name, case):
    env, recorded = opened(name, case)
    for seed, reset in recorded["resets"].items():
        assert_close(env.reset(seed=seed), reset["result"], f"seed {seed}")
        assert_same_world(env, reset["world"], f"seed {seed}")
