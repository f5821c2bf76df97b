"""How much a matcher's score varies when it is asked the same thing again."""

from weakref import WeakKeyDictionary

import numpy as np
from scipy.special import logit

from crew_widgets._utils.arrays import Floats, Masks
from crew_widgets.core.pair import RecordPair
from crew_widgets.core.scorer import RecordScorer

_JITTER = 3e-6  # batches of other shapes seldom move a float32 model's score by more
_REPEATS = 10
_WIDEST, _WIDEST_WITH_TIES = 0.25, 0.05  # what unmeasured noise is taken to be able to do
_FEW_DIGITS = 5
_SAME_LOG_ODDS, _COARSEST_ROUNDING = 1e-3, 0.06
# A run checks many saved pairs, so one check must almost never refuse its own matcher.
_CHECKING_REPEATS, _CHECKING_DEVIATIONS, _CHECKED_FOR_NOISE = 16, 7, 2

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
        if abs(scores[0] - scores[1]) <= _JITTER and not any(known.values()):
            if scores[0] not in (0, 1):
                known[key] = 0.0
            return 0.0
        more = int(min(_REPEATS - 2, scorer.budget.left // 2))
        known[key] = float(np.std([*scores, *scorer.read_again([records] * more).scores], ddof=1))
    return known.get(key, max(known.values(), default=0.0))


def mismatch(
    scorer: RecordScorer, pairs: list[RecordPair], saved: list[float]
) -> tuple[float, float] | None:
    """A saved score that this matcher does not give, and the one that it gives; or None.

    Scores are compared on the log-odds. Only where they differ is the matcher asked again: alone,
    since half precision rounds by the batch's shape, and then many times, for its noise.
    """
    now = scorer.read_records(pairs).scores
    gaps = _gaps(np.array(saved), now) * ~_are_half_precision_neighbours(np.array(saved), now)
    if gaps.max() <= _SAME_LOG_ODDS:
        return None
    if (spare := int(min(scorer.budget.left - len(pairs), 1000))) < 0:
        return saved[gaps.argmax()], float(now[gaps.argmax()])
    alone = np.array([scorer.read_again([pair]).scores[0] for pair in pairs])
    rounding = min(_gaps(alone, now).max(), _COARSEST_ROUNDING)
    gaps = np.minimum(gaps, _gaps(np.array(saved), alone))
    for at in np.argsort(-gaps)[:_CHECKED_FOR_NOISE]:
        if gaps[at] <= max(_SAME_LOG_ODDS, 4 * rounding):
            break
        again = scorer.read_again([pairs[at]] * min(_CHECKING_REPEATS, spare // 3)).scores
        if not _could_give(np.array([now[at], alone[at], *again]), saved[at]):
            return saved[at], float(now[at])
    return None


def _gaps(first: Floats, second: Floats) -> Floats:
    """Distances in log-odds. Next to 1, where float32 has few values, neighbours are equal."""
    is_equal = (first == second) | (np.minimum(first, second) > 0.5) & (abs(first - second) < 3e-7)
    with np.errstate(invalid="ignore"):
        return np.where(is_equal, 0, np.abs(logit(first) - logit(second)))


def _are_half_precision_neighbours(first: Floats, second: Floats) -> Masks:
    """A model in 16 bits shows by the grid that its scores or log-odds lie on."""
    both = np.array([first, second]).clip(1e-30, 1 - 1e-12)
    mantissas, steps = np.frexp(both)[0] * 2**11, logit(both) * 2**10
    has_short_scores = (mantissas == mantissas.round()).all(axis=0)
    # A float32 score near 1 blurs its log-odds.
    is_on_grid = (abs(steps - steps.round()) <= 1e-3 + 1.2e-4 / (1 - both)) & (both < 0.999)
    is_near = np.ptp(logit(both), axis=0) <= 2.5 * _COARSEST_ROUNDING
    is_adjacent = (np.ptp(both, axis=0) <= 2**-7) & (both > 0.5).all(axis=0)
    return has_short_scores & (is_near | is_adjacent) | is_on_grid.all(axis=0) & is_near


def _could_give(scores: Floats, saved: float) -> bool:
    """Noise may be even in the score or in its log-odds. One must fit, and the other nearly."""
    spread, odds = scores.std(ddof=1), logit(scores)
    if not np.ptp(scores):
        return False
    if not np.isfinite(odds).all():  # noise that is cut off at 0 or 1 looks smaller than it is
        spread = max(spread, np.minimum(scores, 1 - scores).max() / 2)
    off = abs(saved - scores.mean()) / spread
    if saved in (0, 1) or not np.isfinite(odds).all():
        return bool(off <= _CHECKING_DEVIATIONS)
    off_in_odds = abs(logit(saved) - odds.mean()) / odds.std(ddof=1)
    is_near = min(off, off_in_odds) <= _CHECKING_DEVIATIONS
    return bool(is_near and max(off / 2, off_in_odds) <= 2 * _CHECKING_DEVIATIONS)
