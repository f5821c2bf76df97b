"""What is being explained: a pair's words, and the one way to score them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from crew_widgets.explanation import (
    Cluster,
    Explanation,
    FrozenDict,
    Optimality,
    Signals,
    Value,
    Word,
    values_of,
)
from crew_widgets.graph.embedders import NGRAMS, cosines
from crew_widgets.matchers.scorer import MaskScorer
from crew_widgets.pair import Floats, Ints, Masks, Pair, Side
from crew_widgets.settings import Settings
from crew_widgets.weighters.base import Z_95, Weights


@dataclass
class Subject:
    """Labels and impacts here cover the `active` words: those seen, and not in a `held` record."""

    values: tuple[Value, ...]
    words: tuple[Word, ...]
    scorer: MaskScorer
    held: Side | None = None
    pair: Pair | None = None

    @classmethod
    def of(cls, pair: Pair, scorer: MaskScorer, held: Side | None = None) -> Subject:
        words = tuple(
            Word(text, field.side, field.attribute, 0.0, bool(scorer.seen[index]), at, start)
            for at, field in enumerate(pair.fields)
            for index, text, (start, _) in zip(field.indices, field.words, field.spans, strict=True)
        )
        return cls(values_of(pair), words, scorer, held, pair)

    def __len__(self) -> int:
        return len(self.active)

    @cached_property
    def active(self) -> Ints:
        return np.flatnonzero([word.seen and word.side != self.held for word in self.words])

    @cached_property
    def texts(self) -> list[str]:
        return [self.words[index].text for index in self.active]

    @cached_property
    def columns(self) -> Ints:
        """A number for each active word's attribute, the same on both sides."""
        names = [self.values[self.words[index].value].column for index in self.active]
        return np.unique(names, return_inverse=True)[1]

    @cached_property
    def is_right(self) -> Masks:
        return np.array([self.words[index].side == "right" for index in self.active], dtype=bool)

    @cached_property
    def spelling(self) -> Floats:
        """How alike in spelling every two words are."""
        return cosines(self.texts, NGRAMS)

    @cached_property
    def twins(self) -> Floats:
        """The same, between the two records only."""
        return self.spelling * (self.is_right[:, None] != self.is_right[None, :])

    def widen(self, masks: Masks) -> Masks:
        """Masks over the active words as masks over all."""
        wide = np.ones((len(masks), len(self.words)), dtype=bool)
        wide[:, self.active] = masks
        return wide

    def score(self, masks: Masks) -> Floats:
        return self.scorer(self.widen(masks))

    def exact(self, masks: Masks) -> Floats:
        return self.scorer.exact(self.widen(masks))

    def ends(self) -> Floats:
        """The scores with every active word, and with none."""
        return self.exact(np.repeat([[True], [False]], len(self), axis=1))

    def single_removals(self, labels: Ints) -> Floats | None:
        """The exact score without each group, if the budget covers that."""
        count = labels.max(initial=-1) + 1
        if count > self.scorer.calls_left:
            return None
        return self.exact(~np.eye(count, dtype=bool)[:, labels])

    def explanation(
        self,
        settings: Settings,
        method: str,
        impacts: Floats,
        labels: Ints,
        weights: Weights,
        *,
        signals: Sequence[Signals | None] | None = None,
        clustering: Optimality | None = None,
    ) -> Explanation:
        score, base_score = self.ends().tolist()
        removals = self.single_removals(labels)
        all_impacts = np.zeros(len(self.words))
        all_impacts[self.active] = impacts
        words = tuple(
            replace(word, impact=impact)
            for word, impact in zip(self.words, all_impacts.tolist(), strict=True)
        )
        clusters = []
        for group, weight in enumerate(weights.values.tolist()):
            indices = tuple(self.active[labels == group].tolist())
            margin = None if weights.errors is None else Z_95 * float(weights.errors[group])
            cluster = Cluster(
                words=tuple(words[index] for index in indices),
                indices=indices,
                weight=weight,
                interval=None if margin is None else (weight - margin, weight + margin),
                score_without=None if removals is None else float(removals[group]),
                signals=signals[group] if signals else None,
            )
            clusters.append(cluster)
        clusters.sort(key=lambda cluster: -abs(cluster.weight))
        inactive = np.setdiff1d(np.arange(len(words)), self.active).tolist()
        held = tuple(index for index in inactive if words[index].seen)
        unseen = tuple(index for index in inactive if not words[index].seen)
        for indices, without in ((held, None), (unseen, score)):
            if indices:
                members = tuple(words[index] for index in indices)
                clusters.append(Cluster(members, indices, 0.0, (0.0, 0.0), without))
        record = settings.record()
        return Explanation(
            values=self.values,
            words=words,
            clusters=tuple(clusters),
            score=score,
            base_score=base_score,
            threshold=float(settings.threshold),
            method=method,
            weighter=record["weighter"],
            settings=FrozenDict(record),
            seed=int(settings.seed),
            n_calls=self.scorer.n_calls,
            fit=weights.fit,
            clustering=clustering,
            held=self.held,
        )
