"""What the explorer lists, and its standalone report.

Python works out what each row says. The browser alone searches, filters, sorts and pages, so the
list works the same in a notebook, while the kernel is busy, and in a saved page.
"""

from __future__ import annotations

import base64
import json
import math
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from crew_widgets.core.explanation import Explanation
from crew_widgets.core.labels import groups_of, outcome
from crew_widgets.core.pair import TEXT_ATTRIBUTE, Record, RecordPair
from crew_widgets.core.parts import shown
from crew_widgets.views.pages import explanation_markup, html_of
from crew_widgets.views.templating import render
from crew_widgets.views.wording import score_text, without_reasons

if TYPE_CHECKING:
    from crew_widgets.batch.comparison import PairComparison
    from crew_widgets.batch.diagnosis.result import Diagnosis
    from crew_widgets.batch.scoring import Scored
    from crew_widgets.batch.summary import Weights
    from crew_widgets.data.frames import PairList

NEAR = 0.1
PAGE_SIZE = 12
SORTS = ["position", "highest score", "lowest score", "nearest the threshold", "widest gap"]


class Decision(NamedTuple):
    """One matcher's score of a pair; NaN where it failed. Only a comparison names its matchers."""

    score: float
    threshold: float
    name: str = ""

    @property
    def failed(self) -> bool:
        return math.isnan(self.score)

    @property
    def is_match(self) -> bool:
        return self.score >= self.threshold

    @property
    def text(self) -> str:
        return "" if self.failed else score_text(self.score, self.threshold)

    def outcome(self, label: int | None) -> str:
        return "failed" if self.failed else outcome(self.is_match, label)

    def filters(self, label: int | None) -> list[str]:
        near = ["near the threshold"] * (abs(self.score - self.threshold) <= NEAR)
        names = [*groups_of(self.outcome(label))[1:], *near]
        return [f"{self.name}: {name}" for name in names] if self.name else names


@dataclass(frozen=True, slots=True)
class Row:
    position: int
    id: Any
    label: int | None
    pair: RecordPair
    decisions: Sequence[Decision]
    note: str = ""  # its first reason, or the matcher's error
    weights: Weights | None = None  # what the summary adds up

    @property
    def name(self) -> str:
        return ", ".join(map(str, self.id)) if isinstance(self.id, tuple) else str(self.id)

    @property
    def texts(self) -> list[str]:
        return [" · ".join(filter(None, cells(record).values())) for record in self.pair]

    @property
    def filters(self) -> list[str]:
        first, last = self.decisions[0], self.decisions[-1]
        filters = [name for decision in self.decisions for name in decision.filters(self.label)]
        if not (first.failed or last.failed) and first.is_match != last.is_match:
            filters.append("disagreements")
        return filters

    def data(self) -> dict[str, Any]:
        """The row as the browser gets it; js/rows.js has the type."""
        first, last = self.decisions[0], self.decisions[-1]
        sorts = [self.position, -first.score, first.score, abs(first.score - first.threshold)]
        sorts += [-abs(first.score - last.score)] * (len(self.decisions) > 1)
        return {
            "at": self.position,
            "id": self.name,
            "label": "" if self.label is None else outcome(bool(self.label), None),
            "texts": self.texts,
            "decisions": [
                (d.name, d.text, d.outcome(self.label), None if d.failed else bool(d.is_match))
                for d in self.decisions
            ],
            "note": self.note,
            "filters": self.filters,
            "sorts": [None if math.isnan(key) else key for key in sorts],
            "weights": self.weights,
        }


def cells(record: Record) -> dict[str, str]:
    items = [(TEXT_ATTRIBUTE, record)] if isinstance(record, str) else record.items()
    return {str(key): shown(value) for key, value in items}


def first_reason(e: Explanation) -> str:
    return e.reasons[0].statement if e.reasons else without_reasons(e)


def packed(data: Any) -> str:
    """JSON at a fraction of its size, which the browser leaves unparsed until it is needed."""
    return base64.b64encode(zlib.compress(json.dumps(data).encode(), level=3)).decode()


@dataclass
class Listing:
    """Rows are made as they are asked for. `open` explains the pair at a position.

    `heading` gives markup for above the list, and `preface` for above a pair's explanation.
    """

    title: str
    positions: Sequence[int]
    row: Callable[[int], Row]
    open: Callable[[int], Explanation | PairComparison] | None
    is_explained: bool = False  # opening a pair is free, and the rows hold weights
    model: object = None  # what holds the matcher, where `open` does not do so itself
    filter: str = "all"
    notes: Sequence[str] = ()
    heading: Callable[[bool], str] = field(default=lambda interactive: "")
    preface: Callable[[int], str] = field(default=lambda position: "")

    @classmethod
    def scored(
        cls,
        title: str,
        pairs: PairList,
        matchers: Sequence[tuple[str, float, Scored | Diagnosis]],
        open: Callable[[int], Explanation | PairComparison] | None,
        **options: Any,
    ) -> Listing:
        """Pairs that are not yet explained, with each matcher's name, threshold and scores."""

        def row(at: int) -> Row:
            decisions = [Decision(float(s.scores[at]), t, name) for name, t, s in matchers]
            error = next((s.errors[at] for _, _, s in matchers if at in s.errors), "")
            return Row(at, pairs.ids[at], pairs.labels[at], pairs[at], decisions, error)

        if failed := len({at for _, _, scored in matchers for at in scored.errors}):
            title += f"; {failed:,} failed"
        return cls(title, range(len(pairs)), row, open, **options)

    def packed_rows(self, start: int, count: int) -> str:
        return packed([self.row(at).data() for at in self.positions[start : start + count]])

    def frame(self, rows: str, panes: Mapping[int, str] | None = None) -> str:
        """The explorer's markup with its first `rows`; a report also holds each pair's pane."""
        matchers = len(self.row(self.positions[0]).decisions) if self.positions else 1
        return render(
            "explorer",
            listing=self,
            sorts=SORTS if matchers > 1 else SORTS[:-1],
            page_size=PAGE_SIZE,
            rows=rows,
            panes=panes,
        )

    def static(self) -> str:
        """Script-free markup: the heading and the first rows."""
        rows = map(self.row, self.positions)
        listed = (row for row in rows if self.filter in ["all", *row.filters])
        return render("rows", listing=self, rows=list(islice(listed, PAGE_SIZE)))

    def records(self, position: int) -> str:
        """The pane of a pair that has no explanation."""
        return render("records", records=[cells(record) for record in self.row(position).pair])

    def report(self, path: str | Path | None) -> str:
        def pane(position: int) -> str:
            e = self.open(position) if self.open else None
            if isinstance(e, Explanation):
                return packed([self.preface(position), explanation_markup(e, interactive=True)])
            return packed([self.preface(position), self.records(position)])

        panes = {position: pane(position) for position in self.positions}
        markup = self.frame(self.packed_rows(0, len(self.positions)), panes)
        return html_of(markup, path, interactive=True)
