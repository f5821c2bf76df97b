"""Connect a matcher of records to the mask scorer."""

from __future__ import annotations

import sys
from bisect import bisect_left
from collections.abc import Callable
from typing import Any

import numpy as np

from crew_widgets.matchers.scorer import MaskScorer, Score
from crew_widgets.pair import Floats, Masks, Pair, RecordPair

Matcher = Callable[[list[RecordPair]], Any]

_ROUNDING = 1e-6
_ANSWERS = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}


def as_matcher(model: Any) -> Matcher:
    """Wrap what users hold, such as a model's name or a pipeline, as a matcher."""
    libraries = {kind.__module__.partition(".")[0] for kind in type(model).__mro__}
    if "sentence_transformers" in libraries and hasattr(model, "encode"):
        from crew_widgets.matchers.bi_encoder import BiEncoderMatcher

        return BiEncoderMatcher(model)
    is_name = isinstance(model, str) or hasattr(model, "__fspath__")
    if is_name or isinstance(model, tuple) or libraries & {"transformers", "sentence_transformers"}:
        from crew_widgets.matchers.transformer import TransformerMatcher

        return TransformerMatcher(*model) if isinstance(model, tuple) else TransformerMatcher(model)
    if not callable(model):
        raise TypeError(
            "A matcher is a function from a list of (left, right) records to match probabilities, "
            f"and a {type(model).__name__} is not callable. For a model that reads a joined "
            "DataFrame, pass FrameMatcher(model)."
        )
    return model


def probabilities(output: Any, count: int) -> Floats:
    """What a matcher returned for `count` pairs, as one checked probability each."""
    try:
        scores = _numbers(output)
    except (TypeError, ValueError) as error:
        raise TypeError(
            "The matcher must return numbers, booleans, or 'yes' and 'no', one for each pair. "
            f"It returned {str(output)[:80]!r}."
        ) from error
    if scores.shape not in {(count,), (count, 1), (count, 2)}:
        raise ValueError(
            f"The matcher returned shape {scores.shape} for {count} pairs. It must return one "
            f"match probability for each: shape ({count},), ({count}, 1) or ({count}, 2)."
        )
    if np.isnan(scores).any():
        raise ValueError(
            "The matcher returned NaN. It also gets records with words removed and with empty "
            "values, and must score those; missing= sets what an emptied value is."
        )
    if (outside := scores[(scores < -_ROUNDING) | (scores > 1 + _ROUNDING)]).size:
        raise ValueError(
            f"The matcher returned {outside[0]:.4g}, outside [0, 1]. It must return "
            "probabilities: pass logits through a sigmoid or softmax."
        )
    return np.clip(scores.reshape(count, -1)[:, -1], 0, 1)


def _numbers(output: Any) -> Floats:
    torch = sys.modules.get("torch")
    if torch and isinstance(output, torch.Tensor):
        return output.detach().cpu().double().numpy()
    if output is None:
        raise TypeError("no output")
    if isinstance(output, list | tuple) and torch and any(map(torch.is_tensor, output)):
        return np.array([_numbers(item) for item in output])
    array = np.asarray(output)
    if array.dtype.kind in "OU" and array.ndim == 1:
        answers = [_ANSWERS.get(str(item).strip(" .\n").lower(), item) for item in array]
        return np.array(answers, dtype=float)
    return array.astype(float)


def call(matcher: Matcher, pairs: list[RecordPair]) -> Floats:
    """The matcher's checked scores, with torch's gradients off."""
    torch = sys.modules.get("torch")
    output = torch.no_grad()(matcher)(pairs) if torch else matcher(pairs)
    return probabilities(output, len(pairs))


def record_scorer(
    matcher: Matcher, pair: Pair, *, batch_size: int, max_calls: int | None = None
) -> MaskScorer:
    def over_masks(function: Matcher) -> Score:
        return lambda masks: call(function, [pair.records(mask) for mask in masks])

    quick = getattr(matcher, "reduced_precision", None)
    return MaskScorer(
        over_masks(matcher),
        _seen_words(matcher, pair),
        evaluate_quickly=over_masks(quick) if quick else None,
        batch_size=batch_size,
        max_calls=max_calls,
    )


def _seen_words(matcher: Matcher, pair: Pair) -> Masks:
    """False for the words that can go, from either end of a value, with the model none the wiser.

    Asking `matcher.model_input` works for any serializer and any way of truncating.
    """
    seen = np.ones(len(pair), dtype=bool)
    model_input = getattr(matcher, "model_input", None)
    if model_input is None:
        return seen
    intact = model_input(*pair.records(seen))

    def hide_unread(words: list[int]) -> None:
        def changes_input(count: int) -> bool:
            trial = seen.copy()
            trial[words[: count + 1]] = False
            return bool(model_input(*pair.records(trial)) != intact)

        if words and not changes_input(0):
            seen[words[: bisect_left(range(len(words)), True, key=changes_input)]] = False

    # The longer record gets the odd token of a window, so it can shrink only after the other has.
    while True:
        before = seen.sum()
        for field in reversed(pair.fields):
            hide_unread([index for index in reversed(field.indices) if seen[index]])
        for field in pair.fields:
            hide_unread([index for index in field.indices if seen[index]])
        if seen.sum() == before:
            return seen
