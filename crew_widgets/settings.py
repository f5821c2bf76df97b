"""Every option of an explainer, with the defaults and the published values."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

from crew_widgets.graph.embedders import NGRAMS
from crew_widgets.validation import check_choice, check_count, check_number
from crew_widgets.weighters.base import Weighter, least_samples
from crew_widgets.weighters.kernel_shap import KernelShap
from crew_widgets.weighters.lime import Lime

_WITHOUT_EFFECT_ON_RESULTS = ("batch_size", "progress")


@dataclass(frozen=True)
class Settings:
    """`Crew` documents the options. `published` is set by `Crew.paper` alone."""

    weighter: Any = "lime"
    threshold: float = 0.5
    seed: int = 0
    effort: float = 1.0
    max_calls: int | None = None
    semantic: float = 0.5
    schema: float = 0.4
    importance: float = 3.0
    offset: float = 0.1
    embedder: Any = NGRAMS
    word_samples: int | None = None
    cluster_samples: int | None = None
    batch_size: int = 128
    missing: Any = ""
    attribute_map: Mapping[str, str] | None = None
    progress: bool = True
    published: bool = False

    def __post_init__(self) -> None:
        if isinstance(self.weighter, str):
            check_choice("weighter", self.weighter, ["lime", "shap", "mean"])
        elif isinstance(self.weighter, type) or not hasattr(self.weighter, "weigh"):
            raise TypeError(
                'weighter must be "lime", "shap", "mean", or an object with the method '
                "weigh(score, n_features, n_samples, rng)."
            )
        if not (isinstance(self.embedder, str | os.PathLike) or callable(self.embedder)):
            raise TypeError(
                f'embedder must be "{NGRAMS}", a model\'s name or folder, or a function.'
            )
        check_number("threshold", self.threshold, 0, 1)
        check_number("effort", self.effort, 0.1, 100)
        check_number("offset", self.offset, -100, 100)
        for name in ("semantic", "schema", "importance"):
            check_number(name, getattr(self, name), 0)
        check_count("seed", self.seed, least=0)
        check_count("batch_size", self.batch_size)
        for name in ("max_calls", "word_samples", "cluster_samples"):
            check_count(name, getattr(self, name), optional=True)
        mapping = {} if self.attribute_map is None else self.attribute_map
        if not isinstance(mapping, Mapping) or len(set(mapping.values())) < len(mapping):
            raise ValueError("attribute_map must map each left attribute to its own right one.")

    def changed(self, **options: Any) -> Settings:
        known = [field.name for field in fields(self) if field.name != "published"]
        for name in options:
            check_choice("option", name, known, TypeError)
        return replace(self, **options)

    @property
    def fitter(self) -> Weighter:
        """What fits the weights. The mean of word impacts takes its impacts from LIME."""
        if not isinstance(self.weighter, str):
            return self.weighter
        return KernelShap() if self.weighter == "shap" else Lime(self.published)

    @property
    def settles(self) -> bool:
        """Whether sampling goes in rounds. A user's weighter gets the published, fixed budgets."""
        return not self.published and isinstance(self.weighter, str)

    @property
    def word_fitter(self) -> Weighter:
        """What spends the word stage's samples. SHAP's are too extreme to say much about words."""
        return Lime(published=False) if self.settles else self.fitter

    def least_calls(self, n_words: int) -> int:
        """The fewest calls that are sure to cover both stages."""
        stages = least_samples(self.word_fitter, n_words) + least_samples(self.fitter, n_words)
        return min(stages + 2, 2**n_words)

    def record(self) -> dict[str, Any]:
        """What decides the result, as plain data."""
        names = [f.name for f in fields(self) if f.name not in _WITHOUT_EFFECT_ON_RESULTS]
        return {name: _plain(getattr(self, name)) for name in names}


def _plain(value: Any) -> Any:
    value = value.item() if hasattr(value, "item") else value
    if value is None or (isinstance(value, str | int | float) and value == value):
        return value
    if isinstance(value, Mapping):
        return {str(key): str(item) for key, item in value.items()}
    if callable(value) or hasattr(value, "weigh"):
        return getattr(value, "__qualname__", type(value).__qualname__)
    return str(value)


PUBLISHED = Settings(
    semantic=1.0,
    schema=1.0,
    importance=2.0,
    offset=0.0,
    embedder="google-bert/bert-base-uncased",
    published=True,
)


def spending(total: int) -> dict[str, int]:
    """The options that use up a number of calls over the two stages, and never exceed it."""
    return dict.fromkeys(["max_calls", "word_samples", "cluster_samples"], total)
