"""CSV and its relatives."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from crew_widgets.data.header import SEARCH_ROWS, Rank, find_header, without_empty_rows

_SEPARATORS = ",;\t|"


def read(content: pa.Buffer, head: str, rank: Rank, sep: str | None) -> pd.DataFrame:
    """The table in UTF-8 `content`, whose text starts with `head`."""
    lines = list(islice(io.StringIO(head, newline=""), SEARCH_ROWS))
    rows = {
        one: [next(csv.reader([line], delimiter=one, skipinitialspace=True), []) for line in lines]
        for one in sep or _SEPARATORS
    }
    headers = {one: find_header(rows[one], rank) for one in rows}
    sep = max(headers, key=lambda one: (bool(headers[one].rank), headers[one].width))
    at = headers[sep].at
    names = rows[sep][at]
    data = content[len("".join(lines[: at + 1]).encode()) :]

    spaced = _is_spaced(lines[at:], sep, len(names))
    if spaced:  # which pyarrow cannot pass over
        plain = io.StringIO()
        csv.writer(plain, delimiter=sep).writerows(_strict_rows(data, sep, at + 1, spaced=True))
        data = pa.py_buffer(plain.getvalue().encode())
    has_quotes = bool(re.search(b'"', data))
    quoted = has_quotes and _is_well_quoted(data, sep)
    if has_quotes and not quoted and sep != "\t":  # plain TSV has no quoting
        for _ in _strict_rows(data, sep, at + 1):  # to name the line
            pass
    table = _parse(data, sep, len(names), quoted=quoted)
    if spaced and lines[at].count(f" {sep}") >= len(names) - 1:  # columns padded to line up
        table = table.apply(lambda column: column.str.strip(" "))
    return without_empty_rows(table.set_axis(names, axis=1))


def _is_spaced(lines: list[str], sep: str, width: int) -> bool:
    """Whether a space follows every separator of the header, and most of those below it."""
    body = "".join(lines[1:])
    in_header = sep not in " \t" and lines[0].count(f"{sep} ") >= width - 1
    filled = re.findall(rf"{re.escape(sep)}[^\r\n{re.escape(sep)}]", body)
    return in_header and 2 * body.count(f"{sep} ") >= len(filled)


def _strict_rows(data: Any, sep: str, skipped: int, *, spaced: bool = False) -> Iterator[list[str]]:
    text = io.TextIOWrapper(io.BytesIO(data), "utf-8", newline="")
    reader = csv.reader(text, delimiter=sep, skipinitialspace=spaced, strict=True)
    done = 0
    try:
        for row in reader:
            done = reader.line_num
            yield row
    except csv.Error as error:
        raise ValueError(
            f"a quote on line {skipped + done + 1} is not closed. Write a quote inside a quoted "
            'value as ""'
        ) from error


def _is_well_quoted(data: Any, sep: str) -> bool:
    """pyarrow lets a stray quote swallow the rows after it, and `csv` is too slow to ask."""
    one = rf"\x{ord(sep):02x}"
    cell = rf'(?:"(?:[^"]|"")*"|[^"{one}\r\n][^{one}\r\n]*|)'
    offsets = pa.array([0, data.size], pa.int64()).buffers()[1]
    whole = pa.Array.from_buffers(pa.large_binary(), 1, [None, offsets, data])  # with no copy
    return bool(pc.match_substring_regex(whole, rf"\A(?:{cell}[{one}\r\n])*{cell}\z")[0].as_py())


def _parse(data: Any, sep: str, width: int, *, quoted: bool) -> pd.DataFrame:
    ragged: list[Any] = []

    def skip_if_blank(row: Any) -> str:
        if row.text.strip(f' \t\x1a"{sep}'):
            ragged.append(row)
        return "skip"

    columns = [str(index) for index in range(width)]
    table = pyarrow.csv.read_csv(
        pa.BufferReader(data if data.size else b"\n"),
        pyarrow.csv.ReadOptions(column_names=columns, block_size=1 << 24),
        pyarrow.csv.ParseOptions(
            delimiter=sep,
            quote_char='"' if quoted else False,
            newlines_in_values=quoted,
            invalid_row_handler=skip_if_blank,
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(columns, pa.string())),
    )
    if ragged:
        raise ValueError(
            f"the header has {width} columns, but this row has {ragged[0].actual_columns}: "
            f"{ragged[0].text[:80]!r}. Quote values that hold {sep!r}, or remove the row; if "
            "another character separates the columns, name it as sep="
        )
    return table.to_pandas()
