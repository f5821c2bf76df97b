"""The explorer's list of pairs: filtering, sorting, paging, and the standalone report."""

from __future__ import annotations

import base64
import zlib
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from crew_widgets.core.explanation import Explanation
from crew_widgets.core.labels import groups_of, outcome
from crew_widgets.core.pair import RecordPair
from crew_widgets.matchers.serializers import values
from crew_widgets.views.pages import explanation_markup, html_of, render

PAGE_SIZE = 12
NEAR = 0.1
SORTS = ["position", "highest score", "lowest score", "nearest the threshold"]
_SUMMARY_ROWS = 6


@dataclass(frozen=True, slots=True)
class Row:
    position: int
    name: str
    left: str
    right: str
    scores: Sequence[float]
    outcome: str
    keys: dict[str, Any]  # all that a query looks at; a report's script reads the same

    @classmethod
    def of(
        cls,
        position: int,
        id: Any,
        label: int | None,
        pair: RecordPair,
        scores: Sequence[float],
        threshold: float,
    ) -> Row:
        name = ", ".join(map(str, id)) if isinstance(id, tuple) else str(id)
        left, right = map(values, pair)
        score = float(scores[0])
        result, distance = outcome(score >= threshold, label), abs(score - threshold)
        keys = {
            "text": f"{name} {left} {right}".lower(),
            "filters": groups_of(result) + (["near the threshold"] if distance <= NEAR else []),
            "sorts": dict(zip(SORTS, (position, -score, score, distance), strict=True)),
        }
        return cls(position, name, left, right, scores, result, keys)


@dataclass
class Listing:
    """`open` gives what is shown for a position: an explanation, or a comparison."""

    title: str
    rows: list[Row]
    open: Callable[[int], Any]
    summary: Sequence[pd.DataFrame] | None = None
    notes: Sequence[str] = ()

    def page(self, query: Mapping[str, Any]) -> dict[str, Any]:
        terms, examples = query["search"].lower().split(), set(query["examples"])
        found = [
            row
            for row in self.rows
            if query["filter"] in row.keys["filters"]
            and all(term in row.keys["text"] for term in terms)
            and (not examples or row.position in examples)
        ]
        found.sort(key=lambda row: row.keys["sorts"][query["sort"]])
        shown = found[query["page"] * PAGE_SIZE :][:PAGE_SIZE]
        return {"rows": render("rows", rows=shown, keys=False), "total": len(found), "query": query}

    def frame(self, detail: str = "", stored: dict[str, Any] | None = None) -> str:
        counts = Counter(name for row in self.rows for name in row.keys["filters"])
        return render(
            "explorer",
            title=self.title,
            notes=self.notes,
            filters={"all": len(self.rows), **dict(sorted(counts.items()))},
            sorts=SORTS,
            page_size=PAGE_SIZE,
            summaries=self._summaries(),
            detail=detail,
            stored=stored,
        )

    def _summaries(self) -> dict[str, dict[str, Any]]:
        if self.summary is None:
            return {}
        return {
            group: {
                table.columns[1]: table[table.outcome == group]
                .head(_SUMMARY_ROWS)
                .to_dict("records")
                for table in self.summary
            }
            for group in self.summary[0].outcome.unique()
        }

    def report(self, path: str | Path | None) -> str:
        def markup(position: int) -> str:
            e: Explanation = self.open(position)
            return explanation_markup(e, interactive=True)

        # Compressed, a view takes a tenth of the room, and is not parsed until it is opened.
        details = [
            base64.b64encode(zlib.compress(markup(row.position).encode())).decode()
            for row in self.rows
        ]
        stored = {"rows": render("rows", rows=self.rows, keys=True), "details": details}
        return html_of(self.frame(markup(0) if self.rows else "", stored), path, interactive=True)
