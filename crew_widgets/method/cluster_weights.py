"""The cluster stage: each cluster's weight, and the clusters that act together."""

from dataclasses import dataclass, field

import numpy as np

from crew_widgets._utils.arrays import Floats, Ints
from crew_widgets.core.noise import doubt, noise_of
from crew_widgets.core.scorer import RecordScorer
from crew_widgets.method import sampled
from crew_widgets.method.estimation import Estimate
from crew_widgets.method.game import Game
from crew_widgets.method.interactions import Joint, strongest_joints
from crew_widgets.method.plan import MOST_MODELLED, Plan
from crew_widgets.method.survey import Survey
from crew_widgets.weighters.base import Weights
from crew_widgets.weighters.sampling import all_masks, can_enumerate

_POOL = 1024
_FREE_SAMPLES = 2**13
_ROUNDS = 3
_SURE_AFTER, _SETTLED_ERROR = 2, 0.03  # rounds; the weights' expected error, beside their size
_RANDOM_SAMPLES = 6  # before the surrogate chooses any


@dataclass(frozen=True)
class Weighed:
    """By the clusters' labels."""

    weights: Weights
    bits: Floats | None = None
    joints: list[Joint] = field(default_factory=list)
    is_saturated: bool = False


def sampled_weights(survey: Survey, plan: Plan, labels: Ints) -> Weighed:
    """The published way: the weighter itself samples the model."""
    game = Game(survey, labels)
    weights = sampled.weigh_groups(survey.subject, plan, labels, score=game.ask)
    return _described(weights, _last_look(game, plan))


def modelled_weights(survey: Survey, plan: Plan, labels: Ints) -> Weighed:
    """Score the coalitions that tell most, and run the weighter on the completed game."""
    if survey.subject.scorer.budget.left == np.inf:
        survey.subject.single_removals(labels)  # on show, so needed at full precision anyway
    weighed = np.unique(labels[~survey.idle])
    groups = np.where(np.isin(labels, weighed), np.searchsorted(weighed, labels), -1)
    found = _weigh(Game(survey, groups), plan) if len(weighed) else Weighed(Weights(np.zeros(0)))

    def spread(values: Floats | None) -> Floats:
        every = np.zeros(labels.max(initial=-1) + 1)
        every[weighed] = values
        return every

    errors = found.weights.errors if len(weighed) else np.zeros(0)
    return Weighed(
        Weights(
            spread(found.weights.values),
            found.weights.fit,
            None if errors is None else spread(errors),
        ),
        None if found.bits is None else spread(found.bits),
        [
            j._replace(first=int(weighed[j.first]), second=int(weighed[j.second]))
            for j in found.joints
        ],
        found.is_saturated,
    )


def _weigh(game: Game, plan: Plan) -> Weighed:
    k, rng = game.n_features, plan.generator(plan.CLUSTER_STREAM)
    scorer = game.survey.subject.scorer
    wanted = plan.cluster_allowance(k)
    count = int(min(wanted, scorer.budget.left + 2))
    if can_enumerate(k, max(wanted, plan.FEW_COALITIONS)) and (
        2**k <= count or game.cost(all_masks(k)) <= scorer.budget.left
    ):
        game.ask(all_masks(k))
    elif count > MOST_MODELLED:
        weights = sampled.run(plan.weighter, game.ask, k, count, rng)
        return _described(weights, _last_look(game, plan))
    estimate = _sample(game, plan, count, rng)
    weights = sampled.run(
        plan.weighter, game.completed, k, max(_FREE_SAMPLES, len(game.known)), rng
    )
    if weights.errors is not None:
        errors = estimate.errors(_noise(game))
        weights = Weights(weights.values, weights.fit, np.hypot(weights.errors, errors))
    return _described(weights, estimate)


def _sample(game: Game, plan: Plan, count: int, rng: np.random.Generator) -> Estimate:
    k = game.n_features
    pool = plan.design(k, max(_POOL, 2 * count if not game.is_enumerated else 0), rng)
    if game.is_enumerated:
        return Estimate(game, pool)
    single = np.eye(k, dtype=bool)
    inner = pool.masks[np.abs(2 * pool.masks.sum(axis=1) - k) < k - 2]
    first = [pool.masks[:2], ~single, rng.permutation(inner)[:_RANDOM_SAMPLES], single]
    game.ask(np.vstack(first)[: max(count // 2, min(count, k + 2))])
    for done in range(_ROUNDS + 1):
        estimate = Estimate(game, pool)
        more = -(-(count - len(game.known)) // max(_ROUNDS - done, 1))
        if more <= 0 or done == _ROUNDS or _is_settled(estimate, plan, done):
            break
        game.ask(estimate.most_telling(more))
    return estimate


def _noise(game: Game) -> float:
    """How far off one real score may be. Short of enumeration, the nugget covers what is unknown."""
    scorer = game.survey.subject.scorer
    if isinstance(scorer, RecordScorer) and (game.is_enumerated or doubt(scorer) == 1):
        return float(np.hypot(scorer.drift, noise_of(scorer)))
    return scorer.drift


def _is_settled(estimate: Estimate, plan: Plan, rounds: int) -> bool:
    # A matcher with few distinct scores can hide a step that no fit foresees.
    game = estimate.game
    if plan.settings.cluster_samples or len(np.unique(game.readings.scores)) <= game.n_features:
        return False
    if game.surrogate.is_additive:
        return True
    return rounds >= _SURE_AFTER and estimate.relative_error < _SETTLED_ERROR / plan.settings.effort


def _last_look(game: Game, plan: Plan) -> Estimate | None:
    """The surrogate on samples that the weighter chose, for the bits and the interactions."""
    if not game.n_features or not game.known:
        return None
    game.known = dict(list(game.known.items())[:MOST_MODELLED])
    return Estimate(game, plan.design(game.n_features, _POOL, plan.generator(plan.CLUSTER_STREAM)))


def _described(weights: Weights, estimate: Estimate | None) -> Weighed:
    if estimate is None or np.isnan(estimate.game.readings.log_odds).any():
        return Weighed(weights, joints=strongest_joints(estimate) if estimate else [])
    return Weighed(weights, estimate.bits, strongest_joints(estimate), estimate.is_saturated)
