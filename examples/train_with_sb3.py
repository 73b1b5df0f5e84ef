"""Train your own stable-baselines3 model on the posterior, and rank it beside the built-in agents.

It needs the `rl` extra. This takes seconds; `toolkit-gym train` goes further, with a shaped reward.
"""

import gymnasium as gym
from stable_baselines3 import PPO

from toolkit_agents.learned import SB3VecEnv, VectorBeliefObservations
from toolkit_eval import compare
from toolkit_gym import load_problem
from toolkit_gym.wrappers import VectorDiscreteActions

problem = load_problem("2-3", discount=0.9)
envs = gym.make_vec("Toolkit-v0", num_envs=64, problem=problem)
envs = SB3VecEnv(VectorDiscreteActions(VectorBeliefObservations(envs)))

model = PPO("MlpPolicy", envs, gamma=0.9, n_steps=32, batch_size=512, n_epochs=4, learning_rate=3e-3, seed=0)
model.learn(40_000)

print(compare(problem, {"my ppo": model, "shipped ppo": "ppo", "am": "am", "ssb": "ssb"}, episodes=2000))
