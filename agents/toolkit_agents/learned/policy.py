"""A trained network as plain arrays, and the agent that plays it without torch."""

import json
import os
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from toolkit_agents.agent import BuiltInAgent
from toolkit_agents.learned.views import VIEWS
from toolkit_agents.standing import Standing
from toolkit_gym import DoesNotFit, InputError, Problem, ToolkitProblem, store
from toolkit_gym.arrays import Ints, Observations

FORMAT = 1
POLICY_FILE = "policy.npz"  # in a run's folder
FOR_FAMILY = "any problem that shows the values of"
ROWS_AT_ONCE = 400  # keeps a layer's output in the processor's cache

Memory = tuple[np.ndarray, np.ndarray]  # an LSTM's hidden and cell states

SEEN = {
    "belief": "the posterior",
    "counts": "running counts and means",
    "history": "running counts, means and rewards",
    "raw": "raw observations",
}
PAID = {"shaped": "a reward shaped by the posterior", "raw": "raw rewards"}


class About(NamedTuple):
    """What a policy was trained for, and how. For a family, `model_fingerprint` is `any_with(tools)`."""

    algorithm: str
    observation: Literal["belief", "counts", "history", "raw"]
    reward: Literal["shaped", "raw"]
    outputs: Literal["kits", "tools"]  # the best kit is taken, or each tool with a positive score
    problem: str
    model_fingerprint: str
    discount: float
    seed: int
    steps: int  # the whole run's budget, even if an earlier checkpoint was best

    @property
    def is_for_family(self) -> bool:
        return self.model_fingerprint.startswith(FOR_FAMILY)

    def fits(self, problem: Problem) -> bool:
        if isinstance(problem, ToolkitProblem) and self.model_fingerprint == any_with(problem.n_tools):
            return problem.shows_values
        return (self.model_fingerprint, self.discount) == (problem.model_fingerprint, problem.discount)


def any_with(tools: int) -> str:
    return f"{FOR_FAMILY} {tools} tools"


@dataclass(frozen=True, eq=False)
class Policy:
    """Standardize the features, pass them through an LSTM if there is one, then through ReLU layers.

    `arrays` holds `centre` and `scale`; `weights_0`, `biases_0` and so on; and for an LSTM, `lstm_weights`
    and `lstm_biases`, which map the input and the hidden state to the four gates in torch's order.
    """

    about: About
    arrays: dict[str, np.ndarray]

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Policy":
        """Read a policy file, or the one in a run's folder."""
        file = Path(path) / POLICY_FILE if Path(path).is_dir() else Path(path)
        if Path(path).is_dir() and not file.exists():
            raise InputError(f"{path} has no {POLICY_FILE}: its training has not reached a checkpoint")
        try:
            with file.open("rb") as stream, np.load(stream, allow_pickle=False) as stored:
                arrays = dict(stored)
            about = dict(json.loads(arrays.pop("about").item()))
            if about.pop("format") == FORMAT:
                return cls(About(**about), arrays)
        except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
            raise InputError(f"{file} is damaged, or is not a policy") from error
        raise InputError(f"{file} needs a later release of toolkit-gym; this one reads format {FORMAT}")

    def save(self, path: str | os.PathLike[str]) -> None:
        stored: dict[str, Any] = {"about": json.dumps({"format": FORMAT} | self.about._asdict())}
        stored |= self.arrays
        with store.replacing(Path(path)) as file:
            np.savez(file, **stored)

    @property
    def digest(self) -> str:
        return store.digest(
            [self.about, {name: array.tolist() for name, array in sorted(self.arrays.items())}]
        )

    @property
    def is_recurrent(self) -> bool:
        return "lstm_weights" in self.arrays

    def standardize(self, features: Observations) -> Observations:
        return (features - self.arrays["centre"]) / self.arrays["scale"]

    def kits(self, signal: Observations) -> Ints:
        """The kit for each row of standardized features or, after an LSTM, of hidden states."""
        arrays, layer = self.arrays, 0
        while f"weights_{layer}" in arrays:
            if layer:
                np.maximum(signal, 0, out=signal)
            signal = signal @ arrays[f"weights_{layer}"]
            signal += arrays[f"biases_{layer}"]
            layer += 1
        if self.about.outputs == "kits":
            return signal.argmax(axis=1)
        return (signal > 0) @ (1 << np.arange(signal.shape[1]))

    def remember(self, signal: Observations, memory: Memory | None) -> Memory:
        """One step of the LSTM. With no memory, an episode begins."""
        weights, biases = self.arrays["lstm_weights"], self.arrays["lstm_biases"]
        blank = np.zeros((len(signal), len(biases) // 4), np.float32)
        hidden, cell = memory or (blank, blank)
        admit, keep, news, show = np.split(np.hstack([signal, hidden]) @ weights + biases, 4, axis=1)
        cell = _sigmoid(keep) * cell + _sigmoid(admit) * np.tanh(news)
        return _sigmoid(show) * np.tanh(cell), cell


class PolicyAgent(BuiltInAgent):
    """Plays a `Policy`, always taking its best action.

    Attributes:
        given: Whether the model enters what it sees or what it learned from.
        given_note: What the policy sees in play, and what it learned from.
        training_steps: How many periods its training played.
    """

    def __init__(self, problem: Problem, policy: Policy) -> None:
        super().__init__(problem)
        about = policy.about
        if not about.fits(problem) and about.is_for_family:
            raise DoesNotFit(f"this policy plays {about.model_fingerprint}, and does not fit {problem.name}")
        if not about.fits(problem):
            raise DoesNotFit(
                f"this policy was trained on {about.problem} at discount {about.discount}, "
                f"and does not fit {problem.name} at discount {problem.discount}"
            )
        self._policy, self.training_steps = policy, about.steps
        if about.is_for_family:  # whatever it learned from, that was not this problem's model
            self.given, taught = "observations", f"the families {about.problem}"
        else:
            uses_model = about.observation == "belief" or about.reward == "shaped"
            self.given, taught = "model" if uses_model else "observations", PAID[about.reward]
        self.given_note = f"{SEEN[about.observation]}; trained on {taught}"

    def start(self) -> None:
        self._view = VIEWS[self._policy.about.observation](self.problem, self.episodes)
        self._memory: Memory | None = None
        self._standing = Standing(self._rule)

    def choose(self) -> Ints:
        signal = self._policy.standardize(self._view.features())
        if not self._policy.is_recurrent:
            return self._standing(signal)  # beliefs soon stop moving at float32's precision
        self._memory = self._policy.remember(signal, self._memory)
        return self._policy.kits(self._memory[0])

    def _rule(self, signal: Any) -> tuple[Ints, float]:
        starts = range(0, len(signal), ROWS_AT_ONCE)
        return np.concatenate(
            [self._policy.kits(signal[start : start + ROWS_AT_ONCE]) for start in starts]
        ), 0.0

    def update(self, actions: Any, rewards: Any, observations: np.ndarray) -> None:
        self._view.update(np.atleast_2d(observations), rewards)


def _sigmoid(x: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(0.5 * x)
