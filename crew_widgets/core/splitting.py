"""A user's own way to cut a text into words: `Crew(split=...)`."""

import re
from collections.abc import Callable, Iterable, Iterator

import regex

from crew_widgets.core.words import check_word_count, word_spans

Span = tuple[int, int]
Split = Callable[[str], Iterable[str]] | str | None

_FUNCTION = "<function "
_INLINE_FLAGS = {"i": re.IGNORECASE, "m": re.MULTILINE, "s": re.DOTALL, "x": re.VERBOSE}
_LETTERS = regex.compile(r"[\p{L}\p{N}]")
_WORDS_OF_A_PROBE = "some Sample TEXT 123"


class _Function:
    """Saved settings hold a function's name, which must not pass for a pattern."""

    def __init__(self, function: Callable[[str], Iterable[str]]) -> None:
        self.function = function
        name = getattr(function, "__qualname__", type(function).__qualname__)
        self.__qualname__ = f"{_FUNCTION}{name}>"

    def __call__(self, text: str) -> Iterable[str]:
        return self.function(text)


def checked_split(split: object) -> Split:
    """The option as None, a function, or the text of a pattern."""
    if split is None or isinstance(split, _Function):
        return split
    if callable(split):
        return _Function(split)
    if isinstance(split, re.Pattern | regex.Pattern):
        flags = "".join(name for name, flag in _INLINE_FLAGS.items() if split.flags & flag)
        split = f"(?{flags}){split.pattern}" if flags else split.pattern
    if not isinstance(split, str):
        raise TypeError(
            "split must be a function from a text to its words, or a regular expression for what "
            f"stands between words, not a {type(split).__name__}."
        )
    if split.startswith(_FUNCTION):
        raise ValueError(f"Saved settings hold only the name of {split}. Pass it again as split=.")
    try:
        rest = regex.sub(split, "", _WORDS_OF_A_PROBE)
    except regex.error as error:
        raise ValueError(f"split={split!r} is not a regular expression: {error}.") from error
    if "some" not in rest:
        raise ValueError(
            f"split={split!r} matches words, and a pattern must match what stands between them. "
            f"To name the words, pass split=re.compile({split!r}).findall."
        )
    return split


def spans_of(text: str, split: Split) -> list[Span]:
    """Where the words of a text start and end."""
    if split is None or not text.strip():
        return word_spans(text)
    if isinstance(split, str):
        ends = [0, *(at for match in regex.finditer(split, text) for at in match.span()), len(text)]
        return list(_trimmed(zip(ends[::2], ends[1::2], strict=True), text))
    return list(_completed(_located(_pieces(text, split), text), text))


def _trimmed(spans: Iterable[Span], text: str) -> Iterator[Span]:
    for start, end in spans:
        if word := text[start:end].strip():
            first = text.index(word, start)
            yield first, first + len(word)


def _pieces(text: str, split: Callable[[str], Iterable[str]]) -> list[str]:
    found = split(text)
    pieces = list(found) if isinstance(found, Iterable) and not isinstance(found, str) else [None]
    if not all(isinstance(piece, str) for piece in pieces):
        raise TypeError(
            f"split must return a list of strings. For {text!r:.60} it returned {found!r:.60}."
        )
    words = [piece.strip() for piece in pieces if piece and piece.strip()]
    check_word_count(len(words))
    return words


def _located(pieces: list[str], text: str) -> list[Span]:
    """Each piece's place, found from left to right. Many splitters change the case."""
    folded, spans, end = _folded(text), [], 0
    for piece in pieces:
        wanted = _folded(piece)
        start = later = folded.find(wanted, end)
        if start < 0:
            raise ValueError(
                f"split returned {piece!r:.40}, which does not come next in {text!r:.60}. It must "
                "return parts of the text, in order and without overlap, so that each can be removed."
            )
        # Where the splitter dropped "the", its "he" is a later word and not the end of that one.
        while later > end and folded[later - 1].isalpha() and wanted[0].isalpha():
            later = folded.find(wanted, later + 1)
        start = max(start, later)
        end = start + len(wanted)
        spans.append((start, end))
    return spans


def _folded(text: str) -> str:
    return "".join(letter.upper().lower()[0] for letter in text)  # keeps every position


def _completed(spans: list[Span], text: str) -> Iterator[Span]:
    """The spans, and any letters that they leave out, since the matcher still reads those."""
    done = 0
    for start, end in [*spans, (len(text), len(text))]:
        for first, last in word_spans(text[done:start]):
            if _LETTERS.search(text, done + first, done + last):
                yield done + first, done + last
        if start < end:
            yield start, end
        done = end
