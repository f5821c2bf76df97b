"""The real model behind a widget."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

import numpy as np

from crew_widgets.core.explanation import Explanation
from crew_widgets.core.live import LiveModel
from crew_widgets.core.words import aligned

if TYPE_CHECKING:
    from crew_widgets.explainers.explainer import Explainer


class LiveExplainer(LiveModel):
    reads_text = True

    def __init__(self, explainer: Explainer) -> None:
        self.explainer = explainer

    def what_if(self, e: Explanation, removed: Iterable[int], texts: Mapping[int, str]) -> float:
        pair, mask = self.explainer.pair_of(e), e.mask_without(removed)
        if texts:
            edited = pair.edited(texts)
            kept = np.ones(len(edited), dtype=bool)
            for old, new in zip(pair.fields, edited.fields, strict=True):
                # A removed word stays removed where the edit has left it standing.
                for run in aligned(old.words, new.words):
                    if run.agrees:
                        kept[new.first :][run.second] = mask[old.first :][run.first]
            pair, mask = edited, kept
        return float(self.explainer.scorer(pair).exact(mask[None])[0])

    def with_counterfactual(self, e: Explanation) -> Explanation:
        return self.explainer.with_counterfactual(e)
