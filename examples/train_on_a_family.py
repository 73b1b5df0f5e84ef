"""Train your own stable-baselines3 model on a family, and score it on problems that it has never met.

It needs the `rl` extra, and takes about half a minute. The model sees observations and rewards, and no more.
"""

import sys

import gymnasium as gym
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecNormalize

from toolkit_agents.learned import SB3VecEnv, VectorHistoryObservations
from toolkit_eval import compare
from toolkit_gym import load_problem

steps = int(sys.argv[1]) if sys.argv[1:] else 2_000_000

# Each reset draws a new problem, from the numbers 1,000 and up.
envs = gym.make_vec("Toolkit-Family-v0", num_envs=256, family="classic")
envs = VecNormalize(SB3VecEnv(VectorHistoryObservations(envs)), norm_obs=False, gamma=0.95)
settings = {"gamma": 0.95, "gae_lambda": 0.6, "n_steps": 40, "batch_size": 1280, "n_epochs": 2}
model = PPO("MlpPolicy", envs, learning_rate=3e-3, seed=0, **settings)
model.learn(steps)

print("Scores on held-out problems, where 0 is the best fixed kit and 100 the optimum")
for number in range(4):
    problem = load_problem(f"classic-{number}")
    result = compare(problem, [model, "ssb", "generalist"], episodes=2000)
    zero = problem.prior_kit_reward * problem.period_weights.sum()
    span = result.optimum.upper - zero
    print(
        problem.name, *(f"{name} {100 * (result[name].mean - zero) / span:.0f}" for name in result), sep="   "
    )
