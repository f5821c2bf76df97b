"""Every option of an explainer, with the defaults and the published values."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

import pandas as pd

from crew_widgets._utils.validation import check_choice, check_count, check_number
from crew_widgets.core.splitting import Split, checked_split
from crew_widgets.core.words import is_missing
from crew_widgets.method.embedders import NGRAMS

_WITHOUT_EFFECT_ON_RESULTS = ("batch_size", "progress")
_BLANKS = {"<NaN>": math.nan, "<NA>": pd.NA, "<NaT>": pd.NaT}  # JSON has none of these
_RECIPE_OPTIONS: dict[str, dict[str, Any]] = {
    "default": {},
    "paper": {
        "semantic": 1.0,
        "schema": 1.0,
        "importance": 2.0,
        "offset": 0.0,
        "embedder": "google-bert/bert-base-uncased",
    },
}


@dataclass(frozen=True)
class Settings:
    """`Crew` documents the options. `recipe` names the stages; see `Recipe`."""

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
    split: Split = None
    progress: bool = True
    recipe: str = "default"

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
        check_choice("recipe", self.recipe, _RECIPE_OPTIONS)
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
        object.__setattr__(self, "split", checked_split(self.split))

    @classmethod
    def of(cls, **options: Any) -> Settings:
        """The options given, over the defaults of their recipe."""
        check_choice("recipe", recipe := options.get("recipe", cls.recipe), _RECIPE_OPTIONS)
        return cls().changed(**{**_RECIPE_OPTIONS[recipe], **options})

    def changed(self, **options: Any) -> Settings:
        for name in options:
            check_choice("option", name, [field.name for field in fields(self)], TypeError)
        return replace(self, **{name: _restored(value) for name, value in options.items()})

    def record(self) -> dict[str, Any]:
        """What decides the result, as plain data that `of` takes back."""
        names = [f.name for f in fields(self) if f.name not in _WITHOUT_EFFECT_ON_RESULTS]
        return {name: _plain(getattr(self, name)) for name in names}


class _Name(str):
    """Stands for a user's function or object. A saved or pickled copy has the name alone."""

    named: Any

    def __reduce__(self) -> tuple[Any, ...]:
        return str, (str(self),)


def _plain(value: Any) -> Any:
    value = value.item() if hasattr(value, "item") else value
    if value is None or (isinstance(value, str | int | float) and value == value):
        return value
    if isinstance(value, Mapping):
        return {str(key): str(item) for key, item in value.items()}
    if is_missing(value):
        return next(name for name, blank in _BLANKS.items() if isinstance(value, type(blank)))
    name = _Name(getattr(value, "__qualname__", type(value).__qualname__))
    if not (callable(value) or hasattr(value, "weigh")):
        name = _Name(value)
    name.named = value
    return name


def _restored(value: Any) -> Any:
    if isinstance(value, _Name):
        return value.named
    return _BLANKS.get(value, value) if isinstance(value, str) else value


def spending(total: int) -> dict[str, int]:
    """The options that use up a number of calls over the two stages, and never exceed it."""
    return dict.fromkeys(["max_calls", "word_samples", "cluster_samples"], total)
