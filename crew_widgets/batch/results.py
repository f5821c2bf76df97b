"""The explanations of many pairs, and opening saved ones."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

import pandas as pd

from crew_widgets.batch import run_file
from crew_widgets.batch.run_file import Entry, RunFile
from crew_widgets.batch.summary import Summary, summarise, weights_of
from crew_widgets.core import storage
from crew_widgets.core.explanation import Explanation
from crew_widgets.core.labels import outcome
from crew_widgets.core.live import LiveModel

if TYPE_CHECKING:
    from crew_widgets.views.explorer import Explorer
    from crew_widgets.views.listing import Listing

_REASON_COLUMNS = ["reason_1", "reason_2", "reason_3"]


class Explanations(Sequence[Explanation]):
    """The explained pairs, in the order given. Pairs that failed are in `failures` alone.

    Those of a run with `path=` stay in its file, and are read as they are used. `dropped` names
    the table's columns that did not reach the matcher.
    """

    def __init__(
        self,
        entries: Iterable[Entry],
        threshold: float,
        file: RunFile | None = None,
        live: LiveModel | None = None,
        dropped: Sequence[str] = (),
    ) -> None:
        self.dropped = tuple(dropped)
        ordered = sorted(entries, key=lambda entry: entry.row)
        self._entries = [entry for entry in ordered if not entry.failed]
        self._failed = [entry for entry in ordered if entry.failed]
        self._threshold, self._file, self._live = threshold, file, live

    def __len__(self) -> int:
        return len(self._entries)

    @overload
    def __getitem__(self, at: int) -> Explanation: ...
    @overload
    def __getitem__(self, at: slice) -> Explanations: ...
    def __getitem__(self, at: int | slice) -> Explanation | Explanations:
        if isinstance(at, slice):
            entries = self._entries[at]
            return Explanations(entries, self._threshold, self._file, self._live, self.dropped)
        return next(self._open([self._entries[at]]))

    def __iter__(self) -> Iterator[Explanation]:
        return self._open(self._entries)

    def _open(self, entries: list[Entry]) -> Iterator[Explanation]:
        found = self._file.explanations(entries) if self._file else (e.result for e in entries)
        return (e.connected(self._live) for e in found if isinstance(e, Explanation))

    def __repr__(self) -> str:
        failed = f", {len(self._failed)} failed" if self._failed else ""
        dropped = f", without the columns {', '.join(self.dropped)}" if self.dropped else ""
        return f"<Explanations of {len(self)} pairs{failed}{dropped}: see .widget() and .summary()>"

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds the data itself: it needs no run file, and has no matcher."""
        entries = [
            replace(entry, result=e.connected(None))
            for entry, e in zip(self._entries, self, strict=True)
        ]
        return Explanations, ([*entries, *self._failed], self._threshold, None, None, self.dropped)

    @property
    def failures(self) -> pd.DataFrame:
        """The row, id and error of each pair that could not be explained."""
        rows = [(entry.row, entry.id, entry.result) for entry in self._failed]
        return pd.DataFrame(rows, columns=["row", "id", "error"])

    def to_frame(self) -> pd.DataFrame:
        """One row per explanation: its row in the input, id, label, score and outcome."""
        rows = [
            (e.row, e.id, e.label, e.score, outcome((e.score or 0) >= self._threshold, e.label))
            for e in self._entries
        ]
        return pd.DataFrame(rows, columns=["row", "id", "label", "score", "outcome"])

    def summary(self) -> Summary:
        """What the matcher leans on: DataFrames of attributes, recurring words and clusters."""
        return summarise(self, [entry.label for entry in self._entries])

    def to_csv(self, path: str | Path) -> None:
        """Each pair's reasons, then a row for each of its clusters. A spreadsheet runs no cell."""
        from crew_widgets.views.tables import write_csv

        sentences, frames = [], {}
        for position, e in enumerate(self):
            sentences.append(dict(zip(_REASON_COLUMNS, map(str, e.reasons), strict=False)))
            frames[position] = e.to_frame()
        pairs = self.to_frame().join(pd.DataFrame(sentences, columns=_REASON_COLUMNS))
        clusters = pd.concat(frames or {0: pd.DataFrame()})
        clusters = clusters.rename_axis(["position", "cluster"]).reset_index("cluster")
        write_csv(pairs.join(clusters).set_index("row"), path)

    def to_html(self, path: str | Path | None = None) -> str:
        """The explorer as one page that needs no kernel and no network."""
        return self._listing().report(path)

    def widget(self) -> Explorer:
        """The explorer: the list of pairs, the summary, and the selected pair's explanation."""
        from crew_widgets.views.explorer import Explorer

        return Explorer(self._listing())

    def _listing(self) -> Listing:
        from crew_widgets.views.listing import Decision, Listing, Row, first_reason

        def row(at: int) -> Row:
            entry, e = self._entries[at], self[at]
            pair, decisions = (e.left, e.right), [Decision(e.score, self._threshold)]
            return Row(at, entry.id, entry.label, pair, decisions, first_reason(e), weights_of(e))

        notes = [f"Pair {entry.id} failed: {entry.result}" for entry in self._failed[:3]]
        if len(self._failed) > 3:
            notes.append(f"{len(self._failed) - 3} more pairs failed.")
        title, positions = f"{len(self):,} explained pairs", range(len(self))
        return Listing(title, positions, row, self.__getitem__, is_explained=True, notes=notes)


def load(path: str | Path) -> Explanation | Explanations:
    """Open a saved explanation, or the file of a batch run. Neither needs the model."""
    path = Path(path).expanduser()
    if not path.is_file():
        raise ValueError(f"There is no file {path}. Check the path.")
    with path.open("rb") as opened:
        first = storage.parse(opened.readline())
    if not isinstance(first, dict) or first.get("format") != run_file.FORMAT:
        return storage.from_data(storage.parse(path.read_bytes()), path)
    file = RunFile(path)
    entries = file.read()
    return Explanations(entries.values(), file.settings["threshold"], file, dropped=file.dropped)
