"""A language model as a matcher."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any

import numpy as np
from scipy.special import expit

from crew_widgets._utils.arrays import Floats
from crew_widgets.core.pair import RecordPair
from crew_widgets.core.scorer import Readings
from crew_widgets.matchers.llm_cache import AnswerCache
from crew_widgets.matchers.llm_client import Choice, Client, Model, Usage
from crew_widgets.matchers.llm_prompt import Prompt, writer
from crew_widgets.matchers.protocol import Matcher
from crew_widgets.matchers.verdicts import verdict

YES_OR_NO = Choice(("yes", "true"), ("no", "false"), verdict)


class LLMMatcher(Matcher):
    """Asks a language model whether two records match, and scores yes against no.

        >>> Crew(LLMMatcher("google/flan-t5-base"))
        >>> Crew(LLMMatcher("llama3.2", base_url="http://localhost:11434/v1"))

    Args:
        model: a hub name, a folder, a causal or seq2seq model, or its pipeline. With `base_url` or
            `api_key`, it is the name of a served model.
        base_url: an OpenAI-compatible endpoint. With `api_key` alone, it is OpenAI's.
        api_key: the endpoint's key.
        prompt: a question to ask of the two records; or a text with `{left}` and `{right}` in it;
            or a function from two records to a text or to chat messages.
        tokenizer: for a model object that does not lie beside its tokenizer.
        cache: the folder that keeps the answers, or False for none.
        options: more fields for each request, such as `{"reasoning_effort": "low"}`.
        concurrency: the most requests at a time.
        timeout: the seconds after which a request is tried again.
    """

    costly = True

    def __init__(
        self,
        model: Any,
        base_url: str | None = None,
        api_key: str | None = None,
        prompt: Prompt | None = None,
        *,
        tokenizer: Any = None,
        cache: str | PathLike[str] | bool | None = True,
        options: Mapping[str, Any] | None = None,
        concurrency: int = 8,
        timeout: float = 120,
    ) -> None:
        self._write = writer(prompt)
        answering: Model
        if base_url is None and api_key is None:
            from crew_widgets.matchers.llm_local import LocalModel

            if options:
                raise ValueError(
                    "options are for a served model. Give base_url, or leave them out."
                )
            answering = LocalModel(model, tokenizer)
        else:
            from crew_widgets.matchers.llm_served import ServedModel

            answering = ServedModel(model, base_url, api_key, options or {}, concurrency, timeout)
        self.client = Client(answering, AnswerCache.of(cache))

    @property
    def usage(self) -> Usage:
        """The requests and tokens spent so far, and the answers that the cache gave."""
        return self.client.model.usage

    def __call__(self, pairs: Sequence[RecordPair]) -> Floats:
        return self.read(list(pairs)).scores

    def read(self, pairs: list[RecordPair]) -> Readings:
        answers = self.client.ask([self._write(*pair) for pair in pairs], YES_OR_NO, strict=True)
        log_odds = np.array([answer.log_odds for answer in answers], dtype=float)
        return Readings(expit(log_odds), log_odds)
