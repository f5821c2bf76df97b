"""Diagnose a matcher: score the pairs, list the possible causes, try them, word those that stand."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from crew_widgets._utils.arrays import Masks
from crew_widgets._utils.prose import counted
from crew_widgets.batch.diagnosis.candidates import Candidates
from crew_widgets.batch.diagnosis.cells import Cells, Cutter
from crew_widgets.batch.diagnosis.labels import (
    Profile,
    leaks,
    second_opinion,
    shortcuts,
    suspect_labels,
)
from crew_widgets.batch.diagnosis.result import ERROR_NAMES, Diagnosis, Finding
from crew_widgets.batch.diagnosis.search import Search
from crew_widgets.batch.diagnosis.trials import Bench, Trial
from crew_widgets.batch.scoring import BatchScorer
from crew_widgets.core.budget import BudgetError
from crew_widgets.core.labels import meaning, outcome
from crew_widgets.data.frames import PairList
from crew_widgets.method.settings import Settings

_CALLS_PER_PAIR, _LEAST_CALLS = 15, 3000
_SAMPLED_ERRORS, _SAMPLED_RIGHTS = 500, 1000  # to seek recurring words in
_CACHED_PAIRS = 4096


def labelled(pairs: PairList, labels: Any) -> PairList:
    """The pairs with a label of 0 or 1 each: their own, or else those given."""
    if labels is not None:
        if len(labels := list(labels)) != len(pairs):
            raise ValueError(f"labels has {len(labels):,} items for {len(pairs):,} pairs.")
        pairs = PairList(pairs)
        pairs.labels = [meaning(label) for label in labels]
    lacking = [row for row, label in enumerate(pairs.labels) if label is None]
    if len(lacking) == len(pairs):
        raise ValueError(
            "A diagnosis needs labelled pairs, and these have no labels. Add a label column, with "
            "1 for a match and 0 for a non-match, or pass such a list as labels=."
        )
    if lacking:
        raise ValueError(
            f"A diagnosis needs a label of 1 or 0 for each pair, and {len(lacking):,} have none, "
            f"first row {lacking[0]}. Label them, or leave them out."
        )
    return pairs


def allowed_calls(max_calls: int | None, count: int) -> int:
    if max_calls is None:
        return max(_CALLS_PER_PAIR * count, _LEAST_CALLS)
    if max_calls < count:
        raise BudgetError(
            f"max_calls={max_calls} does not cover scoring the {count:,} pairs once. Give diagnose "
            f"max_calls={2 * count} or more, or fewer pairs."
        )
    return max_calls


def diagnose(pairs: PairList, scorer: BatchScorer, settings: Settings) -> Diagnosis:
    threshold, rng = settings.threshold, np.random.default_rng(settings.seed)
    scores, errors = scorer(pairs)
    # Tables are often sorted by label or by source, so every sample is drawn in a random order.
    rows = rng.permutation(np.flatnonzero(~np.isnan(scores))).tolist()
    everything = list(pairs)
    cut = Cutter.of(everything, settings.missing, settings.attribute_map)
    cells = lru_cache(_CACHED_PAIRS)(lambda at: cut(everything[rows[at]]))
    known, labels = scores[rows], np.array(pairs.labels, dtype=bool)[rows]
    said = known >= threshold

    trials, profiles, considered = _survey(cells, said, labels)
    opinion = second_opinion(profiles, labels)
    bench = Bench(scorer, cells, known, threshold)
    found = Search(bench, said, labels, opinion, considered).run(trials)
    findings = [_finding(trial, cells, cut, rows, said, labels) for trial in found]
    explained = {row for finding in findings for row in finding.rows}
    suspects = (rows[at] for at in suspect_labels(known, said, labels, opinion))
    return Diagnosis(
        findings=findings,
        suspect_labels=[row for row in suspects if row not in explained],
        leaks=leaks(profiles, labels),
        pairs=pairs,
        scores=scores,
        errors=errors,
        threshold=threshold,
        n_calls=scorer.budget.spent,
        shortcuts=shortcuts(profiles, said, labels),
        untested=sum(not trial.errors.scores for trial in trials),
    )


def _survey(
    cells: Callable[[int], Cells], said: Masks, labels: Masks
) -> tuple[list[Trial], list[Profile], int]:
    """All that is known without the model: the trials to run, and each pair's profile."""

    def sample(verdict: bool, label: bool, size: int) -> list[Cells]:
        found = np.flatnonzero((said == verdict) & (labels == label))
        return [cells(at) for at in found[:size].tolist()]

    rights = [sample(verdict, verdict, _SAMPLED_RIGHTS) for verdict in (True, False)]
    sought = [Candidates(v, sample(v, not v, _SAMPLED_ERRORS), rights) for v in (True, False)]
    causes = [cause for candidates in sought for cause in candidates.causes]
    holds, profiles = np.zeros((len(said), len(causes)), dtype=bool), []
    for at in range(len(said)):
        pair = cells(at)
        holds[at] = [cause.holds(pair) for cause in causes]
        profiles.append(Profile.of(pair))
    trials = [
        Trial.of(cause, np.flatnonzero(where), said, labels)
        for cause, where in zip(causes, holds.T, strict=True)
    ]
    return trials, profiles, sum(candidates.considered for candidates in sought)


def _finding(
    trial: Trial,
    cells: Callable[[int], Cells],
    cut: Cutter,
    rows: Sequence[int],
    said: Masks,
    labels: Masks,
) -> Finding:
    verdict = trial.cause.said_match
    name = outcome(verdict, int(not verdict))
    wording = trial.cause.wording([cells(at) for at in trial.errors.flipped[:_SAMPLED_ERRORS]])
    fixed, broken = round(trial.fixed.mean), round(trial.broken.mean)
    errors = counted(int(((said == verdict) & (labels != verdict)).sum()), ERROR_NAMES[name])
    rights = counted(int((said == labels).sum()), "right decision")
    about, interval = "about " * bool(trial.untried), (round(trial.net.low), round(trial.net.high))
    proof = (
        f"{wording.undoing} fixes {about * bool(len(trial.errors.untried))}{fixed:,} of {errors}, "
        f"and breaks {about}{broken:,} of {rights}"
    )
    return Finding(
        outcome=name,
        kind=wording.kind,
        attributes=wording.attributes,
        words=wording.words,
        fixed=fixed,
        broken=broken,
        rows=sorted(rows[at] for at in trial.errors.flipped),
        broken_rows=sorted(rows[at] for at in trial.exposed.flipped + trial.others.flipped),
        interval=interval if about else None,
        statement=wording.statement,
        proof=f"{proof} (by a sample: a net gain of {interval[0]:,} to {interval[1]:,})."
        if about
        else f"{proof}.",
        scores={
            rows[at]: score
            for group in trial.groups
            for at, score in zip(group.rows.tolist(), group.scores, strict=False)
        },
        _cause=trial.cause,
        _cut=cut,
    )
