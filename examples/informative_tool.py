"""Section 4's tool that is useless but informative: ADP rents it, and AM, TS and BUCB do not.

A gauge costs little and is never worth anything, but its reading shows how the venture is doing.
"""

from toolkit_agents import ApproximateDP
from toolkit_eval import compare, replay
from toolkit_gym import JointProblem

problem = JointProblem(
    states=[[5, 12, 0.02], [5, 0, 0.01]],
    probabilities=[[0.9, 0.1], [0.1, 0.9]],
    prior=[0.3, 0.7],
    cost=[1, 2, 0.1],
    discount=0.9,
    name="gauge",
    tool_names=["safe", "venture", "gauge"],
    hypothesis_names=["thriving", "failing"],
)

if __name__ == "__main__":
    result = compare(problem, {"adp": ApproximateDP, "am": "am", "ts": "ts", "bucb": "bucb"}, episodes=2000)
    print(result, end="\n\n")
    for name in result:
        kits = {problem.label(kit) for episode in range(20) for kit in replay(result, name, episode).choices}
        print(f"{name} rents {', '.join(sorted(kits))}")
