"""JSON Lines, and JSON in each of the shapes that pandas writes."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

import pandas as pd

from crew_widgets.core.pair import SIDES
from crew_widgets.data.header import Rank

_BATCH_ROWS = 20_000


class _Number(str):
    """A number as it was written, so that 1.50 and long ids lose nothing."""


def is_json(head: str) -> bool:
    return bool(re.match(r'\s*(\{\s*"|\[\s*[\[{"])', head))


def read(text: str, rank: Rank, *, lines: bool) -> pd.DataFrame:
    """`lines`: the file is named as JSON Lines, so one object of lists is a row, not columns."""
    values = _values(text)
    first = list(islice(values, 2))
    items, keys = _rows(first[0], rank, lines) if len(first) == 1 else (chain(first, values), None)
    rows, parts = map(_row, items), []
    while batch := list(islice(rows, _BATCH_ROWS)):  # a frame holds text in far less memory
        parts.append(pd.DataFrame(batch))
    table = pd.concat(parts or [pd.DataFrame()], ignore_index=True).fillna("")
    if keys is not None:
        texts = [str(key) for key in keys]
        table.index = [int(text) for text in texts] if all(map(str.isdecimal, texts)) else texts
    return table


def _values(text: str) -> Iterator[Any]:
    decoder = json.JSONDecoder(
        parse_float=_Number, parse_int=_Number, parse_constant=lambda _: None
    )
    next_value, end = re.compile(r"[^\s\x1a]"), 0
    while start := next_value.search(text, end):
        value, end = decoder.raw_decode(text, start.start())
        yield value


def _rows(whole: Any, rank: Rank, lines: bool) -> tuple[Iterable[Any], list[Any] | None]:
    """The rows in a file of one JSON value, and their index if it has one."""
    if isinstance(whole, list):
        return [whole] if _is_one_pair(whole, rank) else whole, None
    if isinstance(whole.get("columns"), list) and isinstance(whole.get("data"), list):
        rows = [dict(zip(map(str, whole["columns"]), row, strict=True)) for row in whole["data"]]
        return rows, whole.get("index")
    parts = list(whole.values())
    if all(isinstance(part, dict) for part in parts):
        inner = list(dict.fromkeys(key for part in parts for key in part))
        if {name.lower() for name in whole} == {*SIDES} and not all(map(str.isdecimal, inner)):
            return [whole], None
        outer_named, inner_named = (
            (not all(map(str.isdecimal, k)), rank(list(k))) for k in (whole, inner)
        )
        if outer_named >= inner_named:
            return [{name: part.get(key) for name, part in whole.items()} for key in inner], inner
        return parts, list(whole)
    lists = [part for part in parts if isinstance(part, list)]
    if not lines and len(lists) == len(parts) > 1 and len(set(map(len, lists))) == 1:
        return [dict(zip(whole, row, strict=True)) for row in zip(*lists, strict=True)], None
    if len(lists) == 1 and not rank(list(whole)):  # {"data": [...]}, with notes beside it
        return lists[0], None
    return [whole], None


def _is_one_pair(item: list[Any], rank: Rank) -> bool:
    """Ditto's `[left, right]`, as against an array of two rows."""
    return (
        len(item) in (2, 3)
        and not any(isinstance(label, dict | list) for label in item[2:])
        and all(isinstance(r, str) or (isinstance(r, dict) and not rank(list(r))) for r in item[:2])
    )


def _row(item: Any) -> dict[str, Any]:
    if isinstance(item, list) and len(item) in (2, 3):
        item = dict(zip((*SIDES, "label"), item, strict=False))
    if not isinstance(item, dict):
        raise ValueError(f"each row must be an object or a [left, right] pair, not {item!r:.60}")
    return {
        name: {key: _cell(inner) for key, inner in value.items()}
        if isinstance(value, dict) and name.lower() in SIDES
        else _cell(value)
        for name, value in item.items()
    }


def _cell(value: Any) -> Any:
    """Text, as from a CSV file; but a list or an object stays what it is."""
    if isinstance(value, str):
        return str(value)
    if isinstance(value, list | dict):
        return _typed(value)
    return "" if value is None else json.dumps(value)


def _typed(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _typed(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_typed(inner) for inner in value]
    return json.loads(value) if isinstance(value, _Number) else value
