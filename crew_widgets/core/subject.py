"""What is being explained: a pair's words, and the one way to score them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from crew_widgets._utils.arrays import Floats, Ints, Masks
from crew_widgets.core.budget import BudgetError
from crew_widgets.core.pair import Pair, Side
from crew_widgets.core.phrases import phrases
from crew_widgets.core.scorer import RecordScorer, Scorer
from crew_widgets.core.spelling import twins
from crew_widgets.core.values import Value, Word, values_of


@dataclass
class Subject:
    """Labels and impacts here cover the `active` words: those seen, and not in a `held` record."""

    values: tuple[Value, ...]
    words: tuple[Word, ...]
    scorer: Scorer
    held: Side | None = None

    @classmethod
    def of(cls, scorer: RecordScorer, held: Side | None = None) -> Subject:
        pair = scorer.pair
        words = tuple(
            Word(text, field.side, field.attribute, 0.0, bool(scorer.seen[index]), at, start)
            for at, field in enumerate(pair.fields)
            for index, text, (start, _) in zip(field.indices, field.words, field.spans, strict=True)
        )
        return cls(values_of(pair), words, scorer, held)

    @property
    def pair(self) -> Pair | None:
        """The records, unless the model reads tensors."""
        return self.scorer.pair if isinstance(self.scorer, RecordScorer) else None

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
    def twins(self) -> tuple[Ints, Floats]:
        """For each word, the other record's word that is most like it, and how alike they are."""
        return twins(self.texts, self.is_right, self.columns)

    @cached_property
    def phrases(self) -> Ints:
        return phrases(self.texts, self.is_right, self.columns)

    def widen(self, masks: Masks) -> Masks:
        """Masks over the active words as masks over all."""
        wide = np.ones((len(masks), len(self.words)), dtype=bool)
        wide[:, self.active] = masks
        return wide

    def overwriting(self, masks: Masks) -> Masks:
        """Wide masks that overwrite the right value with the left words that `masks` leave out."""
        changed = ~self.widen(masks)
        is_left = np.array([word.side == "left" for word in self.words], dtype=bool)
        return np.hstack([~(changed & ~is_left), changed & is_left])

    def score(self, masks: Masks) -> Floats:
        return self.scorer(self.widen(masks))

    def exact(self, masks: Masks) -> Floats:
        return self.scorer.exact(self.widen(masks))

    def single_removals(self, labels: Ints) -> Floats | None:
        """The exact score without each group, if the budget covers that."""
        count = labels.max(initial=-1) + 1
        try:
            return self.exact(~np.eye(count, dtype=bool)[:, labels])
        except BudgetError:
            return None
