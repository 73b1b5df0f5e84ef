"""A language model as an agent, through any server that speaks OpenAI's chat protocol."""

import os
from functools import lru_cache
from typing import Any
from urllib.parse import urlsplit

import numpy as np

from toolkit_agents.agent import Agent
from toolkit_gym import InputError, Problem, checks
from toolkit_gym.envs.prose import Narrator, Step

KEY = "OPENAI_API_KEY"
SHORTEST_SECRET = 8  # a shorter key is a stand-in, and hiding it would garble replies


class LanguageModel(Agent):
    """Each decision is one request, whose only message is the text environment's prompt.

    Args:
        model, base_url: Both must be given. The key, if the server needs one, is in OPENAI_API_KEY.
        prior, history: As for `ToolkitTextEnv`.
        temperature, max_tokens: Left to the server unless given.
        timeout, retries: For each request, in the client's own way.
        budget: The most decisions that one comparison or scenario may ask for.
    """

    waits = True

    def __init__(
        self,
        problem: Problem,
        model: str = "",
        base_url: str = "",
        prior: bool = True,
        history: str = "raw",
        temperature: float | None = None,
        max_tokens: int | None = None,
        timeout: float = 120,
        retries: int = 5,
        budget: int = 10_000,
    ) -> None:
        super().__init__(problem)
        if model == "" or not base_url:
            raise InputError(
                "name the model and its server, as in llm:model=NAME,base_url=http://127.0.0.1:8000/v1"
            )
        self._narrator, self.given = Narrator(problem, prior, history), "model" if prior else "observations"
        self.most_decisions = checks.whole_number(budget, "budget")
        self._request: dict[str, Any] = {"model": str(model)}
        if temperature is not None:
            self._request["temperature"] = checks.number(temperature, "temperature", 0, 100)
        if max_tokens is not None:
            self._request["max_tokens"] = checks.whole_number(max_tokens, "max_tokens")
        patience = (
            checks.number(timeout, "timeout", 0.001, 1e5),
            checks.whole_number(retries, "retries", 0, 100),
        )
        self._client = _client(_checked_address(str(base_url)), _key(), *patience)
        self.reset()

    def reset(self, rng: np.random.Generator | None = None) -> None:
        self._steps: list[Step] = []
        self._transcript: list[dict[str, str]] = []
        self._tokens = self._unreadable = 0

    def act(self, observation: np.ndarray) -> np.ndarray:
        prompt = self._narrator.prompt(self._steps)
        reply = self._ask(prompt)
        kit = self._narrator.kit_named(reply)
        self._transcript.append({"prompt": prompt, "reply": reply})
        self._unreadable += kit is None
        return self._narrator.action_of(kit)

    def update(self, action: Any, reward: float, observation: np.ndarray) -> None:
        self._steps.append(self._narrator.step(observation, reward))

    def episode_notes(self) -> dict[str, Any]:
        notes = {"unreadable": self._unreadable, "transcript": self._transcript}
        return notes | {"tokens": self._tokens} if self._tokens else notes  # some servers count none

    def _ask(self, prompt: str) -> str:
        """A fault of the server's fails the episode, and is never scored as the model's choice."""
        import openai

        try:
            answer = self._client.chat.completions.create(
                messages=[{"role": "user", "content": prompt}], **self._request
            )
            reply, tokens = (
                answer.choices[0].message.content or "",
                answer.usage and answer.usage.total_tokens,
            )
            self._tokens += int(tokens or 0)
            return _without_key(str(reply))
        except openai.APIError as error:
            fault = f"failed: {_without_key(str(error))[:300]}"
        except (AttributeError, LookupError, TypeError, ValueError):
            fault = "did not answer with a chat completion"
        raise InputError(f"the server at {self._client.base_url} {fault}")


def _checked_address(base_url: str) -> str:
    try:
        address = urlsplit(base_url)
    except ValueError:
        address = urlsplit("")
    if address.scheme not in ("http", "https") or not address.hostname:
        raise InputError("base_url must look like http://127.0.0.1:8000/v1")
    if "@" in address.netloc or address.query or _without_key(base_url) != base_url:
        raise InputError(f"base_url is saved with results, so it can hold no password or query; set {KEY}")
    return base_url


@lru_cache(maxsize=8)
def _client(base_url: str, key: str, timeout: float, retries: int) -> Any:
    """One for all episodes, as making it takes longer than many requests."""
    try:
        from openai import OpenAI
    except ModuleNotFoundError:
        raise InputError('llm needs the llm extra: pip install ".[llm]" in a clone') from None
    return OpenAI(base_url=base_url, api_key=key or "none", timeout=timeout, max_retries=retries)


def _key() -> str:
    return os.environ.get(KEY, "").strip()


def _without_key(text: str) -> str:
    return text.replace(_key(), "[key]") if len(_key()) >= SHORTEST_SECRET else text
