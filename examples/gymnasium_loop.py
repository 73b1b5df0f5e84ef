"""One episode of Thompson sampling in a plain Gymnasium loop."""

import gymnasium as gym
import numpy as np

from toolkit_agents import make_agent

env = gym.make("toolkit_gym:Toolkit-Model2-v0", discount=0.96, render_mode="ansi")
problem = env.get_wrapper_attr("problem")
agent = make_agent("ts", problem)

observation, info = env.reset(seed=0)
agent.reset(np.random.default_rng(0))
rewards, done = [], False
while not done:
    action = agent.act(observation)
    observation, reward, terminated, truncated, info = env.step(action)
    agent.update(action, reward, observation)
    rewards.append(reward)
    done = terminated or truncated

print(env.render())
print(f"discounted return: {problem.period_weights @ rewards:.3f}")
