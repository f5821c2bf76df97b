"""Which output of a classifier means "match"."""

from collections.abc import Mapping, Sequence
from typing import Any

from crew_widgets.core.labels import meaning


def match_index(id2label: Mapping[int, str], match_label: int | str | None) -> int:
    """For a Hugging Face classifier. One output counts as the second of two."""
    names = [str(id2label[index]) for index in range(len(id2label))]
    if match_label is None:
        if len(names) > 1:
            return match_column(names, "TransformerMatcher")
        return int(names[0] == "LABEL_0" or names[0].isdigit() or meaning(names[0]) != 0)
    if match_label in names:
        return names.index(str(match_label)) if len(names) > 1 else 1
    if isinstance(match_label, int) and 0 <= match_label < max(len(names), 2):
        return int(match_label)
    raise ValueError(f"match_label={match_label!r} is neither one of {names} nor its index.")


def match_column(labels: Sequence[Any], wrapper: str) -> int:
    """The one label of two or more whose name says that it is the match."""
    numbers = [_number(label) for label in labels]
    if None not in numbers:  # among 1 and 2, or among three numbers, 1 says nothing
        votes = {numbers.index(1)} if set(numbers) in ({0, 1}, {-1, 1}) else set()
    else:
        meanings = [meaning(label) for label in labels]
        votes = {at for at, found in enumerate(meanings) if found == 1}
        if len(labels) == 2:
            votes |= {1 - at for at, found in enumerate(meanings) if found == 0}
        else:
            votes = {at for at in votes if numbers[at] is None}
    if len(votes) != 1:
        raise ValueError(
            f"The model's labels {list(labels)} do not say which one means a match. Name it, as in "
            f"{wrapper}(model, match_label={labels[-1]!r})."
        )
    return votes.pop()


def _number(label: Any) -> float | None:
    try:
        return float(str(label).lower().removeprefix("label").lstrip("_ "))
    except ValueError:
        return None
