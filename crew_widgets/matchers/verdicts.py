"""Read a verdict from what a language model says. What is in doubt is left unread."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from crew_widgets.core.labels import meaning

_NAMES = "answer|verdict|decision|conclusion|result|label|prediction"
_CHANCES = re.compile(r"(match|same)?(probability|prob|score)")
_THOUGHT = re.compile(r"^.*</think(ing)?>|<think(ing)?>.*$", re.DOTALL)
_DRESS = re.compile(r"```\w*|</?answer>|[*`#]+|(?<!\w)_+|_+(?!\w)")
_FIELD = re.compile(r"""["']([\w -]+)["']\s*:\s*(?:["']([^"']*)["']|([\w.]+)\s*[,}])""")

_WORD = r"(?:yes|no|true|false|(?:no|non|not|not a)[ -]match|match|same|different|duplicates?)"
_SENTENCE = (
    r"(?:they|these|those|it|this|both|the)(?: two)?(?: (?:record|product|entit|item)\w*)?"
    r"(?: are|'re| is|'s| do)?(?P<negated> not|n't)?(?: refer to| describe)?(?: the| a)? "
    r"(?P<predicate>same|match|different|duplicates?)(?: real-world)?"
    r"(?: (?:entit|product|person|people|thing|item|record)\w*)?"
)
# "No, ...", "No because ..." and "No they ..." end a verdict. "No idea" does not.
_END = r"""["'\])]*(?=\s*(?:[.,;!(\n–—]|$)|\s-|\s(?:because|since)\b)"""
_END_OF_YES_OR_NO = r"(?:(?<=yes)|(?<=no))(?=:|\s(?:as|they|these|the|it|both)\b)"
_VERDICT = rf"""["'\[(]*(?:(?P<word>{_WORD})(?:{_END}|{_END_OF_YES_OR_NO})|{_SENTENCE}{_END})"""
_OPENING = re.compile(rf"[^\w\"'\[(]*{_VERDICT}")
_ANNOUNCED = re.compile(
    rf"(?:\b(?:{_NAMES})(?: is:?|\s*[:=])|^(?:is[ _])?(?:match|same(?:[ _]entity)?) ?[:?=])\s*{_VERDICT}",
    re.MULTILINE,
)
_CLOSING = re.compile(rf"(?:\n|[.!] )\s*(?:(?:so|therefore|thus),? )?{_VERDICT}[.!]?$")
_DOUBT = re.compile(
    r"[^.!\n]*\b(?:(?:cannot|can't|unable to|impossible to) (?:tell|say|determine|decide|answer|"
    r"help|know)|not sure|don't know|not enough|insufficient|unclear|maybe|(?:or|and) (?:yes|no)\W*$)"
)


def without_thoughts(text: str) -> str:
    return _THOUGHT.sub("", text).strip()


def verdict(answer: object, *, cut: bool = False) -> float | None:
    """1 for a match, 0 for a non-match, a probability as given, and None if it says none of these.

    An answer that was `cut` short counts only if it opens with a verdict that is whole.
    """
    if isinstance(answer, Mapping):
        return _of_fields(answer)
    text = without_thoughts(str(answer)).lower().replace("’", "'")
    if not cut and (bare := _of_value(text)) is not None:
        return bare
    if (found := _of_json(text)) is not None:
        return found
    text = _DRESS.sub("", text).strip()
    if cut:
        text += "…"  # "No" may be the start of "Not sure"
        found_at_start = _OPENING.match(text) or _ANNOUNCED.match(text)
        return None if _DOUBT.match(text) else _of_match(found_at_start)
    if announced := list(_ANNOUNCED.finditer(text)):
        return _of_match(announced[-1])
    if _DOUBT.match(text) or text.startswith("{"):
        return None
    # A verdict at the end counts alone; beside another at the start, only where they agree.
    ends = {_of_match(_OPENING.match(text)), _of_match(_CLOSING.search(text))} - {None}
    return ends.pop() if len(ends) == 1 else None


def _of_match(found: re.Match[str] | None) -> float | None:
    if found is None or (said := meaning(found["word"] or found["predicate"])) is None:
        return None
    return float(said != bool(found["negated"]))


def _of_value(value: Any) -> float | None:
    with suppress(TypeError, ValueError):
        return float(value)
    said = meaning(value)
    return None if said is None else float(said)


def _of_json(text: str) -> float | None:
    if (start := text.find("{")) < 0:
        return None
    try:
        return _of_fields(json.JSONDecoder().raw_decode(text, start)[0])
    except ValueError:  # cut short, or in Python's spelling: read the fields before any nested one
        flat = text[start + 1 :].partition("{")[0]
        return _of_fields({name: quoted or bare for name, quoted, bare in _FIELD.findall(flat)})


def _of_fields(fields: Mapping[Any, Any]) -> float | None:
    if set(fields) == {"label", "score"}:  # a pipeline's output, which only its model can explain
        return None
    verdicts, chances = set(), set()
    for key, value in fields.items():
        name = re.sub(r"[\W_]+", "", str(key).lower())
        asks = meaning(name) if len(name) > 3 else None  # "is_match" is 1, and "different" is 0
        if _CHANCES.fullmatch(name):
            chances.add(_of_value(value))
        elif asks is not None or re.fullmatch(rf"(final|match)?({_NAMES})", name):
            said = verdict(value)
            verdicts.add(1 - said if asks == 0 and said is not None else said)
    found = verdicts or chances
    return found.pop() if len(found) == 1 else None
