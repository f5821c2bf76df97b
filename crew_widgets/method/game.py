"""The game that groups of words play: the real model where it was asked, a surrogate elsewhere."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from crew_widgets._utils.arrays import Floats, Ints, Masks
from crew_widgets._utils.numerics import finite, one_thread
from crew_widgets.core.scorer import Readings
from crew_widgets.method.comparisons import Comparisons
from crew_widgets.method.surrogate import Belief, Kernel, Surrogate
from crew_widgets.method.survey import Survey

_LEAST_SHARE = 0.001
_ROWS_AT_ONCE = 2048


class Game:
    """`groups` gives each active word's feature, or -1 for a word that is never removed."""

    def __init__(self, survey: Survey, groups: Ints) -> None:
        self.survey, self.groups = survey, groups
        self.n_features = int(groups.max(initial=-1)) + 1
        self.known: dict[bytes, tuple[float, float]] = {}
        self._kernel = Kernel.prior(Comparisons.of(survey.subject, groups))

    @property
    def masks(self) -> Masks:
        return np.frombuffer(b"".join(self.known), dtype=bool).reshape(len(self.known), -1)

    @property
    def readings(self) -> Readings:
        return Readings(*np.array(list(self.known.values())).T)

    @property
    def is_enumerated(self) -> bool:
        return len(self.known) == 2**self.n_features

    def ask(self, masks: Masks) -> Floats:
        """The real model's scores."""
        found = self.survey.subject.scorer.sample(self._over_words(masks))
        self.known.update(
            zip(map(np.ndarray.tobytes, masks), zip(*found, strict=True), strict=True)
        )
        vars(self).pop("surrogate", None)
        return found.scores

    def cost(self, masks: Masks) -> int:
        return self.survey.subject.scorer.cost(self._over_words(masks))

    def is_known(self, masks: Masks) -> Masks:
        return np.array([mask.tobytes() in self.known for mask in masks], dtype=bool)

    def split(self, groups: Ints, effects: Floats) -> Game:
        """The game over finer groups, with the samples so far. Parts of a strong group may be strong."""
        finer = Game(self.survey, groups)
        parent = np.zeros(finer.n_features, dtype=int)
        parent[groups[groups >= 0]] = self.groups[groups >= 0]
        keys = map(np.ndarray.tobytes, self.masks[:, parent])
        finer.known = dict(zip(keys, self.known.values(), strict=True))
        shares = (effects**2 / (effects @ effects + 1e-300) + _LEAST_SHARE)[parent]
        shares /= np.bincount(parent)[parent]
        expected = np.log(shares / shares.mean())
        finer._kernel = replace(finer._kernel, scales=self._kernel.scales, expected=expected)
        return finer

    @cached_property
    @one_thread()
    def surrogate(self) -> Surrogate:
        fitted = Surrogate(self.masks, self.readings, self._kernel)
        self._kernel = fitted.kernel
        return fitted

    @one_thread()
    def belief(self, masks: Masks) -> Belief:
        """The surrogate's, with the real readings in place wherever there are any."""
        belief = self.surrogate.belief(masks)
        scores, log_odds = self.readings
        row = {key: at for at, key in enumerate(self.known)}
        rows = np.array([row.get(mask.tobytes(), -1) for mask in masks], dtype=int)
        belief.expected.scores[rows >= 0] = scores[rows[rows >= 0]]
        belief.expected.log_odds[rows >= 0] = finite(log_odds)[rows[rows >= 0]]
        return belief

    def completed(self, masks: Masks) -> Floats:
        """A score for any mask, at no call."""
        if self.is_enumerated:
            return np.array([self.known[mask.tobytes()][0] for mask in masks])
        parts = np.array_split(masks, len(masks) // _ROWS_AT_ONCE + 1)
        return np.concatenate([self.belief(part).expected.scores for part in parts])

    def _over_words(self, masks: Masks) -> Masks:
        kept = np.ones((len(masks), 1), dtype=bool)
        return self.survey.widen(np.hstack([masks, kept])[:, self.groups])
