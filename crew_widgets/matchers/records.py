"""Connect a matcher of records to the mask scorer."""

from bisect import bisect_left
from typing import Any

import numpy as np

from crew_widgets._utils.arrays import Masks
from crew_widgets.core.budget import Budget
from crew_widgets.core.pair import SIDES, Pair
from crew_widgets.core.scorer import RecordScorer
from crew_widgets.matchers.protocol import Matcher, MatcherFunction, declared

_HUGGING_FACE = {"transformers", "sentence_transformers", "peft"}


def as_matcher(model: Any) -> MatcherFunction:
    """Wrap what users hold, such as a model's name or a pipeline, as a matcher."""
    libraries = {kind.__module__.partition(".")[0] for kind in type(model).__mro__}
    if "splink" in libraries:
        from crew_widgets.matchers.splink import SplinkMatcher

        return SplinkMatcher(model)
    if "sentence_transformers" in libraries and hasattr(model, "encode"):
        from crew_widgets.matchers.bi_encoder import BiEncoderMatcher

        return BiEncoderMatcher(model)
    is_name = isinstance(model, str) or hasattr(model, "__fspath__")
    if is_name or isinstance(model, tuple) or libraries & _HUGGING_FACE:
        from crew_widgets.matchers.transformer import TransformerMatcher

        return TransformerMatcher(*model) if isinstance(model, tuple) else TransformerMatcher(model)
    if not callable(model):
        raise TypeError(
            "A matcher is a function from a list of (left, right) records to match probabilities, "
            f"and a {type(model).__name__} is not callable. For a model that reads a joined "
            "DataFrame, pass FrameMatcher(model)."
        )
    return model


def record_scorer(
    function: MatcherFunction, pair: Pair, *, batch_size: int, max_calls: int | None = None
) -> RecordScorer:
    budget = Budget(max_calls)
    intact = pair.records(np.ones(len(pair), dtype=bool))
    matcher = declared(function).for_pair(intact, budget)
    return RecordScorer(
        matcher.read,
        pair,
        _seen_words(matcher, pair),
        evaluate_quickly=matcher.reduced_precision,
        batch_size=batch_size,
        budget=budget,
        costly=matcher.costly,
    )


def _seen_words(matcher: Matcher, pair: Pair) -> Masks:
    """False for the words that can go, from either end of a value, with the model none the wiser.

    Asking `matcher.model_input` works for any serializer and any way of truncating.
    """
    seen = np.ones(len(pair), dtype=bool)
    if not matcher.has_window:
        return seen
    intact = matcher.model_input(*pair.records(seen))

    def hide_unread(words: list[int]) -> None:
        def changes_input(count: int) -> bool:
            trial = seen.copy()
            trial[words[: count + 1]] = False
            return bool(matcher.model_input(*pair.records(trial)) != intact)

        if words and not changes_input(0):
            seen[words[: bisect_left(range(len(words)), True, key=changes_input)]] = False

    sides = [[at for f in pair.fields if f.side == side for at in f.indices] for side in SIDES]
    values = [list(field.indices) for field in pair.fields]
    # Whole records go first, so that the many trials of single values are made on short texts.
    runs = [words[::-1] for words in sides + values[::-1]] + values
    # The longer record gets the odd token of a window, so it can shrink only after the other has.
    while True:
        before = seen.sum()
        for words in runs:
            hide_unread([index for index in words if seen[index]])
        if seen.sum() == before:
            return seen
