"""One level of parallelism: processes share out the work, and each keeps its libraries to one thread."""

import sys
from functools import lru_cache
from typing import Any

from threadpoolctl import ThreadpoolController


def one_thread() -> Any:
    """Limits them at once. As a context, it puts their limits back at its end."""
    return _libraries(len(sys.modules)).limit(limits=1)


@lru_cache(maxsize=1)
def _libraries(modules: int) -> ThreadpoolController:
    """Finding them takes milliseconds, and only an import can bring another."""
    return ThreadpoolController()
