"""The scales on which the surrogate may model a score."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from crew_widgets._utils.arrays import Floats
from crew_widgets._utils.numerics import finite
from crew_widgets.core.scorer import Readings

_SOFTENING = 0.02
_FINE_RESOLUTION = 1e-4


class Link:
    """The score itself."""

    def targets(self, readings: Readings) -> Floats:
        return readings.scores

    def scores(self, targets: Floats) -> Floats:
        return targets

    def log_stretch(self, targets: Floats) -> float:
        """How much the link spreads these scores out, which makes evidence comparable."""
        return 0.0


@dataclass(frozen=True)
class LogOdds(Link):
    """With `softening`, scores within about that much of 0 or 1 are not told far apart."""

    softening: float = 0.0

    def targets(self, readings: Readings) -> Floats:
        if not self.softening:
            return finite(readings.log_odds)
        return logit((readings.scores + self.softening) / (1 + 2 * self.softening))

    def scores(self, targets: Floats) -> Floats:
        return np.clip(expit(targets) * (1 + 2 * self.softening) - self.softening, 0, 1)

    def log_stretch(self, targets: Floats) -> float:
        stretch = np.logaddexp(0, targets) + np.logaddexp(0, -targets)
        return float((stretch - np.log1p(2 * self.softening)).sum())


def links_for(readings: Readings) -> list[Link]:
    if np.isnan(readings.log_odds).any():  # raw outputs, such as logits
        return [Link()]
    # The 0 of a forest or of a yes/no answer is one step from its neighbour, not infinitely far.
    is_certain = np.isinf(readings.log_odds)
    is_coarse = is_certain.any() and (
        np.abs(readings.log_odds[~is_certain]).max(initial=0) < -logit(_FINE_RESOLUTION)
    )
    return [Link(), LogOdds(_SOFTENING), *([] if is_coarse else [LogOdds()])]
