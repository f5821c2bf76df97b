"""Faults of the labels: those that look wrong, and attributes that give them away."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from crew_widgets._utils.arrays import Floats, Masks
from crew_widgets._utils.numerics import one_thread
from crew_widgets.batch.diagnosis import forms
from crew_widgets.batch.diagnosis.cells import Cells
from crew_widgets.batch.diagnosis.result import Leak

_FOLDS = 5
_LEAST_OF_A_LABEL = 10
_LEAK_EXCEPTIONS = 0.02  # of the rarer label
_POOR = 0.7  # balanced accuracy
_SURE = 0.75
_JOINT_ODDS = 20  # the second opinion's odds, times those of the matcher being right
_LEAST_TYPICAL = 0.1  # the share of right decisions that count as unsure


class Profile(NamedTuple):
    """What these checks need of one pair."""

    features: dict[str, float]
    facts: dict[tuple[str, str], bool]  # by attribute and what is said of it
    values: dict[tuple[str, str], str]  # by attribute and side

    @classmethod
    def of(cls, cells: Cells) -> Profile:
        profile = cls({}, {}, {})
        for name, cell in cells.items():
            shared = 1 - sum(map(len, cell.unshared)) / max(sum(map(len, cell.words)), 1)
            measures = cell.likeness, cell.is_same, bool(cell.blanks), shared * (not cell.blanks)
            profile.features.update({f"{at} {name}": float(x) for at, x in enumerate(measures)})
            profile.facts[name, "it is equal"] = cell.is_same
            profile.facts[name, "it is blank"] = bool(cell.blanks)
            profile.values.update({(name, field.side): field.text for field in cell.fields})
        left, right = (
            {token for cell in cells.values() for token in forms.tokens(cell.texts[side])}
            for side in (0, 1)
        )
        profile.features["shared"] = len(left & right) / max(len(left | right), 1)
        profile.features["within"] = len(left & right) / max(min(len(left), len(right)), 1)
        return profile


def second_opinion(profiles: Sequence[Profile], labels: Masks) -> Floats:
    """Each pair's chance of a match, by a simple model of likeness fitted to the other pairs."""
    from sklearn.feature_extraction import DictVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import cross_val_predict

    if min(labels.sum(), (~labels).sum()) < _LEAST_OF_A_LABEL:
        return np.full(len(labels), 0.5)
    features = DictVectorizer(sparse=False).fit_transform(p.features for p in profiles)
    model = LogisticRegression(alpha=0.1, max_iter=2000)
    with one_thread():
        return cross_val_predict(model, features, labels, cv=_FOLDS, method="predict_proba")[:, 1]


def suspect_labels(scores: Floats, said: Masks, labels: Masks, opinion: Floats) -> list[int]:
    """The errors of which the matcher is as sure as usual, and the second opinion sides with it."""
    support, sureness = (np.where(said, chance, 1 - chance) for chance in (opinion, scores))
    suspect = (said != labels) & (support >= _SURE)
    # A matcher that often errs is a poor witness, so the second opinion must make up for it.
    agreed, erred = (said == labels).sum(), (said != labels).sum()
    suspect &= support * agreed >= _JOINT_ODDS * (1 - support) * erred
    for verdict in (True, False):
        right = sureness[(said == verdict) & (labels == verdict)]
        least = np.quantile(right, _LEAST_TYPICAL) if len(right) else np.inf
        suspect &= (said != verdict) | (sureness >= least)
    return sorted(np.flatnonzero(suspect).tolist(), key=lambda row: -support[row] * sureness[row])


def leaks(profiles: Sequence[Profile], labels: Masks) -> list[Leak]:
    matches, others = int(labels.sum()), int((~labels).sum())
    if min(matches, others) < _LEAST_OF_A_LABEL:
        return []
    allowed = _LEAK_EXCEPTIONS * min(matches, others)
    found: dict[str, Leak] = {}
    for key in dict.fromkeys(key for profile in profiles for key in profile.facts):
        holds = np.array([profile.facts.get(key, False) for profile in profiles])
        if min((holds != labels).sum(), (holds == labels).sum()) <= allowed:
            evidence = (
                f"{key[1]} on {holds[labels].sum():,} of {matches:,} matches, and on "
                f"{holds[~labels].sum():,} of {others:,} non-matches"
            )
            found.setdefault(key[0], Leak(key[0], evidence))
    for key in dict.fromkeys(key for profile in profiles for key in profile.values):
        seen = Counter(zip((p.values.get(key) for p in profiles), labels.tolist(), strict=True))
        values = {value for value, _ in seen}
        wrong = sum(min(seen[value, True], seen[value, False]) for value in values)
        # Values that hardly recur would fit any labels.
        if wrong <= allowed and 5 * len(values) <= min(matches, others):
            evidence = f"its {key[1]} value tells {len(labels) - wrong:,} of {len(labels):,} labels"
            found.setdefault(key[0], Leak(key[0], evidence))
    return list(found.values())


def shortcuts(profiles: Sequence[Profile], said: Masks, labels: Masks) -> tuple[str, ...]:
    """The attributes that give the verdict away, where the verdicts are little better than chance.

    Undoing such a cause breaks about as much as it fixes, so it may make no finding.
    """
    recalls = [(said == labels)[labels == label].mean() for label in np.unique(labels)]
    is_poor = np.mean(recalls) < _POOR
    return tuple(leak.attribute for leak in leaks(profiles, said)) if is_poor else ()
