"""What can be read off explanations without the model. docs/evaluation.md defines each."""

import numpy as np
from sklearn.metrics import adjusted_rand_score

from crew_widgets._utils.arrays import Floats
from crew_widgets.core.explanation import Explanation
from crew_widgets.core.spelling import Embedder
from crew_widgets.method.embedders import NGRAMS, cosines

SIMILAR, DISSIMILAR = 0.9, 0.1


def stability(first: Explanation, second: Explanation) -> float:
    """The adjusted Rand index between two partitions of one pair's words."""
    if [word.text for word in first.words] != [word.text for word in second.words]:
        raise ValueError("Stability compares two explanations of the same pair.")
    return float(adjusted_rand_score(first.labels, second.labels))


def comprehensibility(e: Explanation, embedder: str | Embedder = NGRAMS) -> dict[str, float]:
    """Our reading of the paper's four properties, and the clusters' sizes. NaN where undefined."""
    labels, texts = np.array(e.labels), [word.text for word in e.words]
    together = labels[:, None] == labels[None, :]
    within = np.triu(together, 1)
    is_left = np.array([word.side == "left" for word in e.words], dtype=bool)
    across = is_left[:, None] & ~is_left[None, :]
    overlap = _character_jaccard(texts)
    agreements = [
        together[across & (overlap > SIMILAR)],
        ~together[across & (overlap < DISSIMILAR)],
    ]
    impact_gaps = _relative_gaps(np.array([word.impact for word in e.words]))
    weight_gaps = _relative_gaps(np.array([cluster.weight for cluster in e.clusters]))
    largest = max((len(cluster.words) for cluster in e.clusters), default=0)
    return {
        "clusters": len(e.clusters),
        "words_per_cluster": len(texts) / len(e.clusters) if texts else np.nan,
        "largest_share": largest / len(texts) if texts else np.nan,
        "matching_consistency": _mean(np.array([kind.mean() for kind in agreements if kind.size])),
        "semantic_cohesion": _mean(cosines(texts, embedder)[within]) if within.any() else np.nan,
        "importance_cohesion": 1 - _mean(impact_gaps[within]),
        "importance_separation": _mean(weight_gaps[np.triu_indices(len(e.clusters), 1)]),
    }


def _character_jaccard(texts: list[str]) -> Floats:
    alphabet = sorted(set("".join(texts).casefold()))
    has = np.array([[char in text.casefold() for char in alphabet] for text in texts], dtype=float)
    has = has.reshape(len(texts), len(alphabet))
    shared, sizes = has @ has.T, has.sum(axis=1)
    return shared / (sizes[:, None] + sizes[None, :] - shared)


def _relative_gaps(values: Floats) -> Floats:
    spread = np.ptp(values) if len(values) else 0
    return np.abs(values[:, None] - values[None, :]) / (spread or 1)


def _mean(values: Floats) -> float:
    return float(values.mean()) if values.size else np.nan
