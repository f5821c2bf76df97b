"""Cells as text, text as words, and where the words of two values line up."""

from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import islice
from typing import NamedTuple

import pandas as pd
import regex

MAX_WORDS = 5000

UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}ー]"
# \X is a whole grapheme, so no cut falls before a combining mark. Katakana runs are loanwords.
# The first choice only speeds up the usual case, a word in ASCII.
_WORD = regex.compile(
    rf"[!-~]++(?!\S)|(?:(?=[\p{{Katakana}}ー])\X)+|(?={UNSPACED})\X|(?:(?!{UNSPACED})\S\p{{M}}*)+"
)


def is_missing(value: object) -> bool:
    """Whether a cell is None, NaN, NaT or `pd.NA`."""
    return value is None or (pd.api.types.is_scalar(value) and bool(pd.isna(value)))


def text_of(value: object) -> str:
    """A cell as text; a missing one is empty."""
    if isinstance(value, str):
        return value
    return "" if is_missing(value) else str(value)


def bare(word: str) -> str:
    """A word without case and punctuation, unless it is nothing else."""
    return "".join(filter(str.isalnum, word.casefold())) or word


def word_spans(text: str) -> list[tuple[int, int]]:
    """Where the words of a text start and end; stops just past the word limit."""
    return [match.span() for match in islice(_WORD.finditer(text), MAX_WORDS + 1)]


def check_word_count(count: int) -> None:
    if count > MAX_WORDS:
        raise ValueError(
            f"This pair has more than {MAX_WORDS:,} words, which is the limit. "
            "Shorten the longest values, or leave out attributes that the matcher does not read."
        )


class Run(NamedTuple):
    """Words that stand in the same place in two values, as positions within each."""

    first: range
    second: range
    agrees: bool


def aligned(first: Sequence[str], second: Sequence[str]) -> list[Run]:
    """Two lists of words as alternating runs in which they agree, but for case, and differ."""
    folded = [[word.casefold() for word in words] for words in (first, second)]
    blocks = SequenceMatcher(None, folded[0], folded[1], autojunk=False).get_opcodes()
    return [Run(range(a, b), range(c, d), tag == "equal") for tag, a, b, c, d in blocks]
