"""The paper's "Avg" variant, which asks the model nothing more."""

import numpy as np

from crew_widgets._utils.arrays import Floats, Ints
from crew_widgets.weighters.base import Weights


def mean_of_groups(impacts: Floats, labels: Ints) -> Weights:
    return Weights(np.bincount(labels, impacts) / np.bincount(labels))
