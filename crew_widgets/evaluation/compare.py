"""Several explainers on one set of pairs."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score
from tqdm.auto import tqdm

from crew_widgets._utils.arrays import Floats
from crew_widgets._utils.validation import check_choice
from crew_widgets.core.scorer import Scorer
from crew_widgets.core.spelling import Embedder
from crew_widgets.core.subject import Subject
from crew_widgets.data.frames import PairList, Pairs
from crew_widgets.evaluation.degradation import Degradation, decisions_kept
from crew_widgets.evaluation.properties import comprehensibility
from crew_widgets.explainers.explainer import Explainer
from crew_widgets.method.embedders import NGRAMS

_RESAMPLES = 1000


def compare(explainers: Mapping[str, Explainer], pairs: Pairs, **options: Any) -> pd.DataFrame:
    """A row for each explainer: every metric's mean, with a 95% interval as `_low` and `_high`.

        >>> compare({"CREW": Crew(matcher), "LIME": WordLime(matcher)}, pairs)

    The options are those of `measure`.
    """
    return summarise(measure(explainers, pairs, **options))


def measure(
    explainers: Mapping[str, Explainer],
    pairs: Pairs,
    *,
    stability: bool | Collection[str] = True,
    embedder: str | Embedder = NGRAMS,
    progress: bool = True,
) -> pd.DataFrame:
    """Every metric for each explainer and pair. Explainers of one matcher share its calls.

    Stability costs a second seed's samples: give False, or the names that need it. `embedder` is
    for semantic cohesion.
    """
    if not isinstance(explainers, Mapping) or not all(
        isinstance(x, Explainer) for x in explainers.values()
    ):
        raise TypeError('Name each explainer, as in {"CREW": Crew(m), "LIME": WordLime(m)}.')
    repeated = (list(explainers) if stability else []) if isinstance(stability, bool) else stability
    for name in repeated:
        check_choice("explainer", name, list(explainers))
    listed = PairList(pairs)
    if not len(listed) or not explainers:
        raise ValueError("There is nothing to measure: give at least one explainer and one pair.")
    rows = []
    for row, records in enumerate(tqdm(listed, desc="Measuring", disable=not progress)):
        shared: dict[tuple[int, str], Subject] = {}
        for name, explainer in explainers.items():
            explainer = explainer.with_options(progress=False)
            settings = explainer.settings
            cutting = settings.missing, settings.attribute_map, settings.split
            key = id(explainer.matcher), repr(cutting)
            if key not in shared:
                shared[key] = explainer.with_options(max_calls=None).subject(*records)
            subject, scorer = shared[key], shared[key].scorer
            e = explainer.explain_subject(_sharing(scorer, explainer.subject(*records)))
            result: dict[str, Any] = {"explainer": name, "row": row, "is_match": e.is_match}
            for by, metric in (("groups", "degradation"), ("words", "degradation_by_words")):
                kept = decisions_kept(e, scorer, by).astype(float)
                result |= {metric: Degradation(*kept).score, f"curves_by_{by}": kept.tolist()}
            result["stability"] = np.nan
            if name in repeated:
                reseeded = explainer.with_options(seed=settings.seed + 1)
                again = reseeded.partition(_sharing(scorer, reseeded.subject(*records)))
                result["stability"] = adjusted_rand_score(np.array(e.labels)[subject.active], again)
            rows.append({**result, **comprehensibility(e, embedder), "model_calls": e.n_calls})
    return pd.DataFrame(rows)


def _sharing(scorer: Scorer, subject: Subject) -> Subject:
    scorer.share_with(subject.scorer)
    return subject


def resampled_means(values: Floats, rng: np.random.Generator) -> Floats:
    return np.array([rng.choice(values, len(values)).mean() for _ in range(_RESAMPLES)])


def summarise(measured: pd.DataFrame) -> pd.DataFrame:
    """The means of `measure`'s result, with bootstrap intervals over the pairs."""
    metrics = measured.drop(columns=["row", "is_match"]).select_dtypes("number").columns
    table: dict[Any, dict[str, float]] = {}
    for name, group in measured.groupby("explainer", sort=False):
        row = table[name] = {"pairs": len(group)}
        for metric in metrics:
            values = group[metric].dropna().to_numpy(dtype=float)
            means = resampled_means(values, np.random.default_rng(0)) if len(values) else [np.nan]
            row[metric] = values.mean() if len(values) else np.nan
            row[f"{metric}_low"], row[f"{metric}_high"] = np.quantile(means, [0.025, 0.975])
    return pd.DataFrame.from_dict(table, orient="index").rename_axis("explainer")


def curves(measured: pd.DataFrame, *, by: str = "groups") -> dict[str, Degradation]:
    """Each explainer's MoRF and LeRF curves in `measure`'s result, for `plot_curves`."""
    check_choice("by", by, ["groups", "words"])
    return {
        str(name): Degradation(*np.mean(group[f"curves_by_{by}"].tolist(), axis=0))
        for name, group in measured.groupby("explainer", sort=False)
    }
