"""What 1.2.0 stored still opens: a pickle, a saved state and a run's folder."""

import lzma
import pickle
import shutil

import pytest
from fixtures.make_release_1_1 import play
from fixtures.make_release_1_2 import FOLDER, STORED, make
from runs import settings_of
from worlds import assert_close

import gridworld_sensors as gs
from gridworld_sensors import cli


def test_a_pickle_and_a_state_go_on_with_their_attachments_and_their_sensors_memory():
    stored, restored = pickle.loads(lzma.decompress(STORED.read_bytes())), make()
    gs.restore_state(restored, stored["state"])
    for envs in (pickle.loads(stored["env"]), restored):
        assert envs.unwrapped.world.attached.any()
        assert_close(play(envs, 4), stored["future"], tolerance=1e-6)


def test_a_run_is_evaluated_as_it_was_and_resumes(tmp_path):
    folder = shutil.copytree(FOLDER / "run", tmp_path / "run")
    before = settings_of(folder)
    assert gs.evaluate(folder)["trained"]["return"] == pytest.approx(before["results"]["trained"]["return"])
    assert cli.main(["train", "--resume", str(folder), "--steps", "512"]) == 0
    assert settings_of(folder)["steps"] > before["steps"]
