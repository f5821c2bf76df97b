"""Where a table starts among title rows, and which of its rows hold nothing."""

from collections.abc import Callable
from typing import NamedTuple

import pandas as pd

# 2 for cells that are surely the wanted table's header, 1 for cells that may be, else 0.
Rank = Callable[[list[str]], int]

SEARCH_ROWS = 30


class Header(NamedTuple):
    rank: int
    width: int
    at: int


def find_header(rows: list[list[str]], rank: Rank) -> Header:
    """The first row that is known as a header, or else the first of full width."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    widest = max(filled)
    for at, row in enumerate(rows):
        found = rank(row) if filled[at] > 1 else 0
        # `Apt 1, Apt 2` below a row as wide as itself is data.
        if found == 2 or (
            found and filled[at] >= widest - 1 and filled[at] > max([0, *filled[:at]])
        ):
            return Header(found, filled[at], at)
    return Header(0, widest, filled.index(widest))


def without_empty_rows(table: pd.DataFrame) -> pd.DataFrame:
    """Nor rules of dashes, nor the header again, as it stands in files that were joined end to end."""
    empty = _rows_where(table, lambda cells: cells.str.strip().str.fullmatch("(:?-{3,}:?)?"))
    unwanted = empty.union(_rows_where(table, lambda cells: cells == cells.name))
    return table.drop(unwanted).reset_index(drop=True) if len(unwanted) else table


def _rows_where(table: pd.DataFrame, test: Callable[[pd.Series], pd.Series]) -> pd.Index:
    """The rows whose every cell passes. As a rule, the first column settles that none does."""
    for at in range(table.shape[1]):
        if not (passes := test(table.iloc[:, at])).any():
            return table.index[:0]
        table = table[passes]
    return table.index
