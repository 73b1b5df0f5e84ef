"""Real processes: local workers and a Dask cluster, killed at awkward moments."""

import json
import os
import random
import shutil
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

import numpy as np
import psutil
import pytest

from toolkit_eval import benchmark, collect, compare
from toolkit_eval.running.harness import Run, complete
from toolkit_eval.running.workers import dask_executor
from toolkit_gym import load_problem

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")

AGENT = """
import os, random, signal, time

import numpy as np
from toolkit_agents import Agent, BatchAgent
from parts.odds import CHANCE

class Mine(BatchAgent):
    def reset(self, rng):
        self.rng = rng
        print("chatter")
        time.sleep(float(os.environ.get("PAUSE", 0)))
        fuse = os.environ.get("FUSE", "")
        if self.problem.name == "2-2" and os.path.exists(fuse):
            try:
                os.remove(fuse)
            except FileNotFoundError:
                return
            os.kill(os.getppid() if os.environ.get("KILL_PARENT") else os.getpid(), signal.SIGKILL)

    def act(self, observations):
        draws = self.rng.random((len(observations), 4)) + np.random.random(4) + random.random()
        return draws < 3 * CHANCE

class Deadly(Agent):
    def act(self, observation):
        os._exit(1)
"""
ARGUMENTS = ["benchmark", "paper-v0", "-a", "code/mine.py:Mine", "-a", "ts", "--episodes", "20", "--json"]


def write_agent(folder):
    (folder / "code/parts").mkdir(parents=True)
    (folder / "code/mine.py").write_text(AGENT)
    (folder / "code/parts/odds.py").write_text("CHANCE = 0.5")


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    write_agent(tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    """What one worker gives when nothing goes wrong."""
    folder = tmp_path_factory.mktemp("one-worker")
    write_agent(folder)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setattr(sys, "path", list(sys.path))
        return numbers()


def numbers(out="run", workers=1):
    agents = ["code/mine.py:Mine", "ts"]
    return benchmark("paper-v0", agents, out=out, episodes=20, workers=workers, progress=False).to_json()


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "waited too long"
        time.sleep(0.01)


@contextmanager
def started(*arguments, env=(), cwd=None, stderr=subprocess.DEVNULL):
    """A Python module in a process group of its own, which ends with the test."""
    command = [sys.executable, "-m", *map(str, arguments)]
    settings = {"stdout": subprocess.DEVNULL, "stderr": stderr, "text": True, "start_new_session": True}
    with subprocess.Popen(command, env=os.environ | dict(env), cwd=cwd, **settings) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)


def pieces():
    return len(list(Path("run").rglob("*.npz")))


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_two_workers_of_which_one_is_killed(cli, expected, monkeypatch):
    Path("fuse").touch()
    monkeypatch.setenv("FUSE", "fuse")
    done = cli(*ARGUMENTS, "--out", "run", "--workers", 2)
    assert not Path("fuse").exists()
    assert json.loads(done.stdout) == expected


@pytest.mark.parametrize("workers", [nullcontext, ThreadPoolExecutor, ProcessPoolExecutor])
def test_an_agent_that_always_kills_its_worker_fails_alone(workers):
    problem = load_problem("2-2", horizon=5)
    with pytest.warns(RuntimeWarning, match="died again and again"), workers(2) as chosen:
        result = compare(problem, ["code/mine.py:Deadly", "ts"], episodes=100, workers=chosen, progress=False)
    assert list(result) == ["ts"]
    assert result["ts"].mean == compare(problem, ["ts"], episodes=100)["ts"].mean


FORKING = ["compare", "2-2", "--discount", 0.9, "-a", "ts", "-a", "adp", "--workers", 2, "--json"]


def workers_of(command):
    wait_until(lambda: len(psutil.Process(command.pid).children()) == 2)
    return psutil.Process(command.pid).children()


def test_forked_workers_give_the_same_numbers_even_if_one_is_killed():
    arguments = [sys.executable, "-m", "toolkit_eval", *map(str, FORKING), "--episodes", "20000"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE) as command:
        workers_of(command)[0].kill()
        found = json.loads(command.communicate()[0])
    assert found == compare(load_problem("2-2", discount=0.9), ["ts", "adp"], episodes=20_000).to_json()


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_no_forked_worker_outlives_the_command(stop):
    with started("toolkit_eval", *FORKING, "--episodes", 5_000_000) as command:
        workers = workers_of(command)
        wait_until(lambda: all(sum(worker.cpu_times()[:2]) > 0.1 for worker in workers))
        command.send_signal(stop)
        assert command.wait(60) != 0
        wait_until(lambda: all(map(is_gone, workers)))


def test_threads_do_not_share_the_global_generators(expected):
    with ThreadPoolExecutor(4) as threads:
        assert numbers(workers=threads) == expected


@pytest.mark.parametrize("how", ["ctrl-c", "kill -9"])
def test_a_stopped_run_leaves_no_process_and_goes_on(how, expected):
    arguments = "toolkit_eval", *ARGUMENTS, "--out", "run", "--workers", 2
    with started(*arguments, env={"PAUSE": "1"}, stderr=subprocess.PIPE) as process:
        wait_until(lambda: pieces() >= 3)
        children = psutil.Process(process.pid).children(recursive=True)
        if how == "ctrl-c":
            os.killpg(process.pid, signal.SIGINT)
        else:
            process.kill()
        wait_until(lambda: all(map(is_gone, children)))
        said = process.communicate()[1]
    assert len(children) >= 2
    assert pieces() < 24
    if how == "ctrl-c":
        assert (process.returncode, "Traceback" in said, "goes on from here" in said) == (130, False, True)
    assert numbers() == expected


def test_a_run_killed_at_random_moments(expected):
    rng = random.Random(0)
    for _ in range(3):  # benchmarks/resuming.py does 20
        goal = pieces() + rng.randint(1, 4)
        with started("toolkit_eval", *ARGUMENTS, "--out", "run", "--workers", 1, env={"PAUSE": "0.2"}):
            wait_until(lambda goal=goal: pieces() >= goal)
            time.sleep(rng.uniform(0, 0.05))
    assert pieces() < 24
    assert numbers() == expected


def test_dask(cli, expected, tmp_path, monkeypatch):
    """One cluster serves several checks, as it takes seconds to start."""
    pytest.importorskip("distributed")
    elsewhere, fuse, card = tmp_path / "elsewhere", tmp_path / "fuse", tmp_path / "scheduler.json"
    elsewhere.mkdir()
    local = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
    worker = "dask", "worker", *local, "--no-nanny", "--nthreads", 1, "--scheduler-file", card
    env = {"FUSE": str(fuse), "KILL_PARENT": "1", "TMPDIR": str(elsewhere)}
    with (
        started("dask", "scheduler", *local, "--port", 0, "--scheduler-file", card, env=env) as scheduler,
        started(*worker, env=env, cwd=elsewhere) as one,
        started(*worker, env=env, cwd=elsewhere) as two,
    ):
        wait_until(lambda: card.exists() and card.read_text().rstrip().endswith("}"))
        address = json.loads(card.read_text())["address"]
        with dask_executor(address) as executor:
            executor._client.wait_for_workers(2, timeout=120)
            sockets = [s for p in (scheduler, one, two) for s in psutil.Process(p.pid).net_connections()]
            assert {s.laddr.ip for s in sockets} == {"127.0.0.1"}
            check_that_code_travels(executor, monkeypatch)
            assert numbers("whole", executor) == expected
            here, there = (collect("quick-gauge", "ts", workers=workers) for workers in (1, executor))
            assert all(np.array_equal(here[key], there[key]) for key in here)
            with monkeypatch.context() as patch, pytest.raises(ValueError, match="another version"):
                patch.setattr("toolkit_eval.running.workers.package_digest", lambda: "another")
                numbers("other-version", executor)

        fuse.touch()
        assert json.loads(cli(*ARGUMENTS, "--out", "run", "--scheduler", address).stdout) == expected
        assert sorted([one.poll() or 0, two.poll() or 0]) == [-signal.SIGKILL, 0]

        with dask_executor(address) as executor, pytest.raises(OSError, match="scheduler stopped"):
            scheduler.kill()
            numbers("no-scheduler", executor)


def check_that_code_travels(executor, monkeypatch):
    """The files are gone before any worker could read them, and the workers have seen an older version."""
    problem, means = load_problem("2-2", horizon=5), []
    for chance in (0.3, 0.6):
        write_agent(Path("travels"))
        Path("travels/code/parts/odds.py").write_text(f"CHANCE = {chance}")
        with monkeypatch.context() as patch:
            patch.chdir("travels/code")
            here, there = (Run(problem, ["mine.py:Mine", "mine:Mine"], episodes=6000, seed=0) for _ in "12")
        [local] = complete([here], 1, False)
        shutil.rmtree("travels")
        [remote] = complete([there], executor, False)
        assert all(np.array_equal(remote[name].returns, local[name].returns) for name in here.agents)
        means.append(remote["mine:Mine"].mean)
    assert means[0] != means[1]


def test_a_bad_scheduler_is_refused(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr("toolkit_eval.running.workers.CONNECT_SECONDS", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(OSError, match="no Dask scheduler answers"), dask_executor(address):
            pass
    with pytest.raises(ValueError, match="looks like"), dask_executor(""):
        pass
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(ValueError, match="cluster extra"), dask_executor(address):
        pass
