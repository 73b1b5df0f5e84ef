"""Building SB3's models, and taking their weights out as plain arrays."""

from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from gymnasium.vector import VectorEnv, VectorWrapper
from sb3_contrib import RecurrentPPO
from sb3_contrib.common.recurrent.policies import RecurrentActorCriticPolicy
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.utils import LinearSchedule
from torch import nn

from toolkit_agents.learned.policy import Policy
from toolkit_agents.learned.vec_env import SB3VecEnv
from toolkit_eval.training.environment import training_env
from toolkit_eval.training.settings import RecurrentPPOSettings, Settings, Subject
from toolkit_gym.worlds.family import Family


class Standardize(BaseFeaturesExtractor):
    """Scaling inside the network lets a checkpoint play the ordinary wrapped environment."""

    centre: torch.Tensor
    scale: torch.Tensor

    def __init__(self, observation_space: spaces.Box, centre: list[float], scale: list[float]) -> None:
        super().__init__(observation_space, len(centre))
        self.register_buffer("centre", torch.tensor(centre))
        self.register_buffer("scale", torch.tensor(scale))

    def forward(self, observations: torch.Tensor) -> torch.Tensor:
        return (observations - self.centre) / self.scale


class FusedLstmPolicy(RecurrentActorCriticPolicy):
    """Runs whole sequences in one call. SB3 splits them where episodes start, so only a first step resets."""

    @staticmethod
    def _process_sequence(features: Any, lstm_states: Any, episode_starts: Any, lstm: nn.LSTM) -> Any:
        starts = episode_starts.reshape(lstm_states[0].shape[1], -1)
        kept = tuple(state * (1 - starts[None, :, :1]) for state in lstm_states)
        return RecurrentActorCriticPolicy._process_sequence(features, kept, torch.zeros_like(starts), lstm)


class BatchedBootstrap(BaseCallback):
    """Adds the value of what truncation cut off in one call, where PPO would make one for each episode."""

    def _on_step(self) -> bool:
        infos = self.locals["infos"]
        rows = [row for row in np.flatnonzero(self.locals["dones"]) if infos[row]["TimeLimit.truncated"]]
        if rows:
            last = np.stack([infos[row].pop("terminal_observation") for row in rows])
            memory: tuple[Any, ...] = ()
            if isinstance(self.model, RecurrentPPO):
                memory = (
                    tuple(state[:, rows] for state in self.locals["lstm_states"].vf),
                    torch.zeros(len(rows)),
                )
            model: Any = self.model
            with torch.no_grad():
                values = model.policy.predict_values(torch.from_numpy(last), *memory)
            self.locals["rewards"][rows] += model.gamma * values.numpy().ravel()
        return True


class _TrainingVecEnv(SB3VecEnv):
    """These environments have no info, and making an empty dictionary for each is a tenth of a step."""

    def __init__(self, env: VectorEnv) -> None:
        super().__init__(env)
        self._listed = _SharedInfos(env)


class _SharedInfos(VectorWrapper):
    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> Any:
        return self.env.reset(seed=seed, options=options)[0], [{}] * self.num_envs

    def step(self, actions: Any) -> Any:
        observations, rewards, terminated, truncated, _ = self.env.step(actions)
        infos: list[dict[str, Any]] = [{}] * self.num_envs
        for row in np.flatnonzero(terminated | truncated).tolist():  # only theirs are written to
            infos[row] = {}
        return observations, rewards, terminated, truncated, infos


def build_model(problem: Subject, settings: Settings) -> BaseAlgorithm:
    env, scales = training_env(problem, settings)
    network = {
        "net_arch": list(settings.layers),
        "activation_fn": nn.ReLU,
        "features_extractor_class": Standardize,
        "features_extractor_kwargs": {"centre": scales.centre, "scale": scales.scale},
        "optimizer_kwargs": {"fused": True, "eps": 1e-5},
    }
    keywords: dict[str, Any] = settings.keywords() | {
        "env": _TrainingVecEnv(env),
        "gamma": 1 if isinstance(problem, Family) else problem.planning_discount,  # see WeightedRewards
        "learning_rate": LinearSchedule(settings.learning_rate, settings.learning_rate / 50, 1),
        "seed": settings.seed,
        "device": "cpu",
    }
    if isinstance(settings, RecurrentPPOSettings):
        network["lstm_hidden_size"] = settings.lstm_size
        return RecurrentPPO(FusedLstmPolicy, policy_kwargs=network, **keywords)
    return (DQN if settings.algorithm == "dqn" else PPO)("MlpPolicy", policy_kwargs=network, **keywords)


def export(model: BaseAlgorithm, problem: Subject, settings: Settings) -> Policy:
    """The part of a model from `build_model` that chooses actions."""
    policy: Any = model.policy
    if isinstance(model, DQN):
        scaler, layers = policy.q_net.features_extractor, list(policy.q_net.q_net)
    else:
        scaler, layers = policy.features_extractor, [*policy.mlp_extractor.policy_net, policy.action_net]
    tensors = {"centre": scaler.centre, "scale": scaler.scale}
    if isinstance(model, RecurrentPPO):
        lstm = policy.lstm_actor
        tensors["lstm_weights"] = torch.cat([lstm.weight_ih_l0.T, lstm.weight_hh_l0.T])
        tensors["lstm_biases"] = lstm.bias_ih_l0 + lstm.bias_hh_l0
    for place, layer in enumerate(layers[::2]):  # between them are the ReLUs
        weights, biases = layer.weight, layer.bias
        if layer is layers[-1] and isinstance(model.action_space, spaces.MultiDiscrete):
            weights, biases = weights[1::2] - weights[::2], biases[1::2] - biases[::2]
        tensors |= {f"weights_{place}": weights.T, f"biases_{place}": biases}
    about = settings.about(problem, "kits" if isinstance(model.action_space, spaces.Discrete) else "tools")
    return Policy(about, {name: tensor.detach().numpy().copy() for name, tensor in tensors.items()})
