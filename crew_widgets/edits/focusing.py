"""From an attribute that moves the score to the words that do, and to what they are set against."""

import math
from functools import partial

from crew_widgets._utils.arrays import Floats
from crew_widgets.edits.cause import Cause, twins, twins_elsewhere, unproven
from crew_widgets.edits.counterparts import RELATED, has_digit, likeness
from crew_widgets.edits.narrowing import Search, fewest
from crew_widgets.edits.steps import NO_CHANGE, Change, Step, union, words_of
from crew_widgets.edits.suspects import is_swap
from crew_widgets.edits.trials import Trials

SHARE = 0.5  # of an attribute's gain, which the words that are named must keep
_CLEAR = 0.3  # log-odds past the threshold, so that a flip is not a near miss
_SHORT = 3  # words: a value that is named whole if all of it counts


class Focus:
    """Narrows one change. `support` ranks the words, and `rival` is a gain to stay above."""

    def __init__(
        self, trials: Trials, support: Floats, change: Change, *, leads: bool, rival: float = 0
    ) -> None:
        self.trials, self.moves, self.support = trials, trials.moves, support
        self.change, self.leads, self.rival = change, leads, rival
        self.must_flip = trials.flips(change)

    def carries(self, change: Change) -> bool:
        trials = self.trials
        whole, bar = trials.gain(self.change), self.rival
        if self.must_flip:
            bar = max(bar, trials.gain_to_flip + _CLEAR)
        bar = max(SHARE * whole, min(bar, whole - 1e-6))
        return trials.gain(change) >= bar and (not self.must_flip or trials.flips(change))

    def search(self) -> Search[Cause]:
        change = yield from self._narrowed()
        cause = unproven(self.moves, change, self.trials.is_match)
        steps = self.moves.parts(change)
        if len({step.field for step in steps}) > 1 or not self.moves.fields[steps[0].field].spans:
            return cause
        if self.trials.is_match and not any(step.copied for step in steps):
            return (yield from self._alike_or_extra(cause))
        if self.leads and len(steps) == 1 and not cause.facing:
            return (yield from self._unlike_or_extra(cause, steps[0]))
        return cause

    def _narrowed(self) -> Search[Change]:
        moves, parts = self.moves, self._parts()
        fields = {step.field for step in self.change}
        columns = [column for column in moves.columns if not fields.isdisjoint(column)]
        if len(parts) < 2 or (len(columns) == 2 and is_swap(moves, *columns)):
            return self.change
        depth = math.ceil(math.log2(len(parts)))
        is_ranked = bool(self.support[words_of(union(parts))].any())
        tries = 2 * depth + 2 if self.leads else depth + 1
        kept = yield from fewest(self.trials, parts, self.carries, tries, is_ranked=is_ranked)
        if len(kept) == len(parts):
            return self.change
        change = union(kept)
        if not any(step.removed for step in change) and self._are_rival_names(columns[0]):
            return self.change
        longest = max(len(moves.fields[at].spans) for at in columns[0])
        if len(columns) == 1 and longest <= _SHORT:
            yield [rest := union(parts) - change]
            if self.trials.gain(rest) >= SHARE * self.trials.gain(change):
                return self.change
        return change

    def _parts(self) -> list[Change]:
        """One part for each word and its counterpart, the likeliest first. A filling is one."""
        moves, groups = self.moves, dict[tuple[int, ...], set[Step]]()
        for step in moves.parts(self.change):
            key: tuple[int, ...]
            if moves.fields[step.field].spans:
                index = (*step.removed, *step.copied)[0]
                key = (min(index, moves.facing.get(index, index)),)
            else:
                key = (-1, next(c[0] for c in moves.columns if step.field in c))
            groups.setdefault(key, set()).add(step)

        def promise(part: Change) -> tuple[bool, float, bool, bool]:
            own = words_of(part)
            both = list({*own, *(moves.facing.get(index, index) for index in own)})
            texts = [moves.pair.words[index] for index in own]
            only_recases = (
                any(s.copied and s.removed for s in part)
                and len({t.casefold() for t in texts}) == 1
            )
            strength = float(self.support[both].sum()) if own else math.inf
            return not only_recases, strength, any(map(has_digit, texts)), len(both) > 1

        return sorted(map(frozenset, groups.values()), key=promise, reverse=True)

    def _alike_or_extra(self, cause: Cause) -> Search[Cause]:
        """Words without a twin count as agreement only if the other record's words matter too."""
        moves, own, at = self.moves, words_of(cause.change), min(cause.change).field
        near, far = twins(moves, own), twins_elsewhere(moves, own)
        if near and far and self.leads and len(own) == 1:
            yield (edits := [moves.differ(moves.field_at[w[0]], w) for w in (near, far)])
            if edits[0] in self.trials and self._counts(edits[1], cause) > self._counts(
                edits[0], cause
            ):
                return Cause(cause.change, tuple(far))
        if near or far:
            return cause
        near = [moves.facing[index] for index in own if index in moves.facing]
        guess = Cause(cause.change, cause.facing or tuple(near))
        other, gain = moves.pair.counterpart[at], self.trials.gain(cause.change)
        if other is not None and (rivals := self._unshared(other)):
            parts = [moves.differ(other, [i]) for i in sorted(rivals, key=lambda i: i not in near)]
            yield [spoilt := union(parts)]
            if not spoilt or spoilt not in self.trials:
                return guess
            if self._counts(spoilt, cause):
                if len(moves.fields[other].spans) > _SHORT:
                    counts, tries = partial(self._counts, cause=cause), 6 if self.leads else 1
                    parts = yield from fewest(self.trials, parts, counts, tries)
                if len(parts) <= len(own) + _SHORT:
                    return Cause(cause.change, tuple(words_of(union(parts))))
        for rival in moves.unmapped if at in moves.unmapped else ():
            # The same comparison fails whichever of its two values is spoilt.
            is_other = moves.fields[rival].side != moves.fields[at].side
            edits = [moves.differ(rival), moves.remove(rival)]
            if is_other and any(
                math.isclose(self.trials.gain(c), gain, rel_tol=0.1) for c in edits
            ):
                return Cause(cause.change, tuple(moves.fields[rival].indices))
        yield [removal := moves.remove(at, own)]
        return Cause(removal) if self.carries(removal) else guess

    def _unlike_or_extra(self, cause: Cause, step: Step) -> Search[Cause]:
        """A conflict takes two words, and the same edit to either one ends it.

        Where words stand does not show that: a stray word may face an idle one.
        """
        moves, trials, words = self.moves, self.trials, self.moves.pair.words
        own, other = words_of([step]), moves.pair.counterpart[step.field]
        if other is None or any(moves.field_at[i] not in (step.field, other) for i in own):
            return cause
        counts = partial(self._counts, cause=cause, share=0.75)
        mend = self._given if step.copied else self._removed
        if len(own) == 2 and step.removed and step.copied:
            if (
                self._are_rival_names((step.field, other))
                or likeness([words[own[0]]], [words[own[1]]])[0, 0] >= RELATED
            ):
                return cause
            for mend in (self._removed, self._given):
                yield (edits := [mend(index) for index in own])
                worse, better = sorted(edits, key=trials.gain)
                if counts(better):
                    break
            is_idle = worse and worse in trials and not self._counts(worse, cause, 0.4)
            if not (is_idle and counts(better) and self.carries(better)):
                return cause
            cause, own = Cause(better), words_of(better)
        if len(own) > 1:
            return cause
        across = other if moves.field_at[own[0]] == step.field else step.field
        parts = [mend(index) for index in self._unshared(across)]
        yield [union(parts)]
        if not counts(union(parts)):
            return cause
        is_ranked = mend == self._removed  # impacts say nothing about giving a word
        parts = yield from fewest(trials, parts, counts, 6, is_ranked=is_ranked)
        if len(parts) > 1:
            return cause
        yield [replacement := moves.replace(words_of(parts[0])[0], own[0])]
        return Cause(replacement) if self.carries(replacement) else cause

    def _are_rival_names(self, column: tuple[int, ...]) -> bool:
        """Whether two short values share no word, so that each reads as a whole."""
        fields = [self.moves.fields[at] for at in column]
        is_short = all(0 < len(field.spans) <= _SHORT for field in fields)
        return is_short and not any(map(self.moves.is_shared, fields[0].indices))

    def _removed(self, index: int) -> Change:
        return self.moves.remove(self.moves.field_at[index], [index])

    def _given(self, index: int) -> Change:
        other = self.moves.pair.counterpart[self.moves.field_at[index]]
        return NO_CHANGE if other is None else self.moves.give(other, [index])

    def _counts(self, change: Change, cause: Cause, share: float = SHARE) -> bool:
        return self.trials.gain(change) >= share * self.trials.gain(cause.change)

    def _unshared(self, at: int) -> list[int]:
        indices = self.moves.fields[at].indices
        unshared = (i for i in indices if self.moves.seen[i] and not self.moves.is_shared(i))
        return sorted(unshared, key=lambda index: -self.support[index])
