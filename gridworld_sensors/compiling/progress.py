"""What happens round the compiling: people are told why they wait, and the garbage collector is held."""

import contextlib
import gc
import logging
import sys
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

from numba.core import event

from gridworld_sensors.compiling import kernels

_LOG = logging.getLogger("gridworld_sensors")
_INTERVAL = 0.2  # seconds between two reports
_PATIENCE = 1.0  # seconds of compiling that pass unexplained


class _Progress(event.Listener):
    """Says once why the first steps wait, and then counts, on a terminal and for any `watchers`."""

    def __init__(self) -> None:
        self.watchers: list[Callable[[str], None]] = []
        self.explained = False
        self.kernel: Any = None  # the outermost function that is being compiled
        self.count, self.seconds, self.started, self.reported, self.collecting = 0, 0.0, 0.0, 0.0, False

    def on_start(self, started: Any) -> None:
        dispatcher, now = started.data["dispatcher"], time.monotonic()
        if self.kernel is None and kernels.is_ours(dispatcher):
            self.kernel, self.started, self.collecting = dispatcher, now, gc.isenabled()
            gc.disable()  # it would take a tenth of the time
            self.count += not self._is_hook()
        if self.kernel is None or now < self.reported + _INTERVAL:
            return
        self.reported, line = now, "Compiling the game's rules"
        if not self._is_hook():
            seconds = self.seconds + now - self.started
            line = f"Compiling kernel {self.count}, after {seconds:.0f} s"
            if seconds >= _PATIENCE and not self.explained:
                self.explained = True
                _explain()
        _show(line)
        for watcher in self.watchers if threading.current_thread() is threading.main_thread() else ():
            watcher(line)

    def on_end(self, ended: Any) -> None:
        if ended.data["dispatcher"] is self.kernel:
            self.seconds += 0 if self._is_hook() else time.monotonic() - self.started
            _show("")
            self.kernel = None
            if self.collecting:
                gc.enable()

    def _is_hook(self) -> bool:
        """A game's hooks take a few seconds, which needs no word in a log."""
        return self.kernel.targetoptions.get("_nrt") is not False


def _explain() -> None:
    then = (
        f"Later runs load them from {kernels.CACHE}."
        if kernels.CACHE
        else "Set NUMBA_CACHE_DIR to keep them."
    )
    _LOG.warning("gridworld-sensors is compiling its kernels, which can take a minute. %s", then)


def _show(line: str) -> None:
    if sys.stderr is not None and sys.stderr.isatty():
        print(f"{line:40}", end="\r", file=sys.stderr, flush=True)


_PROGRESS = _Progress()


def install() -> None:
    event.register("numba:compile", _PROGRESS)


@contextlib.contextmanager
def watched(watcher: Callable[[str], None]) -> Iterator[None]:
    """While kernels or hooks compile, call `watcher` with a line that says how far they are."""
    _PROGRESS.watchers.append(watcher)
    try:
        yield
    finally:
        _PROGRESS.watchers.remove(watcher)
