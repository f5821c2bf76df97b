"""Pairs of records from the layouts that users hold."""

from __future__ import annotations

import re
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from crew_widgets._utils.validation import check_choice
from crew_widgets.core.pair import SIDES, Side
from crew_widgets.data import columns
from crew_widgets.data.tables import IsHeader, read_table

Table: TypeAlias = str | PathLike[str] | pd.DataFrame

_ID_NAMES = ["left_id", "right_id"]
_DEEPMATCHER_TABLES = {"left": "tablea", "right": "tableb"}


def read_pairs(
    source: Table | pd.MultiIndex,
    *,
    left: Table | None = None,
    right: Table | None = None,
    id_column: str | tuple[str, str] | None = None,
    label: str | None = None,
    attribute_map: Mapping[str, str] | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Pairs as `left_<attribute>` and `right_<attribute>` columns and an optional `label`.

        >>> read_pairs("test.csv")
        >>> read_pairs("mapping.csv", left="Abt.csv", right="Buy.csv")

    Args:
        source: a file or DataFrame of joined records or of id pairs, or a MultiIndex of id pairs.
        left: the table that the first ids point into. Tables beside the file are found unasked.
        right: the table that the second ids point into; by default the left one.
        id_column: the tables' id column, or one for each, where it is not called `id`.
        label: the label column, where its name is unusual.
        attribute_map: from left names to right ones. The right columns take the left names.
        encoding: for text in other than UTF-8, UTF-16 or cp1252.

    The ids go into the index. Cells of a text or Excel file arrive as text, as written.
    """
    name = str(source) if isinstance(source, str | PathLike) else "The table"
    by_index = isinstance(source, pd.MultiIndex)
    if isinstance(source, pd.MultiIndex):
        if source.nlevels != 2:
            raise ValueError(f"A MultiIndex of pairs has two levels, not {source.nlevels}.")
        source = source.set_names(_ID_NAMES).to_frame(index=False)
    table = _table(source, columns.is_pairs_header, encoding)
    names = list(table.columns)
    if label is not None:
        check_choice("label column", label, names)
    label = label or columns.label_column(names)
    sided = columns.attribute_columns([column for column in names if column != label])
    ids = columns.id_columns(names)

    if sided and left is None and right is None:
        sides = {side: table[list(sided[side])].rename(columns=sided[side]) for side in SIDES}
    else:
        others = [column for column in names if column != label and columns.is_attribute(column)]
        if ids is None and left is not None and len(others) == 2:
            ids = (others[0], others[1])
        if ids is None:
            raise ValueError(
                f"{name} has no left and right columns among {names[:12]}. Name them like "
                "left_title and right_title (or ltable_/rtable_, _l/_r, _left/_right). For two "
                "tables of records, pass a file of id pairs, with the tables as left= and right=."
            )
        tables = _record_tables(source, name, ids, left, right)
        keys = (id_column, id_column) if isinstance(id_column, str | None) else id_column
        sides = {
            side: _look_up(tables[side], side, table[column], key, by_index, encoding)
            for side, column, key in zip(SIDES, ids, keys, strict=True)
        }

    for left_name, right_name in (attribute_map or {}).items():
        check_choice("left attribute", left_name, list(sides["left"].columns))
        check_choice("right attribute", right_name, list(sides["right"].columns))
    sides["right"] = sides["right"].rename(columns={r: n for n, r in (attribute_map or {}).items()})
    parts = [sides[side].add_prefix(f"{side}_").set_axis(table.index) for side in SIDES]
    pairs = pd.concat([*parts, *([columns.labels(table[label])] if label else [])], axis=1)
    columns.check_distinct(pairs.columns, name)
    if ids:
        pairs.index = pd.MultiIndex.from_frame(table[list(ids)], names=_ID_NAMES)
    elif pair_id := columns.pair_id_column(names):
        pairs.index = pd.Index(table[pair_id], name="id")
    return pairs


def _table(source: object, is_header: IsHeader, encoding: str | None) -> pd.DataFrame:
    if isinstance(source, str | PathLike):
        table, name = read_table(Path(source).expanduser(), is_header, encoding), str(source)
    elif isinstance(source, pd.DataFrame):
        table, name = source, "The table"
    else:
        raise TypeError(f"Pass a file's path or a DataFrame, not a {type(source).__name__}.")
    table = table.rename(columns=lambda column: str(column).strip())
    columns.check_distinct(table.columns, name)
    return table


def _record_tables(
    source: Table, name: str, ids: tuple[str, str], left: Table | None, right: Table | None
) -> dict[Side, Table]:
    if left is not None:
        return {"left": left, "right": left if right is None else right}
    if right is not None:
        raise ValueError("right= needs left= too: the table that the first ids point into.")
    beside = (
        []
        if isinstance(source, pd.DataFrame)
        else sorted(Path(source).expanduser().parent.iterdir())
    )
    tables: dict[Side, Table] = {}
    for side, column in zip(SIDES, ids, strict=True):
        stems = {_DEEPMATCHER_TABLES[side], re.sub(r"^id_?|_?id$", "", columns.plain(column))}
        found = [path for path in beside if path.name.lower().split(".")[0] in stems - {""}]
        if len(found) != 1:
            raise ValueError(
                f"{name} holds only ids ({', '.join(ids)}) and bookkeeping columns, and no "
                "attributes. Pass the two tables of records as left= and right=, or put them "
                "beside it as tableA.csv and tableB.csv."
            )
        tables[side] = found[0]
    return tables


def _look_up(
    source: Table,
    side: Side,
    wanted: pd.Series,
    key: str | None,
    by_index: bool,
    encoding: str | None,
) -> pd.DataFrame:
    """The records with the wanted ids, in that order."""

    def is_key(column: str) -> bool:
        return column.strip() == key if key else columns.is_id(column)

    table = _table(source, lambda cells: any(map(is_key, cells)), encoding)
    name = f"The {side} table" if isinstance(source, pd.DataFrame) else str(source)
    found = [c for c in table.columns if is_key(c) or (not key and c == wanted.name)]
    if not key and isinstance(source, pd.DataFrame) and (by_index or not found):
        ids = table.index.to_series()  # recordlinkage's pairs point into the index
    elif found:
        ids = table[found[0]]
    else:
        raise ValueError(f"{name} has no id among {list(table.columns)}. Name it as id_column=.")
    index = pd.Index(_as_text(ids))
    if index.has_duplicates:
        raise ValueError(
            f"{name} has more than one row with id {index[index.duplicated()][0]}. "
            "Give each record its own id."
        )
    rows = index.get_indexer(_as_text(wanted))
    if (rows < 0).any():
        raise ValueError(
            f"{name} has no record with id {wanted[rows < 0].iloc[0]!s}, which column "
            f"{wanted.name!r} names. Check that the tables are the right ones, and in order."
        )
    attributes = [c for c in table.columns if c not in found and columns.is_attribute(c)]
    if not attributes:
        raise ValueError(f"{name} holds only ids and bookkeeping columns, and no attributes.")
    return table[attributes].iloc[rows]


def _as_text(ids: pd.Series) -> pd.Series:
    """Ids compare as text, whether they were read as text, whole numbers or floats."""
    return ids.convert_dtypes().astype(str).str.strip()
