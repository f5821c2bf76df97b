"""What CREW and the baselines have in common: a matcher, settings, and the live what-if."""

from copy import copy
from dataclasses import replace
from itertools import islice
from typing import Any, Self

import numpy as np

from crew_widgets._utils.arrays import Floats, Ints
from crew_widgets._utils.validation import check_count
from crew_widgets.batch.dropped import watched
from crew_widgets.core.edits import Counterfactual
from crew_widgets.core.explanation import Explanation
from crew_widgets.core.noise import mismatch
from crew_widgets.core.pair import Pair, RecordPair, Side
from crew_widgets.core.scorer import RecordScorer, Scorer
from crew_widgets.core.subject import Subject
from crew_widgets.core.values import word_places
from crew_widgets.data.frames import PairList, Pairs
from crew_widgets.edits.counterfactual import Search, potentials, trials_for
from crew_widgets.explainers.live import LiveExplainer
from crew_widgets.matchers.answers import call
from crew_widgets.matchers.protocol import declared
from crew_widgets.matchers.records import as_matcher, record_scorer
from crew_widgets.method.settings import Settings

SEARCH_CALLS = 200
_CHECKED_CLUSTERS = 1


class Explainer:
    def __init__(self, matcher: Any, settings: Settings) -> None:
        self.matcher = as_matcher(matcher)
        if isinstance(settings.missing, str) and not settings.missing:
            settings = settings.changed(missing=declared(self.matcher).missing)
        self.settings = settings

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
        listed, scores = PairList(pairs), [np.empty(0)]
        matcher, remaining = watched(self.matcher, listed.dropped), iter(listed)
        with listed.advising():
            while batch := list(islice(remaining, self.settings.batch_size)):
                scores.append(call(matcher, batch))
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
        # An explanation keeps the words that it was made with.
        if e.settings.get("split") or self.settings.split:
            options["known"] = word_places(e.values, e.words)
        pair = Pair(e.left, e.right, attribute_map=mapping, **options)
        if e.threshold is None or pair.words != [word.text for word in e.words]:
            raise ValueError("This explanation is not of two records. Make it with Crew.explain.")
        return pair

    def connect(self, e: Explanation) -> Explanation:
        """A loaded explanation with this matcher behind its widget, if this is its matcher."""
        scorer = self.scorer(self.pair_of(e))
        stored = [c for c in e.clusters if c.score_without is not None][:_CHECKED_CLUSTERS]
        pairs = [scorer.pair.records(e.mask_without(c.indices)) for c in stored]
        saved = [c.score_without or 0.0 for c in stored]
        _check_same_model(scorer, [(e.left, e.right), *pairs], [e.score, *saved])
        return e.connected(self.live)

    def counterfactual(
        self, e: Explanation, *, max_calls: int = SEARCH_CALLS
    ) -> Counterfactual | None:
        """A small set of edits that flips the real model's decision; None if none was found."""
        check_count("max_calls", max_calls)
        scorer = self._scorer_of(e, min(max_calls, self.settings.max_calls or max_calls))
        return Search(e, trials_for(e, scorer)).run()

    def with_counterfactual(self, e: Explanation) -> Explanation:
        """A copy of `e` that also holds its counterfactual and each cluster's potential."""
        cap = self.settings.max_calls
        if cap is not None and cap <= e.n_calls:
            raise ValueError(f"The explanation has used all of max_calls={cap}. Raise max_calls.")
        scorer = self._scorer_of(e, None if cap is None else cap - e.n_calls)
        return self.completed(replace(e, n_calls=e.n_calls + scorer.budget.spent), scorer)

    def completed(self, e: Explanation, scorer: Scorer) -> Explanation:
        """The same, from a scorer whose calls so far `e` has counted. Its cache saves more."""
        assert isinstance(scorer, RecordScorer)
        trials, spent = trials_for(e, scorer), scorer.budget.spent
        with scorer.budget.at_most(SEARCH_CALLS):
            found = Search(e, trials).run()
        gains = potentials(e, trials)
        clusters = tuple(replace(c, potential=g) for c, g in zip(e.clusters, gains, strict=True))
        n_calls = e.n_calls + scorer.budget.spent - spent
        return replace(e, clusters=clusters, counterfactual=found, n_calls=n_calls, live=self.live)

    def _scorer_of(self, e: Explanation, max_calls: int | None) -> RecordScorer:
        scorer = self.scorer(self.pair_of(e), max_calls)
        if not isinstance(e.live, LiveExplainer) or e.live.explainer.matcher is not self.matcher:
            _check_same_model(scorer, [(e.left, e.right)], [e.score])
        return scorer


def _check_same_model(scorer: RecordScorer, pairs: list[RecordPair], saved: list[float]) -> None:
    if found := mismatch(scorer, pairs, saved):
        raise ValueError(
            f"The explanation comes from another model: it has a score of {found[0]:.7g} where "
            f"this matcher gives {found[1]:.7g}. Use its own matcher, or explain the pair again."
        )
