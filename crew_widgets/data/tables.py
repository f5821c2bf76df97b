"""Read one table from a file, with its cells as written."""

from __future__ import annotations

import csv
import gzip
import io
import json
import re
import zipfile
import zlib
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import Any

import charset_normalizer
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from crew_widgets.core.pair import SIDES
from crew_widgets.data import ditto_text

IsHeader = Callable[[list[str]], bool]

# Given every encoding to choose from, the detector takes Western files for Central European ones.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_SEPARATORS = ",;\t|"
_HEADER_SEARCH_ROWS = 30
_HEAD_BYTES = 1 << 16


def read_table(path: Path, is_header: IsHeader, encoding: str | None = None) -> pd.DataFrame:
    """The table in a CSV, TSV, JSON Lines, Parquet, Excel or Ditto file, gzipped or not."""
    if not path.is_file():
        raise ValueError(f"There is no file {path}. Check the path.")
    content = path.read_bytes()
    try:
        if content.startswith(b"\x1f\x8b"):
            content = gzip.decompress(content)
        if content.startswith(b"PAR1"):
            return pd.read_parquet(io.BytesIO(content))
        if content.startswith(b"PK\x03\x04"):
            return _excel(content, is_header)
        if content.startswith(b"\xd0\xcf\x11\xe0"):
            raise ValueError("it is an old or locked Excel file. Save it as .xlsx or CSV")
        return _from_text(_as_utf8(content, encoding), is_header)
    except (ValueError, OSError, EOFError, KeyError, zlib.error, zipfile.BadZipFile) as error:
        raise ValueError(f"Cannot read {path}: {str(error).rstrip('.')}.") from error


def _as_utf8(content: bytes, encoding: str | None) -> bytes:
    readings = charset_normalizer.from_bytes(
        content,
        cp_isolation=[encoding] if encoding else _ENCODINGS,
        threshold=float("inf"),  # records are messy text by nature
        preemptive_behaviour=False,
    )
    if not readings:
        raise ValueError(
            f"it is not text in {encoding or 'UTF-8, UTF-16 or cp1252'}. Name its encoding="
        )
    # Nearly any bytes are valid cp1252, so it ranks last.
    best = min(readings, key=lambda reading: reading.encoding == "cp1252")
    return content if best.encoding == "utf_8" and not best.bom else str(best).encode()


def _from_text(text: bytes, is_header: IsHeader) -> pd.DataFrame:
    head = text[:_HEAD_BYTES].decode(errors="ignore")  # the cut may fall within a character
    if not head.strip():
        raise ValueError("it is empty")
    if re.match(r'\s*(\{\s*"|\[\s*[\[{"])', head):
        return _json(text.decode())
    if ditto_text.is_ditto(head):
        return ditto_text.read(text.decode())
    return _delimited(text, head, is_header)


def _header_row(rows: list[list[str]], is_header: IsHeader) -> tuple[bool, int, int]:
    """Whether a row is recognised as the header, its filled cells, and its position."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    known = [at for at, row in enumerate(rows) if filled[at] > 1 and is_header(row)]
    at = known[0] if known else filled.index(max(filled))
    return bool(known), filled[at], at


def _delimited(text: bytes, head: str, is_header: IsHeader) -> pd.DataFrame:
    lines = list(islice(io.StringIO(head, newline=""), _HEADER_SEARCH_ROWS))
    rows = {
        sep: [next(csv.reader([line], delimiter=sep), []) for line in lines] for sep in _SEPARATORS
    }
    headers = {sep: _header_row(rows[sep], is_header) for sep in _SEPARATORS}
    separator = max(headers, key=lambda sep: headers[sep][:2])
    at = headers[separator][2]
    names = rows[separator][at]
    data = pa.py_buffer(text)[len("".join(lines[: at + 1]).encode()) :]
    quoted = b'"' in text and _is_well_quoted(data, separator)
    if b'"' in text and not quoted and separator != "\t":  # plain TSV has no quoting
        raise ValueError(_quoting_fault(text.decode(), separator))

    ragged: list[Any] = []

    def skip_if_blank(row: Any) -> str:
        if row.text.strip(f' \t\x1a"{separator}'):
            ragged.append(row)
        return "skip"

    columns = [str(index) for index in range(len(names))]
    table = pyarrow.csv.read_csv(
        pa.BufferReader(data if data.size else b"\n"),
        pyarrow.csv.ReadOptions(column_names=columns, block_size=1 << 24),
        pyarrow.csv.ParseOptions(
            delimiter=separator,
            quote_char='"' if quoted else False,
            newlines_in_values=quoted,
            invalid_row_handler=skip_if_blank,
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(columns, pa.string())),
    )
    if ragged:
        raise ValueError(
            f"the header has {len(names)} columns, but this row has {ragged[0].actual_columns}: "
            f"{ragged[0].text[:80]!r}. Quote values that hold {separator!r}, or remove the row"
        )
    return _without_empty_rows(table.to_pandas().set_axis(names, axis=1))


def _is_well_quoted(data: Any, separator: str) -> bool:
    """Left unchecked, one stray quote would silently swallow the rows after it."""
    sep = re.escape(separator)
    cell = rf'(?:"(?:[^"]|"")*"|[^"{sep}\r\n][^{sep}\r\n]*|)'
    offsets = pa.array([0, data.size], pa.int64()).buffers()[1]
    whole = pa.Array.from_buffers(pa.large_binary(), 1, [None, offsets, data])  # with no copy
    return bool(pc.match_substring_regex(whole, rf"\A(?:{cell}[{sep}\r\n])*{cell}\z")[0].as_py())


def _quoting_fault(text: str, separator: str) -> str:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, strict=True)
    line = 0
    try:
        for _ in reader:
            line = reader.line_num
    except csv.Error:
        pass
    return f'a quote on line {line + 1} is not closed. Write a quote inside a quoted value as ""'


def _without_empty_rows(table: pd.DataFrame) -> pd.DataFrame:
    empty = table
    for position in range(table.shape[1]):
        empty = empty[empty.iloc[:, position].str.strip() == ""]
    return table.drop(empty.index).reset_index(drop=True) if len(empty) else table


def _excel(content: bytes, is_header: IsHeader) -> pd.DataFrame:
    sheets = pd.read_excel(
        io.BytesIO(content), None, header=None, dtype=str, na_filter=False, engine="openpyxl"
    )
    headers = {
        name: _header_row(sheet.head(_HEADER_SEARCH_ROWS).to_numpy().tolist(), is_header)
        for name, sheet in sheets.items()
        if not sheet.empty
    }
    names = [name for name, (known, _, _) in headers.items() if known] or list(headers)[:1]
    if len(names) != 1:
        raise ValueError(
            f"it has {len(names)} sheets with such a table {names}. Pass the one that you mean, "
            "as pandas.read_excel(path, sheet_name, dtype=str)"
        )
    sheet, at = sheets[names[0]], headers[names[0]][2]
    table = sheet.iloc[at + 1 :].set_axis(list(sheet.iloc[at]), axis=1)
    return _without_empty_rows(table.reset_index(drop=True))


def _json(text: str) -> pd.DataFrame:
    decoder = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=lambda _: None)
    next_value = re.compile(r"\S")
    items, end = [], 0
    while start := next_value.search(text, end):
        item, end = decoder.raw_decode(text, start.start())
        items.append(item)
    if len(items) == 1 and isinstance(items[0], list) and not _is_one_pair(items[0]):
        items = items[0]  # one array of rows, in place of a row on each line
    return pd.DataFrame([_json_row(item) for item in items]).fillna("")


def _is_one_pair(item: list[Any]) -> bool:
    """Ditto's `[left, right]`, as against an array of two rows."""
    return len(item) in (2, 3) and all(
        isinstance(part, str)
        or (isinstance(part, dict) and not re.search("left|ltable|_l\\b", " ".join(part), re.I))
        for part in item
    )


def _json_row(item: Any) -> dict[str, str]:
    if isinstance(item, list) and len(item) in (2, 3):
        item = dict(zip((*SIDES, "label"), item, strict=False))
    if not isinstance(item, dict):
        raise ValueError(f"each row must be an object or a [left, right] pair, not {item!r:.60}")
    row = {}
    for name, value in item.items():
        if name.lower() in SIDES and isinstance(value, dict | str):
            record = ditto_text.parse_record(value) if isinstance(value, str) else value
            row.update({f"{name}_{key}": _json_text(cell) for key, cell in record.items()})
        else:
            row[name] = _json_text(value)
    return row


def _json_text(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(_json_text, value))
    if isinstance(value, str):
        return value
    return "" if value is None else json.dumps(value, ensure_ascii=False)
