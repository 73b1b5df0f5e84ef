"""Training the generalist: label decisions on many problems, then fit one network to all their gaps."""

import shutil
import time
from collections.abc import Iterator
from functools import partial

import numpy as np
import torch
from stable_baselines3.common.logger import Logger, TensorBoardOutputFormat

from toolkit_agents.learned.generalist import Generalist, kit_scores, layer_shapes
from toolkit_agents.learned.policy import Policy
from toolkit_eval.training.folder import Progress, RunFolder
from toolkit_eval.training.learning import one_torch_thread
from toolkit_eval.training.lessons import Lessons, joined, lessons_from
from toolkit_eval.training.settings import GeneralistSettings
from toolkit_eval.training.validation import Validation
from toolkit_gym import InputError, store
from toolkit_gym.progress import progress_bar
from toolkit_gym.worlds.family import Family

PROBLEMS_AT_ONCE = 50  # in a saved file of lessons
BATCH = 256
TEMPERATURE = 0.05  # a kit whose gap is this large is e times less of a target
WORST_GAP = 3.0  # larger ones count as this

Weights = dict[str, torch.Tensor]


def teach(
    family: Family, settings: GeneralistSettings, folder: RunFolder, record: Progress, shown: bool
) -> None:
    """A stopped run keeps its lessons, and fits the network again from the start."""
    started, record.evaluations = time.process_time() - record.cpu_seconds, []

    def save_progress() -> None:
        record.cpu_seconds = time.process_time() - started
        folder.save_progress(record)

    with one_torch_thread():
        parts = []
        for part in _lessons(family, settings, folder, shown):
            parts.append(part)
            save_progress()
        validation = Validation(family, settings.validation_episodes, settings.validation_seed)
        logger = Logger(None, [TensorBoardOutputFormat(str(folder.tensorboard))])
        for stage, weights in enumerate(fit(joined(parts), settings, shown), 1):
            arrays = {name: tensor.detach().numpy().copy() for name, tensor in weights.items()}
            policy = Policy(settings.about(family, "kits"), arrays)
            steps = stage * settings.steps // settings.evaluations
            record.evaluations.append(validation.logged(partial(Generalist, policy=policy), steps, logger))
            if record.best is record.evaluations[-1]:
                policy.save(folder.policy)
            record.finished = stage == settings.evaluations
            save_progress()
        logger.close()
    shutil.rmtree(folder.lessons)


def _lessons(
    family: Family, settings: GeneralistSettings, folder: RunFolder, shown: bool
) -> Iterator[Lessons]:
    count = max(settings.steps // (settings.envs * family.horizon), 1)
    with progress_bar(count, shown, "labelling", " problems") as advance:
        for start in range(0, count, PROBLEMS_AT_ONCE):
            path, size = folder.lessons / f"{start}.npz", min(PROBLEMS_AT_ONCE, count - start)
            if not path.exists():
                rng = np.random.default_rng([settings.seed, start])
                part = joined(
                    [lessons_from(problem, settings.envs, rng) for problem in family.draw(rng, size)]
                )
                with store.replacing(path) as file:
                    np.savez(file, **part._asdict())
            with np.load(path) as stored:
                yield Lessons(**stored)
            advance(size)


def fit(lessons: Lessons, settings: GeneralistSettings, shown: bool) -> Iterator[Weights]:
    """Yields the weights once for each evaluation. Decisions are drawn by how much rides on them."""
    if not len(lessons.weights):
        raise InputError(
            "these problems have no decision in which learning pays, so there is nothing to teach"
        )
    rng, weights = np.random.default_rng(settings.seed), {}
    for number, shape in enumerate(layer_shapes(*settings.layers)):
        for name, start in (
            ("weights", rng.normal(0, shape[0] ** -0.5, shape)),
            ("biases", np.zeros(shape[1])),
        ):
            weights[f"{name}_{number}"] = torch.tensor(start, dtype=torch.float32, requires_grad=True)
    updates = -(-settings.epochs * len(lessons.weights) // (BATCH * settings.evaluations))
    optimizer = torch.optim.Adam(weights.values(), settings.learning_rate, fused=True)
    total = updates * settings.evaluations
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda done: 1 - done / total)
    roots = np.sqrt(lessons.weights, dtype=float)  # half of a weight is in the draw, and half in the loss
    with progress_bar(total, shown, "fitting", " batches") as advance:
        for _ in range(settings.evaluations):
            for rows in rng.choice(len(roots), (updates, BATCH), p=roots / roots.sum()):
                optimizer.zero_grad()
                _loss(weights, *(torch.from_numpy(array[rows]) for array in lessons)).backward()
                optimizer.step()
                schedule.step()
                advance(1)
            yield weights


def _loss(
    weights: Weights,
    features: torch.Tensor,
    candidates: torch.Tensor,
    gaps: torch.Tensor,
    stakes: torch.Tensor,
) -> torch.Tensor:
    """The expected gap of a kit drawn by its score, plus a cross-entropy that keeps scores moving."""
    chances = torch.log_softmax(kit_scores(weights, features.float(), candidates, torch.amax), 1)
    targets = torch.softmax(-gaps / TEMPERATURE - 1e9 * ~candidates, 1)
    losses = (chances.exp() * gaps.clip(0, WORST_GAP) - TEMPERATURE * targets * chances).sum(1)
    return (losses * stakes.sqrt()).sum() / stakes.sqrt().sum()
