"""Shape an explanation for drawing: which clusters stand out, and how large each is drawn."""

import math
from collections.abc import Sequence
from itertools import accumulate

import regex

from crew_widgets.core.explanation import Cluster, Explanation

SCALE_FLOOR = 0.1  # a full bar is never less than this, so that noise does not look strong
BITS_FLOOR = 2.0
NEGLIGIBLE = 0.0005  # shows as 0.000
_MOST_MARKED = 7
_LISTED_WORDS = 40
_LEAST_SHARE = 0.05  # of a full bar: a shorter one is not worth a mark


def signed(number: float, digits: int = 3) -> str:
    if round(number, digits) == 0:
        return f"{0:.{digits}f}"
    return f"{number:+.{digits}f}".replace("-", "−").replace("inf", "∞")


def direction(weight: float) -> str:
    return "none" if abs(weight) < NEGLIGIBLE else "for" if weight > 0 else "against"


def shorten(text: str, width: int) -> str:
    """At most about `width` characters on one line, cut between graphemes."""
    text = " ".join(text.split())
    if len(text) <= width:
        return text
    return "".join(regex.findall(r"\X", text[: 8 * width])[: width - 1]).rstrip() + "…"


def first_words(text: str, width: int) -> str:
    """As `shorten`, but cut between words where there are several."""
    short = shorten(text, width)
    whole, _, _ = short.rpartition(" ")
    return f"{whole}\xa0…" if len(whole) > width / 2 and short != " ".join(text.split()) else short


def effect(e: Explanation, cluster: Cluster) -> float:
    """What a cluster is shown by: its weight, or its bits where the score is saturated."""
    return (cluster.bits or 0.0) if e.saturated else cluster.weight


def effect_text(e: Explanation, cluster: Cluster) -> str:
    return signed(effect(e, cluster), 1 if e.saturated else 3)


def interval(e: Explanation, cluster: Cluster) -> tuple[float, float] | None:
    """The interval around `effect`, if it has one that is wide enough to show."""
    ends = None if e.saturated else cluster.interval
    return ends if ends and ends[1] - ends[0] > 2 * NEGLIGIBLE else None


def scale_of(clusters: Sequence[Cluster]) -> float:
    """The weight that fills a bar."""
    ends = (abs(end) for c in clusters for end in (c.weight, *(c.interval or ())))
    return max([SCALE_FLOOR, *ends])


def bits_scale(bits: Sequence[float | None]) -> float:
    return max([BITS_FLOOR, *(abs(each) for each in bits if each and math.isfinite(each))])


def effect_scale(e: Explanation) -> float:
    return bits_scale([c.bits for c in e.clusters]) if e.saturated else scale_of(e.clusters)


def clear_of_zero(e: Explanation) -> list[int]:
    """The positions of the clusters whose effect is neither tiny nor within its own error."""
    least = _LEAST_SHARE * effect_scale(e)
    return [
        rank
        for rank, cluster in enumerate(e.clusters)
        if abs(effect(e, cluster)) >= least and math.prod(interval(e, cluster) or (1,)) > 0
    ]


def marked(e: Explanation) -> list[int]:
    """The clusters that are shown unfolded."""
    return clear_of_zero(e)[:_MOST_MARKED]


def waterfall(e: Explanation) -> tuple[list[float], list[float]]:
    """The running total from the base score on, and each total's place from 0 to 1."""
    totals = list(accumulate((cluster.weight for cluster in e.clusters), initial=e.base_score))
    low, high = min(0.0, *totals), max(1.0, *totals)
    return totals, [(total - low) / (high - low) for total in totals]


def text_bar(share: float, half: int = 8) -> str:
    """A bar from -1 to 1 in characters of one width, for where there are no styles."""
    bar = "█" * round(half * min(abs(share), 1))
    left, right = (bar, "") if share < 0 else ("", bar)
    return f"{left:\xa0>{half}}│{right:\xa0<{half}}"


def strongest_attributes(e: Explanation) -> list[tuple[str, str, float]]:
    rows = [(name, "", weight) for name, weight in e.attribute_weights().items()]
    return sorted(rows, key=lambda row: -abs(row[-1]))


def strongest_words(e: Explanation) -> list[tuple[str, str, float]]:
    rows = [(word.text, f"{word.side} {word.attribute}", word.impact) for word in e.words]
    return sorted(rows, key=lambda row: -abs(row[-1]))[:_LISTED_WORDS]
