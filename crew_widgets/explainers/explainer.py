"""What CREW and the baselines have in common: a matcher, settings, and the live what-if."""

from __future__ import annotations

from copy import copy
from dataclasses import replace
from itertools import islice
from typing import Any, Self

import numpy as np

from crew_widgets._utils.arrays import Floats, Ints
from crew_widgets._utils.validation import check_count
from crew_widgets.core.edits import Counterfactual
from crew_widgets.core.explanation import Explanation
from crew_widgets.core.pair import Pair, Side, private_pairs
from crew_widgets.core.scorer import RecordScorer, Scorer
from crew_widgets.core.subject import Subject
from crew_widgets.core.values import word_places
from crew_widgets.data.frames import PairList, Pairs
from crew_widgets.edits.counterfactual import Moves, Search, potentials
from crew_widgets.explainers.live import LiveExplainer
from crew_widgets.matchers.answers import call
from crew_widgets.matchers.records import as_matcher, record_scorer
from crew_widgets.method.settings import Settings

SEARCH_CALLS = 200
_SAME_SCORE = 1e-4  # batches of other shapes move a float32 model's scores by less


class Explainer:
    def __init__(self, matcher: Any, settings: Settings) -> None:
        self.settings = settings
        self.matcher = as_matcher(matcher)

    @property
    def live(self) -> LiveExplainer:
        return LiveExplainer(self)

    def explain_subject(self, subject: Subject) -> Explanation:
        raise NotImplementedError

    def partition(self, subject: Subject) -> Ints:
        """The active words' groups, where their weights are not needed."""
        return np.array(self.explain_subject(subject).labels, dtype=int)[subject.active]

    def explain(self, left: Any, right: Any) -> Explanation:
        """Explain one pair. Each record is a mapping, a pandas Series or a string."""
        return self.explain_subject(self.subject(left, right)).connected(self.live)

    def with_options(self, **options: Any) -> Self:
        """A copy with some options changed."""
        changed = copy(self)
        changed.settings = self.settings.changed(**options)
        return changed

    def score(self, pairs: Pairs) -> Floats:
        """The matcher's own score for each pair."""
        remaining, scores = iter(PairList(pairs)), [np.empty(0)]
        while batch := list(islice(remaining, self.settings.batch_size)):
            scores.append(call(self.matcher, private_pairs(batch)))
        return np.concatenate(scores)

    def pair(self, left: Any, right: Any) -> Pair:
        options = {"missing": self.settings.missing, "split": self.settings.split}
        pair = Pair(left, right, attribute_map=self.settings.attribute_map, **options)
        pair.check_attribute_map()
        return pair

    def subject(self, left: Any, right: Any, held: Side | None = None) -> Subject:
        pair = self.pair(left, right)
        return Subject.of(self.scorer(pair, self.settings.max_calls), held)

    def scorer(self, pair: Pair, max_calls: int | None = None) -> RecordScorer:
        return record_scorer(
            self.matcher, pair, batch_size=self.settings.batch_size, max_calls=max_calls
        )

    def pair_of(self, e: Explanation) -> Pair:
        if not isinstance(e, Explanation):
            raise TypeError(f"Pass what explain returned, not a {type(e).__name__}.")
        mapping = {v.column: v.attribute for v in e.values if v.column != v.attribute}
        options = {"missing": self.settings.missing, "split": self.settings.split}
        if (
            e.settings.get("split") or self.settings.split
        ):  # it keeps the words that it was made with
            options["known"] = word_places(e.values, e.words)
        pair = Pair(e.left, e.right, attribute_map=mapping, **options)
        if e.threshold is None or pair.words != [word.text for word in e.words]:
            raise ValueError("This explanation is not of two records. Make it with Crew.explain.")
        return pair

    def connect(self, e: Explanation) -> Explanation:
        """A loaded explanation with this matcher behind its widget, if this is its matcher."""
        scorer = self.scorer(self.pair_of(e), None)
        stored = [c for c in e.clusters[:1] if c.score_without is not None]
        masks = [np.ones(len(e.words), dtype=bool), *(e.mask_without(c.indices) for c in stored)]
        for saved, now in zip(
            [e.score, *(c.score_without for c in stored)],
            scorer.exact(np.array(masks)),
            strict=True,
        ):
            _check_same_model(saved, now)
        return e.connected(self.live)

    def counterfactual(
        self, e: Explanation, *, max_calls: int = SEARCH_CALLS
    ) -> Counterfactual | None:
        """A small set of edits that flips the real model's decision; None if none was found."""
        check_count("max_calls", max_calls)
        moves, scorer = self._moves(e, min(max_calls, self.settings.max_calls or max_calls))
        return Search(e, moves, scorer).run()

    def with_counterfactual(self, e: Explanation) -> Explanation:
        """A copy of `e` that also holds its counterfactual and each cluster's potential."""
        cap = self.settings.max_calls
        if cap is not None and cap <= e.n_calls:
            raise ValueError(f"The explanation has used all of max_calls={cap}. Raise max_calls.")
        moves, scorer = self._moves(e, None if cap is None else cap - e.n_calls)
        with scorer.budget.at_most(SEARCH_CALLS):
            found = Search(e, moves, scorer).run()
        gains = potentials(e, moves, scorer)
        clusters = tuple(replace(c, potential=g) for c, g in zip(e.clusters, gains, strict=True))
        completed = replace(
            e, clusters=clusters, counterfactual=found, n_calls=e.n_calls + scorer.budget.spent
        )
        return completed.connected(self.live)

    def _moves(self, e: Explanation, max_calls: int | None) -> tuple[Moves, Scorer]:
        pair = self.pair_of(e)
        scorer = self.scorer(pair, max_calls)
        moves = Moves(pair, scorer.seen, e.held)
        if not isinstance(e.live, LiveExplainer) or e.live.explainer.matcher is not self.matcher:
            _check_same_model(e.score, scorer.exact(moves.intact[None])[0])
        return moves, scorer


def _check_same_model(saved: Any, now: float) -> None:
    if abs(saved - now) > _SAME_SCORE:
        raise ValueError(
            f"The explanation comes from another model: it has a score of {saved:.4f} where this "
            f"matcher gives {now:.4f}. Use its own matcher, or explain the pair again."
        )
