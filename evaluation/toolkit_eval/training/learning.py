"""One stretch of a run: from its last checkpoint, if it has one, to the end."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, cast

import numpy as np
import torch
from stable_baselines3 import DQN
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger, TensorBoardOutputFormat

from toolkit_agents.learned.policy import PolicyAgent
from toolkit_eval.training.callback import EvaluationCallback
from toolkit_eval.training.folder import Evaluation, Progress, RunFolder
from toolkit_eval.training.models import BatchedBootstrap, build_model, export
from toolkit_eval.training.settings import Settings, Subject
from toolkit_gym import Problem, store
from toolkit_gym.progress import progress_bar
from toolkit_gym.threads import one_thread
from toolkit_gym.worlds.family import Family

DQN_LOGS = 200  # DQN logs by episodes, which here are short and many


def learn(problem: Subject, settings: Settings, folder: RunFolder, record: Progress, shown: bool) -> None:
    with one_torch_thread(), progress_bar(settings.steps, shown, "training", " steps") as advance:
        callbacks: list[BaseCallback] = [_Keeper(problem, settings, folder, record, advance)]
        model = build_model(problem, settings)
        if folder.checkpoint.exists():
            _resume(model, settings, folder)
        if isinstance(model, DQN):
            ending = 1 / problem.horizon if isinstance(problem, Family) else 1 - problem.planning_discount
            log_interval = max(1, round(settings.steps * ending / DQN_LOGS))
        else:
            log_interval = 1
            callbacks.append(BatchedBootstrap())
        model.set_logger(Logger(None, [TensorBoardOutputFormat(str(folder.tensorboard))]))
        try:
            left = settings.steps - model.num_timesteps
            model.learn(left, callbacks, log_interval=log_interval, reset_num_timesteps=False)
        finally:
            model.logger.close()


def _resume(model: BaseAlgorithm, settings: Settings, folder: RunFolder) -> None:
    """Restore the weights, the optimizer and the schedules. Episodes are new, and DQN refills its buffer."""
    model.num_timesteps = folder.checkpoint_steps()
    model.set_parameters(str(folder.checkpoint), device="cpu")
    model.set_random_seed(
        int(np.random.SeedSequence([settings.seed, model.num_timesteps]).generate_state(1)[0])
    )
    if isinstance(model, DQN):
        model.learning_starts += model.num_timesteps


class _Keeper(EvaluationCallback):
    """Validates the exported policy, which is what `compare` will play, and saves the run."""

    def __init__(
        self,
        problem: Subject,
        settings: Settings,
        folder: RunFolder,
        record: Progress,
        advance: Callable[[int], Any],
    ) -> None:
        super().__init__(
            problem,
            -(-settings.steps // settings.evaluations),
            episodes=settings.validation_episodes,
            seed=settings.validation_seed,
            best_model=folder.best_model,
        )
        self.evaluations, self._steps = record.evaluations, settings.steps
        self._export = lambda: export(self.model, problem, settings)
        self._folder, self._record, self._advance, self._shown = folder, record, advance, 0
        self._started = time.process_time() - record.cpu_seconds

    def agent(self, problem: Problem) -> PolicyAgent:
        return PolicyAgent(problem, self._export())

    def keep(self, evaluation: Evaluation, is_best: bool) -> None:
        super().keep(evaluation, is_best)
        if is_best:
            self._export().save(self._folder.policy)
        with store.replacing(self._folder.checkpoint) as file:
            self.model.save(cast(Any, file))
        self._record.cpu_seconds = time.process_time() - self._started
        self._record.finished = evaluation.steps >= self._steps
        self._folder.save_progress(self._record)

    def _on_rollout_end(self) -> None:
        self._advance(self.model.num_timesteps - self._shown)
        self._shown = self.model.num_timesteps


@contextmanager
def one_torch_thread() -> Iterator[None]:
    """These networks are too small to gain from threads, and the weights would depend on their number."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with one_thread():
            yield
    finally:
        torch.set_num_threads(threads)
