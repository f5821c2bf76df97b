"""Recover whole words, sides and attributes from one row of token ids."""

import re
from collections.abc import Sequence
from itertools import accumulate, groupby, pairwise
from typing import Any

from crew_widgets.core.pair import TEXT_ATTRIBUTE
from crew_widgets.core.words import word_spans
from crew_widgets.integrations.units import Unit

_LONGEST_ATTRIBUTE_NAME = 12  # in words, with punctuation counting as words
_BYTE_LEVEL_WHITESPACE = "ĠĊĉč"


class WordReader:
    def __init__(self, tokenizer: Any) -> None:
        if not hasattr(tokenizer, "convert_ids_to_tokens"):
            raise TypeError("tokenizer= must be the Hugging Face tokenizer that made the ids.")
        self.tokenizer = tokenizer
        self.special = set(tokenizer.all_special_ids) - {tokenizer.unk_token_id}
        self.added = set(tokenizer.get_added_vocab().values()) - {tokenizer.unk_token_id}
        self.separators = {tokenizer.sep_token_id, tokenizer.eos_token_id}
        # BPE and SentencePiece mark where a word starts; WordPiece marks where one goes on.
        second = "".join(tokenizer.tokenize("a a")[1:])
        self.space_marks = _BYTE_LEVEL_WHITESPACE if "Ġ" in second else "▁" if "▁" in second else ""

    def read(self, ids: list[int], attributes: Sequence[Any] | None) -> list[Unit]:
        """The words among the ids. Special, padding and marker tokens belong to none."""
        tokens = self.tokenizer.convert_ids_to_tokens(ids)
        if None in tokens:
            raise ValueError("Some ids are not in the tokenizer. Pass the one that made them.")
        runs = groupby(range(len(ids)), key=lambda at: ids[at] in self.separators)
        segments = [self._pieces(list(run), ids, tokens) for is_gap, run in runs if not is_gap]
        segments = segments[
            : max((at + 1 for at, found in enumerate(segments) if found), default=0)
        ]
        if ids[0] in self.separators and len(ids) > 1 and ids[1] not in self.separators:
            segments = [found for found in segments if found]  # it opens the text, as GPT-2's does
        words = []
        for number, pieces in enumerate(segments):
            # With a separator after each attribute, the first half of them is the left record.
            half = max(1, len(segments) // 2)
            pieces = _without_markers(pieces)
            for piece in pieces:
                piece.side = "left" if number < half else "right"
                if attributes is not None:
                    piece.attribute = attributes[(piece.positions or [piece.after])[0]]
                elif len(segments) > 2 and piece.attribute == TEXT_ATTRIBUTE:
                    piece.attribute = f"field {number % half + 1}"
            pieces = [
                p for p in pieces if not p.positions or ids[p.positions[0]] not in self.special
            ]
            pieces = [piece for piece in pieces if piece.attribute is not None]
            words += pieces if self.space_marks else _rejoined(pieces)
        return words

    def encode(self, text: str, is_spaced: bool) -> list[int]:
        """The ids of a value, after a space or not. Only byte-level tokens tell the two apart."""
        space = " " if is_spaced and text and self.space_marks == _BYTE_LEVEL_WHITESPACE else ""
        return self.tokenizer(space + text, add_special_tokens=False)["input_ids"]

    def starts_with_space(self, token: int) -> bool:
        return self.tokenizer.convert_ids_to_tokens(token)[0] in self.space_marks

    def _pieces(self, positions: list[int], ids: list[int], tokens: list[str]) -> list[Unit]:
        groups: list[list[int]] = []
        closed = True
        for at in positions:
            token = tokens[at]
            alone = ids[at] in self.special or (ids[at] in self.added and _marker(token) != "")
            if self.space_marks:
                starts = token[0] in self.space_marks
                ends = token[-1] in self.space_marks[1:]
            else:
                starts, ends = not token.startswith("##"), False
            if starts or closed or alone:
                groups.append([])
            closed = alone or ends
            if _marker(token) or ids[at] not in self.special:
                groups[-1].append(at)
        return [unit for group in groups if group for unit in self._cut(group, tokens)]

    def _cut(self, group: list[int], tokens: list[str]) -> list[Unit]:
        """Tokens between two spaces as one word, or as several in a script without spaces."""

        def decoded(count: int) -> str:
            return self.tokenizer.convert_tokens_to_string(
                [tokens[at] for at in group[:count]]
            ).strip()

        text = decoded(len(group))
        ends = {end for _, end in word_spans(text)}
        cuts = [(0, 0)]
        for count in range(1, len(group)) if len(ends) > 1 else ():
            if text.startswith(start := decoded(count)) and len(start) in ends - {len(text)}:
                cuts.append((count, len(start)))
        return [
            Unit(text[begin:end], group[first:last], spaced=not first)
            for (first, begin), (last, end) in pairwise([*cuts, (len(group), len(text))])
            if end > begin
        ]


def _marker(text: str) -> str:
    bare = text.strip("[]<> ").upper()
    return bare if bare in ("COL", "VAL") else ""


def _without_markers(pieces: list[Unit]) -> list[Unit]:
    """The values of a record in Ditto's form, each with its attribute; other text unchanged."""
    markers = [_marker(piece.text) for piece in pieces]
    if markers[:1] != ["COL"] or "VAL" not in markers:
        return pieces
    values, attribute, at = [], TEXT_ATTRIBUTE, 0
    while at < len(pieces):
        ahead = markers[at + 1 : at + 2 + _LONGEST_ATTRIBUTE_NAME]
        closing = next(filter(None, ahead), "")
        is_cut_off = not closing and len(ahead) < 3 and pieces[at].text == pieces[0].text
        if markers[at] == "COL" and is_cut_off:
            break
        if markers[at] == "COL" and closing == "VAL" and pieces[at].text == pieces[0].text:
            name = pieces[at + 1 : at + 1 + ahead.index("VAL")]
            attribute = " ".join(piece.text for piece in name).replace(" _ ", "_")
            at += len(name) + 2
            if at == len(pieces) or markers[at] == "COL":
                values.append(Unit("", attribute=attribute, after=pieces[at - 1].positions[-1]))
        else:
            pieces[at].attribute = attribute
            values.append(pieces[at])
            at += 1
    return values


def _rejoined(pieces: list[Unit]) -> list[Unit]:
    """WordPiece cuts at all punctuation and forgets the spaces. Join what is usually one word."""
    text = " ".join(piece.text for piece in pieces)
    closed_gaps = re.finditer(
        r"(?<=\w) (?=[-/_'’@] \w)|(?<=\w [-/_'’@]) (?=\w)|(?<=\d [.,:]) (?=\d)"
        r"|(?<=[$€£#(\[]) (?=\w)|(?<=[\w)\]]) (?=[.,:;!?%)\]](?: |$))",
        text,
    )
    joined = {gap.end() for gap in closed_gaps}
    starts = accumulate((len(piece.text) + 1 for piece in pieces), initial=0)
    words: list[Unit] = []
    for piece, start in zip(pieces, starts, strict=False):
        follows = words and [at + 1 for at in words[-1].positions[-1:]] == piece.positions[:1]
        if start in joined and follows and words[-1].attribute == piece.attribute:
            words[-1].text += piece.text
            words[-1].positions += piece.positions
        else:
            words.append(piece)
    return words
