"""Shape an explanation for drawing: ranked groups, and each value cut into marked runs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, groupby

import regex

from crew_widgets.core.explanation import Cluster, Explanation
from crew_widgets.core.pair import SIDES
from crew_widgets.core.values import Value

SCALE_FLOOR = 0.1  # a full bar is never less than this, so that noise does not look strong
NEGLIGIBLE = 0.0005  # shows as 0.000


@dataclass(frozen=True)
class Run:
    """Neighbouring words of one group, with the whitespace before them."""

    gap: str
    text: str
    group: int
    seen: bool
    edited: bool


@dataclass(frozen=True)
class Cell:
    index: int
    value: Value
    runs: list[Run]
    flipped: str | None  # its text in the counterfactual, where that differs


@dataclass(frozen=True)
class Level:
    """The pair seen as clusters, as single words or as attributes."""

    name: str
    groups: Sequence[Cluster]
    rows: dict[str, list[Cell | None]]
    scale: float


def verdict(e: Explanation, score: float) -> str:
    return "" if e.threshold is None else "MATCH" if score >= e.threshold else "NON-MATCH"


def outcome(e: Explanation, score: float) -> str:
    return ": ".join(filter(None, [f"{score:.3f}", verdict(e, score)]))


def signed(weight: float) -> str:
    return "0.000" if abs(weight) < NEGLIGIBLE else f"{weight:+.3f}".replace("-", "−")


def direction(weight: float) -> str:
    return "none" if abs(weight) < NEGLIGIBLE else "for" if weight > 0 else "against"


def shorten(text: str, width: int) -> str:
    """At most about `width` characters on one line, cut between graphemes."""
    text = " ".join(text.split())
    if len(text) <= width:
        return text
    return "".join(regex.findall(r"\X", text[: 8 * width])[: width - 1]).rstrip() + "…"


def strongest_evidence(e: Explanation) -> Cluster | None:
    """The cluster that most supports the verdict; failing that, the strongest one."""
    felt = [cluster for cluster in e.clusters if abs(cluster.weight) >= NEGLIGIBLE]
    supporting = [c for c in felt if e.is_match is None or (c.weight > 0) == e.is_match]
    return next(iter(supporting or felt), None)


def scale_of(groups: Sequence[Cluster]) -> float:
    return max([SCALE_FLOOR, *(abs(x) for g in groups for x in (g.weight, *(g.interval or ())))])


def cluster_level(e: Explanation) -> Level:
    return _level(e, "clusters", e.clusters)


def word_level(e: Explanation) -> Level:
    groups = [Cluster((word,), (index,), word.impact) for index, word in enumerate(e.words)]
    return _level(e, "words", sorted(groups, key=lambda group: -abs(group.weight)))


def attribute_level(e: Explanation) -> Level:
    members = defaultdict(list)
    for index, word in enumerate(e.words):
        members[e.values[word.value].column].append(index)
    weights = e.attribute_weights()
    groups = [
        Cluster(tuple(e.words[index] for index in indices), tuple(indices), weights[column])
        for column, indices in members.items()
    ]
    return _level(e, "attributes", sorted(groups, key=lambda group: -abs(group.weight)))


def waterfall(e: Explanation) -> tuple[list[float], list[float]]:
    """The running total from the base score on, and each total's place from 0 to 1."""
    totals = list(accumulate((cluster.weight for cluster in e.clusters), initial=e.base_score))
    low, high = min(0.0, *totals), max(1.0, *totals)
    return totals, [(total - low) / (high - low) for total in totals]


def _level(e: Explanation, name: str, groups: Sequence[Cluster]) -> Level:
    group_of = {index: rank for rank, group in enumerate(groups) for index in group.indices}
    flip = e.counterfactual
    removed = {index for edit in flip.edits for index in edit.removed} if flip else set()
    runs: list[list[Run]] = [[] for _ in e.values]
    ends = [0] * len(e.values)
    for (at, *marks), indices in groupby(
        range(len(e.words)),
        key=lambda i: (e.words[i].value, group_of[i], e.words[i].seen, i in removed),
    ):
        words = [e.words[index] for index in indices]
        text, start, end = e.values[at].text, words[0].start, words[-1].start + len(words[-1].text)
        group, seen, edited = marks
        runs[at].append(
            Run(text[ends[at] : start], text[start:end], group, bool(seen), bool(edited))
        )
        ends[at] = end

    rows: dict[str, list[Cell | None]] = {}
    for at, value in enumerate(e.values):
        flipped = flip.values[at].text if flip and flip.values[at].text != value.text else None
        cells = rows.setdefault(value.column, [None, None])
        cells[SIDES.index(value.side)] = Cell(at, value, runs[at], flipped)
    return Level(name, groups, rows, scale_of(groups))
