"""How a record becomes the text that a transformer reads."""

from collections.abc import Callable

from crew_widgets.core import ditto_text
from crew_widgets.core.containers import is_container, items_of
from crew_widgets.core.pair import Record
from crew_widgets.core.words import text_of

Serializer = Callable[[Record], str]


def values(record: Record) -> str:
    """The non-empty values, joined by one space."""
    if isinstance(record, str):
        return record
    return " ".join(filter(None, map(plain, record.values())))


def ditto(record: Record) -> str:
    """`COL <name> VAL <value> ` for each attribute, empty ones too."""
    if isinstance(record, str):
        return record
    return ditto_text.write({name: plain(value) for name, value in record.items()})


def plain(value: object) -> str:
    """A value as text. The items of a list or dict stand in a row, with commas between them."""
    if not is_container(value):
        return text_of(value)
    return ", ".join(filter(None, (plain(item) for _, item in items_of(value))))


def text(serialize: Serializer, record: Record) -> str:
    if not isinstance(result := serialize(record), str):
        raise TypeError("serialize must take one record and return its text as a string.")
    return result


def lone_token(tokenizer: object) -> str:
    """Stands for no text at all before GPT-2 and its like, which cannot read an empty input."""
    names = "bos_token", "eos_token", "unk_token"
    return next(filter(None, (getattr(tokenizer, name, None) for name in names)), "")


def resolve(serialize: str | Serializer) -> Serializer:
    if callable(serialize):
        return serialize
    named = {"values": values, "ditto": ditto}
    if serialize not in named:
        raise ValueError(
            f'serialize must be "values", "ditto" or a function of a record, not {serialize!r}.'
        )
    return named[serialize]
