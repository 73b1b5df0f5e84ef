"""Running blocks, here or on an executor."""

import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from contextlib import contextmanager
from functools import partial
from itertools import islice
from typing import Any

import cloudpickle
from tqdm import tqdm

from toolkit_eval.blocks import Block, Failure, Outcome
from toolkit_eval.pool import LocalPool, call_apart
from toolkit_eval.version import package_digest
from toolkit_gym import checks

MOST_WORKERS = 1024
CONNECT_SECONDS = 10
SHARED_TRIES = 2  # a block that is lost this often then runs alone, to see whether it is the cause
DIED = Failure("its worker process died again and again: the agent crashes, or runs out of memory")

_ONE_AT_A_TIME = threading.Lock()


@contextmanager
def executor_for(workers: int | Executor) -> Iterator[Executor | None]:
    """Local processes, or None for one worker, which is this process. An executor is passed through."""
    if isinstance(workers, Executor):
        yield workers
    elif checks.whole_number(workers, "workers", most=MOST_WORKERS) == 1:
        yield None
    else:
        with LocalPool(workers) as pool:
            yield pool


@contextmanager
def dask_executor(address: str) -> Iterator[Executor]:
    """An executor on the Dask cluster whose scheduler is at `address`."""
    try:
        from distributed import Client
    except ModuleNotFoundError:
        raise ValueError('a scheduler needs the cluster extra: pip install ".[cluster]" in a clone') from None
    if ":" not in address:
        raise ValueError(f"a scheduler's address looks like tcp://127.0.0.1:8786, not {address!r}")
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
        return ((block, block.run()) for block in blocks)
    return _Dispatcher(executor).run(iter(blocks))


class _Dispatcher:
    """Keeps an executor busy, and plays again the blocks that were lost with a worker."""

    def __init__(self, executor: Executor) -> None:
        self._executor = executor
        self._ahead = 4 * getattr(executor, "_max_workers", 256)
        self._local = isinstance(executor, LocalPool)
        self._digest = None if self._local else package_digest()
        self._running: dict[Future[Any], tuple[Block, int]] = {}  # with how often it was lost
        self._suspects: deque[Block] = deque()
        self._deadly: list[Any] = []  # the specs of agents that kill their worker

    def run(self, blocks: Iterator[Block]) -> Iterator[tuple[Block, Outcome | Failure]]:
        try:
            while True:
                if not self._suspects:
                    for block in islice(blocks, self._ahead - len(self._running)):
                        self._submit(block, 0)
                elif not self._running:
                    yield self._play_alone(self._suspects.popleft())
                    continue
                if not self._running:
                    return
                for future in wait(self._running, return_when=FIRST_COMPLETED).done:
                    block, losses = self._running.pop(future)
                    if (outcome := _outcome_of(future)) is not None:
                        yield block, outcome
                    elif losses + 1 < SHARED_TRIES:
                        self._submit(block, losses + 1)
                    else:
                        self._suspects.append(block)
        finally:
            if not self._local:  # loky fails to kill its workers once a future has been cancelled
                for future in self._running:
                    future.cancel()

    def _submit(self, block: Block, losses: int) -> None:
        self._running[self._send(block)] = block, losses

    def _send(self, block: Block) -> Future[Any]:
        call = partial(_play, block, self._digest)
        if type(self._executor).__module__.startswith("distributed."):
            return self._executor.submit(call_apart, cloudpickle.dumps(call))
        return self._executor.submit(call)

    def _play_alone(self, block: Block) -> tuple[Block, Outcome | Failure]:
        if not any(block.agent is spec for spec in self._deadly):
            if (outcome := _outcome_of(self._send(block))) is not None:
                return block, outcome
            self._deadly.append(block.agent)
        return block, DIED


def _outcome_of(future: Future[Any]) -> Outcome | Failure | None:
    """None if the block was lost with a worker."""
    wait([future])
    if future.cancelled():
        raise OSError("the workers dropped the job: has the scheduler stopped?")
    error = future.exception()
    if type(error).__name__ == "KilledWorker":  # Dask has already tried it on several workers
        return DIED
    # loky's other BrokenExecutor is a task that cannot be unpickled, which no second try would mend.
    if isinstance(error, BrokenExecutor) and type(error).__name__ == "TerminatedWorkerError":
        return None
    result = future.result()
    return cloudpickle.loads(result) if isinstance(result, bytes) else result


def _play(block: Block, digest: str | None) -> Outcome | Failure:
    if digest is not None and digest != package_digest():
        raise ValueError("a worker runs another version of toolkit-gym; install this one and restart it")
    with _ONE_AT_A_TIME:  # a worker's threads share `random` and `np.random`, which each block seeds
        return block.run()


@contextmanager
def progress_bar(
    total: int, shown: bool, label: str, unit: str = " episodes"
) -> Iterator[Callable[[int], Any]]:
    """Yields a function that counts work done. The bar goes to standard error once a run proves long."""
    pause = 0.2 if sys.stderr.isatty() else 5
    with tqdm(
        total=total,
        desc=label,
        unit=unit,
        unit_scale=True,
        delay=2,
        mininterval=pause,
        leave=False,
        disable=not shown,
    ) as bar:
        yield bar.update
