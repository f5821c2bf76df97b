"""Two matchers, side by side."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from crew_widgets._utils.arrays import Floats
from crew_widgets.core.explanation import Cluster, Explanation
from crew_widgets.core.pair import Record
from crew_widgets.data.frames import PairList

if TYPE_CHECKING:
    from crew_widgets.views.explorer import Explorer


@dataclass(frozen=True)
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
        from crew_widgets.views.pages import render

        return render("comparison", **vars(self), shared=self.shared)

    def to_html(self, path: str | Path | None = None) -> str:
        """Script-free markup; with `path`, also written as a page."""
        from crew_widgets.views.pages import html_of

        return html_of(self.markup(), path, interactive=False)

    def _repr_html_(self) -> str:
        return self.to_html()


class Comparison:
    """Two matchers' scores on many pairs. A pair is explained when it is asked for."""

    def __init__(
        self,
        pairs: PairList,
        scores: tuple[Floats, Floats],
        thresholds: tuple[float, float],
        names: tuple[str, str],
        explain: Callable[[Record, Record], list[Explanation]],
    ) -> None:
        self._pairs, self._scores, self._thresholds = pairs, scores, thresholds
        self._names, self._explain = names, explain

    @property
    def disagreements(self) -> pd.DataFrame:
        """The pairs that the two decide differently, widest gap first, indexed by row."""
        first, second = self._scores
        rows = np.flatnonzero((first >= self._thresholds[0]) != (second >= self._thresholds[1]))
        rows = rows[np.argsort(-np.abs(first - second)[rows], kind="stable")]
        table = [(self._pairs.ids[r], self._pairs.labels[r], first[r], second[r]) for r in rows]
        return pd.DataFrame(table, pd.Index(rows, name="row"), ["id", "label", *self._names])

    def explain(self, row: int) -> PairComparison:
        """Both matchers' weights on one pair, over clusters formed from both."""
        first, second = self._explain(*self._pairs[row])
        return PairComparison(first, second, self._names)

    def widget(self) -> Explorer:
        """The explorer, on the pairs where the two disagree."""
        from crew_widgets.views.explorer import Explorer
        from crew_widgets.views.listing import Listing, Row

        pairs, rows = self._pairs, self.disagreements.index.tolist()
        listed = [
            Row.of(
                *(position, pairs.ids[row], pairs.labels[row], pairs[row]),
                *([scores[row] for scores in self._scores], self._thresholds[0]),
            )
            for position, row in enumerate(rows)
        ]
        first, second = self._names
        title = f"{first} and {second} disagree on {len(rows):,} of {len(pairs):,} pairs"
        notes = [f"Outcomes and the upper scores are those of {first}."]
        return Explorer(Listing(title, listed, lambda at: self.explain(rows[at]), notes=notes))

    def __repr__(self) -> str:
        return f"<Comparison: {len(self.disagreements)} disagreements in {len(self._pairs)} pairs>"
