"""From an attribute that moves the score to the words that do, and to what they are set against."""

from __future__ import annotations

import math
from dataclasses import dataclass

from crew_widgets._utils.arrays import Floats
from crew_widgets.edits.counterparts import RELATED, bare, has_digit, is_code, likeness
from crew_widgets.edits.moves import Moves
from crew_widgets.edits.narrowing import Search, fewest
from crew_widgets.edits.steps import Change, Step, union, words_of
from crew_widgets.edits.suspects import is_swap
from crew_widgets.edits.trials import Trials

SHARE = 0.5  # of an attribute's gain, which the words that are named must keep
_CLEAR = 0.3  # log-odds past the threshold, so that a flip is not a near miss
_SHORT = 3  # words: a value that is named whole if all of it counts
_SAME_SPELLING = 0.5


@dataclass(frozen=True)
class Cause:
    """A change, and the words of the other record that the changed ones were compared with."""

    change: Change
    facing: tuple[int, ...] = ()

    def words(self, moves: Moves) -> list[int]:
        steps = [step for step in moves.parts(self.change) if moves.fields[step.field].spans]
        return sorted({*words_of(steps), *self.facing})


def unproven(moves: Moves, change: Change, is_match: bool) -> Cause:
    """The cause that a change points to, judged by the records alone."""
    facing = []
    for at in {step.field for step in change}:
        steps = [step for step in moves.parts(change) if step.field == at]
        own, partner = words_of(steps), moves.partner(at)
        if any(step.copied for step in steps) or not own:
            continue
        is_whole = len(own) == len(moves.fields[at].spans)
        twins = _twins(moves, own) or (_twins_elsewhere(moves, own) if is_match else [])
        facing += twins or (list(partner.indices) if partner and is_whole else [])
    return Cause(change, tuple(index for index in facing if moves.seen[index]))


def _twins(moves: Moves, indices: list[int]) -> list[int]:
    words = moves.pair.words
    return [
        other
        for index in indices
        if (other := moves.facing.get(index)) is not None
        and (
            moves.is_shared(index)
            or likeness([words[index]], [words[other]])[0, 0] >= _SAME_SPELLING
        )
    ]


def _twins_elsewhere(moves: Moves, indices: list[int]) -> list[int]:
    """The same words in another attribute of the other record: the one that has most of them."""
    words, side = moves.pair.words, moves.pair.field_of[indices[0]].side
    wanted = {bare(words[index]) for index in indices if any(map(str.isalnum, words[index]))}
    codes = [word for word in wanted if is_code(word)]

    def meets(word: str) -> bool:
        inside = (code in word or word in code for code in codes if len(word) >= 4)
        return word in wanted or (has_digit(word) and any(inside))

    found = [
        list({bare(words[i]): i for i in reversed(field.indices) if meets(bare(words[i]))}.values())
        for field in moves.fields
        if field.side != side
    ]
    best = max(found, key=len, default=[])
    return sorted(best) if 2 * len(best) >= len(wanted) else []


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
        tries = 2 * depth + 2 if self.leads else max(depth - 1, 2)
        kept = yield from fewest(self.trials, parts, self.carries, tries, is_ranked=is_ranked)
        if len(kept) == len(parts):
            return self.change
        change = union(kept)
        if len(columns) == 1 and max(len(moves.fields[at].spans) for at in columns[0]) <= _SHORT:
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

        def promise(part: Change) -> tuple[float, bool, bool]:
            own = words_of(part)
            both = list({*own, *(moves.facing.get(index, index) for index in own)})
            is_number = any(has_digit(moves.pair.words[index]) for index in own)
            return (float(self.support[both].sum()) if own else math.inf), is_number, len(both) > 1

        return sorted(map(frozenset, groups.values()), key=promise, reverse=True)

    def _alike_or_extra(self, cause: Cause) -> Search[Cause]:
        """Words without a twin count as agreement only if the other record's words matter too."""
        moves, trials = self.moves, self.trials
        own, at = words_of(cause.change), min(cause.change).field
        if _twins(moves, own) or _twins_elsewhere(moves, own):
            return cause
        other, gain = moves.pair.counterpart[at], trials.gain(cause.change)
        rivals = (
            []
            if other is None
            else [i for i in moves.fields[other].indices if not moves.is_shared(i)]
        )
        near = [moves.facing[index] for index in own if index in moves.facing]
        if other is not None and rivals:
            spoilt = moves.differ(other, rivals)
            yield [spoilt]
            if not spoilt or spoilt not in trials:
                return Cause(cause.change, cause.facing or tuple(near))
            if trials.gain(spoilt) >= SHARE * gain:
                parts = sorted(
                    (frozenset([s]) for s in sorted(spoilt)),
                    key=lambda p: words_of(p)[0] not in near,
                )
                if len(moves.fields[other].spans) > _SHORT:
                    tries = 6 if self.leads else 1
                    parts = yield from fewest(
                        trials, parts, lambda c: trials.gain(c) >= SHARE * gain, tries
                    )
                if len(parts) <= len(own) + _SHORT:
                    return Cause(cause.change, tuple(words_of(union(parts))))
        yield [removal := moves.remove(at, own)]
        if self.carries(removal):
            return Cause(removal)
        return Cause(cause.change, cause.facing or tuple(near))

    def _unlike_or_extra(self, cause: Cause, step: Step) -> Search[Cause]:
        """A conflict takes two words. Places do not show that, so each is removed in turn."""
        moves, trials, words = self.moves, self.trials, self.moves.pair.words
        own, other = words_of([step]), moves.pair.counterpart[step.field]
        if other is None or any(moves.field_at[i] not in (step.field, other) for i in own):
            return cause
        bar = 0.8 * trials.gain(cause.change)
        if len(own) == 2 and step.removed and step.copied:
            is_alone = all(len(moves.fields[at].spans) == 1 for at in (step.field, other))
            if is_alone or likeness([words[own[0]]], [words[own[1]]])[0, 0] >= RELATED:
                return cause
            yield (removals := [moves.remove(moves.field_at[index], [index]) for index in own])
            worse, better = sorted(removals, key=trials.gain)
            is_stray = trials.gain(better) >= bar and trials.gain(worse) < bar / 2
            return (
                Cause(better)
                if is_stray and worse in trials and worse and self.carries(better)
                else cause
            )
        if len(own) > 1:
            return cause
        across = other if step.removed else step.field
        rivals = [index for index in moves.fields[across].indices if not moves.is_shared(index)]
        parts = [moves.remove(across, [i]) for i in sorted(rivals, key=lambda i: -self.support[i])]
        yield [union(parts)]
        if trials.gain(union(parts)) < bar:
            return cause
        parts = yield from fewest(trials, parts, lambda change: trials.gain(change) >= bar, 4)
        if len(parts) > 1:
            return cause
        yield [replacement := moves.replace(words_of(parts[0])[0], own[0])]
        return Cause(replacement) if self.carries(replacement) else cause
