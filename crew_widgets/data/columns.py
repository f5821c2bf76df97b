"""What a table's column names mean: sides, ids and bookkeeping."""

import re
from collections import Counter
from collections.abc import Collection, Iterable

from crew_widgets.core.pair import SIDES, Side

type Sided = dict[Side, dict[str, str]]  # for each side, its columns and their attributes

_GLUED = r"(.*[^\d_. ]){}"
# Marks that can only mean a side.
_CLEAR = [
    ("{}[_. ](.+)", ("left", "right")),
    ("{}[_. ](.+)", ("ltable", "rtable")),
    ("(.+)[_. ]{}", ("left", "right")),
    ("(.+)[_. ]{}", ("l", "r")),
    ("{}_(.+)", ("l", "r")),
]
# Marks that one record's columns may bear too, as `address1` and `address2` do. A third mark
# shows a series, not a pair.
_LOOSE = [
    ("(.+)_{}", ("x", "y", "z")),
    ("(.+)[_. ]{}", ("a", "b", "c")),
    ("(.+)[_. ]{}", ("1", "2", "3")),
    (_GLUED, ("1", "2", "3")),
    ("(?-i:(.*[a-z]){})", ("A", "B", "C")),
    ("(?-i:(.*[a-z]){})", ("Left", "Right")),
    ("(?-i:{}([A-Z].*))", ("left", "right")),
    ("{}[_.](.+)", ("a", "b", "c")),
    ("{}[_. ](.+)", ("source", "target")),
]
_ONLY_RIGHT = ("_right", "_pair")  # a polars join, and a Hugging Face pipeline's input

_ID = re.compile(r"_?id|(unique|record|rec|row)_?id|qid")
_PAIR_ID = re.compile(r"_?id|pair_?id")
_ROW_NUMBERS = re.compile(r"unnamed:_\d+")


def plain(name: object) -> str:
    return re.sub(r"[\s-]+", "_", str(name).strip().lower())


def is_id(name: object) -> bool:
    return bool(_ID.fullmatch(plain(name)))


def is_attribute(name: object) -> bool:
    """False for ids and saved row numbers, which are bookkeeping in any layout."""
    return not (is_id(name) or _ROW_NUMBERS.fullmatch(plain(name)))


def looks_like_id(name: object) -> bool:
    """`idAbt`, `id1`, `source_id` and the like."""
    return bool(re.search(r"^(?i:id)(?![a-z])|(?i:[_. ]id)\d?$|[a-z]I[dD]$", str(name).strip()))


def _marked(names: Iterable[str], template: str, mark: str) -> dict[str, str]:
    pattern = re.compile(template.format(mark), re.IGNORECASE | re.DOTALL)
    return {name: found[1].strip() for name in names if (found := pattern.fullmatch(name))}


def _clear(names: list[str]) -> list[Sided]:
    return [
        {side: _marked(names, template, mark) for side, mark in zip(SIDES, marks, strict=True)}
        for template, marks in _CLEAR
    ]


def _loose(names: list[str]) -> list[Sided]:
    found: list[Sided] = []
    for template, marks in _LOOSE:
        left, right, *third = (_marked(names, template, mark) for mark in marks)
        shared = {*map(plain, left.values())} & {*map(plain, right.values())}
        if template == _GLUED:  # `f1` alone marks nothing
            left, right = (
                {c: n for c, n in s.items() if plain(n) in shared} for s in (left, right)
            )
        if shared and not any(plain(name) in shared for more in third for name in more.values()):
            found.append({"left": left, "right": right})
    for suffix in _ONLY_RIGHT:
        right = {c: name for c, name in _marked(names, "(.+){}", suffix).items() if name in names}
        found.append({"left": {name: name for name in right.values()}, "right": right})
    return found


def unmarked(column: str) -> str:
    """A column's name without the mark of its side."""
    marked = (side for sides in _clear([column]) for side in sides.values())
    return next((side[column] for side in marked if side), column)


def _bookkeeping(names: list[str], sides: Sided) -> set[str]:
    """The attributes that this table's layout proves to be no part of a record."""
    attributes = {name for side in sides.values() for name in side.values()}
    known = set(map(plain, attributes))
    unsided = {plain(name) for name in names if not any(name in side for side in sides.values())}
    proven = []
    if (
        any(n.startswith("gamma_") for n in unsided)
        or {"match_weight", "match_probability"} <= unsided
    ):
        proven = [*(f"tf_{re.escape(name)}" for name in known), "source_dataset", "__splink.*"]
        proven += ["true_match.*", "cluster(_id)?"]  # its ground truth
    if "unique_id" in known:
        proven.append("source_dataset")
    if "pair_id" in unsided:
        proven.append("cluster_id")  # in the WDC corpus it gives the label away
    return {
        name
        for name in attributes
        if (not is_attribute(name) or any(re.fullmatch(p, plain(name)) for p in proven))
        and f"gamma_{plain(name)}" not in unsided  # Splink compares it
    }


def attribute_columns(
    names: list[str], keep: Collection[str] = (), *, loosely: bool = False
) -> Sided | None:
    """For each side, its columns and their attribute names; None if the sides are not marked."""
    found = []
    for sides in (_loose if loosely else _clear)(names):
        wanted = {name for side in sides.values() for c, name in side.items() if c in keep}
        dropped = _bookkeeping(names, sides) - {*keep, *wanted}
        kept: Sided = {
            side: {column: name for column, name in columns.items() if name not in dropped}
            for side, columns in sides.items()
        }
        if all(kept.values()):
            found.append(kept)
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


def both_sides(names: list[str], wanted: re.Pattern[str] = _ID) -> tuple[str, str] | None:
    """The left and the right column of one attribute; by default, of the record's id."""
    for sides in _clear(names) + _loose(names):
        left, right = (
            [column for column, name in side.items() if wanted.fullmatch(plain(name))]
            for side in sides.values()
        )
        if left and right:
            return left[0], right[0]
    return None


def shared_attribute(left: str, right: str) -> str | None:
    """`sku` for `sku_l` and `sku_r`, or for `sku1` and `sku2`."""
    sides = _clear([left, right]) + _loose([left, right])
    return next((s["left"][left] for s in sides if left in s["left"] and right in s["right"]), None)


def two_ids(names: list[str]) -> tuple[str, str] | None:
    """Two columns, such as `idAbt` and `idBuy`, that are named as ids but not by side."""
    found = [n for n in names if looks_like_id(n) and not _PAIR_ID.fullmatch(plain(n))]
    return (
        (both_sides(found, re.compile(".+")) or (found[0], found[1])) if len(found) == 2 else None
    )


def pair_id_column(names: list[str]) -> str | None:
    return next((name for name in names if _PAIR_ID.fullmatch(plain(name))), None)


def header_rank(cells: list[str]) -> int:
    """2 if these cells are surely the header of a table of pairs, 1 if they may be, else 0."""
    names = [cell.strip() for cell in cells]
    if two_ids(names) or any(all(sides.values()) for sides in _clear(names)):
        return 2
    loose = any(all(sides.values()) for sides in _loose(names))
    return int(loose or {*SIDES} <= {*map(plain, names)})


def check_distinct(names: Iterable[str], source: str) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"{source} has two columns named {repeated[0]!r}. Rename or drop one.")
