"""The real model behind a widget."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from crew_widgets.core.edits import Counterfactual
from crew_widgets.core.explanation import Explanation
from crew_widgets.core.live import Changes, LiveModel, ModelChangedError
from crew_widgets.core.noise import mismatch
from crew_widgets.core.pair import Pair, RecordPair

if TYPE_CHECKING:
    from crew_widgets.explainers.explainer import Explainer


class LiveExplainer(LiveModel):
    reads_text = True

    def __init__(self, explainer: Explainer) -> None:
        self.explainer = explainer

    def what_if(self, e: Explanation, removed: Iterable[int], changes: Changes) -> float:
        scorer, removed = self.explainer.scorer(self.explainer.pair_of(e)), sorted(removed)
        asked = self._records(e, scorer.pair, removed, changes)
        # The intact pair rides along, as the user may have retrained the matcher since.
        score = float(scorer.read_records([asked, (e.left, e.right)]).scores[0])
        held = [((r.left, r.right), r.score) for r in (e, *e.reasons, e.counterfactual) if r]
        held += [
            (asked, cluster.score_without)
            for cluster in e.clusters
            if not changes
            and sorted(cluster.indices) == removed
            and cluster.score_without is not None
        ]
        pairs, saved = zip(*(each for each in held if not scorer.new_calls([each[0]])), strict=True)
        if mismatch(scorer, list(pairs), list(saved)):
            raise ModelChangedError(
                "The model has changed since this explanation was made. Explain the pair again."
            )
        return score

    def flip(
        self, e: Explanation, removed: Iterable[int], changes: Changes
    ) -> Counterfactual | None:
        removed = list(removed)
        if removed or changes:
            records = self._records(e, self.explainer.pair_of(e), removed, changes)
            quiet = self.explainer.with_options(progress=False)
            e = quiet.explain_subject(quiet.subject(*records, e.held)).connected(self)
        return self.explainer.counterfactual(e)

    def _records(
        self, e: Explanation, pair: Pair, removed: Iterable[int], changes: Changes
    ) -> RecordPair:
        values = {
            at: pair.typed(pair.fields[at], new) if isinstance(new, str) else new.raw
            for at, new in changes.items()
        }
        return pair.with_records(*pair.records(e.mask_without(removed))).records_with(values)
