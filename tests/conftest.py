import os
import signal
import subprocess
import sys

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "quick",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=25,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")

# A background job ignores Ctrl-C, and would pass that on to the commands that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True, scope="session")
def _own_cache(tmp_path_factory):
    """Tests neither read nor fill the user's cache of solutions."""
    os.environ["TOOLKIT_GYM_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture
def cli(tmp_path):
    """Runs `toolkit-gym` with these arguments in a new process, in the test's own folder."""

    def run(*arguments):
        command = [sys.executable, "-m", "toolkit_eval", *map(str, arguments)]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=600)

    return run


@pytest.fixture(scope="session")
def quick_reproduction(tmp_path_factory):
    from toolkit_eval import reproduce

    return reproduce(tmp_path_factory.mktemp("paper"), quick=True, progress=False)
