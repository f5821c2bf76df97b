"""Word vectors for the semantic signal."""

from collections import OrderedDict
from collections.abc import Sequence
from functools import lru_cache
from os import PathLike
from threading import Lock

import numpy as np
from numpy.typing import ArrayLike

from crew_widgets._utils.arrays import Floats
from crew_widgets.core import spelling
from crew_widgets.core.spelling import Embedder
from crew_widgets.matchers import hub

NGRAMS = "ngrams"
CACHED_WORDS = 20_000
_MAX_WORD_TOKENS = 32
_WORDS_PER_BATCH = 128


class TransformerEmbedder:
    """Each word encoded alone, its last hidden states averaged."""

    def __init__(self, name: str) -> None:
        from transformers import AutoModel, AutoTokenizer

        advice = f'Check the name and the network, or work offline with embedder="{NGRAMS}".'
        self._tokenizer = hub.load(AutoTokenizer, name, advice)
        self._model = hub.load(AutoModel, name, advice)
        self._vectors: OrderedDict[str, Floats] = OrderedDict()
        self._lock = Lock()

    def __call__(self, words: list[str]) -> ArrayLike:
        with self._lock:
            new = sorted(set(words) - self._vectors.keys(), key=lambda word: (len(word), word))
            for start in range(0, len(new), _WORDS_PER_BATCH):
                batch = new[start : start + _WORDS_PER_BATCH]
                self._vectors.update(zip(batch, self._encode(batch), strict=True))
            for word in words:
                self._vectors.move_to_end(word)
            vectors = np.stack([self._vectors[word] for word in words])
            while len(self._vectors) > CACHED_WORDS:
                self._vectors.popitem(last=False)
            return vectors

    def _encode(self, words: list[str]) -> list[Floats]:
        import torch

        inputs = self._tokenizer(
            words, padding=True, truncation=True, max_length=_MAX_WORD_TOKENS, return_tensors="pt"
        )
        with torch.inference_mode():
            states = self._model(**inputs).last_hidden_state.float()
        real = inputs["attention_mask"].unsqueeze(-1)
        return [row.copy() for row in ((states * real).sum(1) / real.sum(1).clamp(min=1)).numpy()]


_load_transformer = lru_cache(maxsize=2)(TransformerEmbedder)


def cosines(words: Sequence[str], embedder: str | PathLike[str] | Embedder) -> Floats:
    """The cosine between every two words' vectors."""
    if not callable(embedder):
        embedder = (
            spelling.ngram_vectors if embedder == NGRAMS else _load_transformer(str(embedder))
        )
    return spelling.cosines(words, embedder)
