"""When two texts are one value, written in two ways."""

import unicodedata
from functools import lru_cache

import regex

from crew_widgets._utils.prose import MONTHS

_MONTHS = [month[:3].lower() for month in MONTHS]
_TOKEN = regex.compile(r"[\p{L}\p{M}]+|\d+")
_NUMBER = regex.compile(r"\D{0,4}(-?\d[\d,]*\.?\d*)\D{0,5}")
_LONGEST_SHORT_FORM = 0.7  # of the long form; a word that lacks one letter is a typing error
_PHONE_DIGITS = 7


@lru_cache(maxsize=50_000)
def tokens(text: str) -> tuple[str, ...]:
    """The runs of letters and of digits, without case or the accents of Latin letters."""
    plain = regex.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.casefold()))
    return tuple(_TOKEN.findall(plain))


def bare(text: str) -> str:
    """The letters and digits alone; a text without any stays as it is."""
    return "".join(tokens(text)) or text.strip()


def form(a: str, b: str) -> str | None:
    """The least that two unequal texts differ in, if that is only a matter of writing."""
    if a.casefold() == b.casefold():
        return "case"
    if bare(a) == bare(b):
        same_letters = _TOKEN.findall(a.casefold()), _TOKEN.findall(b.casefold())
        return "punctuation" if len(set(map("".join, same_letters))) == 1 else "accents"
    first, second = tokens(a), tokens(b)
    if not (first and second):
        return None
    if (date := _date(first)) and date == _date(second):
        return "date format"
    if sorted(first) == sorted(second):
        return "word order"
    if _is_same_number(first, second) or _is_rescaled(a, b):
        return "number format"
    return "abbreviation" if _abbreviates(first, second) or _abbreviates(second, first) else None


def shortens(short: str, long: str) -> bool:
    """Whether one word may stand for another. Capitals or a full stop mark even "BLU" as short."""
    is_marked = short.endswith(".") or (short.isupper() and not long.isupper())
    a, b = bare(short), bare(long)
    return b.isalpha() and (len(a) > 1 or is_marked) and _is_short_for(a, b, is_marked)


def likeness(a: str, b: str) -> float:
    """From 0 to 1: by size for two amounts, else by the letter pairs that they share."""
    x, y = _amount(a), _amount(b)
    if x is not None and y is not None and "." in a + b:
        return max(0.0, 1 - 3 * abs(x - y) / max(abs(x), abs(y), 1e-12))
    first, second = _bigrams(a), _bigrams(b)
    return 2 * len(first & second) / max(len(first) + len(second), 1)


def _bigrams(text: str) -> set[str]:
    marked = f"<{bare(text)}>"
    return {marked[at : at + 2] for at in range(len(marked) - 1)}


def _amount(text: str) -> float | None:
    found = _NUMBER.fullmatch(text)
    return float(found[1].replace(",", "")) if found else None


def _date(parts: tuple[str, ...]) -> list[int] | None:
    """Day, month and two-digit year, in no order."""
    months = [_MONTHS.index(part[:3]) + 1 for part in parts if part[:3] in _MONTHS]
    numbers = [part for part in parts if part.isdecimal()]
    if len(numbers) == 1 and len(digits := numbers[0]) == 8:
        numbers = [digits[:4], digits[4:6], digits[6:]]
    found = months + [int(number) % 100 for number in numbers if len(number) <= 4]
    found = [number for at, number in enumerate(found) if number or at < 3]  # less a 00:00:00
    is_date = len(found) == 3 and sorted(found)[0] <= 12 and len(parts) <= 7
    return sorted(found) if is_date else None


def _is_same_number(first: tuple[str, ...], second: tuple[str, ...]) -> bool:
    """But for padding with zeros, a unit or a country code."""
    letters = ["".join(t for t in parts if not t.isdecimal()) for parts in (first, second)]
    if all(letters) or len("".join(letters)) > 4:
        return False
    digits = ("".join(filter(str.isdecimal, parts)).lstrip("0") for parts in (first, second))
    short, long = sorted(digits, key=len)
    is_padded = bool(short) and short.rstrip("0") == long.rstrip("0")
    return is_padded or (len(short) >= _PHONE_DIGITS and long.endswith(short))


def _is_rescaled(a: str, b: str) -> bool:
    """About the same amount, in cents or in grams."""
    x, y = _amount(a), _amount(b)
    if not (x and y):
        return False
    return any(0.9 < max(x / y, y / x) / unit < 1.1 for unit in (100, 1000))


def _is_short_for(a: str, b: str, is_marked: bool = False) -> bool:
    longest = len(b) - 1 if is_marked else _LONGEST_SHORT_FORM * len(b)
    rest = iter(b)
    return a.isalpha() and a[0] == b[0] and len(a) <= longest and all(c in rest for c in a)


def _abbreviates(short: tuple[str, ...], long: tuple[str, ...]) -> bool:
    if len(short) == len(long):
        return all(a == b or _is_short_for(a, b) for a, b in zip(short, long, strict=True))
    return len(long) > 1 and "".join(short) == "".join(word[0] for word in long)
