"""What a table's column names mean: sides, ids, labels and bookkeeping."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable

import pandas as pd

from crew_widgets.core.labels import meaning
from crew_widgets.core.pair import SIDES, Side
from crew_widgets.core.words import text_of

_CONVENTIONS = [
    [re.compile(template.format(mark), re.IGNORECASE | re.DOTALL) for mark in marks]
    for template, marks in [
        ("{}[_. ](.+)", ("left", "right")),
        ("{}[_. ](.+)", ("ltable", "rtable")),
        ("(.+)[_. ]{}", ("left", "right")),
        ("(.+)[_. ]{}", ("l", "r")),
        ("{}_(.+)", ("l", "r")),
    ]
]
_ID = re.compile(r"_?id|(unique|record|rec|row)_?id")
_PAIR_ID = re.compile(r"_?id|pair_?id")
_LABEL = re.compile(
    r"(gold_?|true_?)?labels?|gold|(is_?)?(match|duplicate)|matching|same|target|y|ground_truth"
)
_BOOKKEEPING = re.compile(
    r"|unnamed:_\d+|index|label|source_dataset|cluster|(cluster|pair|entity)_?id"
    r"|(gamma|tf|bf|mw)_.*|true_match.*|match_(key|weight|probability|confidence)"
)
_NO_LABEL = re.compile(r"|n/?a|nan|null|none")


def plain(name: object) -> str:
    return re.sub(r"[\s-]+", "_", str(name).strip().lower())


def is_id(name: object) -> bool:
    return bool(_ID.fullmatch(plain(name)))


def is_attribute(name: object) -> bool:
    return not (is_id(name) or _BOOKKEEPING.fullmatch(plain(name)))


def looks_like_id(name: object) -> bool:
    """`idAbt`, `id1`, `source_id` and the like."""
    return bool(re.search(r"^(?i:id)(?![a-z])|(?i:[_. ]id)\d?$|[a-z]I[dD]$", str(name).strip()))


def _sided(names: Iterable[str], patterns: list[re.Pattern[str]]) -> dict[Side, dict[str, str]]:
    return {
        side: {name: found[1].strip() for name in names if (found := pattern.fullmatch(name))}
        for side, pattern in zip(SIDES, patterns, strict=True)
    }


def attribute_columns(names: list[str]) -> dict[Side, dict[str, str]] | None:
    """For each side, its columns and their attribute names; None if the sides are not marked."""
    found = []
    for patterns in _CONVENTIONS:
        sides = {
            side: {column: name for column, name in columns.items() if is_attribute(name)}
            for side, columns in _sided(names, patterns).items()
        }
        if all(sides.values()):
            found.append(sides)
    if not found:
        return None
    used = [{*sides["left"], *sides["right"]} for sides in found]
    best = max(range(len(found)), key=lambda at: len(used[at]))
    if stray := sorted(set().union(*used) - used[best]):
        raise ValueError(
            f"The columns mark their side in two ways, as in {min(used[best])!r} and "
            f"{stray[0]!r}. Rename them to one, such as left_<name> and right_<name>."
        )
    left, right = found[best]["left"], found[best]["right"]
    spelling = {name.casefold(): name for name in left.values()}
    if len(spelling) == len(left):
        right = {column: spelling.get(name.casefold(), name) for column, name in right.items()}
    return {"left": left, "right": right}


def id_columns(names: list[str]) -> tuple[str, str] | None:
    """The columns with the left and the right record's id."""
    for patterns in _CONVENTIONS:
        sides = _sided(names, patterns).values()
        left, right = ([column for column, name in side.items() if is_id(name)] for side in sides)
        if left and right:
            return left[0], right[0]
    others = [name for name in names if looks_like_id(name) and is_attribute(name)]
    return (others[0], others[1]) if len(others) == 2 and not attribute_columns(names) else None


def pair_id_column(names: list[str]) -> str | None:
    return next((name for name in names if _PAIR_ID.fullmatch(plain(name))), None)


def is_pairs_header(cells: list[str]) -> bool:
    names = [cell.strip() for cell in cells]
    return bool(id_columns(names) or attribute_columns(names))


def label_column(names: list[str]) -> str | None:
    found = [name for name in names if _LABEL.fullmatch(plain(name))]
    if "match_confidence" in map(plain, names):  # Ditto's output: `match` is its prediction
        found = [name for name in found if plain(name) != "match"]
    found = [name for name in found if plain(name) == "label"] or found
    if len(found) > 1:
        raise ValueError(f"Any of {found} could be the label. Name it, as in label={found[0]!r}.")
    return found[0] if found else None


def labels(column: pd.Series) -> pd.Series:
    """Labels as 1 and 0; a blank one is missing."""
    codes, spellings = pd.factorize(column, use_na_sentinel=False)
    meanings = []
    for spelling in spellings:
        text = text_of(spelling).strip().lower()
        if (found := meaning(text)) is None and not _NO_LABEL.fullmatch(text):
            raise ValueError(
                f"Column {column.name!r} holds {spelling!r}, which is no label. Use 1 and 0, true "
                "and false, yes and no, or match and non-match; or name another column as label=."
            )
        meanings.append(found)
    values = pd.array(meanings, dtype="Int64" if None in meanings else "int64")
    return pd.Series(values.take(codes), index=column.index, name="label")


def check_distinct(names: Iterable[str], source: str) -> None:
    if repeated := [name for name, count in Counter(names).items() if name and count > 1]:
        raise ValueError(f"{source} has two columns named {repeated[0]!r}. Rename or drop one.")
