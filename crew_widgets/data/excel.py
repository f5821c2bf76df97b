"""An Excel workbook's table, as its sheet shows it."""

import io
import warnings
from collections.abc import Iterator
from itertools import islice
from typing import Any

import openpyxl
import pandas as pd
from openpyxl.cell.read_only import ReadOnlyCell

from crew_widgets.data.excel_formats import shown
from crew_widgets.data.header import SEARCH_ROWS, Rank, find_header, without_empty_rows


def read(content: bytes, rank: Rank) -> pd.DataFrame:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles that it cannot keep
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        heads = {s.title: list(islice(_rows(s, set()), SEARCH_ROWS)) for s in book.worksheets}
        headers = {n: find_header(rows, rank) for n, rows in heads.items() if any(map(any, rows))}
        if not headers:
            raise ValueError("it is empty")
        best = max(header.rank for header in headers.values())
        names = [name for name, header in headers.items() if header.rank == best]
        if best and len(names) > 1:
            raise ValueError(
                f"it has {len(names)} sheets with such a table {names}. Pass the one that you "
                "mean, as pandas.read_excel(path, sheet_name, dtype=str)"
            )
        valueless: set[tuple[int, int]] = set()
        rows = list(_rows(book[names[0]], valueless))[headers[names[0]].at :]
        if valueless:
            _check_computed(content, names[0], valueless)
    grid = pd.DataFrame(rows, dtype=object).fillna("").astype(str)
    return without_empty_rows(grid.iloc[1:].set_axis(list(grid.iloc[0]), axis=1)).reset_index(
        drop=True
    )


def _cells(sheet: Any) -> Iterator[tuple[Any, ...]]:
    sheet.reset_dimensions()  # some programs record a wrong size
    return sheet.iter_rows()


def _rows(sheet: Any, valueless: set[tuple[int, int]]) -> Iterator[list[str]]:
    for row in _cells(sheet):
        valueless.update(
            (cell.row, cell.column)
            for cell in row
            if isinstance(cell, ReadOnlyCell) and cell.value is None and cell.data_type == "n"
        )
        yield [shown(cell.value, cell.number_format) for cell in row]


def _check_computed(content: bytes, title: str, valueless: set[tuple[int, int]]) -> None:
    """A formula that a script wrote has no value until a spreadsheet program has opened it."""
    for row in _cells(openpyxl.load_workbook(io.BytesIO(content), read_only=True)[title]):
        for cell in row:
            if cell.data_type == "f" and (cell.row, cell.column) in valueless:
                raise ValueError(
                    f"the formula in {cell.coordinate} was never computed. Open the file in a "
                    "spreadsheet program and save it"
                )
