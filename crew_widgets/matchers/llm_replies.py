"""A server's reply as the log-odds of the first of two answers."""

import math
from typing import Any, NamedTuple

from scipy.special import logit, logsumexp

from crew_widgets.matchers.llm_client import Choice

_IMPOSSIBLE = -9999  # OpenAI's mark for a token whose chance it does not give


class Reply(NamedTuple):
    text: str
    tokens: list[dict[str, Any]]  # with their log-probabilities, where the server gives them
    is_cut: bool

    @classmethod
    def of(cls, body: Any) -> Reply | None:
        """None for a body that holds no answer, as some gateways send with status 200."""
        try:
            first = body["choices"][0]
            text = first["message"].get("content") or first["message"].get("refusal") or ""
            if isinstance(text, list):
                text = "".join(part.get("text", "") for part in text)
            tokens = (first.get("logprobs") or {}).get("content") or []
            return cls(text, tokens, first.get("finish_reason") == "length")
        except AttributeError, LookupError, TypeError:
            return None

    def log_odds(self, choice: Choice) -> float:
        """NaN where the text gives no answer, whatever the odds of its tokens."""
        said = choice.read(self.text, cut=self.is_cut)
        if said is None or not 0 <= said <= 1:
            return math.nan
        # The verdict's token opens the answer, or is the only one that could be it.
        words = [token for token in self.tokens if any(map(str.isalnum, token["token"]))]
        fitting = [token for token in words if choice.side(token["token"]) == said]
        if fitting and (fitting[0] is words[0] or len(fitting) == 1):
            return _odds_at(fitting[0], choice, said)
        return float(logit(said))


def _odds_at(token: dict[str, Any], choice: Choice, said: float) -> float:
    chances = {
        other["token"]: other["logprob"]
        for other in [token, *(token.get("top_logprobs") or [])]
        if other.get("logprob") is not None and other["logprob"] > _IMPOSSIBLE
    }
    own, rival = (
        [value for text, value in chances.items() if choice.side(text) == side]
        for side in (said, 1 - said)
    )
    if not own:
        return float(logit(said))
    if not rival:
        # Unlisted, it is no likelier than all that is left, or than the last one listed.
        left = -math.expm1(logsumexp(list(chances.values())))
        bounds = [math.log(left)] if left > 0 else []
        bounds += [min(chances.values())] if len(chances) > len(own) else []
        rival = [min(bounds, default=-math.inf)]
    lead = float(logsumexp(own) - logsumexp(rival))
    return lead if said else -lead
