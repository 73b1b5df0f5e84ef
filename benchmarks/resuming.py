"""Kill one benchmark 20 times at random, and check that it ends with the numbers of an unbroken run.

python benchmarks/resuming.py
"""

import random
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

KILLS = 20
PIECES = 12 * (1 + 6)  # in each scenario, one for ts and six for the plain agent
AGENT = """
import random
from toolkit_agents import Agent

class Mine(Agent):
    def act(self, observation):
        return [1, int(self.rng.random() < 0.5), int(random.random() < 0.5), 0]
"""


def command(out, workers):
    arguments = (
        f"benchmark paper-v0 -a mine.py:Mine -a ts --episodes 600 --out {out} --workers {workers} --json"
    )
    return [sys.executable, "-m", "toolkit_eval", *arguments.split()]


def pieces(folder):
    return len(list(Path(folder, "broken").rglob("*.npz")))


def kill_once(folder, rng):
    """Usually just after a few more pieces are saved, and sometimes while the command starts."""
    goal = pieces(folder) + rng.randint(0, 2)
    pause = rng.uniform(0, 0.05) if goal > pieces(folder) else rng.uniform(0, 1)
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command("broken", rng.choice([1, 2])), cwd=folder, **quiet) as process:
        while pieces(folder) < goal and process.poll() is None:
            time.sleep(0.002)
        time.sleep(pause)
        if process.poll() is not None:
            sys.exit("the run ended before it could be killed")
        process.kill()


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        Path(folder, "mine.py").write_text(AGENT)
        rng = random.Random(0)
        for kill in range(1, KILLS + 1):
            kill_once(folder, rng)
            print(f"kill {kill}: {pieces(folder)} of {PIECES} pieces saved", flush=True)
        resumed, unbroken = (
            subprocess.run(command(out, 1), cwd=folder, check=True, capture_output=True).stdout
            for out in ("broken", "unbroken")
        )
        if resumed != unbroken or pieces(folder) != PIECES:
            sys.exit("the resumed run differs from the unbroken one")
        print("The resumed run and the unbroken one print the same bytes.")
