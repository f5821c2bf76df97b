"""The numbers and sentences that every view words alike."""

from dataclasses import dataclass

from crew_widgets.core.explanation import Explanation, Interaction
from crew_widgets.views.layout import effect, marked, shorten

_DIGITS, _SATURATED_DIGITS, _ALL_DIGITS = 3, 6, 20
_SLIGHT_MOVE = 0.02


@dataclass(frozen=True)
class Outcome:
    """A score, as the verdict bar shows it."""

    verdict: str
    score: str
    direction: str
    percent: float

    @classmethod
    def of(cls, e: Explanation, score: float) -> Outcome:
        if e.threshold is None:
            return cls("OUTPUT", score_text(score, None), "none", 0)
        verdict, direction = ("MATCH", "for") if score >= e.threshold else ("NON-MATCH", "against")
        return cls(verdict, score_text(score, e.threshold), direction, round(100 * score, 1))


def score_text(score: float, threshold: float | None) -> str:
    """Three decimals, or as many as keep the score on its side of the threshold and off 0 and 1."""
    if threshold is None:
        return f"{score:.{_DIGITS}f}"
    for digits in range(_DIGITS, _ALL_DIGITS):
        text = f"{score:.{digits}f}"
        if (float(text) >= threshold) != (score >= threshold):
            continue
        if float(text) not in (0, 1) or float(text) == score:
            return text
        if digits >= _SATURATED_DIGITS:
            step = 10.0**-digits
            return f">{1 - step:.{digits}f}" if float(text) else f"<{step:.{digits}f}"
    return repr(score)


def threshold_text(e: Explanation) -> str:
    """Short, unless rounding would put it on the other side of the score on show."""
    assert e.threshold is not None
    text, shown = f"{e.threshold:g}", float(score_text(e.score, e.threshold).lstrip("<>"))
    return text if (shown >= float(text)) == e.is_match else repr(e.threshold)


def without_reasons(e: Explanation) -> str:
    """What leads where there are no reasons: none was found, or none was sought."""
    if not e.words:
        return "There are no words to explain: both records are empty."
    if clusters := [e.clusters[rank] for rank in marked(e)]:
        agreeing = [c for c in clusters if e.is_match is None or (effect(e, c) > 0) == e.is_match]
        cluster = (agreeing or clusters)[0]
        label = shorten(cluster.label, 90)
        if e.threshold is None:
            return f"Strongest effect: “{label}”."
        side = "for" if effect(e, cluster) > 0 else "against"
        return f"Strongest evidence {side} a match: “{label}”."
    moves = [abs(a.score_without - e.score) for a in e.attributes if a.score_without is not None]
    if e.threshold is not None and moves:  # reasons were sought
        is_still = max(moves) < _SLIGHT_MOVE
        return f"No reason found{': nothing that was tried moves the score' * is_still}."
    return "No cluster of words weighs enough to tell from zero."


def lead(e: Explanation) -> list[str]:
    """The answer, a sentence at a time."""
    return [str(reason) for reason in e.reasons] or [without_reasons(e)]


def interaction_text(interaction: Interaction) -> str:
    first, second = interaction.clusters
    return f"Clusters {first + 1} and {second + 1}: {interaction}"
