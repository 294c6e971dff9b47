"""Sharing a batch's worlds among threads. Kernels release the GIL, so the threads really run at once."""

import itertools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, TypeVar

from gridworld_sensors import limits, validation

Result = TypeVar("Result")


class Threads:
    def __init__(self, count: int) -> None:
        self.count = validation.whole("threads", count, limits.THREADS)
        self._pool: ThreadPoolExecutor | None = None
        self._process = 0

    def map(self, work: Callable[[slice], Result], worlds: int) -> list[Result]:
        """Call `work` on consecutive ranges of worlds, the first in this thread."""
        parts = min(self.count, worlds)
        first, *rest = (
            slice(*ends) for ends in itertools.pairwise(worlds * k // parts for k in range(parts + 1))
        )
        if self._pool is None or self._process != os.getpid():  # a fork inherits the pool, but no threads
            self._pool, self._process = ThreadPoolExecutor(self.count - 1), os.getpid()
        others = [self._pool.submit(work, part) for part in rest]
        try:
            return [work(first), *(other.result() for other in others)]
        finally:
            wait(others)

    def close(self) -> None:
        if self._pool is not None and self._process == os.getpid():
            self._pool.shutdown()
        self._pool = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Threads, (self.count,)
