"""Ditto's text form of a record: `COL <name> VAL <value> ` for each attribute."""

import re
from functools import lru_cache

from crew_widgets.core.pair import TEXT_ATTRIBUTE, Record
from crew_widgets.core.words import text_of

# A name cannot hold COL, so a stray COL in a value stays in that value.
_MARKER = re.compile(r"((?:^ *|(?<= ))COL ((?:(?!COL |VAL ).)+?) VAL(?: (?!COL \S+ VAL)|(?= )|$))")


class Name(str):
    """An attribute's name, with the text that stood before and after its value.

    Files differ in their spacing, and one space is one more token. The name carries it because
    names, unlike values, last through every edit of a record.
    """

    opening: str
    closing: str

    def __new__(cls, name: str, opening: str = "", closing: str = "") -> Name:
        self = super().__new__(cls, name)
        self.opening, self.closing = opening, closing
        return self


_shared_name = lru_cache(maxsize=1024)(Name)


def write(record: Record) -> str:
    """`COL <name> VAL <value> ` for each attribute, empty ones too; or spaced as it was read."""
    if isinstance(record, str):
        return record
    return "".join(_attribute(name, text_of(value)) for name, value in record.items())


def _attribute(name: object, text: str) -> str:
    if not isinstance(name, Name):
        return f"COL {name} VAL {text} "
    gap = " " if text and name.opening.endswith("VAL") else ""
    return name.opening + gap + text + name.closing


def starts_with_marker(text: str) -> bool:
    return bool(_MARKER.match(text))


def read(text: str) -> dict[Name, str]:
    """The record that `write` turns into exactly this text."""
    before, *parts = _MARKER.split(text)
    if before or not parts:
        return {_shared_name(TEXT_ATTRIBUTE): text}
    record: dict[Name, str] = {}
    for opening, name, written in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        if name in record:
            raise ValueError(f"A record repeats the attribute {name!r}: {text[:80]!r}. Rename one.")
        value = written.removesuffix(" ")
        record[_shared_name(name, opening, written[len(value) :])] = value
    return record
