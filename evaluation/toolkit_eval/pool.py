"""Local worker processes. They start by importing this file, so it imports nothing heavy."""

import os
import signal
import sys
import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import suppress
from multiprocessing import Pipe, current_process, util
from multiprocessing.connection import Connection
from typing import Any

import cloudpickle
from loky import ProcessPoolExecutor
from loky.process_executor import TerminatedWorkerError

ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"], "1"
)

_this_thread = threading.local()


class LocalPool(Executor):
    """Processes that end with this one, however it ends.

    When one dies, all unfinished futures raise `BrokenExecutor`, and the next task starts new processes.
    """

    def __init__(self, workers: int) -> None:
        self._max_workers = workers
        self._lifeline, self._our_end = Pipe(duplex=False)
        self._pool = self._start()

    def _start(self) -> Executor:
        return ProcessPoolExecutor(
            self._max_workers, initializer=_prepare_worker, initargs=(self._lifeline,), env=ONE_THREAD
        )

    def submit(self, function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Future[Any]:
        try:
            return self._pool.submit(function, *arguments, **keywords)
        except BrokenExecutor:
            self._pool.shutdown()
            self._pool = self._start()
            return self._pool.submit(function, *arguments, **keywords)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Stops the workers at once, whatever they are doing."""
        self._pool.shutdown(kill_workers=True)  # type: ignore[call-arg]
        self._our_end.close()


def call_apart(call: bytes) -> bytes | None:
    """Make a pickled call in a process that this thread keeps for the purpose, and pickle the result.

    A Dask worker's own threads draw from `random` and `np.random`, which would disturb a seeded agent.
    Returns None if the process dies twice.
    """
    if not hasattr(_this_thread, "pool"):
        current_process().daemon = False  # a daemon may not have children, lest they outlive it; ours cannot
        _this_thread.pool = LocalPool(1)
        util.Finalize(None, _this_thread.pool.shutdown, exitpriority=100)  # or the worker's exit waits for it
    for _ in range(2):
        with suppress(TerminatedWorkerError):
            return _this_thread.pool.submit(_call, call).result()
    return None


def _call(call: bytes) -> bytes:
    return cloudpickle.dumps(cloudpickle.loads(call)())


def _prepare_worker(lifeline: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches every process, and the parent deals with it
    os.dup2(2, 1)  # an agent's prints must not end up inside --json output
    sys.stdout = sys.stderr
    threading.Thread(target=_exit_when_closed, args=(lifeline,), daemon=True).start()


def _exit_when_closed(lifeline: Connection) -> None:
    """The system closes the parent's end even after `kill -9`."""
    try:
        lifeline.poll(None)
    finally:
        os._exit(1)
