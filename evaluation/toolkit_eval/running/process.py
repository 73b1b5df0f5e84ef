"""A process that makes calls for one thread. It is forked, or runs this file, which imports little."""

import multiprocessing
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import weakref
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import cloudpickle

ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"], "1"
)
TRIES = 3

_this_thread = threading.local()


class Apprentice:
    """Ends with its thread or with this process, however that ends, and is started again if it dies."""

    def __init__(self) -> None:
        self._process: Any = None
        self._dismissed = False

    @classmethod
    def forked(cls, first_job: Callable[[], None]) -> "Apprentice":
        """One that starts at once, with all that this process has loaded. No other thread may be running."""
        apprentice = cls()
        apprentice._adopt(_Fork(first_job))
        return apprentice

    def call(self, call: bytes) -> bytes | None:
        """The pickled result of a pickled call, or None if the process dies each time."""
        for _ in range(TRIES):
            if self._process is None:
                self._start()
            if self._dismissed:
                break
            with suppress(OSError, EOFError, ValueError, pickle.UnpicklingError):
                pickle.dump((os.getcwd(), call), self._process.stdin)  # noqa: PTH109
                self._process.stdin.flush()
                return pickle.load(self._process.stdout)
            self._stop()
            self._process = None
            if self._dismissed:
                break
        return None

    def dismiss(self) -> None:
        """Stop at once, whatever is being done."""
        self._dismissed = True
        if process := self._process:
            process.kill()

    def _start(self) -> None:
        environment = os.environ | ONE_THREAD | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))}
        command, pipe = [sys.executable, "-P", "-m", __name__], subprocess.PIPE
        self._adopt(subprocess.Popen(command, stdin=pipe, stdout=pipe, env=environment))

    def _adopt(self, process: Any) -> None:
        self._process, self._stop = process, weakref.finalize(self, _stop, process)


class _Fork:
    """As much of a `Popen` as an apprentice needs."""

    def __init__(self, first_job: Callable[[], None]) -> None:
        (calls, to_child), (from_child, results) = os.pipe(), os.pipe()
        self._child = multiprocessing.get_context("fork").Process(
            target=self._run, args=(calls, results, to_child, first_job), daemon=True
        )
        self._child.start()
        os.close(calls)
        os.close(results)
        self.stdin, self.stdout = os.fdopen(to_child, "wb"), os.fdopen(from_child, "rb")
        self.kill, self.wait = self._child.kill, self._child.join

    @staticmethod
    def _run(calls: int, results: int, parents_end: int, first_job: Callable[[], None]) -> None:
        os.close(parents_end)
        _serve(calls, results, first_job)


def own_apprentice(new: Apprentice | None = None) -> Apprentice:
    return vars(_this_thread).setdefault("apprentice", new or Apprentice())


def call_apart(call: bytes) -> bytes | None:
    """What any executor runs. So a crash spares its workers, and its threads share no random generator."""
    return own_apprentice().call(call)


def _stop(process: Any) -> None:
    process.kill()
    with suppress(OSError), process.stdin, process.stdout:
        process.wait()


def _serve(calls_from: int, results_to: int, first_job: Callable[[], None] = lambda: None) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches every process, and the parent deals with it
    calls, results = os.fdopen(calls_from, "rb"), os.fdopen(results_to, "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # an agent's prints must not end up among the results
    sys.stdout, waiting = sys.stderr, queue.SimpleQueue[tuple[str, bytes]]()

    def listen() -> None:
        try:
            while True:
                waiting.put(pickle.load(calls))
        finally:
            os._exit(1)  # the system closes the parent's end even after `kill -9`

    threading.Thread(target=listen, daemon=True).start()
    first_job()
    for folder, call in iter(waiting.get, None):
        try:
            os.chdir(folder)
            result = cloudpickle.loads(call)()
        except Exception as error:
            result = error
        pickle.dump(cloudpickle.dumps(result), results)
        results.flush()


if __name__ == "__main__":
    _serve(os.dup(0), os.dup(1))
