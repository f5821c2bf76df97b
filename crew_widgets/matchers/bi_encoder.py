"""A sentence embedder as a matcher."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from crew_widgets._utils.arrays import Floats
from crew_widgets.core.pair import Record, RecordPair
from crew_widgets.matchers import serializers
from crew_widgets.matchers.inference import evaluating
from crew_widgets.matchers.protocol import Matcher


class BiEncoderMatcher(Matcher):
    """Scores a pair by the cosine of its records' embeddings; a negative cosine counts as 0.

    >>> crew = Crew(BiEncoderMatcher(SentenceTransformer(name)), threshold=0.8)
    """

    has_window = True

    def __init__(self, model: Any, *, serialize: str | serializers.Serializer = "values") -> None:
        if not hasattr(model, "encode") or not hasattr(model, "preprocess"):
            raise TypeError(
                "BiEncoderMatcher takes a loaded model: pass SentenceTransformer(name)."
            )
        self.model = model
        self.serialize = serializers.resolve(serialize)

    def __call__(self, pairs: Sequence[RecordPair]) -> Floats:
        texts = [self.serialize(record) for pair in pairs for record in pair]
        row = {text: index for index, text in enumerate(dict.fromkeys(texts))}
        with evaluating(self.model):
            vectors = self.model.encode(
                list(row), normalize_embeddings=True, show_progress_bar=False
            )
        vectors = np.asarray(vectors, dtype=float)[[row[text] for text in texts]]
        return np.clip((vectors[::2] * vectors[1::2]).sum(axis=1), 0, 1)

    def model_input(self, left: Record, right: Record) -> list[Any]:
        """The token ids that the model gets, after truncation."""
        prompt = self.model.prompts.get(self.model.default_prompt_name)
        texts = [self.serialize(left), self.serialize(right)]
        return self.model.preprocess(texts, prompt=prompt)["input_ids"].tolist()
