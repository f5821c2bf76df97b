"""Explain one text, and weigh its clusters for every output of the model."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import shap

from crew_widgets._utils.arrays import Floats, Masks
from crew_widgets.core.budget import check_budget
from crew_widgets.core.explanation import Explanation
from crew_widgets.core.pair import Record, RecordPair
from crew_widgets.core.scorer import Readings, Scorer
from crew_widgets.core.subject import Subject
from crew_widgets.explainers.crew import Crew
from crew_widgets.integrations.live import LiveScorer, without_verdict
from crew_widgets.integrations.text_model import TextModel
from crew_widgets.integrations.texts import Text
from crew_widgets.matchers.outputs import match_index
from crew_widgets.matchers.protocol import Matcher
from crew_widgets.method import pipeline, sampled
from crew_widgets.method.recipe import RECIPES
from crew_widgets.method.settings import Settings, spending
from crew_widgets.weighters.base import least_samples

_SHARE_FOR_OTHER_OUTPUTS = 1 / 3  # of max_evals
_OVERSAMPLING = 4  # times the fewest samples that can fit


@dataclass(frozen=True)
class Weighed:
    """An explanation, the model's outputs for its input, and each cluster's weight for each."""

    explanation: Explanation
    outputs: Floats  # of shape () where the model has no output axis
    weights: Floats  # of shape (clusters, *outputs.shape)


class _NoProbabilityError(ValueError):
    pass


class _Output(Matcher):
    """One output of a model of texts, as a matcher of the records in one text."""

    def __init__(self, model: TextModel, text: Text) -> None:
        self.model, self.text = model, text
        self.column, self.is_probability = 0, False
        self.has_window = model.classifier is not None
        self.n_calls = 0
        self.known: dict[Hashable, Floats] = {}

    def __call__(self, pairs: Sequence[RecordPair]) -> Floats:
        scores = self.ask(pairs).reshape(len(pairs), -1)[:, self.column]
        if not np.isfinite(scores).all():
            raise ValueError("The model returned NaN or infinity for a text with words removed.")
        if self.is_probability and not _are_probabilities(scores):
            raise _NoProbabilityError("The model returned a score outside [0, 1].")
        return scores

    def read(self, pairs: list[RecordPair]) -> Readings:
        scores = self(pairs)
        return Readings.of(scores) if self.is_probability else Readings(scores, scores * np.nan)

    def model_input(self, left: Record, right: Record) -> list[int]:
        return self.model.token_ids(self.text.with_records(left, right))

    def ask(self, pairs: Sequence[RecordPair]) -> Floats:
        inputs = [self.text.with_records(*pair) for pair in pairs]
        table = self.model(inputs)
        self.n_calls += len(inputs)
        self.known.update(zip(map(repr, pairs), table, strict=True))
        return table

    def recall(self, pairs: Sequence[RecordPair], batch_size: int) -> Floats:
        """All outputs, asking the model only about what is new."""
        new = list({repr(pair): pair for pair in pairs if repr(pair) not in self.known}.values())
        for start in range(0, len(new), batch_size):
            self.ask(new[start : start + batch_size])
        return np.array([self.known[repr(pair)] for pair in pairs])


def weigh_text(
    model: TextModel,
    text: Text,
    settings: Settings,
    *,
    link: Callable[[Any], Any],
    match_label: int | str | None,
    max_evals: int | None,
) -> Weighed:
    """The clusters come from the match output, or else from the highest one."""
    matcher = _Output(model, text)
    crew = Crew(matcher)
    crew.settings = settings
    (outputs,) = matcher.recall([text.records], 1)
    names = model.output_names or [f"LABEL_{at}" for at in range(outputs.size)]
    column = _match_column(names, match_label)
    matcher.column = int(outputs.argmax()) if column is None else column
    matcher.is_probability = text.is_pair and column is not None and _are_probabilities(outputs)
    is_direct = link is shap.links.identity and (outputs.size == 1 or _are_complements(outputs))
    cap = min(filter(None, [max_evals, settings.max_calls]), default=None)

    def budgeted() -> Crew:
        if cap is None:
            return crew
        left = max(
            int(cap * (1 if is_direct else 1 - _SHARE_FOR_OTHER_OUTPUTS)) - matcher.n_calls, 1
        )
        return crew.with_options(**(spending(left) if max_evals else {"max_calls": left}))

    try:
        e = _explained(budgeted(), matcher)
    except _NoProbabilityError:  # a logit that happened to lie between 0 and 1
        matcher.is_probability = False
        e = _explained(budgeted(), matcher)
    if e.threshold is None and outputs.size > 1:
        e = replace(e, method=f"{e.method} on {names[matcher.column]}")

    own = np.array([cluster.weight for cluster in e.clusters])
    if is_direct and (outputs.size == 1 or _are_complements(np.array([*matcher.known.values()]))):
        weights = np.outer(own, np.where(np.arange(outputs.size) == matcher.column, 1, -1))
    else:
        weights = _for_each_output(e, crew, matcher, link, cap)
        if link is shap.links.identity:
            weights[:, matcher.column] = own
    return Weighed(e, _linked(link, outputs), weights.reshape(len(own), *outputs.shape))


def _explained(crew: Crew, matcher: _Output) -> Explanation:
    if matcher.is_probability:
        return crew.explain(*matcher.text.records)
    # The stages that edit records reason in odds, so a raw output gets masks alone.
    records = crew.scorer(crew.pair(*matcher.text.records))
    scorer = Scorer(lambda masks: records.read(np.array(masks)), records.seen)
    subject = Subject.of(records)
    values = subject.values[: len(matcher.text.slots)]  # a single text has no right record
    with scorer.budget.at_most(crew.settings.max_calls or np.inf):
        e = pipeline.explain(Subject(values, subject.words, scorer), crew.settings)
    return without_verdict(e).connected(LiveScorer(scorer))


def _for_each_output(
    e: Explanation, crew: Crew, matcher: _Output, link: Callable[[Any], Any], cap: int | None
) -> Floats:
    """Every output draws the same samples, so that they cost the model calls of one."""
    settings, pair = crew.settings, crew.pair(*matcher.text.records)
    subject = Subject.of(crew.scorer(pair))
    ranks, labels = np.unique(np.array(e.labels, dtype=int)[subject.active], return_inverse=True)
    plan = RECIPES[settings.recipe].plan(settings)
    least = least_samples(plan.weighter, len(ranks))
    count = max(least, int(settings.effort * _OVERSAMPLING * (least + 8)))
    if cap is not None:
        check_budget("max_calls", cap, matcher.n_calls + least, len(ranks))
        count = min(count, cap - matcher.n_calls)

    def score(column: int, masks: Masks) -> Floats:
        wide = subject.scorer.hide_unseen(subject.widen(masks[:, labels]))
        table = matcher.recall([pair.records(mask) for mask in wide], settings.batch_size)
        return _linked(link, table).reshape(len(masks), -1)[:, column]

    weights = np.zeros((len(e.clusters), next(iter(matcher.known.values())).size))
    for column in range(weights.shape[1]):
        rng = plan.generator(plan.CLUSTER_STREAM)
        found = sampled.run(plan.weighter, partial(score, column), len(ranks), count, rng)
        weights[ranks, column] = found.values
    return weights


def _match_column(names: list[str], match_label: int | str | None) -> int | None:
    if len(names) == 1:
        return 0
    try:
        return match_index(dict(enumerate(names)), match_label)
    except ValueError:
        if match_label is not None:
            raise
        return None


def _linked(link: Callable[[Any], Any], outputs: Floats) -> Floats:
    linked = (
        outputs if link is shap.links.identity else link(outputs.ravel()).reshape(outputs.shape)
    )
    if not np.isfinite(linked).all():
        raise ValueError(
            "An output is NaN or infinite. With link=shap.links.logit, the model must return "
            "probabilities that are neither 0 nor 1."
        )
    return linked


def _are_probabilities(outputs: Floats) -> bool:
    return bool(((outputs >= 0) & (outputs <= 1)).all())


def _are_complements(outputs: Floats) -> bool:
    return outputs.shape[-1:] == (2,) and np.allclose(outputs.sum(axis=-1), 1, atol=1e-5)
