"""Many pairs, in whichever form a user passes them, as records."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import pandas as pd

from crew_widgets.core.pair import SIDES, RecordPair, as_record
from crew_widgets.data.columns import unmarked
from crew_widgets.data.reader import read_pairs
from crew_widgets.data.tables import Table, is_path, is_table
from crew_widgets.data.whole_records import as_written

__all__ = ["PairList", "Pairs", "is_table", "records_of"]

type Pairs = Table | Iterable[Any]

_BLOCK_ROWS = 256


class PairList:
    """Pairs with their ids and labels. A table's rows become records only as they are asked for.

    `dropped` names the table's columns that are in neither record; `keep` is `read_pairs`' own.
    """

    ids: list[Any]
    labels: list[int | None]
    dropped: tuple[str, ...] = ()

    def __init__(self, pairs: Pairs, keep: str | Iterable[str] = ()) -> None:
        self._frame: pd.DataFrame | None = None
        self._block: tuple[int, list[RecordPair]] = (-1, [])
        if isinstance(pairs, PairList):
            vars(self).update(vars(pairs))
        elif is_path(pairs) or is_table(pairs):
            self._frame = frame = read_pairs(pairs, keep=keep or ())
            self.ids, self.dropped = frame.index.tolist(), tuple(frame.attrs["dropped"])
            labels = frame["label"].tolist() if "label" in frame else [None] * len(frame)
            self.labels = [None if label is pd.NA else label for label in labels]
        else:
            self._listed = [_as_pair(pair) for pair in _items(pairs)]
            self.ids = list(range(len(self._listed)))
            self.labels = [None] * len(self._listed)

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, row: int) -> RecordPair:
        if self._frame is None:
            return self._listed[row]
        block, at = divmod(range(len(self))[row], _BLOCK_ROWS)
        if (held := self._block)[0] != block:
            rows = self._frame.iloc[block * _BLOCK_ROWS : (block + 1) * _BLOCK_ROWS]
            left, right = (_records(rows, f"{side}_") for side in SIDES)
            held = self._block = (block, list(zip(left, right, strict=True)))
        return as_record(held[1][at][0], "left"), as_record(held[1][at][1], "right")

    def __iter__(self) -> Iterator[RecordPair]:
        return (self[row] for row in range(len(self)))

    def advice(self, error: BaseException | str) -> str:
        """A sentence to add to a matcher's error if that names a dropped column; else nothing."""
        named = set(re.findall(r"""(?:['"]|^- )([^'"\n]+)(?=['"]|$)""", str(error), re.MULTILINE))
        named |= set(map(unmarked, named))
        missed = [column for column in self.dropped if {column, unmarked(column)} & named]
        if not missed:
            return ""
        keep = list(dict.fromkeys(map(unmarked, missed)))
        return (
            f" The table's {', '.join(missed)} did not reach the matcher; pass "
            f"read_pairs(table, keep={keep[0] if len(keep) == 1 else keep!r})."
        )

    @contextmanager
    def advising(self) -> Iterator[None]:
        """Turn a matcher's failure to find a dropped column into an error that says so."""
        try:
            yield
        except Exception as error:
            if (advice := self.advice(error)) and advice not in str(error):
                raise ValueError(f"{type(error).__name__}: {error}.{advice}") from error
            raise


def records_of(pairs: Pairs) -> list[RecordPair]:
    """The `(left, right)` records of each pair, as a matcher and `Crew.explain` take them."""
    return list(PairList(pairs))


def _records(rows: pd.DataFrame, prefix: str) -> list[dict[Any, Any]]:
    columns = {n.removeprefix(prefix): rows[n].tolist() for n in rows if n.startswith(prefix)}
    cells = zip(*columns.values(), strict=True)
    return [as_written(dict(zip(columns, row, strict=True))) for row in cells]


def _items(pairs: Any) -> Iterable[Any]:
    return pairs if isinstance(pairs, Iterable) else [pairs]


def _as_pair(pair: Any) -> RecordPair:
    if isinstance(pair, dict) and set(pair) == {"text", "text_pair"}:  # a pipeline's input
        return pair["text"], pair["text_pair"]
    if isinstance(pair, str | dict | pd.Series) or not hasattr(pair, "__len__") or len(pair) != 2:
        raise TypeError(
            "Pass a joined DataFrame or a list of (left, right) pairs; for one pair, "
            f"[(left, right)]. One item was {pair!r:.60}."
        )
    return as_record(pair[0], "left"), as_record(pair[1], "right")
