"""The first look at a pair: what each attribute is worth, and how the matcher takes a blank."""

from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from crew_widgets._utils.arrays import Floats, Masks
from crew_widgets._utils.numerics import finite
from crew_widgets.core.budget import BudgetError
from crew_widgets.core.explanation import Attribute
from crew_widgets.core.noise import noise_of
from crew_widgets.core.scorer import Readings, RecordScorer
from crew_widgets.core.subject import Subject

_SAME_LOG_ODDS = 1e-4  # batches of other shapes move a float32 model's logits by less
_NOISE_MARGIN = 5  # standard deviations of one score
_LIKELY_NOISE = 0.03  # a smaller move is worth a repeat
_RANDOM_CONTEXTS = 4
_CONTEXT_SHARE = 0.6  # of the other words, kept


@dataclass
class Survey:
    """`idle` and each of `compared` are masks over the active words."""

    subject: Subject
    idle: Masks  # of attributes whose removal changes nothing
    compared: list[Masks] = field(default_factory=list)  # where two blanks count as agreement
    attributes: tuple[Attribute, ...] = ()

    @classmethod
    def literal(cls, subject: Subject) -> Survey:
        return cls(subject, np.zeros(len(subject), dtype=bool))

    def widen(self, masks: Masks) -> Masks:
        """Masks over all words. A `compared` attribute that would be empty keeps its left value."""
        masks = masks.copy()
        for words in self.compared:
            masks[np.ix_(~masks[:, words].any(axis=1), words & ~self.subject.is_right)] = True
        return self.subject.widen(masks)

    def ends(self) -> Floats:
        """The model's own scores with every word, and with all the weighed ones removed."""
        scorer = self.subject.scorer
        masks = self.widen(np.array([np.ones_like(self.idle), self.idle]))
        return scorer.exact(scorer.hide_unseen(masks))


def measure_attributes(subject: Subject, threshold: float, rng: np.random.Generator) -> Survey:
    """Blank each attribute, as far as the budget goes. Removal stays literal."""
    survey, scorer = Survey.literal(subject), subject.scorer
    if not isinstance(scorer, RecordScorer):
        return survey
    names = list(dict.fromkeys(value.column for value in subject.values))
    survey.attributes = tuple(Attribute(name, None, None) for name in names)
    with suppress(BudgetError):
        masks = _blankings(subject, names)
        empty = scorer.hide_unseen(subject.widen(survey.idle[None]))  # due anyway; saves a batch
        scores, log_odds = (row[:-1] for row in scorer.read(np.vstack([masks, empty])))
        bits = (finite(log_odds)[0] - finite(log_odds)[1:]) / np.log(2)
        survey.attributes = tuple(
            map(Attribute, names, bits.tolist(), scores[1:].tolist(), strict=True)
        )
    return survey


def probe_attributes(subject: Subject, threshold: float, rng: np.random.Generator) -> Survey:
    """Also find the attributes that are not read, and those where two blanks agree."""
    survey = measure_attributes(subject, threshold, rng)
    if survey.attributes and survey.attributes[0].bits is not None and len(subject):
        with suppress(BudgetError):
            probe = _Probe(survey, rng)
            with suppress(ValueError):  # a matcher may have no score for the made-up records
                survey.compared = probe.compared(threshold)
            survey.idle = probe.idle()
            survey.compared = [w for w in survey.compared if not survey.idle[w].any()]
    return survey


def _blankings(subject: Subject, names: list[str]) -> Masks:
    """The intact mask, then one without each attribute."""
    columns = np.array([subject.values[word.value].column for word in subject.words], dtype=object)
    is_held = np.array([word.side == subject.held for word in subject.words], dtype=bool)
    return np.array([is_held | (columns != name) for name in [None, *names]], dtype=bool)


class _Probe:
    def __init__(self, survey: Survey, rng: np.random.Generator) -> None:
        self.survey, self.subject, self.rng = survey, survey.subject, rng
        self.columns = [self.subject.columns == at for at in np.unique(self.subject.columns)]
        self.whole = np.ones(len(self.subject), dtype=bool)
        self.intact = self._read([self.whole])
        self.blanked = self._read([~words for words in self.columns])
        gaps = np.abs(self.blanked.scores - self.intact.scores)
        scorer, self.noise = self.subject.scorer, 0.0
        if isinstance(scorer, RecordScorer) and (gaps[gaps > 0] < _LIKELY_NOISE).any():
            self.noise = noise_of(scorer)
        self.moves = self._compare(self.blanked, self.intact)

    def compared(self, threshold: float) -> list[Masks]:
        """The attributes that are alike, yet would seem no help, since blanks agree as well."""
        is_right = self.subject.is_right
        found = [at for at, w in enumerate(self.columns) if 0 < is_right[w].sum() < w.sum()]
        if not found:
            return []
        empty = self._read([~self.whole])
        if empty.scores[0] >= threshold:
            if self.intact.scores[0] >= threshold and self._compare(empty, self.intact)[0] > 0:
                return self._punished_when_halved(found, empty)
            everything = self._union([self.columns[at] for at in found])
            if self._compare(empty, self._agreed([everything]))[0] >= 0:
                return self._punished_when_halved(self._alike(found), empty)
        found = [at for at in found if self.moves[at] >= 0]
        agreed = self._agreed([self.columns[at] for at in found])
        ties = self._compare(_rows(self.blanked, found), agreed) == 0
        found = [at for at, is_tie in zip(found, ties, strict=True) if is_tie]
        halved = self._halved(found)
        lower = self._compare(halved, _rows(self.blanked, found)) < 0
        return [self.columns[at] for at in self._alike(np.array(found, dtype=int)[lower].tolist())]

    def idle(self) -> Masks:
        """The words of the attributes whose removal changed nothing in any context tried."""
        found = [at for at, move in enumerate(self.moves) if not move]
        # A value may differ from a blank, although two values and two blanks are alike.
        unmoved = self._compare(self._halved(found), self.intact) == 0
        left = [self.columns[at] for at, is_same in zip(found, unmoved, strict=True) if is_same]
        # Evidence that is redundant shows once the other candidates are gone, or everything is.
        for context in (~self._union(left), ~self.whole):
            left = self._sift(left, [context | words for words in left], context)
        for _ in range(_RANDOM_CONTEXTS):
            group = self._union(left)
            less = self.rng.random(len(group)) < np.where(group, 0.5, _CONTEXT_SHARE)
            if left and not self._sift([group], [less | group], less):
                before = len(left)
                left = self._sift(left, [less | words for words in left], less)
                left = self._sift(left, [less | group & ~words for words in left], less | group)
                left = left if len(left) < before else []  # they matter only together
        return self._union(left)

    def _sift(self, found: list[Masks], trials: list[Masks], context: Masks) -> list[Masks]:
        """Those attributes whose trial scores as the context does."""
        if not found:
            return []
        scores, log_odds = self._read([*trials, context])
        moves = self._compare(
            Readings(scores[:-1], log_odds[:-1]), Readings(scores[-1:], log_odds[-1:])
        )
        return [words for words, move in zip(found, moves, strict=True) if not move]

    def _union(self, found: list[Masks]) -> Masks:
        return np.any([~self.whole, *found], axis=0)

    def _punished_when_halved(self, found: list[int], empty: Readings) -> list[Masks]:
        """All of them, unless values that stand on one side only score as well as none."""
        words = self._union([self.columns[at] for at in found])
        base = self._read([words & ~self.subject.is_right])
        return [self.columns[at] for at in found] if self._compare(base, empty)[0] < 0 else []

    def _alike(self, found: list[int]) -> list[int]:
        """Those whose values score nearer to two blanks than to a value and a blank."""
        one, two = self._halved(found).scores, self.blanked.scores[found]
        is_alike = self.intact.scores[0] - one >= two - self.intact.scores[0]
        return np.array(found, dtype=int)[is_alike].tolist()

    def _halved(self, found: list[int]) -> Readings:
        return self._read([~(self.columns[at] & self.subject.is_right) for at in found])

    def _agreed(self, found: list[Masks]) -> Readings:
        """With the right values of some attributes overwritten by the left ones."""
        masks = ~np.array(found, dtype=bool).reshape(-1, len(self.whole))
        return self.subject.scorer.read(self.subject.overwriting(masks))

    def _read(self, masks: list[Masks]) -> Readings:
        wide = self.subject.widen(np.array(masks, dtype=bool).reshape(-1, len(self.whole)))
        return self.subject.scorer.read(self.subject.scorer.hide_unseen(wide))

    def _compare(self, first: Readings, second: Readings) -> Floats:
        """1 where the first is the higher, -1 where the second is, and 0 where they are alike."""
        with np.errstate(invalid="ignore"):
            gap = first.log_odds - second.log_odds
        gap = np.where(np.isnan(gap), first.scores - second.scores, gap)
        is_noise = np.abs(first.scores - second.scores) < _NOISE_MARGIN * self.noise
        return np.where((np.abs(gap) <= _SAME_LOG_ODDS) | is_noise, 0, np.sign(gap))


def _rows(readings: Readings, rows: list[int]) -> Readings:
    return Readings(readings.scores[rows], readings.log_odds[rows])
