"""Which output of a classifier means "match"."""

from __future__ import annotations

import re
from collections.abc import Mapping

_SAME = r"match(es|ed|ing)?|same|duplicates?|dupe?|equal|equivalent|paraphrase|similar|identical"
_POSITIVE = re.compile(rf"(is|a)?({_SAME})(entity)?|yes|true|pos(itive)?")
_NEGATIVE = re.compile(
    rf"(is)?(no|non|not|nota|un|mis|dis)({_SAME})(entity)?|different|distinct|no|false|neg(ative)?"
)


def match_index(id2label: Mapping[int, str], match_label: int | str | None) -> int:
    names = [str(id2label[index]) for index in range(len(id2label))]
    if match_label is not None:
        if match_label in names:
            return names.index(str(match_label))
        if isinstance(match_label, int) and 0 <= match_label < max(len(names), 2):
            return match_label
        raise ValueError(f"match_label={match_label!r} is neither one of {names} nor its index.")
    if len(names) == 1:
        return 1
    bare = [re.sub(r"[\W_]|^label", "", name.lower()) for name in names]
    votes = {index for index, name in enumerate(bare) if _POSITIVE.fullmatch(name)}
    if len(names) == 2:
        if set(bare) == {"0", "1"}:
            return bare.index("1")
        votes |= {1 - index for index, name in enumerate(bare) if _NEGATIVE.fullmatch(name)}
    if len(votes) != 1:
        raise ValueError(
            f"The model's labels {names} do not say which one means a match. Name it, as in "
            f"TransformerMatcher(model, match_label={names[-1]!r})."
        )
    return votes.pop()
