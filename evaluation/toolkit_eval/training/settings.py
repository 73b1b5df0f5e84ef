"""A training run's settings, and their defaults."""

from abc import abstractmethod
from typing import Annotated, Any, Literal

from pydantic import (
    BaseModel,
    BeforeValidator,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
)

from toolkit_agents.learned.policy import About, any_with
from toolkit_gym import InputError, ToolkitProblem, checks
from toolkit_gym.worlds.family import Family

VALIDATION_SEED = 987_654_321  # far from any seed that someone would report
MOST_LISTED_TOOLS = 6
MOST_DQN_TOOLS = 10
LONGEST_ROLLOUT = 1 << 22  # steps held in memory at once

Subject = ToolkitProblem | Family  # what is trained on
Observation = Literal["belief", "counts", "history", "raw"]
Envs = Annotated[int, Field(ge=1, le=65_536)]
Share = Annotated[float, Field(ge=0, le=1)]
Width = Annotated[int, Field(ge=1, le=4096)]
Layers = Annotated[tuple[Width, ...], BeforeValidator(lambda given: [given] if type(given) is int else given)]


def lists_kits(problem: Subject) -> bool:
    """Whether PPO scores each kit. With many tools, or tools that change places, it scores each tool."""
    return problem.n_tools <= MOST_LISTED_TOOLS and not isinstance(problem, Family)


class Settings(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """All that shapes a run, but for the problem. Each algorithm adds keywords of SB3's, under SB3's names.

    Attributes:
        observation: What the policy sees: the posterior, running counts and means, a fuller history, or
            the last observation.
        reward: What it learns from. "shaped" is the kit's expected reward under the posterior, less the
            posterior's clairvoyant value; it ranks policies as "raw" does, with far less noise. On a
            family, it is the kit's expected reward under the truth, less the best kit's.
        steps: Periods to play in all. The last rollout is finished, so a run may play a few more.
        envs: Episodes played side by side.
        layers: The widths of the hidden layers.
        learning_rate: At the start. It falls in a straight line, to a fiftieth of that.
        evaluations: How many times the run is validated and saved.
    """

    algorithm: str
    observation: Observation = "belief"
    reward: Literal["shaped", "raw"]
    steps: PositiveInt = 4_000_000
    seed: Annotated[int, Field(ge=0, lt=1 << 32)] = 0
    envs: Envs
    layers: Layers = (64, 64)
    learning_rate: PositiveFloat
    evaluations: PositiveInt = 10
    validation_episodes: Annotated[int, Field(ge=2, le=1_000_000)] = 30_000
    validation_seed: NonNegativeInt = VALIDATION_SEED

    @abstractmethod
    def suited(self, problem: Subject, changes: dict[str, Any]) -> dict[str, Any]:
        """The defaults that depend on the problem or on other settings."""

    def _envs_for(self, changes: dict[str, Any], rounds: int) -> int:
        """A short run plays fewer episodes side by side, so that it still updates often."""
        if "envs" in changes:
            return self.envs
        return min(self.envs, 1 << max(2, (self.steps // rounds).bit_length() - 1))

    def about(self, problem: Subject, outputs: Literal["kits", "tools"]) -> About:
        how = self.model_dump(include={"algorithm", "observation", "reward", "seed", "steps"})
        if isinstance(problem, Family):
            fingerprint, discount = any_with(problem.n_tools), 1.0
        else:
            fingerprint, discount = problem.model_fingerprint, problem.discount
        return About(
            outputs=outputs, problem=problem.name, model_fingerprint=fingerprint, discount=discount, **how
        )

    def keywords(self) -> dict[str, Any]:
        """Those that go to SB3's constructor as they are."""
        return self.model_dump(exclude={*Settings.model_fields, "lstm_size"})


class PPOSettings(Settings, frozen=True):
    envs: Envs = 1024
    learning_rate: PositiveFloat = 5e-3
    n_steps: Annotated[int, Field(ge=2, le=4096)] = 16
    batch_size: Annotated[int, Field(ge=2)] = 2048
    n_epochs: PositiveInt = 2
    gae_lambda: Share = 0.5
    clip_range: PositiveFloat = 0.2
    ent_coef: Share = 0.01

    def suited(self, problem: Subject, changes: dict[str, Any]) -> dict[str, Any]:
        envs = self._envs_for(changes, rounds=100 * self.n_steps)
        rollout = envs * self.n_steps
        if rollout > LONGEST_ROLLOUT:
            raise InputError(f"envs × n_steps must be at most {LONGEST_ROLLOUT:,}, not {rollout:,}")
        batch_size = min(self.batch_size, max(rollout // 8, min(rollout, 64)))
        # A quiet reward would settle the policy before the critic has learned what information is worth.
        settles = self.reward == "shaped" and lists_kits(problem)
        return {"envs": envs, "batch_size": batch_size, "ent_coef": 0.08 if settles else self.ent_coef}


class RecurrentPPOSettings(PPOSettings, frozen=True):
    observation: Observation = "raw"
    steps: PositiveInt = 3_000_000
    ent_coef: Share = 0.04
    envs: Envs = 512
    layers: Layers = (32,)
    lstm_size: Width = 32


class DQNSettings(Settings, frozen=True):
    steps: PositiveInt = 3_000_000
    envs: Envs = 1024
    learning_rate: PositiveFloat = 2e-3
    buffer_size: Annotated[int, Field(ge=1, le=LONGEST_ROLLOUT)] = 200_000
    learning_starts: NonNegativeInt = 5000
    batch_size: Annotated[int, Field(ge=1, le=65_536)] = 512
    train_freq: PositiveInt = 1
    gradient_steps: PositiveInt = 4
    target_update_interval: PositiveInt = 5120
    exploration_fraction: Annotated[float, Field(gt=0, le=1)] = 0.3
    exploration_final_eps: Share = 0.1

    def suited(self, problem: Subject, changes: dict[str, Any]) -> dict[str, Any]:
        if problem.n_tools > MOST_DQN_TOOLS:
            raise InputError(f"dqn scores every kit, so it takes at most {MOST_DQN_TOOLS} tools; use ppo")
        envs = self._envs_for(changes, rounds=1000)
        updates = max(1, envs // 256)
        return {
            "envs": envs,
            "gradient_steps": updates,
            "learning_starts": min(self.learning_starts, self.steps // 10),
            "target_update_interval": 20 * envs // updates,
        }


class GeneralistSettings(Settings, frozen=True):
    """Here `steps` counts labelled decisions, and `envs` the episodes that are played of each problem."""

    steps: PositiveInt = 1_500_000
    envs: Envs = 32
    layers: Annotated[Layers, Field(min_length=2, max_length=2)] = (48, 48)
    learning_rate: PositiveFloat = 5e-3
    epochs: PositiveInt = 12

    def suited(self, problem: Subject, changes: dict[str, Any]) -> dict[str, Any]:
        if (self.observation, self.reward) != ("belief", "shaped"):
            raise InputError(
                "generalist is given the model and taught by Q-values; it takes no observation or reward"
            )
        return {"evaluations": min(self.epochs, 4)}


ALGORITHMS: dict[str, type[Settings]] = {
    "ppo": PPOSettings,
    "dqn": DQNSettings,
    "recurrent-ppo": RecurrentPPOSettings,
    "generalist": GeneralistSettings,
}

FAMILY_PPO = {"envs": 256, "n_steps": 40, "batch_size": 1280, "gae_lambda": 0.6, "ent_coef": 0.005}
FAMILY_DEFAULTS: dict[str, dict[str, Any]] = {
    "ppo": FAMILY_PPO | {"steps": 10_000_000, "learning_rate": 3e-3},
    "recurrent-ppo": FAMILY_PPO
    | {"steps": 45_000_000, "learning_rate": 3e-3, "layers": (64,), "lstm_size": 64},
    "dqn": {},
}


def settings_for(algorithm: str, problem: Subject, changes: dict[str, Any]) -> Settings:
    """The defaults that suit the problem and `changes`, with those changes."""
    if algorithm not in ALGORITHMS:
        raise checks.unknown("algorithm", algorithm, ALGORITHMS)
    kind = ALGORITHMS[algorithm]
    fields = kind.model_fields
    names = [name for name in fields if name != "algorithm"]
    for name in changes.keys() - names:
        raise checks.unknown(f"setting of {algorithm}:", name, names)
    defaults: dict[str, Any] = {"algorithm": algorithm}
    if isinstance(problem, Family):
        if algorithm in FAMILY_DEFAULTS:
            defaults |= FAMILY_DEFAULTS[algorithm] | {"observation": "history"}
    elif problem.planning_discount > 0.96:
        defaults["steps"] = 2 * fields["steps"].default
    # A policy that is not shown the posterior gets no help from the model at all.
    observation = (defaults | changes).get("observation", fields["observation"].default)
    defaults["reward"] = "shaped" if observation == "belief" or isinstance(problem, Family) else "raw"
    try:
        draft = kind(**defaults | changes)
        if isinstance(problem, Family) and algorithm in FAMILY_DEFAULTS and draft.observation == "belief":
            raise InputError(
                "on a family, only generalist is given the model; observe history, counts or raw"
            )
        if (draft.observation, draft.reward) == ("history", "shaped") and not isinstance(problem, Family):
            raise InputError("on one problem, history takes only raw rewards")
        defaults["evaluations"] = min(draft.evaluations, max(2, draft.steps // 25_000))
        # Checkpoints differ little, so telling them apart takes many episodes: about a tenth of the time.
        affordable = round(draft.steps // problem.horizon // 2, -3)
        defaults["validation_episodes"] = min(draft.validation_episodes, max(500, affordable))
        return kind(**defaults | draft.suited(problem, changes) | changes)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{first['loc'][0]}: {first['msg'].lower()}, not {first['input']!r}") from None
