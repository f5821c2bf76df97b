"""Which column holds the labels, and what they say."""

import re

import pandas as pd

from crew_widgets.core.labels import meaning
from crew_widgets.core.words import text_of
from crew_widgets.data.columns import is_attribute, looks_like_id, plain

_NAME = re.compile(
    r"(gold_?|true_?|match_?)?labels?|gold|(z_)?(is_?)?(match(ed)?|duplicate)|is_?same"
    r"|ground_truth|clerical_match_score"
)
_COMMON_WORD = re.compile(r"matching|same|target|y|y_true|class")  # a label only if it holds labels
_NEVER = re.compile(
    r"(gamma|tf|bf|mw)_.*|match_(key|weight|probability|confidence)|index|idx|row.*|level_\d|cluster"
    r"|(.*_)?(pred(ict(ed|ions?))?s?|prob(a|ability)?|confidence|similarity|fold|split)(_.*)?"
    r"|(z_)?score|y_?hat|is_(train|test|valid|hard_negative)"
)
_BLANK = re.compile(r"|n/?a|nan|null|none")
_MINUS_ONE = re.compile(r"-1([.,]0+)?")


def named(table: pd.DataFrame) -> str | None:
    """The column whose name says that it is the label."""
    found = [
        name
        for name in table.columns
        if _NAME.fullmatch(plain(name))
        or (_COMMON_WORD.fullmatch(plain(name)) and holds_labels(table[name]))
    ]
    if "match_confidence" in map(plain, table.columns):  # Ditto's output: `match` is its prediction
        found = [name for name in found if plain(name) != "match"]
    if "source" in map(plain, table.columns):  # the two ends of an edge
        found = [name for name in found if plain(name) != "target" or table.shape[1] > 2]
    return _the_one([name for name in found if plain(name) == "label"] or found)


def lone(table: pd.DataFrame) -> str | None:
    """The column that holds just a match value and a non-match value, whatever its name."""
    predicted = "match_confidence" in map(plain, table.columns)
    return _the_one(
        [
            name
            for name in table.columns
            if is_attribute(name)
            and not (looks_like_id(name) or _NEVER.fullmatch(plain(name)))
            and not (predicted and plain(name) == "match")
            and holds_labels(table[name])
            and set(_meanings(set(map(_spelling, table[name].unique()))).values()) == {0, 1}
        ]
    )


def _the_one(found: list[str]) -> str | None:
    if len(found) > 1:
        raise ValueError(
            f"Any of {found} could be the label. Name it, as in read_pairs(..., "
            f"label={found[0]!r}), or pass label=False if none is."
        )
    return found[0] if found else None


def holds_labels(column: pd.Series) -> bool:
    """Whether most of the first values are labels; a misspelt one is then an error, not a doubt."""
    texts = [text for text in map(_spelling, column.head(200)) if not _BLANK.fullmatch(text)]
    meanings = _meanings(set(texts))
    return 2 * sum(meanings[text] is None for text in texts) < len(texts)


def _spelling(cell: object) -> str:
    return text_of(cell).strip().lower()


def _meanings(texts: set[str]) -> dict[str, int | None]:
    found = {text: meaning(text) for text in texts if not _BLANK.fullmatch(text)}
    # Beside 0, or alone, -1 more often means "not labelled".
    if 1 in found.values() and 0 not in found.values():
        found |= {text: 0 for text in found if _MINUS_ONE.fullmatch(text)}
    return found


def labels(column: pd.Series) -> pd.Series:
    """Labels as 1 and 0; a blank one is missing."""
    codes, spellings = pd.factorize(
        column.map(text_of) if column.dtype == object else column, use_na_sentinel=False
    )
    texts = [_spelling(spelling) for spelling in spellings]
    meanings = _meanings(set(texts))
    if plain(column.name) == "z_ismatch":  # Zingg's "not sure" and "not marked"
        meanings = {text: found for text, found in meanings.items() if text not in ("2", "-1")}
    for text, spelling in zip(texts, spellings, strict=True):
        if meanings.get(text, 0) is None:
            raise ValueError(
                f"Column {column.name!r} holds {spelling!r}, which is no label. Use 1 and 0, 1 and "
                "-1, true and false, yes and no, or match and non-match, and a blank for none; "
                "or name another column as label=, or pass label=False."
            )
    values = [meanings.get(text) for text in texts]
    array = pd.array(values, dtype="Int64" if None in values else "int64")
    return pd.Series(array.take(codes), index=column.index, name="label")
