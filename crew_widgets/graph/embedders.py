"""Word vectors for the semantic signal."""

from __future__ import annotations

import zlib
from collections import OrderedDict
from collections.abc import Callable, Sequence
from functools import lru_cache
from os import PathLike
from threading import Lock

import numpy as np
from numpy.typing import ArrayLike

from crew_widgets.matchers import hub
from crew_widgets.numerics import one_thread
from crew_widgets.pair import Floats

Embedder = Callable[[list[str]], ArrayLike]

NGRAMS = "ngrams"
CACHED_WORDS = 20_000
_NGRAM_DIMENSIONS = 4096
_MAX_WORD_TOKENS = 32
_WORDS_PER_BATCH = 128


@lru_cache(maxsize=CACHED_WORDS)
def _hashed_ngrams(word: str) -> tuple[int, ...]:
    # Punctuation goes, so that kdl-40v2500 meets KDL40V2500; a word of nothing else keeps it.
    bare = "".join(filter(str.isalnum, word.casefold())) or word
    marked = f"<{bare}>"
    grams = {marked[at : at + n] for n in (2, 3, 4) for at in range(len(marked) - n + 1)}
    return tuple(zlib.crc32(gram.encode(errors="replace")) % _NGRAM_DIMENSIONS for gram in grams)


def ngram_vectors(words: list[str]) -> ArrayLike:
    """Hashed character 2- to 4-grams: any script, no download."""
    vectors = np.zeros((len(words), _NGRAM_DIMENSIONS), dtype=np.float32)
    for vector, word in zip(vectors, words, strict=True):
        vector[list(_hashed_ngrams(word))] = 1
    return vectors[:, vectors.any(axis=0)]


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
    if not words:
        return np.zeros((0, 0))
    if not callable(embedder):
        embedder = ngram_vectors if embedder == NGRAMS else _load_transformer(str(embedder))
    position = {word: index for index, word in enumerate(dict.fromkeys(words))}
    vectors = np.asarray(embedder(list(position)), dtype=float)
    if vectors.ndim != 2 or len(vectors) != len(position) or not np.isfinite(vectors).all():
        raise ValueError(
            f"The embedder must return one finite vector for each word. For {len(position)} words "
            f"it returned shape {vectors.shape}, with {(~np.isfinite(vectors)).sum()} NaN or inf."
        )
    units = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-300)
    rows = [position[word] for word in words]
    with one_thread():
        return (units @ units.T)[np.ix_(rows, rows)]
