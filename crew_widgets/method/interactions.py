"""The pairs of clusters whose joint effect is not the sum of their own."""

from itertools import combinations
from typing import Literal, NamedTuple

import numpy as np

from crew_widgets.method.estimation import Estimate
from crew_widgets.weighters.base import Z_95

_CANDIDATES, _SHOWN = 7, 3
_TELLING_SHARE = 0.4  # of the strongest cluster's effect
_LEAST_EFFECT = 0.02


class Joint(NamedTuple):
    first: int
    second: int
    weight: float
    kind: Literal["together", "either", "cancels"]


def strongest_joints(estimate: Estimate) -> list[Joint]:
    """The weighter's regression again, with a term for each two of the strongest clusters."""
    effects, masks = estimate.effects, estimate.pool.masks
    strongest = np.argsort(-np.abs(effects), kind="stable")[:_CANDIDATES].tolist()
    pairs = np.array(list(combinations(strongest, 2)), dtype=int).reshape(-1, 2)
    to_joints = estimate.pool.regression(masks[:, pairs[:, 0]] & masks[:, pairs[:, 1]])
    scores, log_odds = estimate.belief.expected
    weights = to_joints @ (log_odds / np.log(2) if estimate.is_saturated else scores)
    errors = np.sqrt(estimate.covariance_of(to_joints * estimate.gains).diagonal().clip(min=0))
    least = max(_LEAST_EFFECT, _TELLING_SHARE * np.abs(effects).max())
    telling = np.abs(weights) > np.maximum(least, Z_95 * errors)
    joints = []
    for at in [at for at in np.argsort(-np.abs(weights)) if telling[at]][:_SHOWN]:
        (first, second), weight = pairs[at].tolist(), float(weights[at])
        if effects[first] * effects[second] >= 0:
            kind: Literal["together", "either"] = (
                "together" if weight * effects[first] > 0 else "either"
            )
            joints.append(Joint(first, second, weight, kind))
        else:  # the one that pulls as the joint term does takes the other's effect away
            order = (first, second) if weight * effects[first] > 0 else (second, first)
            joints.append(Joint(*order, weight, "cancels"))
    return joints
