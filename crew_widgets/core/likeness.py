"""Which attributes of two records mean the same, where their names differ."""

from collections.abc import Mapping
from difflib import SequenceMatcher
from itertools import product
from typing import NamedTuple

import regex

_COMPARED_CHARACTERS = 60
_OF_A_BLANK = 0.5  # a blank speaks neither for a pairing nor against it


class Traits(NamedTuple):
    name: str
    text: str
    form: str  # as in "a 0000-00"
    is_typed: bool  # a number or a date

    @classmethod
    def of(cls, name: str, text: str, is_typed: bool) -> Traits:
        return cls(name.casefold(), text[:_COMPARED_CHARACTERS].casefold(), _form(text), is_typed)


def form_likeness(first: str, second: str) -> float:
    """How alike two values are in where they have digits, letters and other signs."""
    return SequenceMatcher(None, _form(first), _form(second)).ratio()


def _form(text: str) -> str:
    lettered = regex.sub(r"\p{L}[\p{L}\p{M} ]*", "a", text[:_COMPARED_CHARACTERS])
    return regex.sub(r"\d", "0", lettered)


def paired(left: Mapping[int, Traits], right: Mapping[int, Traits]) -> dict[int, int]:
    """Each attribute's partner, in both directions. The likest are paired first."""
    fitting = [(a, b) for a, b in product(left, right) if _fit(left[a], right[b])]
    partners: dict[int, int] = {}
    for a, b in sorted(fitting, key=lambda both: -_likeness(left[both[0]], right[both[1]])):
        if a not in partners and b not in partners:
            partners |= {a: b, b: a}
    return partners


def _fit(first: Traits, second: Traits) -> bool:
    """A number or a date is never compared with mere words."""
    return not any(
        one.is_typed and "0" in one.form and other.form and "0" not in other.form
        for one, other in ((first, second), (second, first))
    )


def _likeness(first: Traits, second: Traits) -> float:
    name, text, form = (
        SequenceMatcher(None, a, b).ratio() if a and b else _OF_A_BLANK
        for a, b in zip(first[:3], second[:3], strict=True)
    )
    return name + text + form + (text == 1)
