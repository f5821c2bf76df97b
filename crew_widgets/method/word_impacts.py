"""The word stage: each word's effect on the score."""

from dataclasses import dataclass

import numpy as np

from crew_widgets._utils.arrays import Floats, Ints
from crew_widgets.method import sampled
from crew_widgets.method.estimation import LatentEstimate
from crew_widgets.method.game import Game
from crew_widgets.method.plan import MOST_MODELLED, Plan
from crew_widgets.method.survey import Survey
from crew_widgets.method.units import Units
from crew_widgets.weighters.sampling import all_masks, can_enumerate

_POOL, _DRAWS = 512, 64
_FREE_SAMPLES = 3000
_FEW_WORDS = 90  # up to here, each word is a feature from the start
_MOST_SINGLE_WORDS = 300
_FIRST_UNITS = 20
_SPARE_SAMPLES = 8
_BASE_SAMPLES, _SAMPLES_PER_WORD = 56, 0.6  # or two for each word, if that is fewer
_SAMPLES_PER_FEW_WORDS = 6  # short pairs are cheap, and their single words get read
_RANDOM_SHARE = 0.55  # of the first samples; the surrogate chooses the rest
_TELLING_SHARE = 0.2  # of the strongest effect
_MOST_SPLITS = 4  # in one round
_SAMPLES_PER_NEW_UNIT = 2


@dataclass(frozen=True)
class Impacts:
    values: Floats
    draws: Floats  # rows of plausible impacts, in any one unit, for the importance signal
    units: Ints  # words with one label were never told apart


def sampled_impacts(survey: Survey, plan: Plan) -> Impacts:
    """The published way: the weighter itself samples the model, with each word as a feature."""
    values = sampled.weigh_words(survey.subject, plan).values
    return Impacts(values, values[None], np.arange(len(values)))


def refined_impacts(survey: Survey, plan: Plan) -> Impacts:
    """Weigh a few large units, split those that matter, and go on down to their words."""
    units, count = Units(survey.subject, ~survey.idle), int((~survey.idle).sum())
    if not count:
        return _shared(units, np.zeros(0))
    rng, effort = plan.generator(plan.WORD_STREAM), plan.settings.effort
    allowed, chosen = plan.word_allowance(survey.subject), plan.settings.word_samples
    wanted = min(allowed, chosen or effort * _samples_for(count))
    if count + 2 <= wanted and (count <= _FEW_WORDS * effort or 2 * count <= wanted):
        units.to_words([0])
    else:
        units.coarsely(int(min(_FIRST_UNITS * effort**0.5, allowed / 2)))
        wanted = min(0.7 * allowed, max(effort * _samples_for(len(units)), (chosen or 0) / 2))
    if can_enumerate(count, min(plan.FEW_COALITIONS, survey.subject.scorer.budget.left + 2)):
        units.to_words(list(range(len(units))))
        wanted = 2**count
    game = Game(survey, units.labels)
    if can_enumerate(len(units), wanted):
        game.ask(all_masks(len(units)))
    elif wanted > MOST_MODELLED and len(units) == count:
        return _shared(units, sampled.run(plan.weighter, game.ask, count, int(wanted), rng).values)
    else:
        first = int(_RANDOM_SHARE * min(wanted, MOST_MODELLED))
        game.ask(plan.design(len(units), 2 * first, rng).halved(rng))
    estimate = _sampled_up_to(game, wanted, plan, rng)
    for _ in range(_rounds(count)):
        before, room = len(units), allowed - len(game.known)
        if estimate.game.surrogate.is_additive and _is_dense(units, estimate, room):
            # Here each further sample settles one more word exactly, however weak it is.
            units.to_words(list(range(before)))
            game = game.split(units.labels, estimate.effects)
            game.ask(~np.eye(len(units), dtype=bool)[before:])
            further = _SPARE_SAMPLES * 1.0
        else:
            _split_the_strongest(units, np.abs(estimate.effects), room)
            game = game.split(units.labels, estimate.effects)
            further = effort * (_SAMPLES_PER_NEW_UNIT * (len(units) - before) + _SPARE_SAMPLES)
        if len(units) == before:
            break
        for goal in (len(game.known) + further / 2, len(game.known) + further):
            estimate = _sampled_up_to(game, min(goal, allowed), plan, rng)
    samples = max(_FREE_SAMPLES, 8 * len(units))
    values = sampled.run(plan.weighter, estimate.game.completed, len(units), samples, rng).values
    effects = LatentEstimate(estimate.game, plan.design(len(units), samples, rng)).effects
    return _shared(units, values, effects + estimate.deviations(_DRAWS, rng))


def _samples_for(n_units: int) -> float:
    usual = min(2 * n_units + _SPARE_SAMPLES, _BASE_SAMPLES + _SAMPLES_PER_WORD * n_units)
    return max(usual, min(_SAMPLES_PER_FEW_WORDS * n_units, _BASE_SAMPLES))


def _sampled_up_to(
    game: Game, count: float, plan: Plan, rng: np.random.Generator
) -> LatentEstimate:
    count = int(min(count, MOST_MODELLED))
    pool = plan.design(game.n_features, max(_POOL, 4 * game.n_features, 2 * count), rng)
    if count > len(game.known) and not game.is_enumerated:
        game.ask(LatentEstimate(game, pool).most_telling(count - len(game.known)))
    return LatentEstimate(game, pool)


def _rounds(n_words: int) -> int:
    """Enough to get from the first units down to a word, at three parts for each split."""
    return 1 + int(np.ceil(np.log(max(n_words / _FIRST_UNITS, 1)) / np.log(3)))


def _is_dense(units: Units, estimate: LatentEstimate, room: float) -> bool:
    """Whether most units have an effect, and the budget covers a sample for each word."""
    strength = np.abs(estimate.effects)
    is_affordable = len(units) < units.sizes.sum() <= min(_MOST_SINGLE_WORDS, room)
    return bool(is_affordable and (strength > 1e-9 * strength.max()).mean() > 0.5)


def _split_the_strongest(units: Units, strength: Floats, room: float) -> None:
    """As far as there are samples to tell their parts apart."""
    before = len(units)
    order = [at for at in np.argsort(-strength, kind="stable").tolist() if units.sizes[at] > 1]
    for at in order[:_MOST_SPLITS]:
        growth = len(units) - before + len(units.parts(at)) - 1
        if strength[at] > _TELLING_SHARE * strength.max() and growth <= room:
            units.split([at])


def _shared(units: Units, values: Floats, draws: Floats | None = None) -> Impacts:
    """Each unit's effect in equal shares among its words."""
    rows = np.vstack([values, values if draws is None else draws]) / units.sizes
    rows = np.hstack([rows, np.zeros((len(rows), 1))])[:, units.labels]
    return Impacts(rows[0], rows[1:], units.labels)
