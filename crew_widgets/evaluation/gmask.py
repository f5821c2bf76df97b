"""GMASK (Chen et al., NAACL 2021), as the paper adapts it to entity matching."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from crew_widgets._utils.validation import check_count
from crew_widgets.core.explanation import Explanation
from crew_widgets.core.subject import Subject
from crew_widgets.evaluation.baselines import Baseline, optics_groups
from crew_widgets.weighters.mean import mean_of_groups


class GMask(Baseline):
    """Learns masks over word pieces by gradient, so it needs a `TransformerMatcher`.

    It first learns which ten pieces to keep (`piece_steps` of `piece_samples`), and then their
    groups (`steps` of `samples`). Its importances have no sign, so they are given that of the
    decision, and they are not in units of probability.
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

    def explain_subject(self, subject: Subject) -> Explanation:
        from crew_widgets.evaluation.piece_masks import word_importance

        assert subject.pair is not None
        is_match = bool(subject.ends()[0] >= self.settings.threshold)
        importance, passes = word_importance(
            self.matcher, subject.pair, is_match, self.settings.seed, **self.budget
        )
        importance = importance[subject.active]
        labels = optics_groups(importance)
        impacts = importance if is_match else -importance
        e = self.explanation(subject, "GMASK", impacts, labels, mean_of_groups(impacts, labels))
        return replace(e, weighter="mask", n_calls=e.n_calls + passes)
