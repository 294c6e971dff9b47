import pytest
from runs import DEFAULTS

from gridworld_sensors import cli
from gridworld_sensors.training import config, keeper, logs


@pytest.fixture
def small_runs(tmp_path, monkeypatch):
    def few_worlds():
        defaults = DEFAULTS()
        for table in (defaults["all"], defaults["costly"], defaults["algorithms"]["RecurrentPPO"]):
            table["worlds"] = 8
        defaults["algorithms"]["PPO"]["algorithm"]["n_steps"] = 32  # so that a rollout is 256 steps
        return defaults

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(config, "defaults", few_worlds)
    monkeypatch.setattr(keeper, "FRAMES", 3)


@pytest.fixture
def no_pictures(small_runs, monkeypatch):
    """They take most of a small run's time."""
    monkeypatch.setattr(logs, "save_curve", lambda *_: None)
    monkeypatch.setattr(keeper, "write_gif", lambda *_: None)


@pytest.fixture
def command(capsys):
    def succeed(*arguments):
        status = cli.main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        assert status == 0, err
        return out

    return succeed


@pytest.fixture
def refusal(capsys):
    def fail(*arguments):
        assert cli.main([str(argument) for argument in arguments]) == 1
        return capsys.readouterr().err.splitlines()[-1]

    return fail
