"""The one vocabulary of match and non-match, and of a decision's outcomes."""

import re

ERRORS = {"false positive", "false negative"}

_SAME = r"match(es|ed|ing)?|same|duplicates?|dupe?|equal|equivalent|paraphrase|similar|identical"
_ZEROS = r"([.,]0+)?(e0+)?"
_SPELLINGS = {
    1: re.compile(
        rf"\+?1{_ZEROS}|(is|a)?({_SAME})(entity)?|y(es)?|t(rue)?|pos(itive)?"
        r"|wahr|vrai|verdadero|vero"  # as Excel exports TRUE in other languages
    ),
    0: re.compile(
        rf"0{_ZEROS}|(is)?(no|non|not|nota|un|mis|dis)({_SAME})(entity)?"
        r"|different|distinct|no?|f(alse)?|neg(ative)?|falsch|faux|falso"
    ),
}


def meaning(label: object) -> int | None:
    """1 for a label or answer that says match, 0 for non-match, and None if it says neither."""
    bare = re.sub(r"^label|(?<=[a-z])[\W_]+|[.!]+$", "", str(label).strip().lower())
    return next((value for value, spelt in _SPELLINGS.items() if spelt.fullmatch(bare)), None)


def outcome(is_match: bool, label: int | None) -> str:
    if label is None:
        return "match" if is_match else "non-match"
    return (
        f"{'true' if is_match == bool(label) else 'false'} {'positive' if is_match else 'negative'}"
    )


def groups_of(outcome: str) -> list[str]:
    return ["all", *(["errors"] if outcome in ERRORS else []), outcome]
