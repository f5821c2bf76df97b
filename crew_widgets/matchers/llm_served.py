"""A language model behind an OpenAI-compatible endpoint."""

import json
import math
import os
import sys
from collections.abc import Generator, Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from functools import cached_property
from threading import Lock
from typing import Any
from urllib.parse import urlsplit

from crew_widgets._utils.validation import check_count, check_number
from crew_widgets.matchers.llm_client import Answer, Choice, Keep, Messages, Usage
from crew_widgets.matchers.llm_replies import Reply

try:
    import openai
except ImportError as error:
    raise ImportError("A served model needs the openai package: pip install openai") from error

_OPENAI = "https://api.openai.com/v1"
_RETRIES = 5
_ROOM = (16, 512, 8192)  # tokens: for one word, for reasons before it, for a model that thinks
_LIMITS = {"max_tokens", "max_completion_tokens"}
_ATTEMPTS = len(_ROOM) + 2
_FIELDS = {"temperature": 0, "logprobs": True, "top_logprobs": 20, "max_tokens": _ROOM[0]}
_LOCK = Lock()


class ServedModel:
    def __init__(
        self,
        model: str,
        base_url: str | None,
        api_key: str | None,
        options: Mapping[str, Any],
        concurrency: int,
        timeout: float,
    ) -> None:
        if not isinstance(model, str):
            raise TypeError(f"A served model is given by name, not as a {type(model).__name__}.")
        if not isinstance(api_key, str | None):
            raise TypeError(f"api_key must be text, not a {type(api_key).__name__}.")
        check_count("concurrency", concurrency)
        check_number("timeout", timeout, 0.001)
        self._url = _default_url() if base_url is None else str(base_url).rstrip("/")
        parts = urlsplit(self._url)
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise ValueError("base_url must be an address, such as 'http://localhost:8000/v1'.")
        self.address = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
        self.name, self.concurrency, self.timeout = model, concurrency, timeout
        self.options = json.loads(json.dumps(dict(options)))
        self.identity = [self.address, model, self.options]
        self.usage = Usage()
        self._key = api_key.strip() if api_key else None
        self._fields = dict(_FIELDS)  # as this server has been found to take them

    def __getstate__(self) -> dict[str, Any]:
        """A pickle may be written to a file, so it holds no key."""
        state = {**vars(self), "_key": None, "_url": self.address}
        state.pop("_client", None)
        return state

    @cached_property
    def _client(self) -> openai.OpenAI:
        # The key in the environment is for the endpoint in the environment, and for no other.
        own = os.environ.get("OPENAI_API_KEY") if self._url == _default_url() else None
        key = self._key or own or "none"
        return openai.OpenAI(
            base_url=self._url, api_key=key, timeout=self.timeout, max_retries=_RETRIES
        )

    def answer(self, prompts: list[Messages], choice: Choice, keep: Keep) -> Generator[Answer]:
        def work(at: int) -> Answer:
            keep(at, answer := self._ask(prompts[at], choice))
            return answer

        pool = ThreadPoolExecutor(self.concurrency)
        try:
            for future in as_completed([pool.submit(work, at) for at in range(len(prompts))]):
                yield future.result()
        finally:
            # What is on its way is paid for, so it is kept; an interrupt does not wait for that.
            is_interrupted = isinstance(sys.exception(), KeyboardInterrupt)
            pool.shutdown(wait=not is_interrupted, cancel_futures=True)

    def _ask(self, prompt: Messages, choice: Choice) -> Answer:
        fields, messages, text = self._fields, prompt, ""
        for _ in range(_ATTEMPTS):
            reply, fields = self._send(messages, fields)
            if reply is None:
                continue
            text = self._hidden(reply.text)
            if not math.isnan(log_odds := reply.log_odds(choice)):
                self._fields = fields
                return Answer(log_odds, text)
            if reply.is_cut and not self.options.keys() & _LIMITS and (roomier := _roomier(fields)):
                fields = roomier
            elif messages is prompt:
                again = f"Answer with one word: {choice.first[0]} or {choice.second[0]}."
                messages = [
                    *prompt,
                    {"role": "assistant", "content": reply.text or "…"},
                    {"role": "user", "content": again},
                ]
            else:
                break
        return Answer(math.nan, text)

    def _send(self, messages: Any, fields: dict[str, Any]) -> tuple[Reply | None, dict[str, Any]]:
        """The reply, and the fields with which the server gave it."""
        body = {k: v for k, v in {**fields, **self.options}.items() if v is not None}
        if "max_completion_tokens" in body:
            body.pop("max_tokens", None)
        if not body.get("logprobs"):
            body.pop("top_logprobs", None)
        try:
            response = self._client.chat.completions.with_raw_response.create(
                model=self.name, messages=messages, extra_body=body
            )
        except openai.OpenAIError as error:
            status, cause = getattr(error, "status_code", None), self._hidden(str(error))
        else:
            return self._received(response.text), fields
        # Out here, no traceback holds the client's error, which holds the request and so the key.
        if status in (400, 422) and (plainer := _plainer(fields, cause)):
            return self._send(messages, plainer)
        raise ValueError(f"{self.address} gave no answer: {cause[:300]} {_advice(status)}")

    def _received(self, text: str) -> Reply | None:
        try:
            body = json.loads(text)
            tokens = (body.get("usage") or {}).get("total_tokens") or 0
        except AttributeError, ValueError:
            body, tokens = None, 0
        with _LOCK:
            self.usage.requests += 1
            self.usage.tokens += tokens
        return Reply.of(body)

    def _hidden(self, text: str) -> str:
        """Some servers quote the key that they refuse."""
        for secret in (self._client.api_key, urlsplit(self._url).password):
            if secret and len(secret) > 5:  # a shorter one is a stand-in, such as "EMPTY"
                text = text.replace(secret, "***")
        return text


def _default_url() -> str:
    return (os.environ.get("OPENAI_BASE_URL") or _OPENAI).rstrip("/")


def _roomier(fields: dict[str, Any]) -> dict[str, Any] | None:
    for name in _LIMITS:
        if more := [room for room in _ROOM if room > fields.get(name, math.inf)]:
            return {**fields, name: more[0]}
    return None


def _plainer(fields: dict[str, Any], complaint: str) -> dict[str, Any] | None:
    """The fields less one that a server refuses. Many refuse log-probabilities, and not by name."""
    fields = dict(fields)
    if "max_tokens" in fields and "max_completion_tokens" in complaint:
        fields["max_completion_tokens"] = fields.pop("max_tokens")
    elif fields["top_logprobs"] > 5 and "logprobs" in complaint:
        fields["top_logprobs"] = 5
    elif named := [n for n in fields if n in complaint and n != "top_logprobs"]:
        del fields[named[0]]
    elif not fields.pop("logprobs", None):
        return None
    return fields


def _advice(status: int | None) -> str:
    if status in (401, 403):
        return "Pass this endpoint's key as api_key=."
    if status == 404:
        return "Check the model's name, and that base_url ends as the server wants, often in /v1."
    if status is None:
        return "Check base_url and that the server runs; for a slow one, raise timeout=."
    if status == 429 or status >= 500:
        return f"It was tried {_RETRIES + 1} times. Lower concurrency=, or run this again later."
    return "Check the model's name, prompt= and options=."
