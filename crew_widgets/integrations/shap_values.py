"""Explanations as the arrays of a `shap.Explanation`, and the way back from those."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
import shap

from crew_widgets._utils.arrays import Floats, Ints
from crew_widgets.core.explanation import Explanation
from crew_widgets.core.pair import TEXT_ATTRIBUTE
from crew_widgets.core.values import Word
from crew_widgets.integrations.text_outputs import Weighed
from crew_widgets.integrations.texts import Text
from crew_widgets.views.layout import shorten


class Features(NamedTuple):
    """The features of one row, as plots are to write them."""

    names: list[str]
    data: list[Any]  # what the text plot writes
    shares: Floats  # of each cluster's weight: a row for each feature
    places: list[str]  # what the bar plot and the waterfall write before a name


def clusters(e: Explanation) -> Features:
    places = [dict.fromkeys(e.values[w.value].column for w in c.words) for c in e.clusters]
    return Features(
        [_for_plots(shorten(cluster.label, 48)) for cluster in e.clusters],
        [_for_html(f"[{cluster.label}] ") for cluster in e.clusters],
        np.eye(len(e.clusters)),
        [_for_plots(shorten(", ".join(place), 24), 1) for place in places],
    )


def words(e: Explanation) -> Features:
    written = []
    for word, after in zip(e.words, [*e.words[1:], None], strict=False):
        if after and after.value == word.value:
            gap = e.values[word.value].text[word.start + len(word.text) : after.start]
        else:
            gap = " " if not after else " | " if after.side == word.side else " ‖ "
        written.append(_for_html(word.text + gap))
    places = list(map(_place, e.words))
    return Features([_for_plots(word.text) for word in e.words], written, _word_shares(e), places)


def attributes(e: Explanation, columns: list[str]) -> Features:
    """A cluster that spans several attributes is split as `attribute_weights` splits it."""
    shares = np.zeros((len(columns), len(e.clusters)))
    for rank, cluster in enumerate(e.clusters):
        for word, share in zip(cluster.words, cluster.shares, strict=True):
            shares[columns.index(e.values[word.value].column), rank] += share
    overlaps = [_overlap(e, column) for column in columns]
    return Features(list(map(_for_plots, columns)), overlaps, shares, [])


def tokens(e: Explanation, text: Text, masker: shap.maskers.Text) -> Features:
    """The tokens that SHAP's own explainers give. Those of one word share its weight."""
    separator = _separator(masker.tokenizer)
    string = separator.join(text.strings)
    pieces = [str(piece) for piece in masker.data_transform(string)[0]] or [""]
    starts, ends = _token_spans(string, pieces, masker.tokenizer)
    holds = np.zeros((len(pieces), len(e.words)))
    for at, word in enumerate(e.words):
        slot = text.slots[word.value]
        start = slot.string * (len(text.strings[0]) + len(separator)) + slot.start + word.start
        own = (starts < start + len(word.text)) & (ends > start)
        # A tokenizer may skip a word, such as "&", which SHAP then shows with the token before.
        before = np.flatnonzero((starts < ends) & (starts <= start))
        holds[own if own.any() else before[-1:] if len(before) else 0, at] = 1
    special = getattr(masker.tokenizer, "sep_token", None)
    return Features(
        [p.strip() if p.strip() == special else _for_plots(p.strip()) for p in pieces],
        [p if p.strip() == special else _for_html(p) for p in pieces],
        holds / holds.sum(axis=0) @ _word_shares(e),
        [_place(e.words[row.argmax()]) if row.any() else "marker" for row in holds],
    )


def shap_explanation(
    rows: Sequence[Weighed],
    features: Sequence[Features],
    output_names: list[str] | None,
    *,
    is_table: bool,
) -> shap.Explanation:
    """In every row and for every output, the base value and the values add up to the output."""
    features = [
        found if found.names else Features(["no words"], [""], np.zeros((1, 0)), ["pair"])
        for found in features
    ]
    values = [found.shares @ row.weights for row, found in zip(rows, features, strict=True)]
    names = [
        [_Name.of(name, row.explanation) for name in found.names]
        for row, found in zip(rows, features, strict=True)
    ]
    return shap.Explanation(
        values=_ragged(values),
        base_values=np.array(
            [r.outputs - v.sum(axis=0) for r, v in zip(rows, values, strict=True)]
        ),
        data=_ragged([np.array(found.data, float if is_table else object) for found in features]),
        # As lists, which the force plot leaves out: it would write them after the names.
        display_data=None if is_table else [found.places for found in features],
        feature_names=features[0].names if is_table else names,
        output_names=output_names,
    )


def explanations_in(values: shap.Explanation) -> list[Explanation]:
    names = values.feature_names
    is_batch = isinstance(names, list) and all(isinstance(row, list) for row in names)
    rows = names if is_batch else [names]
    firsts: list[Any] = [row[0] if isinstance(row, list) and row else None for row in rows]
    steps = [step if isinstance(step, dict) else vars(step) for step in values.op_history]
    is_sliced = all(step["name"] == "__getitem__" for step in steps)
    if not is_sliced or not all(isinstance(name, _Name) for name in firsts):
        raise ValueError(
            "These values hold no explanation: they were averaged or pickled, or have "
            'level="attributes". Pass values[row] at another level, or the inputs themselves.'
        )
    return [name.explanation for name in firsts]


class _Name(str):
    """A feature's name, which carries its row's explanation: slicing keeps nothing else of ours."""

    explanation: Explanation

    @classmethod
    def of(cls, text: str, explanation: Explanation) -> _Name:
        name = cls(text)
        name.explanation = explanation
        return name

    def __reduce__(self) -> tuple[Any, ...]:
        return str, (str(self),)


def _place(word: Word) -> str:
    is_plain = word.attribute == TEXT_ATTRIBUTE
    return word.side if is_plain else _for_plots(f"{word.side}.{word.attribute}", 1)


def _word_shares(e: Explanation) -> Floats:
    members = np.eye(len(e.clusters))[e.labels]
    return members / members.sum(axis=0)


def _overlap(e: Explanation, column: str) -> float:
    """The share of an attribute's words that both records have; beeswarm colours by it."""
    found = [word for word in e.words if e.values[word.value].column == column]
    left, right = ({w.text.casefold() for w in found if w.side == s} for s in ("left", "right"))
    return len(left & right) / len(left | right) if found else np.nan


def _separator(tokenizer: Any) -> str:
    """What to write between two texts, so that they have the tokens of the encoded pair."""
    if not getattr(tokenizer, "sep_token", None):
        return " ‖ "
    extra = tokenizer.num_special_tokens_to_add(pair=True) - tokenizer.num_special_tokens_to_add()
    return tokenizer.sep_token * max(extra, 1)


def _token_spans(string: str, pieces: list[str], tokenizer: Any) -> tuple[Ints, Ints]:
    try:
        spans = [
            s or (0, 0) for s in tokenizer(string, return_offsets_mapping=True)["offset_mapping"]
        ]
    except NotImplementedError, TypeError:  # a tokenizer in plain Python keeps no offsets
        bare = [piece.strip().lstrip("Ġ▁") for piece in pieces]
        folded = [[letter.lower() for letter in text] for text in ("".join(bare), string)]
        blocks = SequenceMatcher(None, folded[0], folded[1], autojunk=False).get_matching_blocks()
        place = {a + step: b + step for a, b, size in blocks for step in range(size)}
        found = [
            [place[at] for at in range(end - len(piece), end) if at in place]
            for piece, end in zip(bare, accumulate(map(len, bare)), strict=True)
        ]
        spans = [(places[0], places[-1] + 1) if places else (0, 0) for places in found]
    starts, ends = np.array(spans or [(0, 0)]).T
    return starts, ends


def _ragged(rows: list[np.ndarray]) -> np.ndarray:
    if len({len(row) for row in rows}) == 1:
        return np.array(rows)
    table = np.empty(len(rows), dtype=object)
    table[:] = rows
    return table


def _for_html(text: str) -> str:
    """SHAP writes text into HTML and scripts unescaped. A zero-width space keeps it text."""
    return re.sub(r"<(?=[/!a-zA-Z])|&(?=#|\w+;)|(?<= )#(?=#)", "\\g<0>\u200b", text)


def _for_plots(text: str, dollars: int = 2) -> str:
    """matplotlib reads what stands between two dollar signs as a formula."""
    return _for_html(text.replace("$", r"\$") if text.count("$") >= dollars else text)
