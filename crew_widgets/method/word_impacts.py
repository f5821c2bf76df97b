"""The word stage: each word's effect on the score."""

from __future__ import annotations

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

_POOL, _DRAWS = 512, 32
_FREE_SAMPLES = 2000
_X = 1
_FEW_WORDS = 12  # up to here, each word is a feature from the start
_MOST_SINGLE_WORDS = 300
_SHORT_PAIR = 40
_FIRST_UNITS = 20
_SPARE_SAMPLES = 8
_TELLING_SHARE = 0.25  # of the strongest effect
_MOST_SPLITS = 4  # in one round
_SAMPLES_PER_NEW_UNIT = 1.5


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
        return Impacts(np.zeros(len(units.labels)), np.zeros((1, len(units.labels))), units.labels)
    rng, budget = plan.generator(plan.WORD_STREAM), survey.subject.scorer.budget
    allowed, chosen = plan.word_allowance(survey.subject), plan.settings.word_samples
    if count <= _FEW_WORDS or (chosen and 2 * count <= allowed):
        units.to_words([0])
    else:
        units.coarsely(int(min(_FIRST_UNITS * plan.settings.effort**0.5, allowed / 2)))
    game = Game(survey, units.labels)
    wanted = allowed if chosen else plan.settings.effort * (len(units) + _SPARE_SAMPLES)
    if can_enumerate(len(units), max(min(wanted, allowed), min(plan.FEW_COALITIONS, budget.left))):
        game.ask(all_masks(len(units)))
    elif len(units) == count and wanted > MOST_MODELLED and chosen:
        return _shared(units, sampled.run(plan.weighter, game.ask, count, int(wanted), rng).values)
    else:
        first = min(wanted, allowed, len(units) + _SPARE_SAMPLES)
        game.ask(plan.design(len(units), int(first), rng).masks)
        if len(units) == count and not chosen:
            wanted += plan.settings.effort * count * _X
    pool = plan.design(len(units), max(_POOL, 4 * len(units), int(1.5 * wanted)), rng)
    estimate = LatentEstimate(game, pool)
    for _ in range(_rounds(count)):
        if (more := int(min(wanted, allowed, MOST_MODELLED)) - len(game.known)) > 0:
            game.ask(estimate.most_telling(more))
            estimate = LatentEstimate(game, estimate.pool)
        before = len(units)
        is_additive = _refine(units, estimate, allowed - len(game.known))
        if len(units) == before:
            break
        game = game.split(units.labels)
        further = plan.settings.effort * _SAMPLES_PER_NEW_UNIT * (len(units) - before)
        if is_additive:
            game.ask(~np.eye(len(units), dtype=bool)[before:])
            further = _SPARE_SAMPLES
        wanted = len(game.known) + further
        estimate = LatentEstimate(game, plan.design(len(units), max(_POOL, 4 * len(units)), rng))
    if (more := int(min(wanted, allowed, MOST_MODELLED)) - len(game.known)) > 0:
        game.ask(estimate.most_telling(more))
        estimate = LatentEstimate(game, estimate.pool)
    samples = max(_FREE_SAMPLES, 8 * len(units))
    values = sampled.run(plan.weighter, game.completed, len(units), samples, rng).values
    return _shared(units, values, estimate.draws(_DRAWS, rng))


def _rounds(n_words: int) -> int:
    """Enough to get from the first units down to a word, with one to spare on a long pair."""
    return 1 + int(np.ceil(np.log(max(n_words / (4 * _FIRST_UNITS), 1)) / np.log(3)))


def _refine(units: Units, estimate: LatentEstimate, room: float) -> bool:
    """Split the units that matter, as far as there are samples to tell their parts apart."""
    before, strength = len(units), np.abs(estimate.effects)
    order = [at for at in np.argsort(-strength, kind="stable").tolist() if units.sizes[at] > 1]
    if estimate.game.surrogate.is_additive:
        # Here each further sample settles one more word exactly, however weak it is.
        is_dense = (strength > 1e-9 * strength.max()).mean() > 0.5
        affordable = units.sizes.sum() <= min(_MOST_SINGLE_WORDS, room)
        if affordable and (is_dense or units.sizes.sum() <= _SHORT_PAIR):
            units.to_words(order)
            return True
    for at in order[:_MOST_SPLITS]:
        growth = len(units) - before + len(units.parts(at)) - 1
        if strength[at] > _TELLING_SHARE * strength.max() and growth <= room:
            units.split([at])
    return False


def _shared(units: Units, values: Floats, draws: Floats | None = None) -> Impacts:
    """Each unit's effect in equal shares among its words."""
    rows = np.vstack([values, values if draws is None else draws]) / units.sizes
    rows = np.hstack([rows, np.zeros((len(rows), 1))])[:, units.labels]
    return Impacts(rows[0], rows[1:], units.labels)
