"""Explanations of a model that is no matcher of records: it reads tensors, or gives raw outputs."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from crew_widgets.core.explanation import Explanation
from crew_widgets.core.live import LiveModel
from crew_widgets.core.scorer import Scorer


@dataclass
class LiveScorer(LiveModel):
    scorer: Scorer
    reads_text = False

    def what_if(self, e: Explanation, removed: Iterable[int], texts: Mapping[int, str]) -> float:
        return float(self.scorer.exact(e.mask_without(removed)[None])[0])

    def with_counterfactual(self, e: Explanation) -> Explanation:
        raise ValueError("Counterfactuals edit records. Use Crew(matcher), which has them.")


def without_verdict(e: Explanation) -> Explanation:
    """`e` less all that holds only for a match probability."""
    clusters = tuple(replace(cluster, bits=None) for cluster in e.clusters)
    attributes = tuple(replace(attribute, bits=None) for attribute in e.attributes)
    return replace(e, threshold=None, saturated=False, clusters=clusters, attributes=attributes)
