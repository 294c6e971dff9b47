"""Making calls here, in other processes, or through an executor, so that one's failure ends no other."""

import concurrent.futures as futures
import os
import signal
import threading
import time
import traceback
from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import cloudpickle
import joblib
from joblib.externals import loky

from gridworld_sensors import registration, task_scripts
from gridworld_sensors.training.sb3_internals import quick_torch

Call = tuple[str, Callable[[], Any]]  # with the id of the environment that it makes
Parcels = Iterator[tuple[int, bytes]]
Outcomes = Generator[tuple[int, Any], None, None]  # in any order, each with its call's index

_ALONE = threading.Lock()  # two runs in one process would draw from torch's one generator


@dataclass(frozen=True)
class Failure:
    """In place of a call's result. It is text, since an error may not pickle."""

    cause: str
    trace: str

    @classmethod
    def of(cls, error: BaseException) -> "Failure":
        cause = f"{type(error).__name__}: {error}".partition("\n")[0]
        return cls(cause, "".join(traceback.format_exception(error)))


def outcomes(calls: Iterable[Call], jobs: int, executor: Any = None) -> Outcomes:
    if executor is None and jobs == 1:
        return ((index, _attempt(call)) for index, (_, call) in enumerate(calls))
    parcels = ((index, _packed(*call, far=executor is not None)) for index, call in enumerate(calls))
    if executor is None:
        return _in_processes(parcels, jobs)
    return (_in_joblib if isinstance(executor, joblib.Parallel) else _in_executor)(parcels, executor)


def check_executor(executor: Any, jobs: int) -> None:
    if not (executor is None or isinstance(executor, joblib.Parallel) or hasattr(executor, "submit")):
        raise TypeError(f"executor must be a concurrent.futures one or a joblib.Parallel, not {executor!r}")
    if executor is not None and jobs != 1:
        raise ValueError("an executor has workers of its own, so give it or `jobs`, not both")


def _attempt(call: Callable[[], Any]) -> Any:
    try:
        with quick_torch():  # one thread, so that a result does not depend on where it was made
            return call()
    except Exception as error:
        return Failure.of(error)


def _packed(env_id: str, call: Callable[[], Any], far: bool) -> bytes:
    """With the id's registration, and for a worker that is `far`, the code of the files beside its script."""
    spec = registration.find_spec(env_id)
    spec = task_scripts.portable(spec, cloudpickle) if far else spec
    return cloudpickle.dumps((spec, registration.source_of(env_id), call))


def _make_call(parcel: bytes) -> Any:
    def unpack_and_call() -> Any:
        spec, source, call = cloudpickle.loads(parcel)
        registration.adopt(spec, source)
        return call()

    with _ALONE:
        return _attempt(unpack_and_call)


def _outcome(future: futures.Future) -> Any:
    return Failure.of(error) if (error := future.exception()) else future.result()


def _in_executor(parcels: Parcels, executor: Any) -> Outcomes:
    running = {}
    try:
        for index, parcel in parcels:
            running[executor.submit(_make_call, parcel)] = index
        for future in futures.as_completed(running):
            yield running.pop(future), _outcome(future)
    finally:
        for future in running:
            future.cancel()


def _in_joblib(parcels: Parcels, parallel: joblib.Parallel) -> Outcomes:
    """One call for each worker at a time, as some backends return nothing until all that they got is done."""
    with parallel:
        while batch := list(islice(parcels, joblib.effective_n_jobs(parallel.n_jobs))):
            yield from parallel(joblib.delayed(_numbered)(*each) for each in batch)


def _numbered(index: int, parcel: bytes) -> tuple[int, Any]:
    return index, _make_call(parcel)


def _in_processes(parcels: Parcels, jobs: int) -> Outcomes:
    """Each process is a pool by itself, since one that crashes takes its whole pool along."""
    idle: list[Any] = []
    running: dict[futures.Future, tuple[int, Any]] = {}
    try:
        while True:
            for index, parcel in islice(parcels, jobs - len(running)):
                pool = idle.pop() if idle else _process()
                running[pool.submit(_make_call, parcel)] = index, pool
            if not running:
                return
            for future in futures.wait(running, return_when=futures.FIRST_COMPLETED).done:
                index, pool = running.pop(future)
                if future.exception():
                    pool.shutdown(kill_workers=True)
                else:
                    idle.append(pool)
                yield index, _outcome(future)
    finally:
        for _, pool in running.values():
            pool.shutdown(kill_workers=True)
        for pool in idle:
            pool.shutdown()


def _process() -> Any:
    """Unlike the standard library's, it does not run the caller's script again."""
    return loky.ProcessPoolExecutor(1, initializer=_end_with, initargs=(os.getpid(),))


def _end_with(parent: int) -> None:
    """The worker of a sweep that was killed saves its run and ends, so that the sweep can go on."""

    def watch() -> None:
        while True:
            time.sleep(0.5)
            if os.getppid() != parent:
                os.kill(os.getpid(), signal.SIGTERM)

    if os.getppid() == parent:  # on Windows, a launcher may stand between them
        threading.Thread(target=watch, daemon=True).start()
