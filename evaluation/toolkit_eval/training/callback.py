"""Validation during training, by the same discounted return that `compare` ranks."""

import os
from pathlib import Path
from typing import Any, cast

from stable_baselines3.common.callbacks import BaseCallback

from toolkit_agents import BatchAgent
from toolkit_agents.learned.sb3_agent import SB3Agent
from toolkit_eval.training.folder import Evaluation
from toolkit_eval.training.settings import VALIDATION_SEED
from toolkit_eval.training.validation import Validation, subject_of
from toolkit_gym import Problem, checks, store


class EvaluationCallback(BaseCallback):
    """Scores any SB3 model on the real environment, every so many steps and when training ends.

    It logs `eval/discounted_return`, `eval/stderr`, `eval/hit_rate` and, if the problem has been solved,
    `eval/gap_to_optimum`. Each evaluation plays the same episodes. On a family it logs `eval/score`, where 0
    is the best fixed kit and 100 is knowing the truth.

    Args:
        problem: A problem, or a family as `train` takes it.
        every: Steps between evaluations, over all environments. They wait for a rollout to end.
        best_model: Where to keep SB3's checkpoint of the best model so far, if anywhere.
        observation: As for `SB3Agent`.

    Attributes:
        evaluations: Each evaluation so far.
    """

    def __init__(
        self,
        problem: Any,
        every: int = 100_000,
        *,
        episodes: int = 4000,
        seed: int = VALIDATION_SEED,
        best_model: str | os.PathLike[str] | None = None,
        observation: str | None = None,
    ) -> None:
        super().__init__()
        self.problem, self.every = subject_of(problem), checks.whole_number(every, "every")
        self.episodes = checks.whole_number(episodes, "episodes", least=2)
        self.seed = checks.whole_number(seed, "seed", least=0)
        self._validation = Validation(self.problem, self.episodes, self.seed)
        self.best_model, self.observation = best_model, observation
        self.evaluations: list[Evaluation] = []

    def agent(self, problem: Problem) -> BatchAgent:
        """The model as it is now."""
        return SB3Agent(problem, self.model, observation=self.observation)

    def keep(self, evaluation: Evaluation, is_best: bool) -> None:
        """Called after each evaluation."""
        if is_best and self.best_model is not None:
            with store.replacing(Path(self.best_model)) as file:
                self.model.save(cast(Any, file))

    def _on_training_start(self) -> None:
        # A model that does not fit should fail now, not after its first stretch of training.
        self.agent(self._validation.problems[0])
        self._stretch = self.model.num_timesteps // self.every

    def _on_rollout_start(self) -> None:
        if (stretch := self.model.num_timesteps // self.every) > self._stretch:
            self._stretch = stretch
            self._evaluate()

    def _on_step(self) -> bool:
        return True

    def _on_training_end(self) -> None:
        self._evaluate()

    def _evaluate(self) -> None:
        evaluation = self._validation.logged(self.agent, self.model.num_timesteps, self.logger)
        is_best = all(evaluation.mean > earlier.mean for earlier in self.evaluations)
        self.evaluations.append(evaluation)
        self.keep(evaluation, is_best)
