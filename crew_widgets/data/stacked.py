"""Tables with one row per record, and a column that says which rows belong together."""

import re
from collections.abc import Collection
from typing import Literal

import numpy as np
import pandas as pd

from crew_widgets.core.pair import SIDES
from crew_widgets.data import columns, label_column

MAX_PAIRS = 5_000_000

_GROUPS = [r"z_cluster", r"pair(_?id)?", r"cluster_?id", r"cluster", r"(entity|match|group)_?id"]
_SOURCE = re.compile(r"z_z?source|source_(file|dataset)|side")
# What Zingg, dedupe and Splink add to a record beside its group.
_ADDED = re.compile(
    rf"{_SOURCE.pattern}|z_(zid|prediction|(min|max)?score|ismatch)|(confidence|link)_score"
    r"|canonical_.+|__splink.*"
)


def group_column(names: list[str]) -> str | None:
    return next((n for g in _GROUPS for n in names if re.fullmatch(g, columns.plain(n))), None)


def joined(
    table: pd.DataFrame, group: str, label: str | Literal[False] | None, keep: Collection[str]
) -> tuple[pd.DataFrame, list[str]]:
    """A row for every two records of one group, and the columns that were left out."""
    if label is None:
        label = label_column.named(table) or False
        if label and not label_column.holds_labels(table[label]):
            label = False if columns.plain(label) != "z_ismatch" else label
        if not label and "pair" in columns.plain(group):
            labelled = [name for name in table if label_column.holds_labels(table[name])]
            same = [
                n
                for n in labelled
                if table[n].groupby(table[group].to_numpy()).nunique().max() == 1
            ]
            label = label_column.lone(table[same]) or False
    source = next((name for name in table if _SOURCE.fullmatch(columns.plain(name))), None)
    rows = _rows(table[group], table[source] if source else None, two_each=bool(label))
    dropped = [
        name
        for name in table.columns
        if name != label
        and name not in keep
        and (name == group or _ADDED.fullmatch(columns.plain(name)))
    ]
    records = table.drop(columns=[*dropped, *([label] if label else [])])
    pairs = pd.concat(
        [
            records.iloc[at].add_prefix(f"{side}_").reset_index(drop=True)
            for side, at in zip(SIDES, rows, strict=True)
        ],
        axis=1,
    )
    if label:
        labels = label_column.labels(table[label]).astype("Int64")
        first, second = (labels.iloc[at].reset_index(drop=True) for at in rows)
        if (differ := (first != second).fillna(False).to_numpy(bool)).any():
            raise ValueError(
                f"The two rows with {group} {table[group].iloc[rows[0][differ][0]]} differ in "
                f"{label!r}. Correct that, or pass label=False if it describes the records."
            )
        pairs["label"] = first.fillna(second)
    return pairs, dropped


def _rows(groups: pd.Series, sources: pd.Series | None, *, two_each: bool) -> np.ndarray:
    """The positions of each pair's left and right record. A group of blank or -1 holds no pair."""
    codes, names = pd.factorize(groups.mask(groups.astype(str).str.strip().isin(["", "-1"])))
    sizes = np.bincount(codes[codes >= 0], minlength=len(names))
    if (two_each or "pair" in columns.plain(groups.name)) and (sizes != 2).any():
        odd = np.argmax(sizes != 2)
        raise ValueError(
            f"A pair is two rows, but {groups.name} {names[odd]} has {sizes[odd]}. Correct that; "
            "or, if the groups are clusters, call the column cluster_id and pass label=False."
        )
    if not 0 < (count := int((sizes * (sizes - 1) // 2).sum())) <= MAX_PAIRS:
        raise ValueError(
            f"The rows that share a {groups.name} make {count:,} pairs; from 1 to {MAX_PAIRS:,} "
            "can be read. Pass the clusters that you mean, and leave it blank for a lone record."
        )
    order = np.arange(len(codes))
    if sources is not None:  # so that one source is always on the left
        order = np.argsort(pd.factorize(sources, sort=True)[0], kind="stable")
    members = pd.DataFrame({"group": codes[order], "at": np.arange(len(codes))}).query("group >= 0")
    both = members.merge(members, on="group").query("at_x < at_y")
    return order[both.sort_values(["group", "at_x", "at_y"])[["at_x", "at_y"]].to_numpy().T]
