"""Pairs and a real transformer matcher to try CREW on, with no files of your own."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pandas as pd

from crew_widgets._utils.files import cache_folder
from crew_widgets.demo import catalogue

if TYPE_CHECKING:
    from crew_widgets.matchers.transformer import TransformerMatcher

_MATCHER_FOLDER = "demo-matcher-2"  # renumber when the catalogue or the training changes
_TRAINING_PAIRS, _TRAINING_SEED = 3000, 10_001


def pairs(n: int = 200, seed: int = 0) -> pd.DataFrame:
    """Labelled pairs of invented product listings, as `read_pairs` returns them."""
    return catalogue.generate(n, seed)


def matcher() -> TransformerMatcher:
    """MiniLM, fine-tuned on other such pairs at first use (about a minute) and then cached."""
    from crew_widgets.demo.training import fine_tune
    from crew_widgets.matchers.transformer import TransformerMatcher

    folder = cache_folder() / _MATCHER_FOLDER
    if not folder.exists():
        fine_tune(pairs(_TRAINING_PAIRS, _TRAINING_SEED), folder, epochs=1)
    return TransformerMatcher(folder)
