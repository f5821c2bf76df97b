"""Score many pairs, so that one on which the matcher fails stops no other."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from tqdm.auto import tqdm

from crew_widgets._utils.arrays import Floats
from crew_widgets._utils.progress import taking_remarks
from crew_widgets.batch.workers import PROBES, Start, runner, spread, stop_if_all_fail
from crew_widgets.core.budget import Budget
from crew_widgets.core.pair import RecordPair
from crew_widgets.data.frames import PairList
from crew_widgets.matchers.answers import call
from crew_widgets.matchers.protocol import MatcherFunction, declared


class Scored(NamedTuple):
    """A score for each pair, or NaN and the text of its error, by row."""

    scores: Floats
    errors: dict[int, str]


class BatchScorer:
    """Scores whole pairs in batches, and the pairs of a batch that fails one by one."""

    def __init__(
        self, start: Start, batch_size: int, budget: Budget, bar: tqdm, checks: int
    ) -> None:
        self.budget = budget
        self._checks, self._batches = checks, 0
        self._start, self._batch_size, self._bar = start, batch_size, bar
        self._works = False

    @property
    def affordable(self) -> float:
        """The pairs that the budget still covers, after the calls that the matcher may add."""
        left = self.budget.left - self._checks * (self._batches + 1)
        return max(0, np.floor(left * self._batch_size / (self._batch_size + self._checks)))

    def __call__(self, pairs: PairList | Sequence[RecordPair]) -> Scored:
        self.budget.require(len(pairs))
        self.budget.spent += len(pairs)
        self._bar.total += len(pairs)
        scored = Scored(np.full(len(pairs), np.nan), {})
        rows, size = range(len(pairs)), self._batch_size
        batches = [rows[at : at + size] for at in rows[::size]]
        self._batches += len(batches)
        doubtful: list[int] = []
        for batch, error in self._fill(scored, pairs, batches):
            if not self._works:
                self._second_opinions(pairs, error)
            doubtful += batch if len(batch) > 1 else []
        singles = [rows[row : row + 1] for row in sorted(doubtful)]
        singles = singles[: int(min(self.budget.left, len(singles)))]
        self.budget.spent += len(singles)
        self._bar.total += len(singles)
        for _ in self._fill(scored, pairs, singles):
            pass
        return Scored(scored.scores, dict(sorted(scored.errors.items())))

    def _fill(
        self, scored: Scored, pairs: Any, batches: list[range]
    ) -> Iterator[tuple[range, str]]:
        """Enter each batch's result, and yield the batches that fail."""
        jobs = ((at, [pairs[row] for row in batch]) for at, batch in enumerate(batches))
        with closing(self._start(jobs)) as results:
            for at, result in results:
                batch = batches[at]
                self._bar.update(len(batch))
                if isinstance(result, str):
                    result += pairs.advice(result) if isinstance(pairs, PairList) else ""
                    scored.errors.update(dict.fromkeys(batch, result))
                    yield batch, result
                else:
                    self._works = True
                    scored.scores[batch] = result
                    for row in batch:
                        scored.errors.pop(row, None)

    def _second_opinions(self, pairs: Any, error: str) -> None:
        rows = spread(range(len(pairs)), int(min(PROBES + 1, self.budget.left)))
        self.budget.spent += len(rows)
        if rows:
            stop_if_all_fail(self._start, [(row, [pairs[row]]) for row in rows], error)
            self._works = True


@contextmanager
def batch_scorer(
    matcher: MatcherFunction,
    *,
    batch_size: int,
    progress: bool,
    title: str = "Scoring",
    max_calls: int | None = None,
    client: Any = None,
    delay: float = 1,
) -> Iterator[BatchScorer]:
    """A scorer whose progress bar appears after `delay` seconds."""
    bar = tqdm(desc=title, unit=" calls", total=0, delay=delay, disable=not progress)
    remarks = taking_remarks(bar) if progress else nullcontext()
    with bar, remarks, runner(partial(call, matcher), matcher, client) as start:
        yield BatchScorer(start, batch_size, Budget(max_calls), bar, declared(matcher).own_calls)
