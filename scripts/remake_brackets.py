"""Solve problems afresh, and store the brackets that the package ships.

    python scripts/remake_brackets.py [PROBLEM ...]    # patterns will do, such as 'needle-*'

The paper's 12 scenarios take two minutes in all, as do those of unseen-v0, and each problem of many tools 5
to 13 minutes.
"""

import itertools
import json
import sys
import time
from fnmatch import fnmatch

from toolkit_agents.solver import budget
from toolkit_agents.solver.bracket import FORMAT, SHIPPED
from toolkit_agents.solver.findings import Findings
from toolkit_agents.solver.search import search
from toolkit_agents.solver.solution import TOLERANCE
from toolkit_gym import FAMILIES, load_problem, store
from toolkit_gym.problems.catalogue import NAMED_PROBLEMS, PAPER_DISCOUNTS, PAPER_PROBLEMS
from toolkit_gym.threads import one_thread

WORK = dict.fromkeys(itertools.product(PAPER_PROBLEMS, PAPER_DISCOUNTS), budget.DEFAULT_WORK)
WORK |= {(name, 1.0): budget.DEFAULT_WORK for name in NAMED_PROBLEMS if name.startswith("quick-")}
UNSEEN = [load_problem(f"{family}-{number}") for family in FAMILIES for number in range(12)]
WORK |= {(problem.name, problem.discount): budget.DEFAULT_WORK for problem in UNSEEN}
WORK |= {("tools-8", 0.96): 300e9, ("tools-16", 0.96): 450e9, ("tools-32", 0.96): 600e9}


def solved(name, discount):
    budget.DEFAULT_WORK, start = WORK[name, discount], time.process_time()
    found = Findings(
        problem := load_problem(name, discount=discount), 1e-6 if discount == 1 else TOLERANCE, None
    )
    with one_thread():
        search(found)
    bracket = found.bracket
    print(
        name, discount, bracket[:2], f"{bracket.width:.3%}, {time.process_time() - start:.0f} s", flush=True
    )
    ends = {key: getattr(bracket, key) for key in ("lower", "upper", "confidence", "upper_confidence")}
    entry = {"problem": name, "discount": discount, "fingerprint": problem.fingerprint, "bracket": ends}
    return entry | ({"power": found.policy.power} if hasattr(found.policy, "power") else {})


if __name__ == "__main__":
    for name, discount in WORK:
        if any(fnmatch(name, pattern) for pattern in sys.argv[1:] or ["*"]):
            entry = solved(name, discount)
            held = {
                (old["problem"], old["discount"]): old for old in json.loads(SHIPPED.read_bytes())["brackets"]
            }
            entries = list((held | {(name, discount): entry}).values())
            shipped = {"format": FORMAT, "command": "python scripts/remake_brackets.py", "brackets": entries}
            store.write(SHIPPED, json.dumps(shipped, indent=1) + "\n")
