"""Showing that long work is going on."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from tqdm import tqdm


@contextmanager
def progress_bar(
    total: int, shown: bool, label: str, unit: str = " episodes", delay: float = 2
) -> Iterator[Callable[[int], Any]]:
    """Yields a function that counts work done. The bar goes to standard error once a run proves long."""
    pause = 0.2 if sys.stderr.isatty() else 2.5 * delay
    with tqdm(
        total=total,
        desc=label,
        unit=unit,
        unit_scale=True,
        delay=delay,
        mininterval=pause,
        leave=False,
        disable=not shown,
    ) as bar:
        yield bar.update
