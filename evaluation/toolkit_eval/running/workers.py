"""Running blocks, here or on an executor."""

import queue
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from functools import partial
from itertools import islice
from typing import Any

import cloudpickle
import numpy as np

from toolkit_eval.results.failure import Failure
from toolkit_eval.running.blocks import Block, Outcome
from toolkit_eval.running.package_hash import package_digest
from toolkit_eval.running.process import Apprentice, call_apart, own_apprentice
from toolkit_gym import InputError, checks
from toolkit_gym.threads import one_thread

MOST_WORKERS, MOST_FORKED = 1024, 64
CONNECT_SECONDS = 10
DIED = Failure("its worker process died again and again: the agent crashes, or runs out of memory")


@contextmanager
def executor_for(
    workers: int | Executor | None, rehearsal: Callable[[], None] | None = None
) -> Iterator[Executor | None]:
    """Local processes, or None for one worker, which is this process. An executor is passed through.

    A caller that has run no code but ours may give a `rehearsal`. On Linux the workers are then forked, which
    spares each loading Numba again. The last one rehearses first, so that it compiles what the others need.
    """
    if isinstance(workers, Executor | None):
        yield workers
    elif checks.whole_number(workers, "workers", most=MOST_WORKERS) == 1:
        yield None
    else:
        if rehearsal and sys.platform == "linux" and workers <= MOST_FORKED and threading.active_count() == 1:
            package_digest()  # once for all
            with one_thread():  # for good, in them
                crew = [Apprentice.forked(job) for job in [*[lambda: None] * (workers - 1), rehearsal]]
        else:
            crew = [Apprentice() for _ in range(workers)]
        idle = list(crew)
        with ThreadPoolExecutor(workers, initializer=lambda: own_apprentice(idle.pop())) as threads:
            try:
                yield threads
            finally:
                threads.shutdown(wait=False, cancel_futures=True)
                for apprentice in crew:
                    apprentice.dismiss()


@contextmanager
def dask_executor(address: str) -> Iterator[Executor]:
    """An executor on the Dask cluster whose scheduler is at `address`."""
    try:
        from distributed import Client
    except ModuleNotFoundError:
        raise InputError('a scheduler needs the cluster extra: pip install ".[cluster]" in a clone') from None
    if ":" not in address:
        raise InputError(f"a scheduler's address looks like tcp://127.0.0.1:8786, not {address!r}")
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except OSError:
        raise OSError(f"no Dask scheduler answers at {address}") from None
    with client:
        if not client.nthreads():
            print(f"Waiting for workers to join {address}", file=sys.stderr)
        yield client.get_executor(pure=False)


def run_blocks(
    blocks: Iterable[Block], executor: Executor | None
) -> Iterator[tuple[Block, Outcome | Failure]]:
    """Each block with its outcome, as they finish. `blocks` is read only a little ahead."""
    if executor is None:
        yield from ((block, block.run()) for block in blocks)
        return
    waiting, running = iter(blocks), dict[Future[Any], Block]()
    try:
        while True:
            for block in islice(waiting, 2 * getattr(executor, "_max_workers", 512) - len(running)):
                call = cloudpickle.dumps(partial(_play, block, package_digest(), np.__version__))
                running[executor.submit(call_apart, call)] = block
            if not running:
                return
            future = next(iter(wait(running, return_when=FIRST_COMPLETED).done))
            block, outcome = running.pop(future), _outcome_of(future)
            if outcome is DIED:  # its other blocks would kill more workers
                running = {f: b for f, b in running.items() if not (b.agent is block.agent and f.cancel())}
            yield block, outcome
    finally:
        for future in running:
            with suppress(Exception):  # the cluster may be gone
                future.cancel()


def run_at_once(blocks: Iterable[Block], concurrency: int) -> Iterator[tuple[Block, Outcome | Failure]]:
    """As `run_blocks`, on threads of this process. One that hangs does not keep the process from ending."""
    waiting, finished, running = iter(blocks), queue.SimpleQueue[tuple[Block, Outcome | Failure]](), 0

    def run(block: Block) -> None:
        try:
            finished.put((block, block.run(alone=False)))
        except BaseException as error:  # such as asyncio's CancelledError
            finished.put((block, Failure.of(error)))

    with one_thread():  # as for a block that plays alone
        while True:
            for block in islice(waiting, concurrency - running):
                threading.Thread(target=run, args=[block], daemon=True).start()
                running += 1
            if not running:
                return
            yield finished.get()
            running -= 1


def _outcome_of(future: Future[Any]) -> Outcome | Failure:
    if future.cancelled():
        raise OSError("the workers dropped the job: has the scheduler stopped?")
    # Dask raises KilledWorker once it has tried a task on several workers.
    if type(future.exception()).__name__ == "KilledWorker" or future.result() is None:
        return DIED
    if isinstance(outcome := cloudpickle.loads(future.result()), Exception):
        raise outcome
    return outcome


def _play(block: Block, digest: str, numpy_version: str) -> Outcome | Failure:
    if digest != package_digest():
        raise InputError("a worker runs another version of toolkit-gym; install this one and restart it")
    if numpy_version != np.__version__:  # its random streams may change between releases
        raise InputError(f"a worker has NumPy {np.__version__}; install {numpy_version} and restart it")
    return block.run()
