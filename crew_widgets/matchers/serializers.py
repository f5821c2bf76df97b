"""How a record becomes the text that a transformer reads."""

from __future__ import annotations

from collections.abc import Callable

from crew_widgets.core.pair import Record
from crew_widgets.core.words import text_of

Serializer = Callable[[Record], str]


def values(record: Record) -> str:
    """The non-empty values, joined by one space."""
    if isinstance(record, str):
        return record
    return " ".join(filter(None, map(text_of, record.values())))


def ditto(record: Record) -> str:
    """`COL <name> VAL <value> ` for each attribute, empty ones too."""
    if isinstance(record, str):
        return record
    return "".join(f"COL {name} VAL {text_of(value)} " for name, value in record.items())


def resolve(serialize: str | Serializer) -> Serializer:
    if callable(serialize):
        return serialize
    named = {"values": values, "ditto": ditto}
    if serialize not in named:
        raise ValueError(
            f'serialize must be "values", "ditto" or a function of a record, not {serialize!r}.'
        )
    return named[serialize]
