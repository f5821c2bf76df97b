"""Why a matcher decided as it did, in up to three statements that are checked on the model."""

import math
from collections.abc import Sequence

import numpy as np

from crew_widgets._utils.arrays import Floats
from crew_widgets.core.edits import Reason
from crew_widgets.core.scorer import RecordScorer
from crew_widgets.core.subject import Subject
from crew_widgets.edits.cause import Cause
from crew_widgets.edits.focusing import Focus
from crew_widgets.edits.moves import Moves
from crew_widgets.edits.narrowing import together
from crew_widgets.edits.screening import Screening
from crew_widgets.edits.sentences import sentence
from crew_widgets.edits.steps import Change
from crew_widgets.edits.suspects import suspects
from crew_widgets.edits.trials import Trials

MOST_REASONS = 3
_CALLS = 21  # for a typical pair; confirming the scores and checking for noise may add four
_TYPICAL_WORDS, _TYPICAL_ATTRIBUTES = 100, 8
_WORTH_A_MENTION = 0.15  # of the strongest gain


def find_reasons(
    subject: Subject, threshold: float, clusters: Sequence[Sequence[int]], impacts: Floats
) -> tuple[Reason, ...]:
    """Find the attributes that caused the decision, and narrow each to the words that did.

    The clusters and impacts, which index `subject.words`, say which words to try first.
    """
    if not (trials := _trials(subject, threshold)):
        return ()
    support = np.array(impacts, dtype=float) * (1 if trials.is_match else -1)
    for cluster in map(list, filter(len, clusters)):
        support[cluster] += support[cluster].mean()
    found = _screened(trials, support)
    rival = trials.gain(found[1]) if len(found) > 1 else 0.0
    if found and rival >= 0.85 * trials.gain(found[0]) and trials.flips(found[1]):
        rival = 0.0  # either may come first
    searches = [
        Focus(trials, support, change, leads=at == 0, rival=rival * (at == 0)).search()
        for at, change in enumerate(found)
    ]
    causes = together(trials, searches)
    if 0 < len(causes) < MOST_REASONS:
        causes += _in_the_rest(trials, support, found[0], causes[0])
    return _reasons(subject, trials, causes)


def _trials(subject: Subject, threshold: float) -> Trials | None:
    scorer = subject.scorer
    if not isinstance(scorer, RecordScorer):
        return None
    intact = [(scorer.pair.left, scorer.pair.right)]
    if scorer.new_calls(intact) > scorer.budget.left:
        return None
    readings = scorer.read_records(intact)
    if np.isnan(readings.log_odds).any():  # a raw output gives no verdict to explain
        return None
    moves = Moves(scorer.pair, scorer.seen, subject.held)
    sizes = len(subject.words) / _TYPICAL_WORDS, len(moves.columns) / _TYPICAL_ATTRIBUTES
    allowance = _CALLS + sum(math.ceil(4 * math.log2(max(size, 1))) for size in sizes)
    return Trials(moves, scorer, threshold, readings, allowance=allowance, rough=True)


def _screened(trials: Trials, support: Floats) -> list[Change]:
    found = Screening(trials, suspects(trials.moves, trials.is_match, support)).run()
    least = _WORTH_A_MENTION * trials.gain(found[0]) if found else 0
    worthy = [change for change in found if trials.gain(change) >= least or trials.crosses(change)]
    return [change for change in worthy[:MOST_REASONS] if trials.moves_score(change)]


def _in_the_rest(trials: Trials, support: Floats, whole: Change, first: Cause) -> list[Cause]:
    """A further reason among the words of the first one's attribute that it does not name."""
    named = set(first.words(trials.moves))
    rest = frozenset(
        step
        for step in trials.moves.parts(whole)
        if trials.moves.fields[step.field].spans and named.isdisjoint(step.removed + step.copied)
    )
    if len({step.field for step in whole}) > 1 or trials.left < 4:
        return []
    trials.ask([rest])
    if trials.gain(rest) < 2 * _WORTH_A_MENTION * trials.gain(first.change):
        return []
    cause = together(trials, [Focus(trials, support, rest, leads=False).search()])[0]
    return [cause] if trials.gain(cause.change) <= trials.gain(first.change) else []


def _reasons(subject: Subject, trials: Trials, causes: list[Cause]) -> tuple[Reason, ...]:
    moves = trials.moves
    confirmed = trials.confirm([cause.change for cause in causes])
    causes = [cause for cause in causes if cause.change in confirmed]
    said = {cause: sentence(moves, cause, trials.is_match) for cause in causes}

    def rank(cause: Cause) -> tuple[float, int, bool]:
        """Of equally strong reasons, the less obvious one comes first."""
        found = said[cause]
        return round(trials.gain(cause.change), 9), len(found.attributes), found.kind == "blank"

    reasons, named = list[Reason](), set[int]()
    for cause in sorted(causes, key=rank, reverse=True):
        words = [index for index in cause.words(moves) if moves.seen[index]]
        if 2 * len(named.intersection(words)) >= max(len(words), 1):
            continue  # the same cause, reached from its other attribute
        kind, attributes, statement, undoing = said[cause]
        if any(reason.statement == statement for reason in reasons):
            continue  # a repeated word, in its weaker place
        named.update(words)
        flips = trials.crosses(cause.change)
        reason = Reason(
            values=moves.values(cause.change),
            kind=kind,
            attributes=attributes,
            words=tuple(subject.words[index] for index in words),
            score=trials.scores[cause.change],
            is_match=trials.is_match != flips,
            statement=statement,
            undoing=undoing,
            flips=flips,
            bits=trials.bits(cause.change),
            threshold=float(trials.threshold),
        )
        reasons.append(reason)
    return tuple(reasons)
