"""The scorer's cache, budget and precisions."""

import numpy as np
import pytest
from toys import LEFT, RIGHT, Recorder, jaccard

import crew_widgets as cw
from crew_widgets.core.budget import BudgetError
from crew_widgets.core.scorer import Readings
from crew_widgets.matchers.protocol import Matcher


def test_a_request_past_the_budget_is_refused_whole_and_a_stage_gives_its_limit_back():
    matcher = Recorder()
    scorer = cw.Crew(matcher, max_calls=5).subject("a b c d e f", "g").scorer
    masks = ~np.eye(7, dtype=bool)
    with scorer.budget.keeping(3):
        with pytest.raises(BudgetError):
            scorer(masks[:3])
        assert not matcher.pairs
        scorer(masks[:2])
    scorer(masks[:5])
    with pytest.raises(BudgetError):
        scorer(masks[:6])
    assert len(matcher.pairs) == scorer.budget.spent == 5


def test_masks_and_edited_records_share_one_cache():
    matcher = Recorder()
    scorer = cw.Crew(matcher).subject("a b", "b").scorer
    assert scorer(np.array([[False, True, True]])) == scorer.read_records([("b", "b")]).scores
    assert matcher.pairs == [("b", "b")]


def test_no_score_on_show_is_at_the_lower_precision():
    class Rough(Matcher):
        def __call__(self, pairs):
            return 0.05 + 0.9 * np.array(jaccard(pairs))

        @property
        def reduced_precision(self):
            return lambda pairs: Readings.of(self(pairs) + 0.001)

    matcher = Rough()
    e = cw.Crew(matcher, cluster_samples=4096).explain(LEFT, RIGHT, counterfactual=True)
    assert e.reasons
    for shown in (e, e.counterfactual, *e.reasons):
        assert shown.score == matcher([(shown.left, shown.right)])[0]
    assert all(c.interval[0] < c.weight < c.interval[1] for c in e.clusters)
