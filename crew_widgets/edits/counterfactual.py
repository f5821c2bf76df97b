"""What the records would score if they agreed, and the smallest edit that flips the decision."""

from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import islice

import numpy as np

from crew_widgets.core.containers import identity
from crew_widgets.core.edits import Counterfactual, Reason
from crew_widgets.core.explanation import Explanation
from crew_widgets.core.pair import SIDES
from crew_widgets.core.scorer import Readings, RecordScorer
from crew_widgets.edits.moves import Moves
from crew_widgets.edits.steps import NO_CHANGE, Change, size_of, union
from crew_widgets.edits.trials import Trials

_FIRST_REMOVALS, _FIRST_AGREEMENTS, _REMOVALS_BESIDE_AGREEMENTS = 24, 30, 8
_LAST_TRIES = 10  # single words of each kind, once a flip is in hand
_LEADERS = 5  # the moves that are scored again after each step
_PRUNING_SHARE = 3  # one call in this many is kept for pruning
_STRIDES_FROM = 60  # calls; with fewer, they are better spent on small moves

Move = Callable[[int, Collection[int]], Change]


def trials_for(e: Explanation, scorer: RecordScorer) -> Trials:
    assert e.threshold is not None
    moves = Moves(scorer.pair, scorer.seen, e.held)
    return Trials(moves, scorer, e.threshold, Readings.of(np.array([e.score])))


def on_each_side(moves: Moves, move: Move, words: Collection[int]) -> list[Change]:
    """For each record, one kind of edit to these words, or to those that face them."""
    own, wanted = {moves.field_at[index] for index in words}, set(words)
    fields = own | {other for at in own if (other := moves.pair.counterpart[at]) is not None}
    changes = (
        union(move(at, wanted) for at in fields if moves.fields[at].side == side) for side in SIDES
    )
    return [change for change in changes if change and not moves.empties_a_record(change)]


def potentials(e: Explanation, trials: Trials) -> list[float | None]:
    """For each cluster, the largest move of the score from making the records agree on it."""
    moves = trials.moves

    def agree(at: int, words: Collection[int]) -> Change:
        whole, some = moves.agree(at), moves.agree(at, words)
        return whole if len(some) == len(moves.parts(whole)) else some

    options = [on_each_side(moves, agree, cluster.indices) for cluster in e.clusters]
    trials.ask(change for changes in options for change in changes)
    return [
        max((trials.scores[change] - e.score for change in changes), key=abs, default=0.0)
        if all(change in trials for change in changes)
        else None
        for changes in options
    ]


class Search:
    """Prune the reasons' edits word by word; grow others from cluster-sized moves, and prune them.

    Only scores of the real model, at its own precision, are ever compared with the threshold.
    """

    def __init__(self, e: Explanation, trials: Trials) -> None:
        self.e, self.trials, self.moves = e, trials, trials.moves
        self.best = NO_CHANGE
        self.undoings: list[Change] = []
        for reason in e.reasons:
            if (change := self._undoing(reason)) and not self.moves.empties_a_record(change):
                self.undoings.append(change)
                trials.keep([change], Readings.of(np.array([reason.score])))

    def run(self) -> Counterfactual | None:
        trials, spent = self.trials, self.trials.scorer.budget.spent
        reserve = trials.left // _PRUNING_SHARE
        self._prune(min(filter(trials.flips, self.undoings), key=self._cost, default=NO_CHANGE))
        if not self.best and trials.left >= _STRIDES_FROM:
            self._stride()
        for candidates in self._move_sets():
            if not self.best or size_of(self.best) > 1:
                self._prune(self._grow(candidates, 0 if self.best else reserve))
        if not self.best:
            return None
        self._prefer_removal()
        return Counterfactual(
            values=self.moves.values(self.best),
            score=trials.scores[self.best],
            is_match=not trials.is_match,
            edits=tuple(self.moves.edits(self.best)),
            n_calls=trials.scorer.budget.spent - spent,
            threshold=trials.threshold,
        )

    def _undoing(self, reason: Reason) -> Change:
        """The change that leaves a reason's records."""
        moves, change = self.moves, NO_CHANGE
        named = {(word.value, word.start) for word in reason.words}
        words = {i for i, word in enumerate(self.e.words) if (word.value, word.start) in named}
        for at, value in enumerate(reason.values):
            if value.text != self.e.values[at].text:
                own = [index for index in sorted(words) if moves.field_at[index] == at]
                theirs = [i for i in sorted(words) if self.e.words[i].side != value.side]
                options = [move(at, words) for move in (moves.agree, moves.differ, moves.remove)]
                options += [moves.agree(at), moves.give(at, theirs)]
                options.append(union(map(moves.replace, own, theirs, strict=False)))
                wanted = identity(value.raw)
                found = (c for c in options if c and identity(moves.value(at, c)) == wanted)
                if not (own_change := next(found, moves.put(at, value.raw))):
                    return NO_CHANGE
                change |= own_change
        return change

    def _stride(self) -> None:
        """Edit ever more of the strongest words, for a first flip that takes few calls."""
        order, moves = self._ranked_words(), self.moves
        kinds = (moves.remove, moves.differ) if self.e.is_match else (moves.agree,)
        for doublings in range(1, len(order).bit_length() + 1):
            words = order[: 2**doublings]
            changes = [change for move in kinds for change in on_each_side(moves, move, words)]
            if self.e.is_match:
                changes.append(union(on_each_side(moves, moves.differ, words)))
            flipping = filter(self.trials.flips, sorted(self._ask(changes), key=self._cost))
            if (found := next(flipping, None)) and self.trials.recurs(found, flipping=True):
                self.best = found
                self._prune(found)
                return

    def _ranked_words(self) -> list[int]:
        sign, words = 1 if self.e.is_match else -1, self.e.words
        return sorted(range(len(words)), key=lambda index: -sign * words[index].impact)

    def _move_sets(self) -> Iterator[list[Change]]:
        """Moves to grow from, likeliest first. Each later set is a further try."""
        e, moves = self.e, self.moves
        sign = 1 if e.is_match else -1
        clusters = [c.indices for c in sorted(e.clusters, key=lambda c: -sign * c.weight)]
        words = [(index,) for index in self._ranked_words()]

        def first(
            move: Move, groups: Iterable[Collection[int]], count: int | None = None
        ) -> list[Change]:
            changes = (change for group in groups for change in on_each_side(moves, move, group))
            return list(islice(changes, count))

        blanks = [
            column for column in moves.columns if not all(moves.fields[at].spans for at in column)
        ]
        fillings = [
            moves.fill_both(column, alike=not e.is_match)
            for column in blanks
            if not any(moves.fields[at].spans for at in column)
        ]
        if e.is_match:
            fillings += [moves.differ(at) for c in blanks for at in c if not moves.fields[at].spans]
            yield first(moves.remove, clusters, _FIRST_REMOVALS)
            yield [
                *first(moves.differ, words, _LAST_TRIES),
                *fillings,
                *first(moves.remove, words, _FIRST_REMOVALS),
            ]
            if not self.best:
                yield [*self.undoings, *first(moves.differ, clusters), *fillings]
                yield first(moves.remove, [*clusters, *words])
            return
        yield [
            *first(moves.agree, clusters, _FIRST_AGREEMENTS),
            *first(moves.remove, clusters, _REMOVALS_BESIDE_AGREEMENTS),
        ]
        if not self.best:
            values = {at: moves.agree(at) for at in range(len(moves.fields))}
            whole = [
                union(c for at, c in values.items() if moves.fields[at].side == s) for s in SIDES
            ]
            yield [*whole, *values.values(), *fillings]
        if self.best:
            yield [
                *self._units(self.best)[:_LAST_TRIES],
                *first(moves.agree, words, 2 * _LAST_TRIES),
                *first(moves.remove, words, _LAST_TRIES),
            ]
        else:
            yield first(moves.agree, clusters) + first(moves.remove, clusters)

    def _grow(self, candidates: list[Change], reserve: float) -> Change:
        trials, change = self.trials, NO_CHANGE
        candidates = list(dict.fromkeys(filter(None, candidates)))
        width = len(candidates)
        while candidates and trials.left > reserve:
            affordable = int(max(1, min(width, (trials.left - reserve) // 2)))
            tried = self._ask([change | move for move in candidates[:affordable]])
            if flipping := next(filter(trials.flips, sorted(tried, key=self._cost)), None):
                return flipping

            def rate(move: Change, change: Change = change) -> float:
                if change | move not in trials:
                    return -np.inf
                gain = trials.gain(change | move) - trials.gain(change)
                return gain / size_of(move - change) ** 0.5

            # Only the leaders are scored again: a move's worth changes slowly.
            candidates[:affordable] = sorted(candidates[:affordable], key=rate, reverse=True)
            if change | (leader := candidates.pop(0)) in trials:
                change |= leader
            candidates = [m for m in candidates if not m <= change and self.moves.fit(change | m)]
            width = _LEADERS
            if self.best and size_of(change) >= size_of(self.best):
                break
        return NO_CHANGE

    def _prune(self, change: Change) -> None:
        """Undo the least needed steps, many at a time while that keeps the flip."""
        if not change:
            return
        trials, units, flipping = self.trials, self._units(change), [change]
        change = union(units)
        if self._flips(change):
            flipping.append(change)
            if 2 < len(units) <= trials.left // 2:
                self._ask([change - unit for unit in units])
                units.sort(key=lambda unit: -trials.gain(change - unit))
            queue = [units[: len(units) // 2], units[len(units) // 2 :]]
            while queue and len(change) > 1:
                group = queue.pop(0)
                if group and self._flips(change - union(group)):
                    flipping.append(change := change - union(group))
                elif len(group) > 1:
                    queue[:0] = [group[: len(group) // 2], group[len(group) // 2 :]]
        better = (
            c
            for c in reversed(flipping)
            if not self.best or self._cost(c)[:2] < self._cost(self.best)[:2]
        )
        self.best = next((c for c in better if trials.recurs(c, flipping=True)), self.best)

    def _prefer_removal(self) -> None:
        """Make words up only where removing them is not enough."""
        made_up = frozenset(step for step in self.best if step.is_made_up)
        removal = union(self.moves.remove(step.field, step.removed) for step in made_up)
        if self._flips(plain := self.best - made_up | removal):
            self._prune(plain)

    def _units(self, change: Change) -> list[Change]:
        return [frozenset([step]) for step in self.moves.parts(change)]

    def _ask(self, changes: list[Change]) -> list[Change]:
        """Those of the changes that are allowed and, within the budget, have been scored."""
        self.trials.ask(change for change in changes if not self.moves.empties_a_record(change))
        return [change for change in changes if change in self.trials]

    def _flips(self, change: Change) -> bool:
        return bool(self._ask([change])) and self.trials.flips(change)

    def _cost(self, change: Change) -> tuple[int, int, float]:
        return size_of(change), sum(s.is_made_up for s in change), -self.trials.gain(change)
