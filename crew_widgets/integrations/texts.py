"""The texts of a SHAP program as two records, and edited records as such texts again."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import narwhals as nw

from crew_widgets.core.pair import SIDES, TEXT_ATTRIBUTE, Record, RecordPair, Side
from crew_widgets.core.words import text_of

_KEYS = ("text", "text_pair")  # as a Hugging Face pipeline names the two texts of a pair
_USUAL_SEPARATORS = ("[SEP]", "</s>")
_DITTO_MARKER = re.compile(r"(?<!\S)\[?COL\]? (\S.{0,100}?) \[?VAL\]?(?: |$)")

Span = tuple[int, int]


class Slot(NamedTuple):
    """Where one value stands: in which of the input's strings, and from where to where."""

    side: Side
    attribute: str
    string: int
    start: int
    end: int


@dataclass(frozen=True)
class Text:
    """One input of a model of texts. Separators and markers lie between its slots, and stay."""

    strings: tuple[str, ...]
    slots: tuple[Slot, ...]  # in the order of the records' values
    is_named: bool = False  # whether two strings come as a mapping

    @property
    def is_pair(self) -> bool:
        return self.slots[-1].side == "right"

    @property
    def records(self) -> RecordPair:
        """The left and the right record. A single text has an empty right one."""
        left, right = (
            {
                s.attribute: self.strings[s.string][s.start : s.end]
                for s in self.slots
                if s.side == side
            }
            for side in SIDES
        )
        return _plain(left), _plain(right)

    def with_records(self, left: Record, right: Record) -> Any:
        """The input in the form that the user gave, with these records' values in its slots."""
        strings = list(self.strings)
        for slot in reversed(self.slots):
            record = left if slot.side == "left" else right
            value = text_of(record if isinstance(record, str) else record[slot.attribute])
            before, after = strings[slot.string][: slot.start], strings[slot.string][slot.end :]
            if value and slot.start == slot.end:  # a filled blank must not run into a marker
                value = " " * bool(before[-1:].strip()) + value + " " * bool(after[:1].strip())
            strings[slot.string] = before + value + after
        if self.is_named:
            return dict(zip(_KEYS, strings, strict=True))
        return strings[0] if len(strings) == 1 else tuple(strings)


def listed(inputs: Any) -> list[Any]:
    """One item for each row of a list, a Series, a table or a mapping of columns."""
    if isinstance(table := nw.from_native(inputs, pass_through=True), nw.DataFrame):
        inputs = table.to_dict(as_series=False)
    if isinstance(inputs, str) or (
        isinstance(inputs, Mapping) and isinstance(inputs.get("text"), str)
    ):
        raise TypeError("Pass a list of texts; for one text, [text].")
    if not isinstance(inputs, Mapping):
        return list(inputs)
    if "text" not in inputs:
        raise TypeError(
            "With a tokenizer, a table needs the column text, and may have text_pair. For a table "
            "of left and right attributes, leave the tokenizer out: CrewExplainer(matcher)."
        )
    columns = {key: inputs[key] for key in _KEYS if key in inputs}
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def parse(item: Any, tokenizer: Any) -> Text:
    """A string, which may join two records; or two strings, in a sequence or a mapping."""
    if isinstance(item, Mapping) and "text" in item:
        strings = [item[key] for key in _KEYS if item.get(key) is not None]
    else:
        is_several = isinstance(item, Iterable) and not isinstance(item, str | Mapping)
        strings = list(item) if is_several else [item]
    if len(strings) not in (1, 2) or not all(isinstance(string, str) for string in strings):
        raise TypeError(
            'Each input must be a string, or two as in {"text": left, "text_pair": right}. One '
            f"was {item!r:.60}. For records, leave the tokenizer out: CrewExplainer(matcher)."
        )
    strings = list(map(str, strings))
    if len(strings) == 2:
        sides = [[(0, len(string))] for string in strings]
    else:
        spans = _segments(strings[0], tokenizer)
        half = max(1, len(spans) // 2)  # a separator may follow each attribute
        sides = [spans[:half], spans[half:]]
    slots = [
        Slot(side, name, at % len(strings), *span)
        for at, (side, spans) in enumerate(zip(SIDES, sides, strict=True))
        for name, span in _values(strings[at % len(strings)], spans).items()
    ]
    return Text(tuple(strings), tuple(slots), isinstance(item, Mapping) and len(strings) == 2)


def _segments(string: str, tokenizer: Any) -> list[Span]:
    """The stretches between the separators, after any token that opens the text."""
    own = [getattr(tokenizer, name, None) for name in ("sep_token", "eos_token")]
    separator = "|".join(map(re.escape, [*filter(None, own), *_USUAL_SEPARATORS]))
    openers = filter(None, [getattr(tokenizer, name, None) for name in ("cls_token", "bos_token")])
    start = next((len(opener) for opener in openers if string.startswith(opener)), 0)
    cuts = [match.span() for match in re.compile(separator).finditer(string, start)]
    spans = [(a, b) for (_, a), (b, _) in pairwise([(0, start), *cuts, (len(string), 0)])]
    filled = [(a, b) for a, b in spans if string[a:b].strip()]
    if len(filled) == 2 or (len(filled) > 2 and len(spans) % 2):
        return filled  # the blanks come from doubled and closing separators
    if len(filled) < 2 and len(spans) > 2:
        return [spans[0], *filled] if filled and filled != spans[:1] else [spans[0], spans[-1]]
    return spans


def _values(string: str, segments: list[Span]) -> dict[str, Span]:
    """One record's attributes, from Ditto's markers or else from its segments."""
    values: dict[str, Span] = {}
    for number, (start, end) in enumerate(segments, 1):
        markers = list(_DITTO_MARKER.finditer(string[start:end]))
        found = [(TEXT_ATTRIBUTE if len(segments) == 1 else f"field {number}", start, end)]
        if markers and not string[start : start + markers[0].start()].strip():
            ends = [*(start + marker.start() for marker in markers[1:]), end]
            found = [(m[1], start + m.end(), to) for m, to in zip(markers, ends, strict=True)]
        for name, first, last in found:
            text = string[first:last]
            first += len(text) - len(text.lstrip()) if text.strip() else 0
            name = f"{name} {len(values) + 1}" if name in values else name
            values[name] = (first, first + len(text.strip()))
    return values


def _plain(record: dict[str, str]) -> Record:
    return record.get(TEXT_ATTRIBUTE, "") if set(record) <= {TEXT_ATTRIBUTE} else record
