"""Put questions with two answers to a language model, and pay for each once."""

import json
import math
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import dataclass
from hashlib import sha256
from typing import Any, NamedTuple, Protocol

from crew_widgets._utils.progress import remark
from crew_widgets.matchers.llm_cache import AnswerCache

Messages = list[dict[str, Any]]


class Choice(NamedTuple):
    """The words for each of two answers, and how to read a reply as the chance of the first."""

    first: tuple[str, ...]
    second: tuple[str, ...]
    read: Callable[..., float | None]  # takes the text, and `cut=` where it was cut short

    def side(self, token: str) -> int | None:
        """1 for a token that is a word for the first answer, 0 for the second."""
        word = token.strip(" \t\n\"'*`.,:!▁Ġ")
        word = word if len(word) == 1 else word.lower()  # "a" is not the choice "A"
        return 1 if word in self.first else 0 if word in self.second else None


class Answer(NamedTuple):
    log_odds: float  # of the first answer: infinite where only text came, and NaN if unreadable
    text: str = ""


@dataclass
class Usage:
    requests: int = 0
    tokens: int = 0
    cached: int = 0

    def __str__(self) -> str:
        return f"{self.requests:,} requests, {self.tokens:,} tokens, {self.cached:,} from the cache"


Keep = Callable[[int, Answer], None]


class Model(Protocol):
    usage: Usage
    identity: Any  # what its answers depend on besides the prompt; None if that cannot be told

    def answer(self, prompts: list[Messages], choice: Choice, keep: Keep) -> Generator[Answer]:
        """Pass each answer to `keep` as soon as it is paid for, and yield it."""


class Client:
    def __init__(self, model: Model, cache: AnswerCache | None) -> None:
        self.model = model
        self.cache = None if model.identity is None else cache

    def ask(self, prompts: Sequence[Messages], choice: Choice, *, strict: bool) -> list[Answer]:
        """An answer for each prompt. If `strict`, the first unreadable one is an error."""
        keys = [self._key(prompt, choice) for prompt in prompts]
        stored = self.cache.find(keys) if self.cache else {}
        answers = {key: Answer(log_odds) for key, log_odds in stored.items()}
        self.model.usage.cached += len(answers)
        new = {key: prompt for key, prompt in zip(keys, prompts, strict=True) if key not in answers}
        new_keys = list(new)

        def keep(at: int, answer: Answer) -> None:
            answers[new_keys[at]] = answer
            if self.cache and not math.isnan(answer.log_odds):
                self.cache.add(new_keys[at], answer.log_odds)

        with closing(self.model.answer(list(new.values()), choice, keep)) as arriving:
            for answer in arriving:
                remark(str(self.model.usage))
                if strict and math.isnan(answer.log_odds):
                    raise ValueError(
                        f"The model's answer says neither {choice.first[0]} nor {choice.second[0]}, "
                        f"also when asked again: {answer.text[:200]!r}. Ask for one word in "
                        "prompt=, also where a record is empty, or use a stronger model."
                    )
        return [answers[key] for key in keys]

    def _key(self, prompt: Messages, choice: Choice) -> str:
        question = [self.model.identity, prompt, choice.first, choice.second]
        return sha256(json.dumps(question, sort_keys=True).encode()).hexdigest()
