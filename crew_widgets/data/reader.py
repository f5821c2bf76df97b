"""Pairs of records from the layouts that users hold."""

import re
from collections.abc import Collection, Iterable, Mapping
from typing import Literal

import pandas as pd

from crew_widgets._utils.validation import check_choice
from crew_widgets.core.pair import SIDES, Side
from crew_widgets.data import columns, label_column, stacked, whole_records
from crew_widgets.data.lookup import SOURCE, Lookup, in_table_order, tables_beside
from crew_widgets.data.tables import Table, TextOptions, as_table, is_path

_ID_NAMES = ["left_id", "right_id"]
_SERIES = re.compile("add|line|street|phone|tel|mail|image|categor", re.IGNORECASE)


def read_pairs(
    source: Table | pd.MultiIndex,
    *,
    left: Table | Mapping[str, Table] | None = None,
    right: Table | None = None,
    id_column: str | tuple[str, str] | None = None,
    label: str | Literal[False] | None = None,
    keep: str | Iterable[str] = (),
    attribute_map: Mapping[str, str] | None = None,
    sep: str | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Pairs as `left_<attribute>` and `right_<attribute>` columns and an optional `label`.

        >>> read_pairs("test.csv")
        >>> read_pairs("mapping.csv", left="Abt.csv", right="Buy.csv")

    Ids go into the index, and `attrs["dropped"]` lists the columns that are in neither record.

    Args:
        source: a file or frame (pandas, polars, pyarrow or Splink) of joined records, of id pairs
            or of clustered records; or a MultiIndex of id pairs.
        left: the table that the first ids point into. Tables beside the file are found unasked.
            For Splink's `source_dataset` columns, it may be a dict of tables by name.
        right: the table that the second ids point into; by default the left one.
        id_column: the tables' id column, or one for each, where it is not called `id`.
        label: the label column, where that is unclear; False if there is none.
        keep: columns to keep in the records that would be dropped, such as "id".
        attribute_map: from left names to right ones. The right columns take the left names.
        sep: the files' separator, where it is not a comma, semicolon, tab or `|`.
        encoding: the files' encoding, in place of a guess.
    """
    if right is not None and left is None:
        raise ValueError("right= needs left= too: the table that the first ids point into.")
    name, text = str(source) if is_path(source) else "The table", TextOptions(sep, encoding)
    if not isinstance(keep, Iterable):
        raise TypeError(f'keep must be a name or a list of names, such as "id", not {keep!r}.')
    asked = [keep] if isinstance(keep, str) else list(keep)
    table, by_index = _pairs_table(source, text, asked, has_tables=left is not None)
    # A frame that was read before remembers what was kept and dropped then.
    dropped = list(table.attrs.get("dropped", []))
    kept = [*asked, *table.attrs.get("attributes", [])]
    if label:
        check_choice("label column", label, list(table.columns))
    table, from_text = whole_records.spread(table)
    kept += from_text

    sided = _sided(table, label, kept)
    ids = columns.both_sides(list(table.columns))
    if left is None and not (sided or ids) and (group := _group_column(table)):
        table, dropped_here = stacked.joined(table, group, label, kept)
        dropped, label = dropped + dropped_here, None
        sided, ids = _sided(table, label, kept), columns.both_sides(list(table.columns))
    if label is None:
        label = label_column.named(table.drop(columns=_used(sided, ids)))

    if sided and left is None:
        sides = {side: table[list(sided[side])].rename(columns=sided[side]) for side in SIDES}
    else:
        ids = ids or _id_columns(table, name, label, has_tables=left is not None)
        ids = in_table_order(ids, left, right)
        if left is None:
            left, right = tables_beside(source, name, ids)
        lookup = Lookup(_keys(id_column), by_index, is_path(source), kept, text)
        sides, dropped_here = lookup.sides(table, ids, left, right)
        dropped += dropped_here
    unsided = table.drop(columns=_used(sided, ids))
    if label is None and not (by_index and unsided.shape[1] > 1):  # recordlinkage's features
        label = label_column.lone(unsided.drop(columns=asked, errors="ignore"))

    used = _used(sided, None) if left is None else list(ids or ())
    unused = [column for column in table.columns if column not in used and column != label]
    for column in asked:
        if column in unsided and column not in sides["left"]:  # of neither side, so both get it
            sides = {s: part.assign(**{column: table[column].array}) for s, part in sides.items()}
    sides["right"] = _renamed(sides, attribute_map or {})
    parts = [sides[side].add_prefix(f"{side}_").set_axis(table.index) for side in SIDES]
    pairs = pd.concat([*parts, *([label_column.labels(table[label])] if label else [])], axis=1)
    columns.check_distinct(pairs.columns, name)

    if ids:
        pairs.index = pd.MultiIndex.from_frame(table[list(ids)], names=_ID_NAMES)
    elif pair_id := columns.pair_id_column(list(table.columns)):
        pairs.index = pd.Index(table[pair_id], name="id")
    attributes = list(dict.fromkeys(name for side in SIDES for name in sides[side].columns))
    dropped = [c for c in dict.fromkeys(dropped + unused) if c not in asked]
    dropped = [c for c in dropped if c not in pairs and columns.unmarked(c) not in asked]
    _check_kept(asked, [*attributes, *used], dropped)
    pairs.attrs = {"attributes": attributes, "dropped": dropped}
    return pairs


def _pairs_table(
    source: object, text: TextOptions, asked: list[str], *, has_tables: bool
) -> tuple[pd.DataFrame, bool]:
    """The table, and whether its ids were a MultiIndex that points into the tables' indexes."""
    if isinstance(source, pd.MultiIndex):
        if source.nlevels != 2:
            raise ValueError(f"A MultiIndex of pairs has two levels, not {source.nlevels}.")
        source, has_tables = pd.DataFrame(index=source), True
    elif isinstance(source, pd.Series) and source.index.nlevels == 2:
        source = source.to_frame("label" if source.name is None else source.name)
    table = as_table(source, _header_rank, text)
    names, levels = list(table.columns), [str(level) for level in table.index.names]
    if len(levels) != 2 or columns.both_sides(names) or columns.two_ids(names):
        return table, False
    if has_tables:
        by_index = not columns.both_sides(levels) or "rec_id_1" in levels
        return table.rename_axis(_ID_NAMES).reset_index(), by_index
    wants_ids = levels == _ID_NAMES and {"id", *_ID_NAMES} & {*asked}
    return table.reset_index() if wants_ids else table, False


def _header_rank(cells: list[str]) -> int:
    return columns.header_rank(cells) or int(bool(stacked.group_column(cells)))


def _sided(table: pd.DataFrame, label: object, keep: Collection[str]) -> columns.Sided | None:
    """The records' columns, unless the table holds only their ids or one record in each row."""
    names = [name for name in table.columns if name != label]
    sided = columns.attribute_columns(names, keep)
    if not sided and (sided := columns.attribute_columns(names, keep, loosely=True)):
        rest = table[names].drop(columns=_used(sided, None))
        if not (label or columns.both_sides(names) or _holds_pairs(table, sided, rest)):
            return None
    attributes = {name for side in (sided or {}).values() for name in side.values()}
    only_ids = all(columns.looks_like_id(name) and name not in keep for name in attributes)
    return None if only_ids and columns.two_ids(names) else sided


def _holds_pairs(table: pd.DataFrame, sided: columns.Sided, rest: pd.DataFrame) -> bool:
    """Tells `name1, name2, score` from `name, address1, address2` and `name, pos_x, pos_y`."""

    def is_text(column: pd.Series) -> bool:
        cells = column.head(200).dropna().astype(str).str.strip()
        return bool(pd.to_numeric(cells[cells != ""], errors="coerce").isna().any())

    others = [c for c in rest if columns.is_attribute(c) and is_text(rest[c])]
    others = [c for c in others if not label_column.holds_labels(rest[c])]
    if all(column.lower().endswith(("_y", "_right")) for column in sided["right"]):
        return not others or any(is_text(table[column]) for column in sided["left"])  # join keys
    if others and stacked.group_column(list(rest.columns)):
        return False
    if (named := label_column.named(rest)) and label_column.holds_labels(rest[named]):
        return True
    comes_in_series = all(_SERIES.search(name) for name in sided["left"].values())
    return len(others) <= (0 if comes_in_series else len(sided["left"]))


def _used(sided: columns.Sided | None, ids: tuple[str, str] | None) -> list[str]:
    return [*(column for side in (sided or {}).values() for column in side), *(ids or ())]


def _group_column(table: pd.DataFrame) -> str | None:
    group = stacked.group_column(list(table.columns))
    rest = table.drop(columns=[group] if group else [])
    ids = columns.two_ids(list(rest.columns))
    only_ids = ids and all(label_column.holds_labels(rest[c]) for c in rest if c not in ids)
    return None if only_ids else group


def _id_columns(
    table: pd.DataFrame, name: str, label: object, *, has_tables: bool
) -> tuple[str, str]:
    names = [column for column in table.columns if column != label]
    others = [c for c in names if columns.is_attribute(c) and not SOURCE.match(columns.plain(c))]
    ids = columns.two_ids(names)
    if ids is None and has_tables:
        marked = [column for column in others if columns.unmarked(column) != column]
        if len(others) == 3 and label is None:
            others = [column for column in others if not label_column.holds_labels(table[column])]
        if len(found := marked or others) == 2:
            ids = columns.both_sides(found, re.compile(".+")) or (found[0], found[1])
    if ids is None and has_tables:
        raise ValueError(
            f"{name} has no two id columns among {names[:12]}. Name them left_id and right_id."
        )
    if ids is None:
        raise ValueError(
            f"{name} has no left and right columns among {names[:12]}. Name them like left_title "
            "and right_title (or ltable_/rtable_, _l/_r, _left/_right); if those are not the "
            "file's columns, name its separator as sep=. For two tables of records, pass a file "
            "of id pairs, with the tables as left= and right=."
        )
    return ids


def _keys(id_column: str | tuple[str, str] | None) -> tuple[str | None, str | None]:
    if isinstance(id_column, str | None):
        return id_column, id_column
    if not isinstance(id_column, tuple | list) or len(id_column) != 2:
        raise TypeError(f"id_column must be a name, or one for each table, not {id_column!r}.")
    return id_column[0], id_column[1]


def _renamed(sides: dict[Side, pd.DataFrame], attribute_map: Mapping[str, str]) -> pd.DataFrame:
    for left_name, right_name in attribute_map.items():
        check_choice("left attribute", left_name, list(sides["left"].columns))
        check_choice("right attribute", right_name, list(sides["right"].columns))
    return sides["right"].rename(columns={right: left for left, right in attribute_map.items()})


def _check_kept(asked: list[str], present: list[str], dropped: list[str]) -> None:
    for name in asked:
        if name not in present:
            raise ValueError(
                f"keep= names {name!r}, which this table does not have; it drops {dropped}. If an "
                "earlier read_pairs dropped it, pass keep= there."
            )
