"""Traps of the ecosystem that no single feature's tests would catch."""

import importlib
import os
import pkgutil
from collections import Counter
from pathlib import Path

import pytest
from numba.core.dispatcher import Dispatcher
from threadpoolctl import threadpool_info

from toolkit_agents import RandomAgent
from toolkit_eval import compare
from toolkit_gym import load_problem

PACKAGES = ["toolkit_gym", "toolkit_agents", "toolkit_eval"]


def kernels():
    for package in map(importlib.import_module, PACKAGES):
        for found in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            if not found.ispkg and "@njit" in found.module_finder.find_spec(found.name).loader.get_source(
                found.name
            ):
                yield from (
                    v.py_func
                    for v in vars(importlib.import_module(found.name)).values()
                    if isinstance(v, Dispatcher)
                )


def test_kernels_call_no_kernel_in_another_file():
    """Numba's cache would not notice a change to such a callee."""
    calls = [
        (kernel, callee.py_func)
        for kernel in kernels()
        for callee in map(kernel.__globals__.get, kernel.__code__.co_names)
        if isinstance(callee, Dispatcher)
    ]
    assert calls and not [pair for pair in calls if pair[0].__module__ != pair[1].__module__]


@pytest.mark.parametrize("workers", [1, 2])
def test_there_is_one_level_of_parallelism(workers):
    class Counting(RandomAgent):
        def start(self):
            assert {pool["num_threads"] for pool in threadpool_info()} == {1}
            assert workers == 1 or os.environ["NUMBA_NUM_THREADS"] == os.environ["OMP_NUM_THREADS"] == "1"

    assert not compare(load_problem("2-2", horizon=1), [Counting], episodes=1, workers=workers).failures


@pytest.mark.parametrize("package", PACKAGES)
def test_every_public_name_loads(package):
    module = importlib.import_module(package)
    names = [name for name in module.__all__ if not name.isupper()]
    assert names and all(getattr(module, name).__name__.endswith(name) for name in names)


def test_no_folder_is_crowded():
    for package in map(importlib.import_module, PACKAGES):
        modules = Counter(path.parent for path in Path(package.__path__[0]).rglob("[!_]*.py"))
        assert max(modules.values()) <= 12
