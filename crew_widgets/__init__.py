"""Explain entity-matching models with clusters of related words.

>>> import crew_widgets as cw
>>> crew = cw.Crew(cw.demo.matcher())
>>> crew.explain(*cw.records_of(cw.demo.pairs())[0]).widget()
"""

import random
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from crew_widgets import demo, evaluation
    from crew_widgets.batch.results import Explanations, load
    from crew_widgets.core.explanation import Explanation
    from crew_widgets.data.benchmark import load_benchmark
    from crew_widgets.data.frames import records_of
    from crew_widgets.data.reader import read_pairs
    from crew_widgets.explainers.crew import Crew
    from crew_widgets.integrations.captum import CrewAttribution
    from crew_widgets.integrations.shap import CrewExplainer
    from crew_widgets.matchers.bi_encoder import BiEncoderMatcher
    from crew_widgets.matchers.ditto import load_ditto
    from crew_widgets.matchers.frame import FrameMatcher
    from crew_widgets.matchers.llm import LLMMatcher
    from crew_widgets.matchers.splink import SplinkMatcher
    from crew_widgets.matchers.transformer import TransformerMatcher

# Each name loads at first use: torch, transformers, captum and shap take seconds to import.
_MODULES = {
    "BiEncoderMatcher": "matchers.bi_encoder",
    "Crew": "explainers.crew",
    "CrewAttribution": "integrations.captum",
    "CrewExplainer": "integrations.shap",
    "Explanation": "core.explanation",
    "Explanations": "batch.results",
    "FrameMatcher": "matchers.frame",
    "LLMMatcher": "matchers.llm",
    "SplinkMatcher": "matchers.splink",
    "TransformerMatcher": "matchers.transformer",
    "load": "batch.results",
    "load_benchmark": "data.benchmark",
    "load_ditto": "matchers.ditto",
    "read_pairs": "data.reader",
    "records_of": "data.frames",
}

__all__ = [
    "BiEncoderMatcher",
    "Crew",
    "CrewAttribution",
    "CrewExplainer",
    "Explanation",
    "Explanations",
    "FrameMatcher",
    "LLMMatcher",
    "SplinkMatcher",
    "TransformerMatcher",
    "demo",
    "evaluation",
    "load",
    "load_benchmark",
    "load_ditto",
    "read_pairs",
    "records_of",
]


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return getattr(_load(_MODULES[name]), name)
    if name in __all__:
        return _load(name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def _load(module: str) -> Any:
    state = random.getstate()  # rich, which scikit-learn imports, draws from it as it loads
    try:
        return import_module(f"{__name__}.{module}")
    finally:
        random.setstate(state)


def __dir__() -> list[str]:
    return __all__
