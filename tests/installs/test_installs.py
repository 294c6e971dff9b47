"""A wheel and a git URL, each installed with one extra at a time, in a new environment outside the checkout.

`make test-installs` runs these. The git URL installs the last commit.
"""

import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SMALL = "FoodCollector --sensors state --set max_episode_steps=5"
TRAIN = f"-m gridworld_sensors train {SMALL} --steps 64 --episodes 2 --out run"
USES = {  # what each extra is for: Python's arguments, and a file that they must leave
    "": [(f"-m gridworld_sensors record {SMALL} --steps 2 --out a.gif", "a.gif")],
    "train": [(TRAIN, "run/model.zip")],
    "export": [
        (TRAIN, "run/model.zip"),
        ("-m gridworld_sensors export run/model.zip --out a.onnx", "a.onnx"),
    ],
    "video": [(f"-m gridworld_sensors record {SMALL} --steps 2 --out a.mp4", "a.mp4")],
    "minari": [(f"-m gridworld_sensors record {SMALL} --episodes 1 --dataset a-v0", "datasets/a-v0")],
    "pymunk": [("-c __import__('pymunk').Space()", ".")],
    "pettingzoo": [("-c __import__('gridworld_sensors.adapters.pettingzoo')", ".")],
    "mlagents": [("-c __import__('gridworld_sensors.adapters.mlagents.connection')", ".")],
    "rllib": [("-c __import__('gridworld_sensors.adapters.rllib')", ".")],
}


def run(*arguments, **options):
    done = subprocess.run(list(map(str, arguments)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr[-3000:]


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sources")
    run("git", "clone", ROOT, folder / "clone")
    run(sys.executable, "-m", "build", "--wheel", "--outdir", folder, folder / "clone")
    return {"wheel": next(folder.glob("*.whl")).as_uri(), "git": f"git+file://localhost{folder}/clone"}


def test_every_extra_for_users_is_tried():
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    assert extras.keys() - {"benchmark", "dev", "docs"} == USES.keys() - {""}


@pytest.mark.parametrize("extra", USES)
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_does_what_its_extra_is_for(sources, source, extra, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "datasets"))
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv")
    python, wanted = tmp_path / "venv/bin/python", f"gridworld-sensors[{extra}] @ {sources[source]}"
    pip = sys.executable, "-m", "pip", "--python", python
    run(*pip, "install", "--no-compile", "-c", ROOT / "constraints.txt", wanted, cwd=tmp_path)
    for arguments, result in USES[extra]:
        run(python, *arguments.split(), cwd=tmp_path)
        assert (tmp_path / result).exists()
    shutil.rmtree(tmp_path / "venv")
