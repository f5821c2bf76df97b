"""Made-up values that differ from given ones, yet keep their type and form."""

import datetime as dt
import unicodedata
from collections.abc import Collection
from contextlib import suppress
from enum import Enum
from functools import lru_cache
from numbers import Number
from typing import Any
from zlib import crc32

import numpy as np
import pandas as pd
import regex

from crew_widgets._utils.prose import MONTHS
from crew_widgets.core.containers import is_container, items_of, rebuilt
from crew_widgets.core.parsing import parse_like
from crew_widgets.core.words import text_of

_WORDS = (
    "Elm Fox Ivy Oak Gum Holt Webb Finn Judd Moss Park Quinn Brook Marsh Tudor Wyatt Finch Willow "
    "Hudson Baxter Murphy Pepper Bamboo Juniper Maxwell Orchard Whitby Dunwoody Falkirk Pemberton"
)
_MONTH = regex.compile("|".join(f"{m}|{m[:3]}" for m in MONTHS), regex.IGNORECASE)
_YEAR = r"(?:1[89]|20)\d\d"
_DATE_OR_TIME = regex.compile(
    rf"\b(?:{_YEAR}[-/.][01]?\d(?:[-/.]\d\d?|\b)|\d\d?([-/.])\d\d?\1(?:{_YEAR}|\d\d)\b|\d\d?:\d\d"
    rf"|{_YEAR}[01]\d[0-3]\d$|(?:{_MONTH.pattern})\b.{{0,7}}{_YEAR})",
    regex.IGNORECASE,
)
_LONGEST_DATE = 40
_QUANTITY = regex.compile(r"\W*\d[\d.,]*(?:\p{L}{0,4}|e[-+]\d+)\W*")
_RUN = regex.compile(r"(?:\p{L}\p{M}*)+|[0-9]+")
_OTHER_DIGIT = "5478912233"  # a leading digit more than doubles or halves, and is never 0
_YEARS_APART = 27
_CACHED_WORDS = 20_000

_YEAR_NAME = regex.compile(r"year|yr|date|born|birth|dob|release", regex.IGNORECASE)
_DATE_NAME = regex.compile(r"date|time|born|birth|dob|day|release|_at$", regex.IGNORECASE)
_NUMBER_NAME = regex.compile(
    r"price|cost|amount|year|count$|size|weight|height|length|width|salary|income|rat(e|ing)|score"
    r"|qty|quantity|value|total|(^|[_ ])(age|id|n|no|num|number|lat|lng|lon)($|[_ ]|itude|gitude)",
    regex.IGNORECASE,
)


def unlike(value: Any, name: str = "", avoid: Collection[str] = ()) -> Any:
    """A value far from this one, or the value itself where its type has no such thing.

    `name` is the attribute's, and `avoid` holds casefolded words that should not come out.
    """
    if isinstance(value, Enum):
        return next((member for member in type(value) if member != value), value)
    if isinstance(value, str):
        return regex.sub(r"\S+", lambda word: unlike_word(word[0], value, name, avoid), value)
    if is_container(value):
        return rebuilt(value, [(key, unlike(item, name, avoid)) for key, item in items_of(value)])
    if isinstance(value, bool | np.bool_):
        return type(value)(not value)
    with suppress(ArithmeticError, TypeError, ValueError):
        return _unlike_scalar(value, name, avoid)
    return value


def _unlike_scalar(value: Any, name: str, avoid: Collection[str]) -> Any:
    days = 365 * _YEARS_APART + 140
    if isinstance(value, dt.date):
        return value - dt.timedelta(days)
    if isinstance(value, np.datetime64):
        return np.subtract(value, np.timedelta64(days, "D")).astype(value.dtype)
    if isinstance(value, dt.timedelta | np.timedelta64):
        return value * 3
    if isinstance(value, dt.time):
        return value.replace(hour=(value.hour + 11) % 24, minute=(value.minute + 23) % 60)
    if not isinstance(value, Number) or not (text := text_of(value)):
        return value
    whole, point, fraction = text.partition(".")
    if fraction == "0":  # a whole number that a table holds as a float stays whole
        return parse_like(value, unlike_word(whole, whole, name, avoid) + point + fraction, name)
    return parse_like(value, unlike_word(text, text, name, avoid), name)


def unlike_word(word: str, context: str, name: str = "", avoid: Collection[str] = ()) -> str:
    """A word of the same form. Where the `context` spells a date or time, so does the result."""
    is_date = len(context) <= _LONGEST_DATE and bool(
        _DATE_OR_TIME.search(word if regex.search(r"\p{L}{10}", context) else context)
        or (_YEAR_NAME.search(name) and regex.fullmatch(_YEAR, word))
    )
    for attempt in range(3):
        new = _reworded(word, is_date, attempt)
        if new.casefold() not in avoid:
            break
    return new


@lru_cache(maxsize=_CACHED_WORDS)  # a diagnosis edits the same words in thousands of pairs
def _reworded(word: str, is_date: bool, attempt: int) -> str:
    has_digits = any(map(str.isdigit, word))
    is_quantity = bool(_QUANTITY.fullmatch(word))

    def other(match: regex.Match[str]) -> str:
        run = match[0]
        if run.isdigit():
            if is_quantity and word[: match.start()].endswith(("e-", "e+")):
                return run
            return _date_part(run, attempt) if is_date else _digits(run, attempt)
        if is_date and _MONTH.fullmatch(run):
            if run.casefold() == "may":  # it does not show whether names are cut short
                return run
            at = [month[:3] for month in MONTHS].index(run[:3].title())
            return _cased(MONTHS[(at + 5) % 12][: None if len(run) > 3 else 3], run)
        if is_quantity or (is_date and has_digits):
            return run  # a unit, or the T of a timestamp
        if has_digits or len(run) < 3 or not regex.match(r"\p{Latin}", run):
            return "".join(_next_letter(letter, 7 + attempt) for letter in run)
        return _cased(_far_word(run.casefold(), attempt), run)

    return _RUN.sub(other, word)


def _digits(run: str, attempt: int) -> str:
    for _ in range(attempt + 1):
        run = "".join(_OTHER_DIGIT[int(digit)] for digit in run)
    return run


def _date_part(run: str, attempt: int) -> str:
    if len(run) == 8:
        return "".join(_date_part(part, attempt) for part in (run[:4], run[4:6], run[6:]))
    if len(run) == 4 and regex.fullmatch(_YEAR, run):
        return str(int(run) - _YEARS_APART - attempt)
    if len(run) > 2:
        return run
    return str((int(run) + 4 + attempt) % 12 + 1).zfill(len(run))  # valid as day, month or hour


def _far_word(word: str, attempt: int) -> str:
    letters = set(word)

    def likeness(other: str) -> tuple[float, int]:
        shared = len(letters.intersection(other.casefold()))
        return shared + abs(len(other) - len(word)) / 3, crc32(f"{word}{other}".encode())

    return sorted(_WORDS.split(), key=likeness)[attempt]


def _next_letter(letter: str, by: int) -> str:
    if letter.isascii():
        first = ord("A" if letter.isupper() else "a")
        return chr(first + (ord(letter) - first + by) % 26)
    category = unicodedata.category(letter)
    near = (chr(ord(letter) + step) for step in (by, -by, 1, -1) if letter.isalpha())
    return next((other for other in near if unicodedata.category(other) == category), letter)


def _cased(word: str, like: str) -> str:
    return word.upper() if like.isupper() else word.lower() if like.islower() else word


def example_for(blank: Any, name: str) -> Any:
    """A value for an attribute that is blank on both sides; None where its type is in doubt."""
    is_number, is_date = (bool(pattern.search(name)) for pattern in (_NUMBER_NAME, _DATE_NAME))
    if isinstance(blank, str):
        if is_number:
            return "2001" if _YEAR_NAME.search(name) else "12"
        is_code = regex.search(r"phone|mobile|fax|zip|post|code|isbn|ssn", name, regex.IGNORECASE)
        return "2001-02-03" if is_date else "20417" if is_code else "Holt"
    if blank is pd.NaT:
        return pd.Timestamp("2001-02-03")
    if isinstance(blank, float | np.floating) and is_number:
        return type(blank)(example_for("", name))
    return None if is_number or is_date or is_container(blank) else example_for("", name)
