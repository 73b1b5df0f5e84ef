"""The Gymnasium ids. An id's dynamics never change; a change is a new version."""

import gymnasium

# Each id and the named problem that it plays by default.
PROBLEM_OF_ID = {
    "Toolkit-Model1-v0": "1-2",
    "Toolkit-Model2-v0": "2-2",
    "Toolkit-v0": "2-2",
    "Bandit-Bernoulli-v0": "bandit-bernoulli",
    "Bandit-Normal-v0": "bandit-normal",
    "Bandit-Exponential-v0": "bandit-exponential",
    "Bandit-NormalTarget-v0": "bandit-normal-target",
    "Bandit-ExponentialTarget-v0": "bandit-exponential-target",
}


def register_environments() -> None:
    for env_id, problem in PROBLEM_OF_ID.items():
        _register(env_id, "single:ToolkitEnv", "vector:ToolkitVectorEnv", problem=problem)
    _register("Toolkit-Family-v0", "family:FamilyEnv", "family:FamilyVectorEnv", family="all")
    _register("Toolkit-Text-v0", "text:ToolkitTextEnv", None, problem="2-2")


def _register(env_id: str, single: str, vector: str | None, **keywords: str) -> None:
    # The environment checks its own input and owns its horizon, so it needs no wrapper.
    gymnasium.register(
        env_id,
        entry_point=f"toolkit_gym.envs.{single}",
        vector_entry_point=vector and f"toolkit_gym.envs.{vector}",
        kwargs=keywords,
        order_enforce=False,
        disable_env_checker=True,
    )
