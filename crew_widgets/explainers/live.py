"""The real model behind a widget."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from crew_widgets.core.edits import Counterfactual
from crew_widgets.core.explanation import Explanation
from crew_widgets.core.live import Changes, LiveModel, ModelChangedError
from crew_widgets.core.pair import Pair, RecordPair

if TYPE_CHECKING:
    from crew_widgets.explainers.explainer import Explainer


class LiveExplainer(LiveModel):
    reads_text = True

    def __init__(self, explainer: Explainer) -> None:
        self.explainer = explainer

    def what_if(self, e: Explanation, removed: Iterable[int], changes: Changes) -> float:
        pair = self.explainer.pair_of(e)
        # The intact pair rides along, as the user may have retrained the matcher since.
        asked = [self._records(e, pair, removed, changes), (pair.left, pair.right)]
        score, intact = self.explainer.scorer(pair).read_records(asked).scores.tolist()
        if intact != e.score:
            self._check_model(e)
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

    def _check_model(self, e: Explanation) -> None:
        try:
            self.explainer.connect(e)
        except ValueError as error:
            raise ModelChangedError(
                "The model has changed since this explanation was made. Explain the pair again."
            ) from error

    def _records(
        self, e: Explanation, pair: Pair, removed: Iterable[int], changes: Changes
    ) -> RecordPair:
        values = {
            at: pair.typed(pair.fields[at], new) if isinstance(new, str) else new.raw
            for at, new in changes.items()
        }
        return pair.with_records(*pair.records(e.mask_without(removed))).records_with(values)
