"""What the records would score if they agreed, and the smallest edit that flips the decision.

Everything here is a wide mask (see `Pair`). A *change* is the set of positions at which such a mask
differs from the intact pair's: a word removed, or a word copied into the other record.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest

import numpy as np
from scipy.special import logit

from crew_widgets._utils.arrays import Masks
from crew_widgets.core.edits import Counterfactual, Edit
from crew_widgets.core.explanation import Explanation
from crew_widgets.core.pair import SIDES, Field, Pair, Side, align
from crew_widgets.core.scorer import Scorer
from crew_widgets.core.values import values_of

Change = frozenset[int]

_FIRST_REMOVALS, _FIRST_AGREEMENTS, _REMOVALS_BESIDE_AGREEMENTS = 24, 30, 8
_LAST_TRIES = 10  # single words of either kind, once a flip is in hand
_LEADERS = 5  # the moves that are scored again after each step
_PRUNING_SHARE = 3  # one call in this many is kept for pruning


class Moves:
    """The changes that can be made to a pair, by the words that they concern."""

    def __init__(self, pair: Pair, seen: Masks, held: Side | None = None) -> None:
        self.pair, self.n, self.seen = pair, len(pair), seen
        self.sides = [side for side in SIDES if side != held]
        self.is_right = np.array([field.side == "right" for field in pair.field_of], dtype=bool)
        self.intact = np.arange(2 * self.n) < self.n
        # For each side, the one-word steps that make it read like the other.
        self.steps: dict[Side, list[Change]] = {side: [] for side in SIDES}
        # Words that the other record's matching value holds too, perhaps in another place.
        self.shared: set[int] = set()
        # Stretches of one value that read as one edit: the value, its words, those facing them.
        self.stretches: list[tuple[Field, list[int], list[int]]] = []
        for field, partner in zip(pair.fields, pair.counterpart, strict=True):
            if partner is None:
                self.stretches.append((field, list(field.indices), []))
            elif field.side in self.sides:
                self._add_steps(field, pair.fields[partner])

    def _add_steps(self, field: Field, source: Field) -> None:
        is_atomic = not all(isinstance(f.value, str) or not f.spans for f in (field, source))
        # Text cannot go into a number's place, nor a number into the middle of a text.
        fits = not (field.spans and source.spans) or (
            isinstance(field.value, str) == isinstance(source.value, str)
        )
        both = {*map(self._folded, field.indices)} & {*map(self._folded, source.indices)}
        self.shared.update(i for i in (*field.indices, *source.indices) if self._folded(i) in both)
        for own, other in align(field, source):
            words = [field.first + at for at in own]
            facing = [source.first + at for at in other]
            self.stretches.append((field, words, facing))
            if not fits and is_atomic:
                continue
            words, facing = ([i for i in run if self.seen[i]] for run in (words, facing))
            for word, copy in zip_longest(words, facing):
                if word is None or copy is None or self._folded(word) != self._folded(copy):
                    step = [] if word is None else [word]
                    self.steps[field.side].append(
                        frozenset(step + ([] if copy is None else [self.n + copy]))
                    )

    def _folded(self, index: int) -> str:
        return self.pair.words[index].casefold()

    def agreements(self, words: Iterable[int]) -> list[Change]:
        """For each side, the change that makes it agree with the other on these words."""
        wanted = set(words)
        changes = [
            union(step for step in self.steps[side] if any(at % self.n in wanted for at in step))
            for side in self.sides
        ]
        return [change for change in changes if change]

    def removals(self, words: Iterable[int]) -> list[Change]:
        """For each side, these words taken out of it."""
        words = [index for index in words if self.seen[index]]
        changes = [
            frozenset(index for index in words if SIDES[int(self.is_right[index])] == side)
            for side in self.sides
        ]
        return [change for change in changes if change]

    def masks(self, changes: Sequence[Change]) -> Masks:
        masks = np.tile(self.intact, (len(changes), 1))
        for mask, change in zip(masks, changes, strict=True):
            mask[list(change)] ^= True
        return masks

    def empties_a_record(self, change: Change) -> bool:
        kept, copied = np.split(self.masks([change])[0], 2)
        return any(
            own.any() and not kept[own].any() and not copied[~own].any()
            for own in (self.is_right, ~self.is_right)
        )

    def units(self, change: Change) -> list[Change]:
        """A change as one-word steps; a replacement is one step."""
        steps = [s for side in SIDES for s in self.steps[side] if len(s) == 2 and s <= change]
        return steps + [frozenset([at]) for at in sorted(change - union(steps))]

    def edits(self, change: Change) -> Iterator[Edit]:
        for field, words, facing in self.stretches:
            removed = tuple(index for index in words if index in change)
            copied = tuple(index for index in facing if self.n + index in change)
            if removed or copied:
                old, new = (self._text(indices) for indices in (removed, copied))
                yield Edit(field.side, field.attribute, old, new, removed, copied)

    def _text(self, indices: tuple[int, ...]) -> str:
        if not indices:
            return ""
        field = self.pair.field_of[indices[0]]
        return field.join([index in indices for index in field.indices])


def union(changes: Iterable[Change]) -> Change:
    return frozenset().union(*changes)


def potentials(e: Explanation, moves: Moves, scorer: Scorer) -> list[float | None]:
    """For each cluster, the largest move of the score from making the records agree on it."""
    options = [moves.agreements(cluster.indices) for cluster in e.clusters]
    options = [[c for c in changes if not moves.empties_a_record(c)] for changes in options]
    affordable = np.cumsum([len(changes) for changes in options]) <= scorer.budget.left
    wanted = [c for changes, ok in zip(options, affordable, strict=True) if ok for c in changes]
    gain = dict(zip(wanted, scorer.exact(moves.masks(wanted)) - e.score, strict=True))
    return [
        float(max((gain[change] for change in changes), key=abs, default=0.0)) if ok else None
        for changes, ok in zip(options, affordable, strict=True)
    ]


class Search:
    """Grow a change from cluster-sized moves until it flips, then prune it word by word.

    Only scores of the real model, at its own precision, are ever compared with the threshold.
    """

    def __init__(self, e: Explanation, moves: Moves, scorer: Scorer) -> None:
        assert e.threshold is not None
        self.e, self.threshold, self.moves, self.scorer = e, e.threshold, moves, scorer
        self.scores: dict[Change, float] = {frozenset(): e.score}
        self.best: Change | None = None

    def run(self) -> Counterfactual | None:
        reserve = self.scorer.budget.left // _PRUNING_SHARE
        for candidates in self._move_sets():
            if not self.best or self._size(self.best) > 1:
                self._prune(self._grow(candidates, 0 if self.best else reserve))
        return self._result(self._spare_shared_words(self.best)) if self.best else None

    def _move_sets(self) -> Iterator[list[Change]]:
        """Moves to grow from, likeliest first. Each later set is a further try."""
        e, moves = self.e, self.moves
        sign = 1 if e.is_match else -1
        clusters = sorted(e.clusters, key=lambda cluster: -sign * cluster.weight)
        words = sorted(range(len(e.words)), key=lambda index: -sign * e.words[index].impact)
        removals = [change for c in clusters for change in moves.removals(c.indices)]
        single = [change for index in words for change in moves.removals([index])]
        if e.is_match:
            yield removals[:_FIRST_REMOVALS]
            yield single[:_FIRST_REMOVALS]
            yield removals + single
            return
        agreements = [change for c in clusters for change in moves.agreements(c.indices)]
        yield agreements[:_FIRST_AGREEMENTS] + removals[:_REMOVALS_BESIDE_AGREEMENTS]
        whole = [union(moves.steps[side]) for side in moves.sides]
        values = [change for f in moves.pair.fields for change in moves.agreements(f.indices)]
        if not self.best:
            yield whole + values
        tried = self.best or union(whole)
        yield (
            (moves.units(tried)[:_LAST_TRIES] + single[:_LAST_TRIES])
            if self.best
            else agreements + removals
        )

    def _grow(self, candidates: list[Change], reserve: float) -> Change | None:
        change: Change = frozenset()
        candidates = list(dict.fromkeys(filter(None, candidates)))
        width = len(candidates)
        while candidates and self.scorer.budget.left > reserve:
            affordable = int(max(1, min(width, (self.scorer.budget.left - reserve) // 2)))
            trials = self._ask([change | move for move in candidates[:affordable]])
            if flipping := [trial for trial in trials if self._flips(trial)]:
                return min(flipping, key=lambda trial: (self._size(trial), -self._progress(trial)))

            def rate(move: Change, change: Change = change) -> float:
                if change | move not in self.scores:
                    return -np.inf
                gain = self._progress(change | move) - self._progress(change)
                return gain / self._size(move - change) ** 0.5

            # Only the leaders are scored again: a move's worth changes slowly.
            candidates[:affordable] = sorted(candidates[:affordable], key=rate, reverse=True)
            if change | (leader := candidates.pop(0)) in self.scores:
                change |= leader
            candidates = [move for move in candidates if not move <= change]
            width = _LEADERS
            if self.best and self._size(change) >= self._size(self.best):
                break
        return None

    def _prune(self, change: Change | None) -> None:
        """Undo the least needed steps, many at a time while that keeps the flip."""
        if change is None:
            return
        units = self.moves.units(change)
        if 2 < len(units) <= self.scorer.budget.left // 2:
            self._ask([change - unit for unit in units])
            margin = {u: self._progress(change - u) for u in units if change - u in self.scores}
            units.sort(key=lambda unit: -margin.get(unit, -np.inf))
        queue = [units[: len(units) // 2], units[len(units) // 2 :]]
        while queue and len(self.moves.units(change)) > 1:
            group = queue.pop(0)
            trial = change - union(group)
            if self._ask([trial]) and self._flips(trial):
                change = trial
            elif len(group) > 1:
                queue[:0] = [group[: len(group) // 2], group[len(group) // 2 :]]
        if not self.best or self._size(change) < self._size(self.best):
            self.best = change

    def _spare_shared_words(self, change: Change) -> Change:
        """Halve a replacement, where the flip allows, if its other word had merely moved."""
        for at in sorted(union(unit for unit in self.moves.units(change) if len(unit) == 2)):
            trial = change - {at}
            if at % self.moves.n in self.moves.shared and self._ask([trial]) and self._flips(trial):
                change = trial
        return change

    def _ask(self, changes: list[Change]) -> list[Change]:
        """Those of the changes that are allowed and, within the budget, have been scored."""
        new = [c for c in dict.fromkeys(changes) if c not in self.scores]
        new = [change for change in new if not self.moves.empties_a_record(change)]
        new = new[: int(min(len(new), self.scorer.budget.left))]
        scores = self.scorer.exact(self.moves.masks(new))
        self.scores.update(zip(new, scores.tolist(), strict=True))
        return [change for change in changes if change in self.scores]

    def _flips(self, change: Change) -> bool:
        return (self.scores[change] >= self.threshold) != self.e.is_match

    def _progress(self, change: Change) -> float:
        return logit(min(max(self.scores[change], 1e-9), 1 - 1e-9)) * (-1 if self.e.is_match else 1)

    def _size(self, change: Change) -> int:
        return max(1, len(self.moves.units(change)))

    def _result(self, change: Change) -> Counterfactual:
        pair = self.moves.pair
        left, right = pair.records(self.moves.masks([change])[0])
        return Counterfactual(
            values=values_of(Pair(left, right, attribute_map=pair.attribute_map)),
            score=self.scores[change],
            is_match=not self.e.is_match,
            edits=tuple(self.moves.edits(change)),
            n_calls=self.scorer.budget.spent,
        )
