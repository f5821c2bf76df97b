"""The one way to the model: masks or records in, scores out, with a cache and a budget."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import logit

from crew_widgets._utils.arrays import Floats, Masks
from crew_widgets.core.budget import Budget
from crew_widgets.core.containers import identity
from crew_widgets.core.pair import Pair, Record, RecordPair
from crew_widgets.core.progress import Progress

Score = Callable[[Masks], Floats]

MEAN_DRIFT, WORST_DRIFT = 0.005, 0.05
_TYPICAL_PROBES, _SENSITIVE_PROBES = 6, 3


class Readings(NamedTuple):
    """Scores, and their natural log-odds, which a model may know past where a score rounds to 1.

    The log-odds of a plain 0 or 1 are infinite, and those of a raw output are NaN.
    """

    scores: Floats
    log_odds: Floats

    @classmethod
    def of(cls, scores: Floats) -> Readings:
        return cls(scores, logit(scores))


Evaluate = Callable[[list[Any]], Readings]
_Cache = dict[Hashable, tuple[float, float]]


class _Question(NamedTuple):
    key: Hashable
    input: Any
    size: int  # inputs of like size share a batch


class Scorer:
    """Scores masks over the words of one input.

    `evaluate` is the model at its own precision. `evaluate_quickly`, if given, is the same model
    at a lower one: it serves perturbed samples only, and only if a check on them finds it close.
    """

    def __init__(
        self,
        evaluate: Evaluate,
        seen: Masks,
        *,
        evaluate_quickly: Evaluate | None = None,
        batch_size: int = 256,
        budget: Budget | None = None,
        costly: bool = False,
    ) -> None:
        self.seen = seen
        self.batch_size = batch_size
        self.budget = budget or Budget()
        self.costly = costly
        self.progress = Progress()
        self.drift = 0.0  # the typical error of a sample at the lower precision
        self._evaluate = evaluate
        # The check spends calls, and under a cap every call must go to the explanation.
        self._evaluate_quickly = (
            evaluate_quickly if self.budget.cap is None and not costly else None
        )
        self._quick_is_checked = False
        self._exact: _Cache = {}
        self._quick: _Cache = {}
        self._shared: dict[bool, _Cache] | None = None  # by whether it is exact

    def __call__(self, masks: Masks) -> Floats:
        """Scores for perturbed samples. The intact and the empty pair are always exact."""
        return self.sample(masks).scores

    def sample(self, masks: Masks) -> Readings:
        """Readings to fit weights on. Words past the model's window stay out of it."""
        masks = self.hide_unseen(masks)
        questions = self._questions(masks)
        if self._evaluate_quickly:
            ends = masks[:, : len(self.seen)].all(axis=1) | ~masks.any(axis=1)
            self._fill([questions[at] for at in np.flatnonzero(ends)])
            unknown = [q for q in questions if q.key not in self._exact]
            if self._quick_is_checked or len(unknown) > _TYPICAL_PROBES + _SENSITIVE_PROBES:
                self._fill_quickly(unknown)
        return self._best_known(questions)

    def exact(self, masks: Masks) -> Floats:
        """The model's own scores for just what the masks leave, for showing to a user."""
        return self.read(masks).scores

    def read(self, masks: Masks) -> Readings:
        return self._answer(self._questions(masks))

    def hide_unseen(self, masks: Masks) -> Masks:
        """Masks under which no word from past the model's window slides into it."""
        n = len(self.seen)
        if self.seen.all():
            return masks
        intact = masks[:, :n][:, self.seen].all(axis=1) & ~masks[:, n:].any(axis=1)
        masks = masks.copy()
        masks[:, :n][:, ~self.seen] = np.reshape(intact, (-1, 1))
        return masks

    def share_with(self, other: Scorer) -> None:
        """Let another scorer of the same input and model reuse answers, yet count its own calls."""
        self._shared = other._shared = self._shared or {True: {}, False: {}}

    def known_scores(self) -> Floats:
        """The exact scores of the distinct inputs so far."""
        return _readings(list(self._exact.values())).scores

    def cost(self, masks: Masks) -> int:
        """The most calls that `sample` needs for these masks."""
        keys = {q.key for q in self._questions(self.hide_unseen(masks))}
        return len(keys - self._exact.keys() - self._quick.keys())

    def _questions(self, masks: Masks) -> list[_Question]:
        keys = [row.tobytes() for row in np.packbits(masks, axis=1)]
        return list(map(_Question, keys, masks, masks.sum(axis=1).tolist(), strict=True))

    def _best_known(self, questions: list[_Question]) -> Readings:
        self._fill([q for q in questions if q.key not in self._quick])
        return _readings([self._exact.get(q.key) or self._quick[q.key] for q in questions])

    def _answer(self, questions: list[_Question]) -> Readings:
        self._fill(questions)
        return _readings([self._exact[q.key] for q in questions])

    def _fill(self, questions: list[_Question], quickly: Evaluate | None = None) -> None:
        cache = self._quick if quickly else self._exact
        new = sorted({q.key: q for q in questions if q.key not in cache}.values(), key=_size)
        self.budget.require(len(new))
        shared = self._shared[not quickly] if self._shared else cache
        unknown = [q for q in new if q.key not in shared]
        self.budget.spent += len(new) - len(unknown)
        for start in range(0, len(unknown), self.batch_size):
            batch = unknown[start : start + self.batch_size]
            answers = self._ask([q.input for q in batch], quickly or self._evaluate)
            shared.update(zip((q.key for q in batch), answers, strict=True))
        cache.update({q.key: shared[q.key] for q in new})

    def _ask(self, inputs: list[Any], evaluate: Evaluate) -> Iterator[tuple[float, float]]:
        self.budget.spent += len(inputs)
        with self.progress.calling(len(inputs)):
            scores, log_odds = evaluate(inputs)
        return zip(scores.tolist(), log_odds.tolist(), strict=True)

    def _fill_quickly(self, questions: list[_Question]) -> None:
        self._fill(questions, self._evaluate_quickly)
        if self._quick_is_checked:
            return
        quick = np.array([self._quick[q.key][0] for q in questions])
        # Drift is worst where the score is steepest, so the check seeks those samples out.
        sensitive = np.argsort(np.abs(quick - 0.5), kind="stable")[:_SENSITIVE_PROBES]
        typical = np.linspace(0, len(questions) - 1, _TYPICAL_PROBES).astype(int)
        probes = np.concatenate([typical, sensitive])
        drift = np.abs(self._answer([questions[at] for at in probes]).scores - quick[probes])
        self._quick_is_checked = True
        if drift[:_TYPICAL_PROBES].mean() <= MEAN_DRIFT and drift.max() <= WORST_DRIFT:
            self.drift = float(np.sqrt(np.mean(drift**2)))
        else:
            self._evaluate_quickly = None
            self._quick.clear()


class RecordScorer(Scorer):
    """Scores one pair under masks (see `Pair`) or under any other edit, from one cache."""

    def __init__(self, evaluate: Evaluate, pair: Pair, seen: Masks, **options: Any) -> None:
        super().__init__(evaluate, seen, **options)
        self.pair = pair

    def read_records(self, pairs: Sequence[RecordPair]) -> Readings:
        """The model's own readings of edited records."""
        return self._answer([_Question(_key(pair), pair, 0) for pair in pairs])

    def sample_records(self, pairs: Sequence[RecordPair]) -> Readings:
        """Readings to steer a search by, at the lower precision if that has proved close."""
        questions = [_Question(_key(pair), pair, 0) for pair in pairs]
        if self._evaluate_quickly and self._quick_is_checked:
            self._fill([q for q in questions if q.key not in self._exact], self._evaluate_quickly)
        return self._best_known(questions)

    def new_calls(self, pairs: Sequence[RecordPair]) -> int:
        """What `read_records` would take from the budget."""
        return len({_key(pair) for pair in pairs} - self._exact.keys())

    def read_again(self, pairs: Sequence[RecordPair]) -> Readings:
        """Fresh readings, past the cache, to measure a matcher's noise."""
        self.budget.require(len(pairs))
        starts = range(0, len(pairs), self.batch_size)
        batches = (list(pairs[start : start + self.batch_size]) for start in starts)
        return _readings([found for batch in batches for found in self._ask(batch, self._evaluate)])

    def _questions(self, masks: Masks) -> list[_Question]:
        pairs = [self.pair.records(mask) for mask in masks]
        return list(
            map(_Question, map(_key, pairs), pairs, masks.sum(axis=1).tolist(), strict=True)
        )


def _key(pair: RecordPair) -> Hashable:
    return tuple(map(_record_key, pair))


def _record_key(record: Record) -> Any:
    if isinstance(record, str):
        return record
    return tuple(
        (k, v) if isinstance(v, str) else (k, type(v), identity(v)) for k, v in record.items()
    )


def _size(question: _Question) -> int:
    return question.size


def _readings(answers: list[tuple[float, float]]) -> Readings:
    return Readings(*np.array(answers, dtype=float).reshape(-1, 2).T)
