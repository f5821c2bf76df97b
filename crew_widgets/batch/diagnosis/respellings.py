"""The words that two differing values have in common, but write in two ways."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

from crew_widgets.batch.diagnosis import forms

_LONGEST_RUN = 3  # words that the other value writes as one
_MOST_UNSHARED = 12  # words on a side; among more, some look like abbreviations by chance


class Respelling(NamedTuple):
    form: str
    left: list[int]
    right: list[int]


def respellings(left: Sequence[str], right: Sequence[str]) -> Iterator[Respelling]:
    """Each by the positions of its words. No right word is in two of them."""
    keys = [[forms.bare(word) for word in words] for words in (left, right)]
    spelling, written = {key: at for at, key in enumerate(keys[0])}, set(left)
    for at, (key, word) in enumerate(zip(keys[1], right, strict=True)):
        if key in spelling and word not in written:
            form = forms.form(left[spelling[key]], word) or "punctuation"
            yield Respelling(form, [spelling[key]], [at])

    free = [
        {at for at, key in enumerate(own) if key not in other}
        for own, other in zip(keys, map(set, keys[::-1]), strict=True)
    ]
    for form, a, b in (*_split(keys, free), *_abbreviated(left, right, free)):
        if free[0].issuperset(a) and free[1].issuperset(b):
            free = [free[0].difference(a), free[1].difference(b)]
            yield Respelling(form, a, b)


def _split(keys: list[list[str]], free: list[set[int]]) -> Iterator[Respelling]:
    """One word that the other value has in pieces, as with "KM-780" and "KM 780"."""
    for side in (0, 1):
        whole = {keys[1 - side][at]: at for at in sorted(free[1 - side])}
        for start, size in product(sorted(free[side]), range(2, _LONGEST_RUN + 1)):
            run = list(range(start, start + size))
            if (at := whole.get("".join(keys[side][start : start + size]))) is not None:
                yield Respelling("punctuation", *(([at], run) if side else (run, [at])))


def _abbreviated(
    left: Sequence[str], right: Sequence[str], free: list[set[int]]
) -> Iterator[Respelling]:
    if max(map(len, free)) <= _MOST_UNSHARED:
        for a, b in product(*map(sorted, free)):
            if forms.shortens(left[a], right[b]) or forms.shortens(right[b], left[a]):
                yield Respelling("abbreviation", [a], [b])
