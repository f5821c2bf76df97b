"""Reasons for one row of a Captum call, where its tensors hold two records."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from crew_widgets.core.explanation import Explanation
from crew_widgets.core.pair import SIDES, Pair
from crew_widgets.core.scorer import RecordScorer
from crew_widgets.core.subject import Subject
from crew_widgets.edits.reasons import find_reasons
from crew_widgets.integrations.tensor_edits import FeatureEdits, NotEditableError, TokenEdits
from crew_widgets.integrations.tensors import Row
from crew_widgets.integrations.tokens import WordReader
from crew_widgets.integrations.units import Unit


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
