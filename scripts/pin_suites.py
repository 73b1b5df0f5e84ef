"""Work out a suite's hashes and anchors afresh: python scripts/pin_suites.py SUITE

Use it only on a suite that has not been released, as it makes all its entries incomparable. A change to a
released suite is a new -vN. Run remake_board.py afterwards.
"""

import sys

from toolkit_agents import Posterior
from toolkit_agents.solver import q_values
from toolkit_eval.suites import anchors
from toolkit_eval.suites.suite import Scenario, load_suite, suite_file
from toolkit_gym import load_problem


def pinned(scenario, suite):
    problem = load_problem(scenario.problem, discount=scenario.discount)
    if suite.graded:
        top = dict.fromkeys(["hundred", "bound"], q_values(problem, Posterior(problem), 0).max())
    elif "optimum" in suite.scale:
        top = anchors.by_optimum(problem)
    else:
        top = anchors.by_clairvoyance(problem, scenario.truth)
    found = top | {"zero": anchors.fixed_kit_return(problem, scenario.truth)}
    pins = {key: round(float(found[key]), 10) for key in ("zero", "hundred", "bound")}
    return Scenario(**scenario.model_dump() | pins | {"fingerprint": problem.fingerprint})


if __name__ == "__main__":
    old = load_suite(sys.argv[1])
    scenarios = [pinned(scenario, old) for scenario in old.scenarios]
    new = old.model_copy(update={"scenarios": scenarios})
    new.write(suite_file(old.name))
    print(old.name, "is unchanged" if new == old else "has changed")
