"""Running blocks, here or on an executor."""

import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from contextlib import contextmanager
from functools import partial
from itertools import islice
from typing import Any
from weakref import WeakSet

import cloudpickle
from loky.process_executor import TerminatedWorkerError
from tqdm import tqdm

from toolkit_agents.specs import AgentSpec
from toolkit_eval.blocks import Block, Failure, Outcome
from toolkit_eval.pool import LocalPool, call_apart
from toolkit_eval.version import package_digest
from toolkit_gym import checks

MOST_WORKERS = 1024
CONNECT_SECONDS = 10
SHARED_TRIES = 2  # a block that is lost this often then runs alone, to see whether it is the cause
DIED = Failure("its worker process died again and again: the agent crashes, or runs out of memory")

_ONE_AT_A_TIME = threading.Lock()
_OUR_EXECUTORS: WeakSet[Executor] = WeakSet()


@contextmanager
def executor_for(workers: int | Executor) -> Iterator[Executor | None]:
    """Local processes, or None for one worker, which is this process. An executor is passed through."""
    if isinstance(workers, Executor):
        yield workers
    elif checks.whole_number(workers, "workers", most=MOST_WORKERS) == 1:
        yield None
    else:
        with LocalPool(workers) as pool:
            _OUR_EXECUTORS.add(pool)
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
        executor = client.get_executor(pure=False)
        _OUR_EXECUTORS.add(executor)
        yield executor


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
        self._digest = None if isinstance(executor, LocalPool) else package_digest()
        self._running: dict[Future[Any], tuple[Block, int]] = {}  # with how often it was lost
        self._suspects: deque[Block] = deque()
        self._deadly: list[AgentSpec] = []  # agents that kill their worker

    def run(self, blocks: Iterator[Block]) -> Iterator[tuple[Block, Outcome | Failure]]:
        try:
            while self._fill(blocks):
                for future in wait(self._running, return_when=FIRST_COMPLETED).done:
                    block, losses = self._running.pop(future)
                    if (outcome := self._settle(future, block, losses)) is not None:
                        yield block, outcome
        finally:
            # Ours are about to be closed, and loky fails to kill its workers once a future is cancelled.
            if self._executor not in _OUR_EXECUTORS:
                for future in self._running:
                    future.cancel()

    def _fill(self, blocks: Iterator[Block]) -> bool:
        """Send more work, and say whether any is under way."""
        if self._suspects and not self._running:
            self._submit(self._suspects.popleft(), SHARED_TRIES)
        elif not self._suspects:
            for block in islice(blocks, self._ahead - len(self._running)):
                self._submit(block, 0)
        return bool(self._running)

    def _submit(self, block: Block, losses: int) -> None:
        call = partial(_play, block, self._digest)
        if self._is_deadly(block):
            future: Future[Any] = Future()
            future.set_result(DIED)
        elif type(self._executor).__module__.startswith("distributed."):
            future = self._executor.submit(call_apart, cloudpickle.dumps(call))
        else:
            future = self._executor.submit(call)
        self._running[future] = block, losses

    def _settle(self, future: Future[Any], block: Block, losses: int) -> Outcome | Failure | None:
        """None if the block is to be played again."""
        if self._is_deadly(block):
            return DIED
        if future.cancelled():
            raise OSError("the workers dropped the job: has the scheduler stopped?")
        error = future.exception()
        if isinstance(error, TerminatedWorkerError) and losses < SHARED_TRIES:
            if losses + 1 < SHARED_TRIES:
                self._submit(block, losses + 1)
            else:
                self._suspects.append(block)
            return None
        # Dask raises KilledWorker once it has tried a task on several workers.
        fatal = isinstance(error, TerminatedWorkerError) or type(error).__name__ == "KilledWorker"
        if fatal or (result := future.result()) is None:
            return self._give_up_on(block.agent)
        return cloudpickle.loads(result) if isinstance(result, bytes) else result

    def _give_up_on(self, agent: AgentSpec) -> Failure:
        self._deadly.append(agent)
        for future, (block, losses) in list(self._running.items()):
            if block.agent is agent and not future.done() and future.cancel():
                del self._running[future]
                self._submit(block, losses)
        return DIED

    def _is_deadly(self, block: Block) -> bool:
        return any(block.agent is agent for agent in self._deadly)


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
