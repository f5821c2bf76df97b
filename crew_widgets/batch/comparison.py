"""Two matchers, side by side."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from crew_widgets.batch.scoring import Scored
from crew_widgets.core.explanation import Cluster, Explanation
from crew_widgets.core.pair import Record
from crew_widgets.data.frames import PairList

if TYPE_CHECKING:
    from crew_widgets.views.explorer import Explorer

_LISTED_CLUSTERS, _LONGEST_LABEL = 10, 60


@dataclass(frozen=True, repr=False)
class PairComparison:
    """Two explanations of one pair over the same clusters."""

    first: Explanation
    second: Explanation
    names: tuple[str, str]

    @property
    def shared(self) -> list[tuple[Cluster, Cluster]]:
        second = {cluster.indices: cluster for cluster in self.second.clusters}
        return [(cluster, second[cluster.indices]) for cluster in self.first.clusters]

    def to_frame(self) -> pd.DataFrame:
        """One row per cluster, with each matcher's weight."""
        rows = [(a.text("left"), a.text("right"), a.weight, b.weight) for a, b in self.shared]
        return pd.DataFrame(rows, columns=["left", "right", *self.names]).rename_axis("cluster")

    def markup(self) -> str:
        from crew_widgets.views.comparison import comparison_markup

        return comparison_markup(self.first, self.second, self.names, self.shared)

    def to_html(self, path: str | Path | None = None) -> str:
        """Script-free markup; with `path`, also written as a page."""
        from crew_widgets.views.pages import html_of

        return html_of(self.markup(), path, interactive=False)

    def _repr_html_(self) -> str:
        return self.to_html()

    def __repr__(self) -> str:
        from crew_widgets.views import layout, wording

        outcomes = [wording.Outcome.of(e, e.score) for e in (self.first, self.second)]
        rows = [(*self.names, ""), (outcomes[0].verdict, outcomes[1].verdict, "")]
        rows.append((outcomes[0].score, outcomes[1].score, "score"))
        ranked = sorted(self.shared, key=lambda both: -max(abs(c.weight) for c in both))
        rows += [
            (f"{a.weight:+z.2f}", f"{b.weight:+z.2f}", layout.shorten(a.label, _LONGEST_LABEL))
            for a, b in ranked[:_LISTED_CLUSTERS]
        ]
        wide = max(len(text) for row in rows for text in row[:2])
        lines = [f"{a:>{wide}}  {b:>{wide}}  {label}".rstrip() for a, b, label in rows]
        lines.insert(3, "Clusters, by weight:")
        if rest := ranked[_LISTED_CLUSTERS:]:
            lines.append(f"and {len(rest)} weaker")
        return "\n".join(lines)


class Comparison:
    """Two matchers' scores on many pairs. A pair is explained when it is asked for."""

    def __init__(
        self,
        pairs: PairList,
        scored: tuple[Scored, Scored],
        thresholds: tuple[float, float],
        names: tuple[str, str],
        explain: Callable[[Record, Record], list[Explanation]],
    ) -> None:
        self._pairs, self._scored, self._thresholds = pairs, scored, thresholds
        self._names, self._explain = names, explain

    @property
    def disagreements(self) -> pd.DataFrame:
        """The pairs that the two decide differently, widest gap first, indexed by row."""
        first, second = (scored.scores for scored in self._scored)
        differ = (first >= self._thresholds[0]) != (second >= self._thresholds[1])
        rows = np.flatnonzero(differ & ~np.isnan(first + second))
        rows = rows[np.argsort(-np.abs(first - second)[rows], kind="stable")]
        table = [(self._pairs.ids[r], self._pairs.labels[r], first[r], second[r]) for r in rows]
        return pd.DataFrame(table, pd.Index(rows, name="row"), ["id", "label", *self._names])

    @property
    def failures(self) -> pd.DataFrame:
        """The row, id, matcher and error of each pair that a matcher could not score."""
        rows = [
            (row, self._pairs.ids[row], name, error)
            for name, scored in zip(self._names, self._scored, strict=True)
            for row, error in scored.errors.items()
        ]
        return pd.DataFrame(rows, columns=["row", "id", "matcher", "error"])

    def explain(self, row: int) -> PairComparison:
        """Both matchers' weights on one pair, over clusters formed from both."""
        first, second = self._explain(*self._pairs[row])
        return PairComparison(first, second, self._names)

    def widget(self) -> Explorer:
        """The explorer, filtered to the disagreements. Its `selected` is a row of the input."""
        from crew_widgets.views.explorer import Explorer
        from crew_widgets.views.listing import Listing

        count = len(self.disagreements)
        title = f"{' and '.join(self._names)} disagree on {count:,} of {len(self._pairs):,} pairs"
        matchers = list(zip(self._names, self._thresholds, self._scored, strict=True))
        explain, shown = lru_cache(maxsize=256)(self.explain), "disagreements" if count else "all"
        options = {"filter": shown, "model": self._explain}
        return Explorer(Listing.scored(title, self._pairs, matchers, explain, **options))

    def __repr__(self) -> str:
        failed = f", {count} failed" if (count := self.failures.row.nunique()) else ""
        pairs = f"{len(self._pairs)} pairs{failed}"
        return f"<Comparison: {len(self.disagreements)} disagreements in {pairs}>"
