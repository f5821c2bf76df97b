"""How alike words are in spelling, or under any other embedder."""

import zlib
from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from crew_widgets._utils.arrays import Floats, Ints, Masks
from crew_widgets._utils.numerics import one_thread
from crew_widgets.core.words import bare

Embedder = Callable[[list[str]], ArrayLike]

_CACHED_WORDS = 20_000
_NGRAM_DIMENSIONS = 4096
_MOST_WORDS_COMPARED = 300


@lru_cache(maxsize=_CACHED_WORDS)
def _hashed_ngrams(word: str) -> tuple[int, ...]:
    marked = f"<{bare(word)}>"  # so that kdl-40v2500 meets KDL40V2500
    grams = {marked[at : at + n] for n in (2, 3, 4) for at in range(len(marked) - n + 1)}
    return tuple(zlib.crc32(gram.encode(errors="replace")) % _NGRAM_DIMENSIONS for gram in grams)


def ngram_vectors(words: list[str]) -> ArrayLike:
    """Hashed character 2- to 4-grams: any script, no download."""
    vectors = np.zeros((len(words), _NGRAM_DIMENSIONS), dtype=np.float32)
    for vector, word in zip(vectors, words, strict=True):
        vector[list(_hashed_ngrams(word))] = 1
    return vectors[:, vectors.any(axis=0)]


def cosines(words: Sequence[str], embedder: Embedder = ngram_vectors) -> Floats:
    """The cosine between every two words' vectors."""
    if not words:
        return np.zeros((0, 0))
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


def twins(words: Sequence[str], is_right: Masks, columns: Ints) -> tuple[Ints, Floats]:
    """Each word's likest word on the other side, and their cosine. In a long pair, equals only."""
    if 0 < len(words) <= _MOST_WORDS_COMPARED:
        likeness = cosines(words) * (is_right[:, None] != is_right[None, :])
        best = (likeness * (1 + 0.01 * (columns[:, None] == columns[None, :]))).argmax(axis=1)
        return best, likeness[np.arange(len(words)), best]
    keys = [(word.casefold(), side) for word, side in zip(words, is_right.tolist(), strict=True)]
    position = {key: at for at, key in enumerate(keys)}
    best = np.array([position.get((word, not side), -1) for word, side in keys], dtype=int)
    return best, (best >= 0).astype(float)
