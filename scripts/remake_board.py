"""Run every built-in agent and rebuild the board: python scripts/remake_board.py [SUITE ...]

The entries go inside the package, so that every user's board has them. Work is kept under runs/board/,
so a second run repeats nothing unless the code has changed.
"""

import os
import sys
import tempfile
from pathlib import Path

from loky import cpu_count

from toolkit_agents import make_agent
from toolkit_agents.registry import BUILT_IN
from toolkit_eval.cli import options
from toolkit_eval.documents import file_name_for
from toolkit_eval.leaderboard.board import SHIPPED, Board
from toolkit_eval.plots import plot_profiles
from toolkit_eval.suites.run import benchmark
from toolkit_eval.suites.suite import SUITES, load_suite
from toolkit_gym import DoesNotFit

BOARD = Path(__file__).parents[1] / "evaluation" / "leaderboard"

# These work on tables of all kits, which are slow with 8 tools and impossible with more.
LEFT_OUT = dict.fromkeys(["scale-v0", "scale-v1"], ("bucb", "bucbx", "adp", "ssb", "ids", "generalist"))
LEFT_OUT["quick-v0"] = ("ideal",)  # it sees more than its kits show, so its decisions cannot be graded


def fits(agent, scenario):
    try:
        make_agent(agent, scenario.load())
    except DoesNotFit:
        return False
    return True


def entries_of(name, workers):
    suite, left_out = load_suite(name), LEFT_OUT.get(name, ())
    tried = [agent for agent, record in BUILT_IN.items() if not record.remote and agent not in left_out]
    agents = [agent for agent in tried if agent == "optimal" or any(fits(agent, s) for s in suite.scenarios)]
    out = BOARD.parents[1] / "runs" / "board" / f"{name}-{suite.fingerprint[:8]}"
    result = benchmark(suite, agents, out=out, workers=workers)
    if result.failures:
        sys.exit(f"{result}")
    return result.entries.values()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as os.environ["TOOLKIT_GYM_CACHE"]:  # so that solving is timed
        made = {name: entries_of(name, cpu_count()) for name in sys.argv[1:] or SUITES}
    for name, entries in made.items():
        for old in (SHIPPED / name).glob("*.json"):
            old.unlink()
        for entry in entries:
            entry.write(SHIPPED / name / f"{file_name_for(entry.name)}.json")
    board = Board(BOARD)
    board.build()
    (BOARD / ".lock").unlink(missing_ok=True)
    options.save_figure(plot_profiles(board.entries("unseen-v0")), BOARD.parents[1] / "docs" / "profiles.png")
    print(board)
