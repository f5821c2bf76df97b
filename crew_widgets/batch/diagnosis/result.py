"""What a diagnosis found: plain data that needs no model to be shown."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from crew_widgets._utils.arrays import Floats
from crew_widgets._utils.prose import counted
from crew_widgets.batch.diagnosis.cause import Cause
from crew_widgets.batch.diagnosis.cells import Cutter
from crew_widgets.core.explanation import Explanation
from crew_widgets.core.pair import Record, RecordPair
from crew_widgets.data.frames import PairList

if TYPE_CHECKING:
    from crew_widgets.views.explorer import Explorer

ERROR_NAMES = {"false positive": "false match", "false negative": "missed match"}
_LISTED_ROWS = 8


@dataclass(frozen=True, repr=False)
class Finding:
    """A cause of errors, and what the real model decides once it is undone wherever it holds.

    Where `max_calls` left room only for a sample, `fixed` and `broken` are estimates, `interval`
    bounds their difference, and the rows are those of the sample.
    """

    outcome: str  # "false positive" or "false negative"
    kind: str  # as for a reason
    attributes: tuple[str, ...]
    words: tuple[str, ...]
    fixed: int
    broken: int
    rows: list[int]  # the positions of the errors that it fixes
    broken_rows: list[int]
    interval: tuple[int, int] | None
    statement: str
    proof: str
    scores: Mapping[int, float] = field(compare=False)  # by row, once undone
    _cause: Cause = field(compare=False)
    _cut: Cutter = field(compare=False)

    def undo(self, left: Record, right: Record) -> RecordPair | None:
        """Any two records with this cause undone, or None where it does not hold."""
        return self._cause.undone(self._cut((left, right)))

    def __repr__(self) -> str:
        return f"{self.statement} {self.proof}"


@dataclass(frozen=True, repr=False)
class Leak:
    """An attribute that alone gives the label away."""

    attribute: str
    evidence: str

    def __repr__(self) -> str:
        return f"{self.attribute} alone gives the label away: {self.evidence}."


@dataclass(frozen=True, repr=False, eq=False)
class Diagnosis:
    """The causes of a matcher's errors on labelled pairs. A row is a position in those pairs.

    >>> d = crew.diagnose(pairs)
    >>> d.findings[0].attributes, d.findings[0].rows
    >>> d.widget()
    """

    findings: list[Finding]  # most errors fixed, net, first
    suspect_labels: list[int]  # errors whose label looks wrong, surest first
    leaks: list[Leak]
    pairs: PairList
    scores: Floats  # NaN where the matcher failed
    errors: dict[int, str]  # the text of each such failure, by row
    threshold: float
    n_calls: int
    shortcuts: tuple[str, ...] = ()  # attributes that alone tell the verdict, but not the label
    untested: int = 0  # possible causes for which `max_calls` left no room
    explain: Callable[[int], Explanation] | None = None

    @property
    def dropped(self) -> tuple[str, ...]:
        """The table's columns that did not reach the matcher."""
        return self.pairs.dropped

    @property
    def headline(self) -> str:
        said, labels = self.scores >= self.threshold, np.array(self.pairs.labels, dtype=bool)
        scored = ~np.isnan(self.scores)
        wrong = [int((scored & errors).sum()) for errors in (said & ~labels, ~said & labels)]
        among = counted(int(scored.sum()), "pair")
        if not any(wrong):
            return f"No errors in {among}."
        found = " and ".join(map(counted, wrong, ERROR_NAMES.values(), strict=True))
        return f"{found} in {among}.{'' if self.findings else ' No cause stands clear of chance.'}"

    @property
    def notes(self) -> list[str]:
        """What else was seen, and what limits this diagnosis."""
        notes = [
            f"The matcher's verdicts follow {name} alone, though the labels do not."
            for name in self.shortcuts
        ]
        if self.findings and len(set(self.pairs.labels)) == 1:
            notes.append("All pairs have one label, so what an undoing would break cannot show.")
        if self.errors:
            row, error = next(iter(self.errors.items()))
            failed = counted(len(self.errors), "pair")
            notes.append(f"Left out: {failed} on which the matcher failed. Row {row}: {error}")
        if self.untested:
            notes.append(f"max_calls left {counted(self.untested, 'possible cause')} untested.")
        return notes

    def to_frame(self) -> pd.DataFrame:
        """One row per finding."""
        names = ["statement", "outcome", "kind", "attributes", "fixed", "broken", "rows"]
        rows = [[getattr(finding, name) for name in names] for finding in self.findings]
        return pd.DataFrame(rows, columns=names)

    def widget(self) -> Explorer:
        """The findings above the explorer. A click on one lists its pairs."""
        from crew_widgets.views.diagnosis import diagnosis_widget

        return diagnosis_widget(self)

    def to_html(self, path: str | Path | None = None) -> str:
        """The same as one page that needs no kernel and no network."""
        from crew_widgets.views.diagnosis import diagnosis_report

        return diagnosis_report(self, path)

    def _repr_html_(self) -> str:
        from crew_widgets.views.diagnosis import diagnosis_markup

        return diagnosis_markup(self)

    def __repr__(self) -> str:
        lines = [self.headline, *(f"{at}. {f}" for at, f in enumerate(self.findings, 1))]
        lines += map(str, self.leaks)
        if rows := self.suspect_labels:
            listed = ", ".join(map(str, rows[:_LISTED_ROWS])) + ", …" * (len(rows) > _LISTED_ROWS)
            look = (
                "look like mistakes: check rows" if rows[1:] else "looks like a mistake: check row"
            )
            lines.append(f"{counted(len(rows), 'label')} {look} {listed}")
        return "\n".join([*lines, *self.notes])

    def __getstate__(self) -> dict[str, Any]:
        return vars(replace(self, explain=None))  # a matcher may hold a key
