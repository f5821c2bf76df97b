"""Columns whose cells are whole records: objects, or Ditto's text."""

import re
from typing import Any

import pandas as pd

from crew_widgets.core import ditto_text
from crew_widgets.core.ditto_text import Name
from crew_widgets.core.labels import meaning
from crew_widgets.core.pair import SIDES, TEXT_ATTRIBUTE
from crew_widgets.core.words import is_missing, text_of

_DITTO_LINE = re.compile(r'^"? *COL .+? VAL.*\t"? *COL .+? VAL', re.MULTILINE)
_WHOLE = re.compile(r"(left)|(right)|(?:record|entity)_?(?:([1al])|([2br]))")


class _Cell(str):
    """A value whose record had other attributes, order or spacing than its table implies.

    It holds that record's names, since only a cell stays with its row when a table is sorted.
    """

    names: tuple[Name, ...]


def is_ditto_file(head: str) -> bool:
    return bool(_DITTO_LINE.search(head))


def ditto_file(text: str) -> pd.DataFrame:
    """On each line: a record, a tab, the other record, and perhaps a tab and the label."""
    rows: list[list[str]] = []
    for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        cells = [_unquoted(cell) for cell in line.rstrip("\t").split("\t")]
        is_title = not (rows or "COL " in line or (cells[2:] and meaning(cells[2]) is not None))
        if is_title or not line.strip(" \t\x1a"):
            continue
        if len(cells) == 1 and "\t" in line:
            cells.append("")
        if len(cells) not in (2, 3):
            raise ValueError(f"line {number} is not two records and a label, separated by tabs")
        rows.append(cells)
    table = pd.DataFrame(rows, dtype=object)
    return table.set_axis([*SIDES, "label"][: table.shape[1]], axis=1)


def _unquoted(cell: str) -> str:
    """Ditto quotes nothing, but a spreadsheet that saves its file does."""
    is_quoted = re.fullmatch(r'"( *COL (?:[^"]|"")*|\d)"', cell)
    return cell[1:-1].replace('""', '"') if is_quoted else cell


def spread(table: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """The table with a column for each attribute, and the attributes that came from text."""
    sides = {
        name: "left" if found[1] or found[3] else "right"
        for name in table.columns
        if (found := _WHOLE.fullmatch(name.lower()))
    }
    if sorted(sides.values()) != list(SIDES):
        return table, []
    parts, from_text = [], []
    for name, side in sides.items():
        cells = table[name].tolist()
        if any(isinstance(cell, dict) for cell in cells) or any(map(_is_ditto, cells)):
            part = _attributes(cells)
            from_text += list(part.columns) if any(map(_is_ditto, cells)) else []
        else:
            part = table[name].to_frame(TEXT_ATTRIBUTE)
        parts.append(part.add_prefix(f"{side}_").set_axis(table.index))
    return pd.concat([*parts, table.drop(columns=list(sides))], axis=1), from_text


def _is_ditto(cell: object) -> bool:
    return isinstance(cell, str) and ditto_text.starts_with_marker(cell)


def _attributes(cells: list[Any]) -> pd.DataFrame:
    records = [
        cell if isinstance(cell, dict) else {} if is_missing(cell) else ditto_text.read(str(cell))
        for cell in cells
    ]
    names = list(dict.fromkeys(name for record in records for name in record))
    columns = [[record.get(name, "") for record in records] for name in names]
    usual = ditto_text.write(dict.fromkeys(map(str, names), ""))
    for row, (cell, record) in enumerate(zip(cells, records, strict=True)):
        if isinstance(cell, str) and ditto_text.write(dict.fromkeys(record, "")) != usual:
            own = tuple(record)
            for column in columns:
                column[row] = marked = _Cell(column[row])
                marked.names = own
    return pd.DataFrame(dict(zip(map(str, names), columns, strict=True)), dtype=object)


def as_written(record: dict[Any, Any]) -> dict[Any, Any]:
    """A table's record, with the names that make `ditto_text.write` give the text it came from."""
    names = next((cell.names for cell in record.values() if isinstance(cell, _Cell)), None)
    if names is not None:
        plain = {k: str(v) if isinstance(v, _Cell) else v for k, v in record.items()}
        own = {name: plain.pop(name) for name in names if name in plain}
        return own | {name: cell for name, cell in plain.items() if text_of(cell)}
    if len(record) == 1 and _is_ditto(text := next(iter(record.values()))):
        return {Name(next(iter(record))): text}
    return record
