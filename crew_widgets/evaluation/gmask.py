"""GMASK (Chen et al., NAACL 2021), as the paper adapts it to entity matching."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from crew_widgets._utils.validation import check_count
from crew_widgets.core.explanation import Explanation
from crew_widgets.core.subject import Subject
from crew_widgets.evaluation.baselines import Baseline, optics_groups
from crew_widgets.method.survey import Survey

if TYPE_CHECKING:
    from crew_widgets.evaluation.piece_masks import Importance


class GMask(Baseline):
    """Learns masks over word pieces by gradient, so it needs a `TransformerMatcher`.

    It first learns which ten pieces to keep (`piece_steps` of `piece_samples`), and then their
    groups (`steps` of `samples`). OPTICS regroups the words by importance, and LIME weighs those
    groups. `weighter="mean"` is the paper's "Avg": the importances themselves, which have no sign
    and so take that of the decision, and are no probabilities.
    """

    def __init__(
        self,
        matcher: Any,
        *,
        steps: int = 100,
        samples: int = 500,
        piece_steps: int = 10,
        piece_samples: int = 10,
        **options: Any,
    ) -> None:
        super().__init__(matcher, **options)
        from crew_widgets.matchers.transformer import TransformerMatcher

        if not isinstance(self.matcher, TransformerMatcher):
            raise TypeError("GMask needs gradients, so it takes a TransformerMatcher only.")
        if self.settings.max_calls is not None:
            raise ValueError("GMask's cost is set by its steps and samples, not by max_calls.")
        self.budget = {"steps": steps, "samples": samples}
        self.budget |= {"piece_steps": piece_steps, "piece_samples": piece_samples}
        for name, count in self.budget.items():
            check_count(name, count)

    def importance(self, subject: Subject, is_match: bool) -> Importance:
        from crew_widgets.evaluation.piece_masks import word_importance

        assert subject.pair is not None
        seed = self.settings.seed
        return word_importance(self.matcher, subject.pair, is_match, seed, **self.budget)

    def explain_subject(self, subject: Subject) -> Explanation:
        is_match = bool(Survey.literal(subject).ends()[0] >= self.settings.threshold)
        found = self.importance(subject, is_match)
        importance = found.words[subject.active]
        impacts = importance if is_match else -importance
        e = self.weighed(subject, "GMASK", impacts, optics_groups(importance))
        return replace(e, n_calls=e.n_calls + found.passes)
