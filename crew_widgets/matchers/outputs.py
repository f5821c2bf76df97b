"""Which output of a classifier means "match"."""

from __future__ import annotations

from collections.abc import Mapping

from crew_widgets.core.labels import meaning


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
    meanings = [meaning(name) for name in names]
    votes = {index for index, found in enumerate(meanings) if found == 1}
    if len(names) == 2:
        votes |= {1 - index for index, found in enumerate(meanings) if found == 0}
    else:  # among three classes or more, a number says nothing
        votes = {index for index in votes if not names[index][-1].isdigit()}
    if len(votes) != 1:
        raise ValueError(
            f"The model's labels {names} do not say which one means a match. Name it, as in "
            f"TransformerMatcher(model, match_label={names[-1]!r})."
        )
    return votes.pop()
