"""The records that pairs of ids point to."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from crew_widgets.core.pair import SIDES, Side
from crew_widgets.data import columns
from crew_widgets.data.tables import Table, TextOptions, as_table, is_path

SOURCE = re.compile("source_dataset")  # Splink's name for the table that a record comes from
_DEEPMATCHER_TABLES = {"left": "tablea", "right": "tableb"}


def tables_beside(source: object, name: str, ids: tuple[str, str]) -> list[Path]:
    beside = sorted(Path(str(source)).expanduser().parent.iterdir()) if is_path(source) else []
    tables = []
    for side, column in zip(SIDES, ids, strict=True):
        stems = {_DEEPMATCHER_TABLES[side], _table_named(column)}
        found = [path for path in beside if _stem(path) in stems - {""}]
        if len(found) != 1:
            raise ValueError(
                f"{name} holds only ids ({', '.join(ids)}) and bookkeeping columns, and no "
                "attributes. Pass the two tables of records as left= and right=, or put them "
                "beside it as tableA.csv and tableB.csv."
            )
        tables += found
    return tables


def in_table_order(ids: tuple[str, str], left: object, right: object) -> tuple[str, str]:
    """`idBuy, idAbt` point the other way round if the tables are Abt.csv and Buy.csv."""
    named = [_table_named(column) for column in ids]
    files = [_stem(table) if is_path(table) else None for table in (left, right)]
    crossed = named[::-1] in (files, list(_DEEPMATCHER_TABLES.values()))
    return (ids[1], ids[0]) if crossed and named != files else ids


def _table_named(column: str) -> str:
    return re.sub(r"^id_?|_?id$", "", columns.plain(column))


def _stem(path: object) -> str:
    return Path(str(path)).name.lower().split(".")[0]


@dataclass
class _Records:
    """One table of records. `name` is what a `source_dataset` column may call it."""

    table: pd.DataFrame
    title: str
    name: str | None
    key: str | None

    @property
    def source_column(self) -> str | None:
        return next((c for c in self.table if SOURCE.fullmatch(columns.plain(c))), None)


@dataclass
class Lookup:
    """`by_index`: the ids are a MultiIndex, which points into the tables' own indexes."""

    keys: tuple[str | None, str | None]
    by_index: bool
    from_file: bool
    keep: Collection[str]
    text: TextOptions

    def sides(
        self, pairs: pd.DataFrame, ids: tuple[str, str], left: Any, right: Any
    ) -> tuple[dict[Side, pd.DataFrame], list[str]]:
        """Each side's records, in the pairs' order, and the tables' columns that were left out."""
        self._dropped: list[str] = []
        self._pointed_to = columns.shared_attribute(*ids)
        sources = columns.both_sides(list(pairs.columns), SOURCE)
        wanted = [pairs[column].reset_index(drop=True) for column in ids]
        if isinstance(left, Mapping):
            if sources is None or right is not None:
                raise ValueError(
                    "left= takes tables by name only for pairs with source_dataset_l and "
                    "source_dataset_r columns, and with no right=. Pass one table as each."
                )
            tables = [self._open(t, f"The table {n!r}", 0, ids, str(n)) for n, t in left.items()]
        else:
            tables = [self._open(left, "The left table", 0, ids)]
            if right is not None:
                tables.append(self._open(right, "The right table", 1, ids))
        if sources is None:
            found = [self._rows(tables[0], wanted[0]), self._rows(tables[-1], wanted[1])]
        else:
            names = [_as_text(pairs[column]).reset_index(drop=True) for column in sources]
            homes = _homes(tables, names)
            found = [self._gather(homes, *side) for side in zip(wanted, names, strict=True)]
        return dict(zip(SIDES, found, strict=True)), self._dropped

    def _open(
        self, source: Table, title: str, at: int, ids: tuple[str, str], name: str | None = None
    ) -> _Records:
        key = self.keys[at]

        def rank(cells: list[str]) -> int:
            return 2 * any(self._is_key(cell.strip(), key, ids[at]) for cell in cells)

        table = as_table(source, rank, self.text)
        if is_path(source):
            return _Records(table, str(source), name or _stem(source), key)
        return _Records(table, title, name, key)

    def _gather(
        self, homes: dict[str, _Records], wanted: pd.Series, names: pd.Series
    ) -> pd.DataFrame:
        """Each record from the table that its row names."""
        parts = []
        for name, ids in wanted.groupby(names, sort=False):
            parts.append(self._rows(homes[name], ids, name).set_axis(ids.index))
        if len({tuple(part.dtypes.items()) for part in parts}) > 1:  # or 1999 would become 1999.0
            parts = [part.astype(object) for part in parts]
        return pd.concat(parts).sort_index()

    def _rows(
        self, records: _Records, wanted: pd.Series, source: str | None = None
    ) -> pd.DataFrame:
        table, title = records.table, records.title
        bookkeeping = [c for c in table.columns if not columns.is_attribute(c)]
        if source is not None and (column := records.source_column):
            table = table[(_as_text(table[column]) == source).to_numpy()]
            bookkeeping.append(column)
        ids = self._ids(table, records, str(wanted.name))
        index = pd.Index(_as_text(ids))
        if index.has_duplicates:
            raise ValueError(
                f"{title} has more than one row with id {index[index.duplicated()][0] or '(blank)'}. "
                "Give each record its own id, or name another column as id_column=."
            )
        if self.from_file and wanted.name in index:
            raise ValueError(
                f"The pairs' first row holds the id {wanted.name}, so it is no header. Put a line "
                "such as left_id,right_id above it."
            )
        texts = _as_text(wanted)
        rows = np.where(texts == "", -1, index.get_indexer(texts))
        if (rows < 0).any():
            raise ValueError(
                f"{title} has no record with id {texts[rows < 0].iloc[0] or '(blank)'}, which column "
                f"{wanted.name!r} names. Check that the tables are the right ones, and in order."
            )
        dropped = [c for c in table if c in (*bookkeeping, ids.name) and c not in self.keep]
        if len(dropped) == table.shape[1]:
            raise ValueError(f"{title} holds only ids and bookkeeping columns, and no attributes.")
        self._dropped += dropped
        return table.drop(columns=dropped).iloc[rows]

    def _ids(self, table: pd.DataFrame, records: _Records, pointer: str) -> pd.Series:
        index, key = table.index, records.key
        found = [c for c in table.columns if self._is_key(c, key, pointer)]
        named_alike = [c for c in found if c in (pointer, self._pointed_to)]
        has_own_index = index.name is not None or index.inferred_type == "string"
        if key is None and self.by_index and not (records.name and not has_own_index):
            return index.to_series(name=None)
        if (
            index.name is not None
            and not named_alike
            and self._is_key(str(index.name), key, pointer)
        ):
            return index.to_series(name=None)
        if found := named_alike or found:
            if not all(_as_text(table[c]).equals(_as_text(table[found[0]])) for c in found[1:]):
                raise ValueError(
                    f"{records.title} could be keyed by any of {found}. Name one as id_column=."
                )
            return table[found[0]]
        if key is None and has_own_index:
            return index.to_series(name=None)
        raise ValueError(
            f"{records.title} has no {key or self._pointed_to or 'id'} among {list(table.columns)}. Name the column "
            f"that {pointer!r} points to as id_column=. If it points to a DataFrame's index, pass "
            'table.rename_axis("id").'
        )

    def _is_key(self, column: str, key: str | None, pointer: str) -> bool:
        if key is not None:
            return column == key
        wanted = self._pointed_to or "id"
        to_id = not re.fullmatch("index|idx|row|position", columns.plain(wanted))
        named = columns.plain(column) in map(columns.plain, (pointer, wanted))
        return named or (to_id and columns.is_id(column))


def _homes(tables: list[_Records], names: list[pd.Series]) -> dict[str, _Records]:
    """The table that each value of `source_dataset` means."""
    left, right = (list(side.unique()) for side in names)
    every = sorted({*left, *right})
    homes: dict[str, _Records] = {}
    for at, records in reversed(list(enumerate(tables))):
        if column := records.source_column:
            own = set(_as_text(records.table[column]))
        else:
            alias = rf"(.*[\W_])?{SIDES[min(at, 1)]}|__splink__input_table_{at}"
            own = {name for name in every if re.fullmatch(alias, name.lower())}
            own = {name for name in every if name.lower() == str(records.name).lower()} or own
        homes |= dict.fromkeys(own & {*every}, records)
    unknown = [name for name in every if name not in homes]
    free = [t for t in tables if not t.source_column and not any(t is h for h in homes.values())]
    # Splink itself puts the source that sorts first on the left.
    in_order = len(left) == len(right) == 1 and left < right
    if len(unknown) == len(free) and (len(free) < 2 or in_order):
        return homes | dict(zip(unknown, free, strict=True))
    if unknown:
        raise ValueError(
            f"The pairs name the tables {every}, and nothing says which is {unknown[0]!r}. "
            f"Pass the tables by name, as in left={{{', '.join(f'{n!r}: ...' for n in every)}}}."
        )
    return homes


def _as_text(ids: pd.Series) -> pd.Series:
    """Ids compare as text, whether they were read as text, whole numbers or floats."""
    if pd.api.types.is_float_dtype(ids) and (ids.abs() >= 2**53).any():
        raise ValueError(
            f"The ids in {ids.name!r} are floats too large to keep their last digits. "
            "Load them as text or whole numbers."
        )
    text = ids.convert_dtypes().astype("string").fillna("").str.strip()
    return text.str.replace(r"^(\d+)\.0$", r"\1", regex=True)
