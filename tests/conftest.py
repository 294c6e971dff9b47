import os
import signal

import pytest

signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background jobs start out ignoring it
os.environ["SDL_VIDEODRIVER"] = "dummy"
os.environ["SDL_AUDIODRIVER"] = "dummy"
os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture(autouse=True)
def minari_home(tmp_path_factory, monkeypatch):
    """No test writes a dataset to the user's own folder."""
    home = tmp_path_factory.getbasetemp() / "minari" / os.urandom(4).hex()
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(home))
    return home
