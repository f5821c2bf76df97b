"""One value, cut into words: a tree of its containers, with the words in the leaves.

A container is shown as one line: `Leeds | York`, or `city: Leeds | phones: [555 | 777]`.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress, pairwise
from typing import Any

import numpy as np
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
from crew_widgets.core.splitting import Span
from crew_widgets.core.words import check_word_count, text_of

SEPARATOR = " | "
_NEEDS_QUOTES = regex.compile(r"[|\[\]“]")

# The spans of the words in a text, which starts at the given place in its value's line.
Cut = Callable[[str, int], Sequence[Span]]


@dataclass(frozen=True, eq=False)
class _Words:
    """A value, and where its words stand in its text. `first` counts the words before it."""

    value: Any
    text: str
    spans: tuple[Span, ...]
    first: int

    @property
    def indices(self) -> range:
        return range(self.first, self.first + len(self.spans))

    @cached_property
    def gaps(self) -> list[str]:
        return [self.text[end:start] for (_, end), (start, _) in pairwise(self.spans)]


class Leaf(_Words):
    """A text, or one word of another type."""

    @cached_property
    def words(self) -> list[str]:
        return [self.text[start:end] for start, end in self.spans]

    @cached_property
    def margins(self) -> tuple[str, str]:
        """Punctuation before the first word and after the last, which a user's split may leave."""
        return self.text[: self.spans[0][0]].lstrip(), self.text[self.spans[-1][1] :].rstrip()

    @cached_property
    def _is_plain(self) -> bool:
        return all(gap == " " for gap in self.gaps) and not (self.spans and any(self.margins))

    def join(self, keep: Sequence[bool]) -> str:
        """The kept words, with what was written between them. `keep` covers the whole value."""
        own = keep[self.first : self.first + len(self.spans)]
        if self._is_plain:
            return " ".join(compress(self.words, own))
        kept = list(compress(range(len(own)), own))
        parts = [self.margins[0] * own[0], *(self.words[index] for index in kept[:1])]
        for before, index in pairwise(kept):
            gaps = self.gaps[before:index]
            parts += [gaps[0] if len(gaps) == 1 else max(gaps, key=_width), self.words[index]]
        return "".join([*parts, self.margins[1] * own[-1]])

    def without(self, keep: Sequence[bool], missing: Any) -> Any:
        """The value with only the kept words."""
        own = keep[self.first : self.first + len(self.spans)]
        if all(own):
            return private(self.value)
        return self.join(keep) if any(own) else emptied(self.value, missing)

    def leaves(self) -> Iterator[Leaf]:
        yield self


def _width(gap: str) -> tuple[bool, bool]:
    return gap != gap.strip(), bool(gap)  # a space parts words more than a hyphen does


@dataclass(frozen=True, eq=False)
class Branch(_Words):
    """A container, and each item's part under its key or position."""

    parts: dict[Any, Part]

    @cached_property
    def words(self) -> list[str]:
        return [word for leaf in self.leaves() for word in leaf.words]

    @cached_property
    def has_places(self) -> bool:
        return has_places(self.value)

    @cached_property
    def _plain_items(self) -> Items | None:
        """Its items, where each is one word of text: the common case, and a fast one."""
        is_plain = all(type(p.value) is str and len(p.spans) == 1 for p in self.parts.values())
        return items_of(self.value) if is_plain and not self.has_places else None

    def join(self, keep: Sequence[bool]) -> str:
        return ", ".join(filter(None, (part.join(keep) for part in self.parts.values())))

    def without(self, keep: Sequence[bool], missing: Any) -> Any:
        """An item that loses all its words goes, unless it has a place to keep."""
        if self._plain_items:
            return rebuilt(self.value, list(compress(self._plain_items, marks(self, keep))))
        items = [
            (key, part.without(keep, missing))
            for key, part in self.parts.items()
            if self.has_places or not part.spans or True in marks(part, keep)
        ]
        return rebuilt(self.value, items)

    def leaves(self) -> Iterator[Leaf]:
        for part in self.parts.values():
            yield from part.leaves()


Part = Leaf | Branch


def marks(part: Part, mask: Sequence[bool]) -> Sequence[bool]:
    """A part's stretch of a mask over its whole value."""
    return mask[part.first : part.first + len(part.spans)]


def emptied(value: Any, missing: Any) -> Any:
    """A value without any words. A container keeps its type, and a dict its keys."""
    if is_container(value):
        items = items_of(value) if has_places(value) else []
        return rebuilt(value, [(key, emptied(item, missing)) for key, item in items])
    if isinstance(value, str) or not isinstance(missing, str) or missing:
        return missing
    return math.nan if isinstance(value, float | np.floating) else None


def part_of(value: Any, cut: Cut, first: int = 0, start: int = 0) -> Part:
    if not is_container(value):
        text = text_of(value)
        whole = [(0, len(text))] if text else []
        return Leaf(
            value, text, tuple(cut(text, start) if isinstance(value, str) else whole), first
        )
    parts: dict[Any, Part] = {}
    spans: list[Span] = []
    line: list[str] = []
    at, keyed = 0, has_keys(value)
    for key, item in items_of(value):
        opening, closing = _brackets(item)
        opening = SEPARATOR * bool(parts) + f"{key}: " * keyed + opening
        at += len(opening)
        part = parts[key] = part_of(item, cut, first + len(spans), start + at)
        spans += [(at + a, at + b) for a, b in part.spans]
        check_word_count(first + len(spans))
        line += [opening, part.text, closing]
        at += len(part.text) + len(closing)
    return Branch(value, "".join(line), tuple(spans), first, parts)


def _brackets(item: Any) -> tuple[str, str]:
    if is_container(item):
        return "[", "]"
    return ("“", "”") if _NEEDS_QUOTES.search(text_of(item)) else ("", "")


def shown(value: Any) -> str:
    """A value as views show it, and as `Pair.typed` reads it back."""
    return part_of(value, lambda *_: ()).text if is_container(value) else text_of(value)
