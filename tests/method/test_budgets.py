"""Whatever the options, the cap holds, the sums hold, and every score on show is the model's."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from toys import Recorder, jaccard, without

import crew_widgets as cw
from crew_widgets.method.recipe import least_calls

MATCHERS = {
    "overlap": jaccard,
    "yes or no": lambda pairs: [score > 0.3 for score in jaccard(pairs)],
    "equal": lambda pairs: [0.1 + 0.2 * sum(a[k] == b[k] for k in a) for a, b in pairs],
    "one attribute": lambda pairs: jaccard([(a["x"], b["x"]) for a, b in pairs]),
}
texts = st.lists(st.sampled_from([f"w{at}" for at in range(14)]), max_size=9).map(" ".join)
records = st.fixed_dictionaries(dict.fromkeys("xyz", texts))


@settings(max_examples=80)
@given(
    records,
    records,
    st.sampled_from(sorted(MATCHERS)),
    st.sampled_from(["lime", "shap", "mean"]),
    st.sampled_from(["default", "default", "paper"]),
    st.sampled_from(["both", "both", "right"]),
    st.sampled_from([0, 1, 2, 5, 12, 40, 150]),
    st.sampled_from([0.1, 1, 3]),
)
def test_any_cap_that_is_allowed_works(left, right, name, weighter, recipe, side, spare, effort):
    matcher = Recorder(MATCHERS[name])
    crew = cw.Crew(matcher, weighter=weighter, recipe=recipe, embedder="ngrams", effort=effort)
    count = len(crew.subject(left, right, "left" if side == "right" else None))
    cap = least_calls(crew.settings, count) + spare
    e = crew.with_options(max_calls=cap).explain(
        left, right, perturb=side, counterfactual=spare > 1
    )
    assert e.n_calls == len(matcher.pairs) <= cap
    assert np.isfinite([cluster.weight for cluster in e.clusters]).all()
    if weighter == "shap":
        assert sum(c.weight for c in e.clusters) == pytest.approx(e.score - e.base_score, abs=1e-6)
    shown = [(c.score_without, without(e, [rank])) for rank, c in enumerate(e.clusters)]
    for score, pair in [*shown, *((r.score, (r.left, r.right)) for r in e.reasons)]:
        assert score is None or score == MATCHERS[name]([pair])[0]
