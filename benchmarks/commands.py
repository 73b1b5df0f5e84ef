"""Whole commands, as a user runs them: wall-clock time and the largest process's memory. Needs Unix.

Give words to run only the commands that hold one of them.
"""

import os
import subprocess
import sys
import tempfile
import time

# Nothing of ours is imported here, as a child's peak memory starts from its parent's.
PAPER_JOB = "compare -a am -a hs -a ts -a bucb -a bucbx -a adp -a ssb -a ideal"
COMMANDS = {
    "--help": "--help",
    "the paper's job, first time": PAPER_JOB,
    "the paper's job": PAPER_JOB,
    "the paper's job, one worker": f"{PAPER_JOB} --workers 1",
    "compare, default agents, first time": "compare",
    "compare, default agents": "compare",
    "compare, default agents, one worker": "compare --workers 1",
    "compare, 100 episodes": "compare --episodes 100",
    "compare --out": "compare --out result",
    "replay": "replay result -a adp",
    "a million episodes, the paper's agents": f"{PAPER_JOB} --discount 0.9 --episodes 1000000 --workers 1",
    **{f"ADP2 on {name}": f"compare {name} -a adp:depth=2" for name in ("1-2", "1-3", "2-2", "2-3")},
    **{
        f"tools-32, {name}, one worker": f"compare tools-32 -a {name} --workers 1"
        for name in ("am", "ts", "index")
    },
    "describe tools-32": "describe tools-32",
    "unseen-v0, the paper's agents": PAPER_JOB.replace("compare", "benchmark unseen-v0 --out unseen"),
    "unseen-v0, generalist": "benchmark unseen-v0 -a generalist --out generalist",
    "leaderboard add": "leaderboard add unseen",
    "generalist on 2-2": "compare -a generalist",
    "tune 2-3": "tune 2-3",
    "gittins": "gittins bernoulli --total 3 --n 5 --discount 0.99",
    "reproduce": "reproduce --out paper",
}


def measure(label: str, arguments: list[str], folder: str, **environment: str) -> None:
    start = time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen(
        [sys.executable, *arguments], cwd=folder, env=os.environ | environment, **quiet
    )
    _, status, usage = os.wait4(process.pid, 0)
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    print(
        f"{label:42}{time.perf_counter() - start:8.2f} s{megabytes:7.0f} MB",
        "FAILED" * bool(status),
        flush=True,
    )


def main(words: list[str]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for line in ("import gymnasium", "import toolkit_gym"):
            if not words or any(word in line for word in words):
                measure(line, ["-c", line], folder)
        for label, command in COMMANDS.items():
            if not words or any(word in label for word in words):
                cold = {"NUMBA_CACHE_DIR": tempfile.mkdtemp(dir=folder)} if "first time" in label else {}
                measure(label, ["-m", "toolkit_eval", *command.split()], folder, **cold)


if __name__ == "__main__":
    main(sys.argv[1:])
