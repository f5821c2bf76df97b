"""How much a matcher's score varies when it is asked the same thing again."""

from __future__ import annotations

from weakref import WeakKeyDictionary

import numpy as np

from crew_widgets.core.pair import RecordPair
from crew_widgets.core.scorer import RecordScorer

JITTER = 1e-4  # batches of other shapes move a float32 model's scores by less
_REPEATS = 8
_WIDEST, _WIDEST_WITH_TIES = 0.25, 0.05  # what unmeasured noise is taken to be able to do
_FEW_DIGITS = 5

_measured: WeakKeyDictionary[RecordScorer, dict[str, float]] = WeakKeyDictionary()


def doubt(scorer: RecordScorer) -> float:
    """The largest change of score that may be noise, judged with no call.

    Two inputs with the very same many-digit score prove that there is none.
    """
    if known := _measured.get(scorer):
        return float(any(known.values()))
    scores, counts = np.unique(scorer.known_scores(), return_counts=True)
    inner = (scores > 0) & (scores < 1)
    tied = scores[inner & (counts > 1)]
    if not inner.any() or (np.abs(tied - tied.round(_FEW_DIGITS)) > 1e-12).any():
        return 0.0
    return _WIDEST_WITH_TIES if tied.size else _WIDEST


def noise_of(scorer: RecordScorer, records: RecordPair | None = None) -> float:
    """The standard deviation of the score of some records, by default the intact pair.

    A matcher without noise is asked again once at most. With no calls left, the answer is 0.
    """
    records = records or (scorer.pair.left, scorer.pair.right)
    if not doubt(scorer):
        return 0.0
    known, key = _measured.setdefault(scorer, {}), repr(records)
    if key not in known and scorer.budget.left > scorer.new_calls([records]):
        scores = [*scorer.read_records([records]).scores, *scorer.read_again([records]).scores]
        # Noise that is cut off at 0 or 1 can give the same score twice.
        if abs(scores[0] - scores[1]) <= JITTER and not any(known.values()):
            if scores[0] not in (0, 1):
                known[key] = 0.0
            return 0.0
        more = int(min(_REPEATS - 2, scorer.budget.left // 2))
        known[key] = float(np.std([*scores, *scorer.read_again([records] * more).scores], ddof=1))
    return known.get(key, max(known.values(), default=0.0))
