"""CREW as a SHAP explainer."""

from __future__ import annotations

import pickle
import re
from collections.abc import Sequence
from typing import IO, Any, NamedTuple

import numpy as np
import shap
from tqdm.auto import tqdm

from crew_widgets._utils.validation import check_choice, check_count
from crew_widgets.core.budget import BudgetError
from crew_widgets.core.explanation import Explanation
from crew_widgets.data.frames import PairList, Pairs
from crew_widgets.explainers.crew import Crew
from crew_widgets.method.settings import spending
from crew_widgets.views.layout import shorten


class _Feature(NamedTuple):
    name: str
    value: float
    token: str  # what the text plot writes
    place: str  # what the other plots write before the name


class CrewExplainer(shap.Explainer):
    """Explains pairs as a `shap.Explanation` whose features are CREW's clusters.

        >>> values = CrewExplainer(matcher)(pairs)
        >>> shap.plots.waterfall(values[0])

    `model` is any matcher or a Hugging Face pipeline, and `options` are those of `Crew`. With
    `weighter="lime"` the weights are not rescaled: the base value is the score minus their sum.
    """

    def __init__(self, model: Any, *, weighter: Any = "shap", **options: Any) -> None:
        self.crew = Crew(model, weighter=weighter, **options)
        self.model = self.crew.matcher

    def __call__(
        self,
        pairs: Pairs,
        *,
        max_evals: int | str = "auto",
        batch_size: int | str = "auto",
        silent: bool = False,
        level: str = "clusters",
    ) -> shap.Explanation:
        """One row for each pair of a joined DataFrame or a list.

        Args:
            max_evals: the most model calls for one pair; more gives surer values.
            batch_size: the most pairs in one call of the matcher.
            silent: no progress bar.
            level: "clusters"; "words", in record order, each with an equal share of its
                cluster's weight; or "attributes", the same columns in every row.
        """
        check_choice("level", level, _LEVELS)
        options: dict[str, Any] = {"progress": self.crew.settings.progress and not silent}
        if batch_size not in ("auto", None):
            options["batch_size"] = batch_size
        if max_evals not in ("auto", None):
            check_count("max_evals", max_evals)
            options |= spending(int(max_evals))
        crew = self.crew.with_options(**options)
        bar = tqdm(PairList(pairs), desc="Explaining", delay=1, disable=not options["progress"])
        try:
            explanations = [crew.explain(left, right) for left, right in bar]
        except BudgetError as error:
            raise BudgetError(str(error).replace("max_calls", "max_evals")) from None
        return self.convert(explanations, level)

    @staticmethod
    def convert(explanations: Sequence[Explanation], level: str = "clusters") -> shap.Explanation:
        """Explanations that you have already, in SHAP's form, with no model calls."""
        check_choice("level", level, _LEVELS)
        if not len(explanations):
            raise ValueError("There are no pairs to explain.")
        rows = [_LEVELS[level](e) or [_Feature("no words", 0.0, "", "")] for e in explanations]
        totals = [sum(feature.value for feature in row) for row in rows]
        base_values = np.array([e.score for e in explanations]) - totals
        if level == "attributes":
            columns = list(dict.fromkeys(feature.name for row in rows for feature in row))
            weights = [{feature.name: feature.value for feature in row} for row in rows]
            return shap.Explanation(
                values=np.array([[row.get(name, 0.0) for name in columns] for row in weights]),
                base_values=base_values,
                data=np.array([[_overlap(e, name) for name in columns] for e in explanations]),
                feature_names=[_for_plots(name) for name in columns],
            )
        return shap.Explanation(
            values=_ragged([[f.value for f in row] for row in rows], float),
            base_values=base_values,
            data=_ragged([[_for_html(f.token) for f in row] for row in rows], object),
            display_data=_ragged([[_for_plots(f.place, 1) for f in row] for row in rows], object),
            feature_names=[[_for_plots(f.name) for f in row] for row in rows],
        )

    def save(self, out_file: IO[bytes]) -> None:
        """Pickle the explainer. SHAP's own format would lose CREW's settings."""
        pickle.dump(self, out_file)

    @classmethod
    def load(cls, in_file: IO[bytes]) -> CrewExplainer:
        """Unpickle an explainer. As with SHAP's own, open only files that you trust."""
        return pickle.load(in_file)


def _clusters(e: Explanation) -> list[_Feature]:
    features = []
    for cluster in e.clusters:
        places = ", ".join(dict.fromkeys(e.values[word.value].column for word in cluster.words))
        name, token = shorten(cluster.label, 48), f"[{cluster.label}] "
        features.append(_Feature(name, cluster.weight, token, shorten(places, 24)))
    return features


def _words(e: Explanation) -> list[_Feature]:
    features = []
    for word, rank, after in zip(e.words, e.labels, [*e.words[1:], None], strict=False):
        if after and after.value == word.value:
            gap = e.values[word.value].text[word.start + len(word.text) : after.start]
        else:
            gap = " " if not after else " | " if after.side == word.side else " ‖ "
        share = e.clusters[rank].weight / len(e.clusters[rank].words)
        features.append(
            _Feature(word.text, share, word.text + gap, f"{word.side}.{word.attribute}")
        )
    return features


def _attributes(e: Explanation) -> list[_Feature]:
    return [_Feature(name, weight, name, "") for name, weight in e.attribute_weights().items()]


_LEVELS = {"clusters": _clusters, "words": _words, "attributes": _attributes}


def _overlap(e: Explanation, column: str) -> float:
    """The share of an attribute's words that both records have; beeswarm colours by it."""
    words = [word for word in e.words if e.values[word.value].column == column]
    left, right = ({w.text.casefold() for w in words if w.side == s} for s in ("left", "right"))
    return len(left & right) / len(left | right) if words else np.nan


def _ragged(rows: list[list[Any]], dtype: type) -> Any:
    if len({len(row) for row in rows}) == 1:
        return np.array(rows, dtype=dtype)
    table = np.empty(len(rows), dtype=object)
    table[:] = [np.array(row, dtype=dtype) for row in rows]
    return table


def _for_html(text: str) -> str:
    """SHAP writes text into HTML and scripts unescaped. A zero-width space keeps it text."""
    return re.sub(r"<(?=[/!a-zA-Z])|&(?=#|\w+;)|(?<= )#(?=#)", "\\g<0>\u200b", text)


def _for_plots(text: str, dollars: int = 2) -> str:
    """matplotlib reads what stands between two dollar signs as a formula."""
    return _for_html(text.replace("$", r"\$") if text.count("$") >= dollars else text)
