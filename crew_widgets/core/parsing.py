"""Text, or another record's value, as a value of the type that a matcher expects."""

import math
from collections.abc import Mapping
from contextlib import suppress
from decimal import Decimal
from numbers import Integral
from typing import Any
from uuid import UUID

import numpy as np
import pandas as pd
import regex

from crew_widgets.core.containers import (
    Items,
    has_keys,
    has_places,
    is_container,
    items_of,
    private,
    rebuilt,
)
from crew_widgets.core.parts import Branch, Part, emptied, shown
from crew_widgets.core.words import is_missing

# Quoted text and brackets may hold a separator; see `parts` for the form.
_QUOTED = r"“.*?”(?=\s*(?:[|\]]|$))"
_ITEM = regex.compile(
    rf"\|(?P<item>(?:{_QUOTED}|(?P<nested>\[(?:{_QUOTED}|[^\[\]]|(?&nested))*+\])|[^|])*+)",
    regex.DOTALL,
)


def parse_like(example: Any, text: str, name: str, *, hint: Any = None, missing: Any = "") -> Any:
    """Text as a value of the example's type. Where the example is blank, `hint` gives the type."""
    if text == shown(example) or (is_container(example) and text.strip() == shown(example).strip()):
        return private(example)
    if not text.strip():
        return emptied(example, missing)
    if _is_blank(example):
        example = "" if _is_blank(hint) else hint
    if is_container(example):
        return rebuilt(example, _parsed_items(example, text, name, hint, missing))
    if isinstance(example, str):
        return text
    with suppress(ArithmeticError, KeyError, TypeError, ValueError):
        return _parsed_scalar(example, text.strip())
    raise ValueError(
        f"{name} holds a value of type {type(example).__name__}, such as {shown(example):.40}, "
        f"and {text!r:.60} cannot be read as one."
    )


def converted(value: Any, example: Any, name: str, *, missing: Any = "") -> Any:
    """A value in the example's type, or as it is where the example is blank."""
    if _is_blank(example) or (type(value) is type(example) and not is_container(value)):
        return private(value)
    if is_container(value) and not is_container(example):
        items = (converted(item, "text", name) for _, item in items_of(value))
        return parse_like(example, ", ".join(filter(None, items)), name, missing=missing)
    if is_container(example) and not is_container(value):
        value = [] if _is_blank(value) else [value]
    return parse_like(example, shown(value), name, hint=value, missing=missing)


def replaced(part: Part, words: Mapping[int, str]) -> Any:
    """A value with new text for the words at some positions. A leaf that it does not fit stays."""
    if isinstance(part, Branch):
        items = [(key, replaced(item, words)) for key, item in part.parts.items()]
        return rebuilt(part.value, items)
    text = part.text
    for index, (start, end) in zip(part.indices[::-1], part.spans[::-1], strict=True):
        if index in words:
            text = text[:start] + words[index] + text[end:]
    with suppress(ValueError):
        return parse_like(part.value, text, "")
    return private(part.value)


def _is_blank(value: Any) -> bool:
    return is_missing(value) or (isinstance(value, str) and not value)


def _parsed_scalar(example: Any, text: str) -> Any:
    kind: Any = type(example)
    if isinstance(example, bool | np.bool_):
        return kind({"true": True, "false": False}[text.lower()])
    if isinstance(example, Integral) and not isinstance(example, np.timedelta64):
        return _parsed_whole(kind, Decimal(text))
    if hasattr(example, "fromisoformat"):
        return kind.fromisoformat(text)
    if isinstance(example, UUID) or pd.api.types.is_scalar(example):
        return kind(text)
    raise TypeError(kind)


def _parsed_whole(kind: Any, number: Decimal) -> Any:
    """A price of 20 may become 19.99, and a small NumPy integer a large number."""
    if not math.isfinite(number):
        raise ValueError(number)
    if number != int(number):
        return float(number)
    fits = not issubclass(kind, np.integer) or np.iinfo(kind).min <= number <= np.iinfo(kind).max
    return kind(int(number)) if fits else int(number)


def _parsed_items(example: Any, text: str, name: str, hint: Any, missing: Any) -> Items:
    own = dict(items_of(example))
    hints = dict(items_of(hint)) if is_container(hint) else {}
    texts = [match["item"].strip() for match in _ITEM.finditer(f"|{text}")]

    def parsed(item: Any, text: str, other: Any) -> Any:
        nested = is_container(other if _is_blank(item) else item)
        if text[:1] + text[-1:] == ("[]" if nested else "“”"):
            text = text[1:-1]
        if text == shown(item).strip():
            return private(item)
        return parse_like(item, text, name, hint=other, missing=missing)

    if has_keys(example):
        keys = {**hints, **own} if isinstance(example, dict) and has_keys(hint) else own
        written = dict(_keyed(text, keys, name) for text in texts if text)
        return [
            (key, parsed(own.get(key), written.get(key, ""), hints.get(key)))
            for key in {**own, **written}
        ]
    if has_places(example):
        if len(texts) != len(own):
            raise ValueError(f"{name} holds {len(own)} items. Write as many, with | between them.")
        return [(at, parsed(own[at], text, hints.get(at))) for at, text in enumerate(texts)]
    typical = next((i for i in (*own.values(), *hints.values()) if not _is_blank(i)), "")
    unchanged = {shown([item]).strip(): item for item in own.values()}
    other = next(iter(hints.values()), None)
    places = own if len(own) == len(texts) else {}  # in a list of mixed types, each keeps its own
    return [
        (
            at,
            parsed(
                unchanged.get(text, typical if _is_blank(places.get(at)) else places[at]),
                text,
                other,
            ),
        )
        for at, text in enumerate(texts)
        if text or text in unchanged
    ]


def _keyed(text: str, keys: dict[Any, Any], name: str) -> tuple[Any, str]:
    for key in sorted(keys, key=lambda key: -len(str(key))):
        if text.startswith(f"{key}:"):
            return key, text.removeprefix(f"{key}:").strip()
    form = " | ".join(f"{key}: …" for key in keys)
    raise ValueError(f"{name} has no place for {text!r:.60}. Write it as {form:.200}")
