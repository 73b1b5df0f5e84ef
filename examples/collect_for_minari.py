"""Turn labelled histories into a Minari data set. It needs `pip install "minari[hdf5]"`."""

import gymnasium as gym
import minari
import numpy as np
from minari.data_collector import EpisodeBuffer

from toolkit_eval import collect
from toolkit_gym import FAMILIES

problems = [f"{family}-{number}" for family in FAMILIES for number in range(1000, 1002)]
data = collect(problems, "ts", episodes=5, rough=True)


def with_blank(rows, first):
    """Minari wants one more observation and info than actions. Info t then labels action t."""
    blank = np.zeros_like(rows[:1])
    return np.concatenate([blank, rows] if first else [rows, blank])


def episode(row):
    length = data["lengths"][row]
    actions, observations, rewards = (
        data[key][row, :length] for key in ("actions", "observations", "rewards")
    )
    labels = {key: with_blank(data[key][row, :length], first=False) for key in ("q_values", "optimal_kits")}
    about = {key: np.full(length + 1, data[key][row]) for key in ("best_kits", "problems")}
    return EpisodeBuffer(
        id=row,
        observations=with_blank(observations, first=True),
        actions=actions,
        rewards=rewards,
        terminations=np.zeros(length, bool),
        truncations=np.arange(length) == length - 1,
        infos=labels | about,
    )


dataset = minari.create_dataset_from_buffers(
    "toolkit/ts-v0",
    [episode(row) for row in range(len(data["lengths"]))],
    env=gym.make("Toolkit-Family-v0"),
    algorithm_name="Thompson sampling",
    description="Histories on generated toolkit problems, with each kit's Bayes-optimal Q-value.",
)
print(f"{dataset.id}: {dataset.total_episodes} episodes, {dataset.total_steps} steps")
