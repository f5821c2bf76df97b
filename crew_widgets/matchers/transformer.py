"""Hugging Face classifiers as matchers."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch

from crew_widgets._utils.arrays import Floats
from crew_widgets._utils.validation import check_count
from crew_widgets.core.budget import Budget
from crew_widgets.core.pair import SIDES, Record, RecordPair, as_record
from crew_widgets.core.scorer import Readings
from crew_widgets.matchers import serializers
from crew_widgets.matchers.checkpoints import source_of
from crew_widgets.matchers.fast_path import CHECK_CALLS, FastPath
from crew_widgets.matchers.heads import ACTIVATIONS, Head
from crew_widgets.matchers.inference import LOCK
from crew_widgets.matchers.linears import WeightCopies
from crew_widgets.matchers.outputs import match_index
from crew_widgets.matchers.protocol import Matcher
from crew_widgets.matchers.sources import Texts


class TransformerMatcher(Matcher):
    """A sequence classifier that reads two records as a text pair.

        >>> matcher = TransformerMatcher("path/or/hub-name", serialize="ditto")
        >>> matcher([({"title": "sony tv"}, {"title": "sony bravia"})])

    A pair's score is what the wrapped object returns for that pair alone.

    Args:
        model: a hub name, a folder, a model, a pipeline or a sentence-transformers CrossEncoder.
            A name or folder loads onto a GPU if there is one; an object stays where it is.
        tokenizer: needed beside a model object.
        serialize: "values", "ditto", or a function from one record to its text.
        match_label: the name or index of the label that means a match. With one output, 0 says
            that a high value means a non-match.
        activation: "sigmoid" or "softmax" where the outputs are logits, and "none" where they
            are scores already; by default what the model's config says.
        max_length: the window in tokens; by default the model's own.
        batch_tokens: the most tokens in one forward pass, padding included.
        reduce_precision: False keeps perturbed samples at the model's precision too.
    """

    has_window = True
    own_calls = CHECK_CALLS

    def __init__(
        self,
        model: Any,
        tokenizer: Any = None,
        *,
        serialize: str | serializers.Serializer = "values",
        match_label: int | str | None = None,
        activation: str | None = None,
        max_length: int | None = None,
        batch_tokens: int | None = None,
        reduce_precision: bool = True,
    ) -> None:
        check_count("max_length", max_length, least=4, optional=True)
        check_count("batch_tokens", batch_tokens, optional=True)
        if activation not in (None, *ACTIVATIONS):
            raise ValueError(f"activation must be one of {list(ACTIVATIONS)}, not {activation!r}.")
        self.serialize = serializers.resolve(serialize)
        self.source = source_of(model, tokenizer, max_length, activation)
        self.model, self.tokenizer = self.source.model, self.source.tokenizer
        self.max_length = self.source.max_length
        self.match_index = match_index(self.source.labels, match_label)
        self.activation = activation
        self.batch_tokens = batch_tokens
        self.reduce_precision = reduce_precision
        self._copies = WeightCopies()
        self._heads()

    def __call__(self, pairs: Sequence[RecordPair]) -> Floats:
        return self._read(pairs).scores

    def read(self, pairs: list[RecordPair]) -> Readings:
        return super().read(pairs) if self._is_overridden else self._read(pairs)

    def for_pair(self, pair: RecordPair, budget: Budget) -> Matcher:
        if self._is_overridden or type(self).read is not TransformerMatcher.read:
            return self
        return _OnePair(self, self._fast_path(self._texts([pair])[0], budget))

    def model_input(self, left: Record, right: Record) -> list[int]:
        """The token ids that the model gets, after truncation."""
        with LOCK:
            return self.source.tokens(self._texts([(left, right)]))[0]["input_ids"]

    def encode(self, pairs: Sequence[RecordPair], **options: Any) -> Any:
        """The tokenizer's own encoding, for methods that run the model themselves."""
        return self.source.encode(self._texts(pairs), **options)

    def probability(self, logits: torch.Tensor) -> torch.Tensor:
        """Match probabilities from the model's logits."""
        of_logits = self._heads()[1]
        if of_logits is None:
            raise ValueError("This matcher's scores do not follow from its logits alone.")
        return of_logits.probability(logits)

    @property
    def _is_overridden(self) -> bool:
        """Whether a subclass scores in its own way, which then holds for every score."""
        return type(self).__call__ is not TransformerMatcher.__call__

    def _read(self, pairs: Sequence[RecordPair]) -> Readings:
        if not len(pairs):
            return Readings.of(np.empty(0))
        texts = self._texts(pairs)
        longest = max(texts, key=lambda pair: len(pair[0]) + len(pair[1]))
        return self._fast_path(longest, Budget()).read(texts)

    def _fast_path(self, intact: Texts, budget: Budget) -> FastPath:
        return FastPath(
            self.source, *self._heads(), intact, budget, self._copies, self.batch_tokens
        )

    def _heads(self) -> tuple[Head, Head | None]:
        """How to read the object's answer, and how its model's logits, if those settle it."""
        applies, activation = self.source.applies, self.activation or self.source.activation
        if applies in ("sigmoid", "softmax") and self.activation not in (None, applies):
            raise ValueError(
                f"This object applies a {applies} itself. Leave activation out, or make the "
                "object with the activation that you want."
            )
        if "softmax" in (applies, activation) and len(self.source.labels) == 1:
            raise ValueError('A softmax over one output is always 1. Use "sigmoid" or "none".')
        if applies in ("sigmoid", "softmax"):
            return Head("none", self.match_index), Head(applies, self.match_index)
        head = Head(activation, self.match_index)
        return head, head if applies else None

    def _texts(self, pairs: Sequence[RecordPair]) -> list[Texts]:
        return [
            self._scorable(*(serializers.text(self.serialize, as_record(*r)) for r in records))
            for records in (zip(pair, SIDES, strict=True) for pair in pairs)
        ]

    def _scorable(self, left: str, right: str) -> Texts:
        if left.strip() or right.strip():
            return left, right
        with LOCK:
            is_empty = not self.source.tokens([(left, right)])[0]["input_ids"]
        return (serializers.lone_token(self.tokenizer) if is_empty else left), right


class _OnePair(Matcher):
    """A TransformerMatcher whose fast path is checked once, on the pair that is being explained."""

    has_window = True

    def __init__(self, matcher: TransformerMatcher, path: FastPath) -> None:
        self._matcher, self._path = matcher, path
        self.costly = matcher.costly

    def __call__(self, pairs: Sequence[RecordPair]) -> Floats:
        return self.read(list(pairs)).scores

    def read(self, pairs: list[RecordPair]) -> Readings:
        return self._path.read(self._matcher._texts(pairs))

    @property
    def reduced_precision(self) -> Callable[[list[RecordPair]], Readings] | None:
        if self._matcher.reduce_precision and self._path.gains_from_roughness:
            return lambda pairs: self._path.read_roughly(self._matcher._texts(pairs))
        return None

    def model_input(self, left: Record, right: Record) -> list[int]:
        return self._matcher.model_input(left, right)
