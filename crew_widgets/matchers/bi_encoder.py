"""A sentence embedder as a matcher."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from crew_widgets._utils.arrays import Floats
from crew_widgets.core.pair import Record, RecordPair
from crew_widgets.matchers import serializers
from crew_widgets.matchers.inference import LOCK, first_weight, running
from crew_widgets.matchers.linears import HALF, Linears, WeightCopies
from crew_widgets.matchers.protocol import Matcher

_SAME_EMBEDDING = 1e-5  # of its length
_ROUNDING = 0.01  # in bf16, a vector of length 1 is that far from it


class BiEncoderMatcher(Matcher):
    """Scores a pair by the model's own similarity, as a rule the cosine; below 0 it counts as 0.

    >>> crew = Crew(BiEncoderMatcher(SentenceTransformer(name)), threshold=0.8)
    """

    has_window = True

    def __init__(self, model: Any, *, serialize: str | serializers.Serializer = "values") -> None:
        if not hasattr(model, "encode") or not hasattr(model, "similarity_pairwise"):
            raise TypeError(
                "BiEncoderMatcher takes a loaded model: pass SentenceTransformer(name)."
            )
        self.model = model
        self.serialize = serializers.resolve(serialize)
        self._copies = WeightCopies()

    def __call__(self, pairs: Sequence[RecordPair]) -> Floats:
        if not len(pairs):
            return np.empty(0)
        texts = [self._text(record) for pair in pairs for record in pair]
        row = {text: index for index, text in enumerate(dict.fromkeys(texts))}
        vectors = self._embed(list(row)).index_select(0, torch.tensor([row[t] for t in texts]))
        left, right = (vectors.index_select(0, torch.arange(at, len(texts), 2)) for at in (0, 1))
        scores = self.model.similarity_pairwise(left, right).to_dense().double().numpy()
        name = self.model.similarity_fn_name
        if name not in ("cosine", "dot") or scores.max() > 1 + _ROUNDING:
            raise ValueError(
                f"This model's similarity is {name!r}, which gives {scores.max():.4g} and is no "
                'score between 0 and 1. Set model.similarity_fn_name = "cosine", or pass Crew a '
                "function that maps it to [0, 1]."
            )
        return np.clip(scores, 0, 1)

    def model_input(self, left: Record, right: Record) -> list[Any]:
        """The token ids that the model gets, after truncation."""
        return [self._tokens(self._text(record)) for record in (left, right)]

    def _text(self, record: Record) -> str:
        text = serializers.text(self.serialize, record)
        if text.strip() or self._tokens(text):
            return text
        return serializers.lone_token(self.model.tokenizer)

    def _tokens(self, text: str) -> Any:
        prompt = self.model.prompts.get(self.model.default_prompt_name)
        with LOCK:
            inputs = self.model.preprocess([text], prompt=prompt)
        return inputs["input_ids"].flatten().tolist() if "input_ids" in inputs else [text]

    def _embed(self, texts: list[str]) -> torch.Tensor:
        """As each text is embedded alone. Padding moves some models, and any batch a bf16 one."""

        def encode(texts: list[str], **options: Any) -> torch.Tensor:
            options |= {"convert_to_tensor": True, "show_progress_bar": False}
            return self.model.encode(texts, **options).float().cpu()

        with running(self.model, Linears(self._copies)):
            if len(texts) > 2 and first_weight(self.model).dtype not in HALF:
                vectors = encode(texts)
                shortest = texts.index(min(texts, key=len))
                alone = encode([texts[shortest]])[0].to_dense()
                if (vectors[shortest].to_dense() - alone).norm() <= _SAME_EMBEDDING * alone.norm():
                    return vectors
            return encode(texts, batch_size=1)
