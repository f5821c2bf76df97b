"""Many pairs, in whichever form a user passes them, as records."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from os import PathLike
from typing import Any, TypeAlias

import pandas as pd

from crew_widgets.core.pair import SIDES, RecordPair, as_record
from crew_widgets.core.words import is_missing
from crew_widgets.data.reader import read_pairs

Pairs: TypeAlias = pd.DataFrame | str | PathLike[str] | Iterable[Any]


class PairList:
    """Pairs with their ids and labels. A table's rows become records only as they are asked for."""

    def __init__(self, pairs: Pairs) -> None:
        self._listed: list[RecordPair] | None = None
        if isinstance(pairs, pd.DataFrame | str | PathLike):
            frame = read_pairs(pairs)
            self.ids: list[Any] = frame.index.tolist()
            labels: Any = frame["label"] if "label" in frame else [None] * len(frame)
            self.labels = [None if is_missing(label) else int(label) for label in labels]
            self._columns = [
                {n.removeprefix(f"{side}_"): frame[n].tolist() for n in frame if n.startswith(side)}
                for side in SIDES
            ]
        else:
            self._listed = [_as_pair(pair) for pair in pairs]
            self.ids = list(range(len(self._listed)))
            self.labels = [None] * len(self._listed)

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, row: int) -> RecordPair:
        if self._listed is not None:
            return self._listed[row]
        left, right = ({name: cells[row] for name, cells in side.items()} for side in self._columns)
        return left, right

    def __iter__(self) -> Iterator[RecordPair]:
        return (self[row] for row in range(len(self)))


def records_of(pairs: Pairs) -> list[RecordPair]:
    """The `(left, right)` records of each pair, as a matcher and `Crew.explain` take them."""
    return list(PairList(pairs))


def _as_pair(pair: Any) -> RecordPair:
    if isinstance(pair, dict) and set(pair) == {"text", "text_pair"}:  # a pipeline's input
        return pair["text"], pair["text_pair"]
    if isinstance(pair, str | dict | pd.Series) or not hasattr(pair, "__len__") or len(pair) != 2:
        raise TypeError(
            "Pass a joined DataFrame or a list of (left, right) pairs; for one pair, "
            f"[(left, right)]. One item was {pair!r:.60}."
        )
    return as_record(pair[0], "left"), as_record(pair[1], "right")
