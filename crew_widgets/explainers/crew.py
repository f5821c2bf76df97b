"""The explainer that users hold."""

from __future__ import annotations

from collections.abc import Iterable
from copy import copy
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from crew_widgets._utils.arrays import Ints
from crew_widgets._utils.validation import check_choice, check_count
from crew_widgets.batch.comparison import Comparison
from crew_widgets.batch.dropped import watched
from crew_widgets.batch.results import Explanations
from crew_widgets.batch.run import run
from crew_widgets.batch.scoring import Scored, batch_scorer
from crew_widgets.core.explanation import Explanation
from crew_widgets.core.pair import SIDES, Record, RecordPair, Side
from crew_widgets.core.subject import Subject
from crew_widgets.data.frames import PairList, Pairs
from crew_widgets.explainers.explainer import SEARCH_CALLS, Explainer
from crew_widgets.method import pipeline
from crew_widgets.method.recipe import calls_for_search
from crew_widgets.method.settings import Settings
from crew_widgets.weighters.base import Weighter

if TYPE_CHECKING:
    from crew_widgets.batch.diagnosis.result import Diagnosis
    from crew_widgets.views.explorer import Explorer


class Crew(Explainer):
    """Explains a matcher's decisions in checked sentences, and by weighted clusters of words.

        >>> crew = Crew(matcher, weighter="lime", threshold=0.5, seed=0)
        >>> e = crew.explain({"title": "sony tv"}, {"title": "sony bravia"})
        >>> crew.counterfactual(e)

    Args:
        matcher: a function from a list of `(left, right)` records to match probabilities; or a
            Hugging Face name, folder or pipeline; or a sentence-transformers model; or a Splink
            linker.
        weighter: "lime", "shap", "mean", or an object with a `weigh` method.
        threshold: the least score that is a match.
        seed: fixes the sampling.
        effort: trades time for certainty; 2 takes about twice the samples.
        max_calls: a hard cap on the pairs scored for one explanation, or one diagnosis.
        semantic, schema, importance: the weight of each signal; 0 turns it off.
        offset: taken from every edge; more gives smaller clusters.
        embedder: "ngrams", a transformer's name or folder, or a function from words to vectors.
        word_samples, cluster_samples: a fixed number of samples for either stage.
        batch_size: the most pairs in one call of the matcher.
        missing: what an emptied value becomes.
        attribute_map: from left attribute names to the right ones that mean the same.
        split: a function from a text to its words, or a regular expression for what stands
            between them.
        progress: False hides the progress bars.
        recipe: "paper" is the published method, as `Crew.paper` gives it.
    """

    def __init__(
        self,
        matcher: Any,
        *,
        weighter: str | Weighter = Settings.weighter,
        threshold: float = Settings.threshold,
        seed: int = Settings.seed,
        **options: Any,
    ) -> None:
        settings = Settings.of(weighter=weighter, threshold=threshold, seed=seed, **options)
        super().__init__(matcher, settings)

    @classmethod
    def paper(cls, matcher: Any, **options: Any) -> Crew:
        """The published method, with its settings."""
        return cls(matcher, **{"recipe": "paper", **options})

    def explain_subject(self, subject: Subject) -> Explanation:
        return pipeline.explain(subject, self.settings)

    def partition(self, subject: Subject) -> Ints:
        return pipeline.partition([subject], [self.settings]).labels

    def explain(
        self, left: Any, right: Any, *, perturb: str = "both", counterfactual: bool = False
    ) -> Explanation:
        """Explain one pair. Each record is a mapping, a pandas Series or a string.

        With `perturb="left"` or `"right"`, the other record stays whole, as in Landmark. With
        `counterfactual`, the explanation also holds that, and each cluster's potential.
        """
        check_choice("perturb", perturb, ["both", *SIDES])
        others: dict[str, Side] = {"left": "right", "right": "left"}
        subject = self.subject(left, right, others.get(perturb))
        kept = calls_for_search(self.settings, len(subject), SEARCH_CALLS) if counterfactual else 0
        with subject.scorer.budget.keeping(kept):
            e = self.explain_subject(subject).connected(self.live)
        return self.completed(e, subject.scorer) if counterfactual else e

    def explain_many(
        self,
        pairs: Pairs,
        *,
        path: str | Path | None = None,
        client: Any = None,
        counterfactual: bool = False,
    ) -> Explanations:
        """Explain a joined DataFrame, or a list of `(left, right)` records.

        With `path`, each result is appended to that file as it finishes, and the same call
        resumes from it. With a `dask.distributed` `client`, the pairs go to its workers.
        """
        listed = PairList(pairs)
        return run(
            listed,
            partial(self._quiet(listed)._explain_pair, counterfactual=counterfactual),
            matcher=self.matcher,
            settings={**self.settings.record(), "counterfactual": counterfactual},
            check_model=self.connect,
            live=self.live,
            path=path,
            client=client,
            progress=self.settings.progress,
        )

    def _explain_pair(self, pair: RecordPair, counterfactual: bool = False) -> Explanation:
        return self.explain(*pair, counterfactual=counterfactual)

    def _quiet(self, pairs: PairList) -> Crew:
        """This crew for the single pairs of a table."""
        crew = self.with_options(progress=False)
        crew.matcher = watched(self.matcher, pairs.dropped)
        return crew

    def _scored(self, pairs: PairList) -> Scored:
        size, progress = self.settings.batch_size, self.settings.progress
        with batch_scorer(self._quiet(pairs).matcher, batch_size=size, progress=progress) as score:
            return score(pairs)

    def explore(self, pairs: Pairs) -> Explorer:
        """The explorer on pairs that are only scored; each is explained when it is clicked."""
        from crew_widgets.views.explorer import Explorer
        from crew_widgets.views.listing import Listing

        listed = PairList(pairs)
        crew = self._quiet(listed)
        matchers = [("", self.settings.threshold, self._scored(listed))]
        explain = lru_cache(maxsize=256)(lambda at: crew.explain(*listed[at]))
        return Explorer(Listing.scored(f"{len(listed):,} pairs", listed, matchers, explain))

    def diagnose(
        self,
        pairs: Pairs,
        *,
        labels: Iterable[Any] | None = None,
        max_calls: int | None = None,
        client: Any = None,
    ) -> Diagnosis:
        """What causes the matcher's errors on labelled pairs, each cause proven by undoing it.

        >>> print(crew.diagnose("test.csv"))

        Args:
            pairs: a table with a label column, or any pairs with `labels` of 1 and 0.
            max_calls: a hard cap on the pairs scored in all. Without it the crew's own holds, or
                else 15 for each pair, and at least 3,000.
            client: a `dask.distributed` client, whose workers then do the scoring.
        """
        from crew_widgets.batch.diagnosis.run import allowed_calls, diagnose, labelled

        check_count("max_calls", max_calls, optional=True)
        listed, settings = labelled(PairList(pairs), labels), self.settings
        crew = self._quiet(listed)
        if settings.attribute_map:
            self.pair(*listed[0])  # refuses a misspelt name
        with batch_scorer(
            crew.matcher,
            batch_size=settings.batch_size,
            progress=settings.progress,
            title="Diagnosing",
            max_calls=allowed_calls(max_calls or settings.max_calls, len(listed)),
            client=client,
            delay=0,
        ) as scorer:
            found = diagnose(listed, scorer, settings)
        return replace(found, explain=lambda row: crew.explain(*listed[row]))

    def compare(
        self, other: Any, pairs: Pairs, *, names: tuple[str, str] = ("A", "B")
    ) -> Comparison:
        """This matcher beside another: where they disagree, and each one's weights on a pair.

        `other` is a matcher, or a `Crew` with its own threshold, `missing` and `attribute_map`.
        The shared clusters follow this crew's other settings.
        """
        if isinstance(names, str) or len(names) != 2 or names[0] == names[1]:
            raise ValueError("names must be two different names, one for each matcher.")
        second = self._beside(other)
        threshold = second.settings.threshold

        def explain(left: Record, right: Record) -> list[Explanation]:
            subjects = [crew.subject(left, right) for crew in (self, second)]
            found = pipeline.explain_together(subjects, [self.settings, second.settings])
            return [found[0].connected(self.live), found[1].connected(second.live)]

        listed = PairList(pairs)
        scored = (self._scored(listed), second._scored(listed))
        return Comparison(listed, scored, (self.settings.threshold, threshold), names, explain)

    def _beside(self, other: Any) -> Crew:
        """The second crew of a comparison."""
        second = copy(other) if isinstance(other, Crew) else Crew(other)
        own = ["threshold", "missing", "attribute_map"] if isinstance(other, Crew) else []
        if self.settings.missing is getattr(self.matcher, "missing", Settings.missing):
            own.append("missing")  # the user chose none, so each matcher gets what it declares
        second.settings = self.settings.changed(**{n: getattr(second.settings, n) for n in own})
        return second
