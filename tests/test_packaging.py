"""The wheel, installed away from the checkout."""

import os
import shutil
import subprocess
import sys
import zipfile

import pytest
from PIL import Image
from worlds import ROOT


def python(*arguments, **options):
    return subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True, **options)


def test_the_wheel_holds_only_the_package_and_lists_trains_and_records(tmp_path):
    source, site, elsewhere = tmp_path / "source", tmp_path / "site", tmp_path / "elsewhere"
    shutil.copytree(
        ROOT, source, ignore=shutil.ignore_patterns(".*", "build", "runs", "results", "*.egg-info")
    )
    python("-m", "build", "--wheel", "--outdir", tmp_path, source, check=True)
    (wheel,) = tmp_path.glob("*.whl")
    names = zipfile.ZipFile(wheel).namelist()
    assert {name.split("/")[0] for name in names if ".dist-info/" not in name} == {"gridworld_sensors"}
    assert "gridworld_sensors/py.typed" in names

    python("-m", "pip", "install", "--no-deps", "--target", site, wheel, check=True)
    elsewhere.mkdir()
    away = {"cwd": elsewhere, "env": os.environ | {"PYTHONPATH": str(site)}}
    assert str(site) in python("-c", "import gridworld_sensors as gs; print(gs.__file__)", **away).stdout
    command = site / "bin" / "gridworld-sensors"
    assert "FoodCollector" in python(command, "list", **away).stdout
    small = "FoodCollector", "--sensors", "state", "--set", "max_episode_steps=5"
    trained = python(command, "train", *small, "--steps", 64, "--episodes", 2, "--out", "run", **away)
    assert trained.returncode == 0, trained.stderr
    python(
        command,
        "record",
        *small,
        "--policy",
        "run/model.zip",
        "--steps",
        2,
        "--out",
        "a.png",
        **away,
        check=True,
    )
    assert len(Image.open(elsewhere / "a.png").getcolors(2**24)) > 10


@pytest.mark.parametrize(
    ("absent", "code", "extra"),
    [
        ("stable_baselines3", "sys.exit(main(['train', 'FoodCollector']))", "train"),
        ("stable_baselines3", "import gridworld_sensors.adapters.sb3", "train"),
        ("grpc", "sys.exit(main(['connect', 'FoodCollector']))", "mlagents"),
        ("pettingzoo", "import gridworld_sensors.adapters.pettingzoo", "pettingzoo"),
        ("ray", "import gridworld_sensors.adapters.rllib", "rllib"),
    ],
)
def test_a_missing_extra_names_its_install_line(absent, code, extra, tmp_path):
    hidden = f"import sys; sys.modules[{absent!r}] = None; from gridworld_sensors.cli import main; {code}"
    result = python("-c", hidden, cwd=tmp_path)
    assert result.returncode == 1
    assert f'pip install ".[{extra}]"' in result.stderr.splitlines()[-1]
