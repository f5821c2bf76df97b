"""The tuned path for Hugging Face classifiers."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from os import PathLike
from typing import Any

import numpy as np
import torch
import transformers

from crew_widgets._utils.arrays import Floats, Ints
from crew_widgets._utils.validation import check_count
from crew_widgets.core.pair import SIDES, Record, RecordPair, as_record
from crew_widgets.core.scorer import Readings
from crew_widgets.matchers import hub, serializers
from crew_widgets.matchers.answers import probabilities
from crew_widgets.matchers.inference import faster_precision, tuned_inference
from crew_widgets.matchers.outputs import match_index
from crew_widgets.matchers.protocol import Matcher

_CPU_TOKENS, _GPU_TOKENS = 1024, 32_768
_PADDING_PER_BATCH = 48  # tokens; past this, starting another batch is cheaper on a processor
_NO_LIMIT = 1_000_000


class TransformerMatcher(Matcher):
    """A sequence classifier that reads two records as a text pair.

        >>> matcher = TransformerMatcher("path/or/hub-name", serialize="ditto")
        >>> matcher([({"title": "sony tv"}, {"title": "sony bravia"})])

    Args:
        model: a hub name, a folder, a model, a pipeline or a sentence-transformers CrossEncoder.
            A name or folder loads onto a GPU if there is one; an object stays where it is.
        tokenizer: needed beside a model object.
        serialize: "values", "ditto", or a function from one record to its text.
        match_label: the name or index of the label that means a match. With one logit, 0 says
            that a high logit means a non-match.
        max_length: the window in tokens; by default the model's own.
        batch_tokens: the most tokens in one forward pass, padding included.
        reduce_precision: False keeps perturbed samples at the model's precision too.
    """

    has_window = True

    def __init__(
        self,
        model: Any,
        tokenizer: Any = None,
        *,
        serialize: str | serializers.Serializer = "values",
        match_label: int | str | None = None,
        max_length: int | None = None,
        batch_tokens: int | None = None,
        reduce_precision: bool = True,
    ) -> None:
        check_count("max_length", max_length, least=4, optional=True)
        check_count("batch_tokens", batch_tokens, optional=True)
        self.serialize = serializers.resolve(serialize)
        self.model, self.tokenizer = _model_and_tokenizer(model, tokenizer)
        self.match_index = match_index(self.model.config.id2label, match_label)
        self.max_length = max_length or _window(self.model, self.tokenizer)
        self.batch_tokens = batch_tokens
        self.reduce_precision = reduce_precision

    def __call__(self, pairs: Sequence[RecordPair]) -> Floats:
        return self._score(pairs)

    @property
    def reduced_precision(self) -> Callable[[list[RecordPair]], Readings] | None:
        """This matcher at a lower precision, where the hardware gains from that."""
        precision = faster_precision(self.model) if self.reduce_precision else None
        return (
            (lambda pairs: Readings.of(probabilities(self._score(pairs, precision), len(pairs))))
            if precision
            else None
        )

    def model_input(self, left: Record, right: Record) -> list[int]:
        """The token ids that the model gets, after truncation."""
        return self.encode([(left, right)])["input_ids"][0]

    def encode(self, pairs: Sequence[RecordPair], **options: Any) -> Any:
        texts = [
            [self.serialize(as_record(pair[at], side)) for pair in pairs]
            for at, side in enumerate(SIDES)
        ]
        if not all(isinstance(text, str) for side in texts for text in side):
            raise TypeError("serialize must take one record and return its text as a string.")
        return self.tokenizer(*texts, truncation=True, max_length=self.max_length, **options)

    def probability(self, logits: torch.Tensor) -> torch.Tensor:
        """Match probabilities from the model's logits."""
        if logits.shape[1] == 1:
            return torch.sigmoid(logits[:, 0] if self.match_index else -logits[:, 0])
        if self.model.config.problem_type == "multi_label_classification":
            return torch.sigmoid(logits[:, self.match_index])
        return torch.softmax(logits, dim=1)[:, self.match_index]

    def _score(self, pairs: Sequence[RecordPair], precision: torch.dtype | None = None) -> Floats:
        scores = np.empty(len(pairs))
        if not len(pairs):
            return scores
        encoded = self.encode(pairs, return_attention_mask=True)
        lengths = np.array([len(ids) for ids in encoded["input_ids"]])
        device = next(self.model.parameters()).device
        with tuned_inference(self.model, precision):
            for rows in self._batches(lengths, on_cpu=device.type == "cpu"):
                inputs = {
                    name: self._padded(name, [column[row] for row in rows]).to(device)
                    for name, column in encoded.items()
                }
                logits = self.model(**inputs, return_dict=True).logits
                scores[rows] = self.probability(logits.cpu().double()).numpy()
        return scores

    def _batches(self, lengths: Ints, on_cpu: bool) -> Iterator[list[int]]:
        limit = self.batch_tokens or (_CPU_TOKENS if on_cpu else _GPU_TOKENS)
        can_pad = None not in (self.tokenizer.pad_token_id, self.model.config.pad_token_id)
        padding_limit = (_PADDING_PER_BATCH if on_cpu else limit) if can_pad else -1
        rows: list[int] = []
        for row in np.argsort(lengths, kind="stable").tolist():
            padding = len(rows) * lengths[row] - lengths[rows].sum()
            if rows and ((len(rows) + 1) * lengths[row] > limit or padding > padding_limit):
                yield rows
                rows = []
            rows.append(row)
        yield rows

    def _padded(self, name: str, rows: list[list[int]]) -> torch.Tensor:
        fill = self.tokenizer.pad_token_id if name == "input_ids" else 0
        pads = [[fill] * (len(rows[-1]) - len(row)) for row in rows]
        # XLNet classifies from the last position. For the rest, right padding changes nothing.
        parts = (pads, rows) if self.model.config.model_type == "xlnet" else (rows, pads)
        return torch.from_numpy(np.array([a + b for a, b in zip(*parts, strict=True)], np.int64))


def _model_and_tokenizer(model: Any, tokenizer: Any) -> tuple[Any, Any]:
    if isinstance(tokenizer, str | PathLike):
        tokenizer = hub.load(transformers.AutoTokenizer, tokenizer, "Check the tokenizer's name.")
    if isinstance(model, str | PathLike):
        advice = "Give the hub name or the folder of a fine-tuned sequence classifier."
        kind = transformers.AutoModelForSequenceClassification
        classifier, report = hub.load(kind, model, advice, output_loading_info=True)
        if report["missing_keys"]:
            raise ValueError(
                f"{str(model)!r} has no trained classifier, so its scores would be random. "
                f"{advice} For a sentence embedder, use BiEncoderMatcher."
            )
        device = torch.accelerator.current_accelerator(check_available=True) or "cpu"
        return classifier.to(device), tokenizer or hub.load(
            transformers.AutoTokenizer, model, advice
        )
    if hasattr(model, "tokenizer") and hasattr(model, "model"):  # a pipeline or a CrossEncoder
        if getattr(model, "default_prompt_name", None) or len(getattr(model, "_modules", "1")) > 1:
            raise ValueError(
                "This CrossEncoder adds a prompt or modules to its classifier. Pass Crew a "
                "function that calls its predict method and returns probabilities."
            )
        model, tokenizer = model.model, tokenizer or model.tokenizer
    if not isinstance(model, torch.nn.Module) or not hasattr(model, "config"):
        raise TypeError(
            "TransformerMatcher takes a hub name, a folder, a Hugging Face classifier, a pipeline "
            f"or a CrossEncoder, not a {type(model).__name__}."
        )
    name = type(model).__name__
    if type(model).__module__.startswith("transformers.") and "SequenceClassif" not in name:
        raise TypeError(
            f"{name} is no classifier. Load it with AutoModelForSequenceClassification."
        )
    if tokenizer is None:
        raise TypeError("A model needs its tokenizer: pass TransformerMatcher(model, tokenizer).")
    return model, tokenizer


def _window(model: Any, tokenizer: Any) -> int:
    """The most tokens that the model takes. Many tokenizers store no limit."""
    positions = getattr(model.config, "max_position_embeddings", None) or _NO_LIMIT
    embeddings = getattr(getattr(model, "base_model", None), "embeddings", None)
    if (start := getattr(embeddings, "padding_idx", None)) is not None:
        positions -= start + 1  # RoBERTa numbers its positions from past the pad id
    return min(tokenizer.model_max_length, positions if positions > 0 else _NO_LIMIT)
