"""Running blocks, here or on an executor."""

import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from contextlib import contextmanager
from itertools import islice
from typing import Any

from tqdm import tqdm

from toolkit_eval.blocks import Block, Failure, Outcome
from toolkit_gym import checks

MOST_WORKERS = 1024
ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"], "1"
)


@contextmanager
def executor_for(workers: int | Executor) -> Iterator[Executor | None]:
    """Local processes, or None for one worker, which is this process. An executor is passed through."""
    if isinstance(workers, Executor):
        yield workers
    elif checks.whole_number(workers, "workers", most=MOST_WORKERS) == 1:
        yield None
    else:
        from loky import ProcessPoolExecutor

        pool = ProcessPoolExecutor(workers, initializer=_print_to_stderr, env=ONE_THREAD)
        try:
            yield pool
        finally:
            pool.shutdown(kill_workers=True)


def run_blocks(
    blocks: Iterable[Block], executor: Executor | None
) -> Iterator[tuple[Block, Outcome | Failure]]:
    """Each block with its outcome, as they finish. `blocks` is read only a little ahead."""
    if executor is None:
        yield from ((block, block.run()) for block in blocks)
        return
    waiting, ahead = iter(blocks), 4 * getattr(executor, "_max_workers", 64)
    running: dict[Future[Outcome | Failure], Block] = {}
    try:
        while True:
            running |= {
                executor.submit(Block.run, block): block for block in islice(waiting, ahead - len(running))
            }
            if not running:
                return
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                yield running.pop(future), future.result()
    finally:
        for future in running:
            future.cancel()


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


def _print_to_stderr() -> None:
    """An agent's prints must not end up inside --json output."""
    sys.stdout = sys.stderr
