"""Explain one row of a Captum call; with reasons, where its tensors hold two records."""

import sys
import warnings
from dataclasses import replace
from functools import partial

import numpy as np

from crew_widgets._utils.arrays import Ints
from crew_widgets.core.explanation import Explanation
from crew_widgets.core.pair import SIDES, Pair
from crew_widgets.core.scorer import RecordScorer, Scorer
from crew_widgets.core.subject import Subject
from crew_widgets.core.words import check_word_count
from crew_widgets.edits.reasons import find_reasons
from crew_widgets.integrations.live import LiveScorer, without_verdict
from crew_widgets.integrations.tensor_edits import FeatureEdits, NotEditableError, TokenEdits
from crew_widgets.integrations.tensors import Row
from crew_widgets.integrations.tokens import WordReader
from crew_widgets.integrations.units import Unit, values_and_words
from crew_widgets.method import pipeline
from crew_widgets.method.recipe import least_calls
from crew_widgets.method.settings import Settings, spending


def explain_row(
    row: Row, units: list[Unit], owner: Ints, settings: Settings, n_samples: int | None
) -> Explanation:
    values, words = values_and_words(units)
    check_word_count(len(words))
    settings = _within(settings, n_samples, len(words))
    seen = np.ones(len(words), dtype=bool)
    scorer = Scorer(partial(row.read, owner), seen, batch_size=settings.batch_size)
    with scorer.budget.at_most(settings.max_calls or np.inf):
        e = pipeline.explain(Subject(values, words, scorer), settings)
    return (e if row.is_probability else without_verdict(e)).connected(LiveScorer(scorer))


def _within(settings: Settings, n_samples: int | None, n_units: int) -> Settings:
    if n_samples is None:
        return settings
    least = least_calls(settings, n_units)
    if n_samples < least:
        warnings.warn(
            f"n_samples={n_samples} is too few to fit {n_units} words in two stages; using "
            f"{least}. Leave it out to let CREW choose.",
            stacklevel=6,
        )
    return settings.changed(
        **spending(min(max(n_samples, least), settings.max_calls or sys.maxsize))
    )


def with_reasons(
    e: Explanation, row: Row, units: list[Unit], reader: WordReader | None, max_calls: int | None
) -> Explanation:
    """`e` with reasons, if it has a verdict and the model can be given its records, edited."""
    calls = np.inf if max_calls is None else max_calls - e.n_calls
    if e.threshold is None or {value.side for value in e.values} != set(SIDES) or calls < 3:
        return e
    pair = Pair(e.left, e.right)
    has_records = reader or all(unit.number is not None for unit in units)
    if not has_records or pair.words != [word.text for word in e.words]:
        return e
    edits, reasons = None, e.reasons
    try:
        edits = (
            TokenEdits(row, units, e.values, reader)
            if reader
            else FeatureEdits(row, units, e.values)
        )
        edits.check()
        scorer = RecordScorer(edits.read, pair, np.ones(len(pair), dtype=bool))
        with scorer.budget.at_most(calls - edits.n_calls):
            reasons = find_reasons(
                Subject(e.values, e.words, scorer),
                e.threshold,
                [cluster.indices for cluster in e.clusters],
                np.array([word.impact for word in e.words]),
            )
    except NotEditableError:
        pass  # the clusters stand without them
    return replace(e, reasons=reasons, n_calls=e.n_calls + (edits.n_calls if edits else 0))
