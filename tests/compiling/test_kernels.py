"""The kernel cache, damaged and shared."""

import gc
import os
import subprocess
import sys

import pytest
from numba.core import config, errors

from gridworld_sensors.compiling import kernels as compiling
from gridworld_sensors.compiling import progress

pytestmark = pytest.mark.skipif(config.DISABLE_JIT, reason="nothing is compiled")


def double(number):
    return 2 * number


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(compiling, "CACHE", str(tmp_path))
    return tmp_path


def loads(number):
    """Whether a new run finds the kernel on disk. It must give the right answer either way."""
    kernel = compiling.kernel(double)
    assert kernel(number) == 2 * number
    return bool(kernel.stats.cache_hits)


def one_bit_flipped(content):
    middle = len(content) // 2
    return content[:middle] + bytes([content[middle] ^ 1]) + content[middle + 1 :]


@pytest.mark.parametrize("files", ["*.nbi", "*.nbc"])
@pytest.mark.parametrize(
    "damage",
    [lambda _: b"", lambda content: content[: len(content) // 2], lambda _: b"garbage" * 99, one_bit_flipped],
    ids=["empty", "truncated", "garbage", "one bit"],
)
def test_a_damaged_file_is_rebuilt(cache, files, damage):
    assert not loads(3)
    (path,) = cache.rglob(files)
    path.write_bytes(damage(path.read_bytes()))
    loads(3)
    assert loads(3)


def test_code_saved_under_the_number_of_another_signature_is_not_run(cache):
    assert not loads(3)
    assert not loads(0.25)
    whole, fractional = sorted(cache.rglob("*.nbc"))
    fractional.write_bytes(whole.read_bytes())  # as when two processes both take the first free number
    assert not loads(0.25)
    assert loads(0.25)


def test_a_file_that_cannot_be_replaced_is_named_with_its_cure(cache, caplog):
    loads(3)
    (index,) = cache.rglob("*.nbi")
    index.unlink()
    index.mkdir()
    assert not loads(3)
    assert f"delete {cache}" in caplog.text


def test_a_kernels_key_covers_every_module_that_it_can_read_and_no_other():
    sources = compiling.sources_of("gridworld_sensors.sensors.camera.projection")
    assert {"gridworld_sensors.limits", "gridworld_sensors.geometry.vectors"} <= sources
    assert "gridworld_sensors.physics.solver" not in sources


def test_a_watcher_hears_of_compiling_and_not_of_loading(cache, monkeypatch):
    monkeypatch.setattr(double, "__module__", compiling.__name__)
    monkeypatch.setattr(progress, "_INTERVAL", 0)
    lines = []
    with progress.watched(lines.append):
        assert not loads(3)
        assert loads(3)
    [line] = lines
    assert line.startswith("Compiling kernel ")


def test_two_processes_compile_at_once(tmp_path):
    script = tmp_path / "triple.py"
    script.write_text(
        "import sys\n"
        "from gridworld_sensors.compiling import kernel\n"
        "@kernel\n"
        "def triple(number):\n"
        "    return 3 * number\n"
        "numbers = [1, 0.5, 1j][:: int(sys.argv[1])]\n"
        "assert [triple(number) for number in numbers] == [3 * number for number in numbers]\n"
    )
    variables = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    runs = [subprocess.Popen([sys.executable, script, order], env=variables) for order in ("1", "-1")]
    assert [run.wait() for run in runs] == [0, 0]
    assert subprocess.run([sys.executable, script, "1"], env=variables).returncode == 0


@pytest.mark.parametrize("collecting", [True, False])
def test_compiling_leaves_the_garbage_collector_as_it_was_even_if_it_fails(cache, monkeypatch, collecting):
    monkeypatch.setattr(double, "__module__", compiling.__name__)
    try:
        (gc.enable if collecting else gc.disable)()
        assert not loads(3)
        assert gc.isenabled() == collecting
        with pytest.raises(errors.TypingError):
            loads(None)
        assert gc.isenabled() == collecting
    finally:
        gc.enable()
