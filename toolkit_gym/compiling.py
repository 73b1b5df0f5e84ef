"""The one way to compile a kernel."""

from collections.abc import Callable
from typing import Any

import numba
from numba.cpython.unsafe.numbers import trailing_zeros

__all__ = ["njit", "trailing_zeros"]  # in a kernel, the second gives the first tool of a kit


def njit(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Numba's, but where no folder for its cache can be written, each process compiles for itself."""
    options |= {"no_cfunc_wrapper": True}  # none is called from C, and this compiles a tenth faster

    def compile_lazily(function: Callable[..., Any]) -> Any:
        try:
            return numba.njit(**options)(function)
        except RuntimeError:
            return numba.njit(**options | {"cache": False})(function)

    return compile_lazily
