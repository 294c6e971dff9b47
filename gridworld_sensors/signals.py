"""Requests to end the process, put off until the work is safe."""

import contextlib
import signal
import threading
from collections.abc import Iterator

# From a keyboard, `kill`, a closed terminal, a scheduler's warning or a resource limit. Each system has some.
NAMES = "SIGINT SIGTERM SIGHUP SIGQUIT SIGBREAK SIGUSR1 SIGUSR2 SIGXCPU SIGALRM SIGPWR"
ENDING = [getattr(signal, name) for name in NAMES.split() if hasattr(signal, name)]


@contextlib.contextmanager
def deferred() -> Iterator[list[int]]:
    """Gathers the signals in a list, so that none lands in the middle of an update or a save.

    But for SIGINT, one that is ignored, as under `nohup`, or that the program handles itself, is left so.
    """
    received: list[int] = []
    taken = [each for each in ENDING if each == signal.SIGINT or signal.getsignal(each) == signal.SIG_DFL]
    if threading.current_thread() is not threading.main_thread():  # which alone may handle signals
        taken = []
    previous = {each: signal.signal(each, lambda number, _: received.append(number)) for each in taken}
    try:
        yield received
    finally:
        for each, handler in previous.items():
            signal.signal(each, handler)
