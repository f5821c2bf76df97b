"""Explanations of a model that is no matcher of records: it reads tensors, or gives raw outputs."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from crew_widgets.core.explanation import Explanation
from crew_widgets.core.live import Changes, LiveModel
from crew_widgets.core.scorer import Scorer


@dataclass
class LiveScorer(LiveModel):
    scorer: Scorer
    reads_text = False

    def what_if(self, e: Explanation, removed: Iterable[int], changes: Changes) -> float:
        return float(self.scorer.exact(e.mask_without(removed)[None])[0])


def without_verdict(e: Explanation) -> Explanation:
    """`e` less all that holds only for a match probability."""
    clusters = tuple(replace(cluster, bits=None) for cluster in e.clusters)
    return replace(e, threshold=None, saturated=False, clusters=clusters)
