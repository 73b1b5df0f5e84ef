"""The share of training's CPU time that the environment, its wrappers and the adapter take.

The target is under 10%. Validation and saving are left out of the total, which would only lower the share.
"""

import time

import torch
from stable_baselines3.common.vec_env import VecEnvWrapper

from toolkit_agents.learned.shipped import BASELINES
from toolkit_eval.training.models import BatchedBootstrap, build_model
from toolkit_eval.training.settings import settings_for
from toolkit_gym import load_problem

STEPS = 131_072
CASES = [(baseline, "2-3", 0.96) for baseline in BASELINES] + [
    ("ppo", "1-3", 0.99),
    ("ppo", "2-2", 0.9),
    ("ppo", "2-2", 0.5),
    ("ppo", "2-2", 0.999),
    ("ppo", "tools-32", 0.96),
]


class Timed(VecEnvWrapper):
    seconds = 0.0

    def reset(self):
        return self.venv.reset()

    def step_wait(self):
        start = time.process_time()
        outcome = self.venv.step_wait()
        self.seconds += time.process_time() - start
        return outcome


torch.set_num_threads(1)
print(f"{'baseline':14}{'problem':9}{'discount':>9}{'steps/s':>10}{'environment':>13}")
for baseline, name, discount in CASES:
    algorithm, observation = BASELINES[baseline]
    problem = load_problem(name, discount=discount)
    model = build_model(problem, settings_for(algorithm, problem, {"observation": observation}))
    callback = None if algorithm == "dqn" else BatchedBootstrap()
    model.learn(8192, callback)  # compiles
    model.set_env(timed := Timed(model.get_env()))
    start, before = time.process_time(), model.num_timesteps
    model.learn(STEPS, callback, reset_num_timesteps=False)
    seconds = time.process_time() - start
    rate = (model.num_timesteps - before) / seconds
    print(f"{baseline:14}{name:9}{discount:9}{rate:10,.0f}{timed.seconds / seconds:13.1%}", flush=True)
