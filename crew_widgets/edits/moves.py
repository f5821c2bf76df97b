"""The one set of edits that reasons, potentials and counterfactuals search."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from crew_widgets._utils.arrays import Masks
from crew_widgets.core.containers import identity, is_container
from crew_widgets.core.edits import Edit
from crew_widgets.core.pair import Field, Pair, RecordPair, Side
from crew_widgets.core.parts import shown
from crew_widgets.core.values import Value, values_of
from crew_widgets.core.words import bare
from crew_widgets.edits.counterparts import Counterparts
from crew_widgets.edits.steps import NO_CHANGE, WHOLE, Change, Step, value_after, words_of
from crew_widgets.edits.unlike import example_for, unlike, unlike_word

_LONGEST_FILLING = 4  # words


class Moves:
    """The changes that can be made to a pair. `at` is the position of the field that changes.

    A change is empty where it does not apply: in a `held` record, to words that are not `seen`,
    or where it would give a value of another type. With `words`, only those are touched.
    """

    def __init__(self, pair: Pair, seen: Masks | None = None, held: Side | None = None) -> None:
        self.pair, self.fields, self.held = pair, pair.fields, held
        self.seen = np.ones(len(pair), dtype=bool) if seen is None else seen
        self.field_at = [at for at, field in enumerate(self.fields) for _ in field.spans]
        self._agreements: dict[int, Change] = {}

    @cached_property
    def columns(self) -> list[tuple[int, ...]]:
        """The fields that are compared with each other, left first; or a field alone."""
        partners = enumerate(self.pair.counterpart)
        return [(a,) if b is None else (a, b) for a, b in partners if b is None or a < b]

    @cached_property
    def unmapped(self) -> list[int]:
        """The fields whose attribute the other record lacks. Their counterparts are guesses."""
        counts = Counter(field.column for field in self.fields)
        return [at for at, field in enumerate(self.fields) if counts[field.column] == 1]

    @cached_property
    def _counterparts(self) -> list[Counterparts]:
        return [Counterparts(*(self.fields[at] for at in c)) for c in self.columns if len(c) == 2]

    @cached_property
    def facing(self) -> dict[int, int]:
        """For each word that has one, its counterpart in the other record's matching value."""
        return {a: b for found in self._counterparts for a, b in found.of.items()}

    @cached_property
    def _places(self) -> dict[int, int]:
        return {index: at for found in self._counterparts for index, at in found.place.items()}

    @cached_property
    def _vocabulary(self) -> set[str]:
        return {word.casefold() for word in self.pair.words}

    def partner(self, at: int) -> Field | None:
        other = self.pair.counterpart[at]
        return None if other is None else self.fields[other]

    def is_shared(self, index: int) -> bool:
        """Whether a word's counterpart is the same word, but for case and punctuation."""
        words = self.pair.words
        return index in self.facing and bare(words[index]) == bare(words[self.facing[index]])

    def remove(self, at: int, words: Collection[int] | None = None) -> Change:
        first = self.fields[at].first
        return frozenset(Step(at, index - first, (index,)) for index in self._open(at, words))

    def agree(self, at: int, words: Collection[int] | None = None) -> Change:
        """Make a value read like its counterpart. This also fills a blank."""
        if at not in self._agreements:
            self._agreements[at] = self._agreement(at)
        change = self._agreements[at]
        if words is None:
            return change
        return frozenset(s for s in self.parts(change) if any(i in words for i in words_of([s])))

    def differ(self, at: int, words: Collection[int] | None = None) -> Change:
        """Put made-up words in place of a value's own. A blank gets unlike its counterpart."""
        field, source = self.fields[at], self.partner(at)
        if not field.spans:
            if words is not None or source is None or not source.spans:
                return NO_CHANGE
            value = source.value
            if isinstance(value, str):
                value = source.text[: source.spans[:_LONGEST_FILLING][-1][1]]
            new = unlike(value, field.attribute, self._vocabulary)
            return self.put(at, new) if shown(new) != shown(value) else NO_CHANGE
        if _is_atom(field):
            new = unlike(field.value, field.attribute, self._vocabulary)
            return self.put(at, new) if self._open(at, words) else NO_CHANGE
        steps, wanted = [], set(self._open(at, words))
        for leaf in field.part.leaves():
            for place, word in zip(leaf.indices, leaf.words, strict=True):
                if field.first + place in wanted:
                    new = (
                        unlike_word(word, leaf.text, field.attribute, self._vocabulary)
                        if isinstance(leaf.value, str)
                        else shown(unlike(leaf.value, field.attribute, self._vocabulary))
                    )
                    steps += [Step(at, place, (field.first + place,), (), new)] * (new != word)
        return frozenset(steps)

    def fill_both(self, column: tuple[int, ...], *, alike: bool) -> Change:
        """Made-up values for an attribute that neither record has."""
        first = self.fields[column[0]]
        value = example_for(first.value, first.attribute)
        if value is None or (alike and self.held):
            return NO_CHANGE
        other = value if alike else unlike(value, first.attribute)
        return self.put(column[0], value) | self.put(column[-1], other)

    def give(self, at: int, words: Iterable[int]) -> Change:
        """Add words of the other record, from any of its attributes, to a text."""
        field = self.fields[at]
        if field.side == self.held or not (isinstance(field.value, str) and field.spans):
            return NO_CHANGE
        end = int(self.seen[field.indices].sum())
        return frozenset(Step(at, end, (), (index,), self.pair.words[index]) for index in words)

    def replace(self, index: int, by: int) -> Change:
        """Put a word of the other record, from any of its attributes, in place of this one."""
        at, field = self.field_at[index], self.pair.field_of[index]
        if not self._open(at, [index]):
            return NO_CHANGE
        if not isinstance(field.value, str):
            return self.put(at, self.pair.words[by], [by]) if _is_atom(field) else NO_CHANGE
        return frozenset([Step(at, index - field.first, (index,), (by,), self.pair.words[by])])

    def put(self, at: int, value: Any, copied: Iterable[int] = ()) -> Change:
        """A whole new value, in the field's own type."""
        field = self.fields[at]
        try:
            value = self.pair.converted(field, value)
        except ValueError:
            return NO_CHANGE
        is_other_type = field.spans and _is_atom(field) and type(value) is not type(field.value)
        if field.side == self.held or is_other_type or identity(value) == identity(field.value):
            return NO_CHANGE
        step = Step(at, WHOLE, tuple(field.indices), tuple(copied), shown(value), value)
        return frozenset([step])

    def parts(self, change: Change) -> list[Step]:
        """A change as steps of one word, where it has such, in reading order."""
        steps = []
        for step in change:
            is_copy = step.at == WHOLE and step in self._agreements.get(step.field, ())
            steps += (self._word_agreements(step.field) if is_copy else []) or [step]
        return sorted(steps)

    def records(self, change: Change) -> RecordPair:
        fields = {step.field for step in change}
        return self.pair.records_with({at: self.value(at, change) for at in fields})

    def value(self, at: int, change: Change) -> Any:
        return value_after(self.pair, self.fields[at], sorted(s for s in change if s.field == at))

    def fit(self, change: Change) -> bool:
        """Whether the steps can be taken together: none edits what another one does."""
        removed = [index for step in change for index in step.removed]
        fields = [step.field for step in change]
        is_alone = all(fields.count(step.field) == 1 for step in change if step.at == WHOLE)
        return is_alone and len(set(removed)) == len(removed)

    def values(self, change: Change) -> tuple[Value, ...]:
        return values_of(self.pair.with_records(*self.records(change)))

    def empties_a_record(self, change: Change) -> bool:
        gone = {index for step in change for index in step.removed}
        filled = {self.fields[step.field].side for step in change if step.new}
        left = {field.side for field in self.fields if not gone.issuperset(field.indices)}
        return any(self.pair.field_of[index].side not in left | filled for index in gone)

    def edits(self, change: Change) -> Iterator[Edit]:
        """A change as a user reads it. Steps on neighbouring words make one edit."""
        runs: list[list[Step]] = []
        for step in sorted(change, key=lambda s: (s.field, s.at, bool(s.removed), s.copied)):
            last = runs[-1][-1] if runs else None
            if last and (last.field, last.at + len(last.removed)) == (step.field, step.at):
                runs[-1].append(step)
            else:
                runs.append([step])
        for run in runs:
            field = self.fields[run[0].field]
            removed = tuple(index for step in run for index in step.removed)
            copied = tuple(index for step in run for index in step.copied)
            new = " ".join(step.new for step in run if step.new)
            if copied == tuple(sorted(copied)) and not any(
                s.is_made_up or s.at == WHOLE for s in run
            ):
                new = self.text(copied)
            yield Edit(field.side, field.attribute, self.text(removed), new, removed, copied)

    def text(self, indices: Collection[int]) -> str:
        """Some words as they are written."""
        wanted = set(indices)
        fields = (self.fields[at] for at in sorted({self.field_at[index] for index in wanted}))
        return " ".join(field.join([i in wanted for i in field.indices]) for field in fields)

    def _open(self, at: int, words: Collection[int] | None) -> list[int]:
        field = self.fields[at]
        indices = field.indices if words is None else sorted(i for i in words if i in field.indices)
        return [index for index in indices if self.seen[index] and field.side != self.held]

    def _agreement(self, at: int) -> Change:
        field, source = self.fields[at], self.partner(at)
        if source is None or field.side == self.held or not source.spans:
            return NO_CHANGE
        steps = self._word_agreements(at)
        if not self.seen[[*field.indices, *source.indices]].all():
            return frozenset(steps)
        whole = self.put(at, source.value, source.indices)
        # Word steps leave order and spacing as they are, which a strict matcher may mind.
        if (
            whole
            and steps
            and identity(value_after(self.pair, field, steps)) == identity(min(whole).value)
        ):
            return frozenset(steps)
        return whole

    def _word_agreements(self, at: int) -> list[Step]:
        field, source, words = self.fields[at], self.partner(at), self.pair.words
        if source is None or _is_atom(source) or (field.spans and _is_atom(field)):
            return []
        if field.spans and not isinstance(field.value, str) and _kinds(field) != _kinds(source):
            return []
        steps = []
        for index in self._open(at, None):
            other = self.facing.get(index)
            if other is None:
                steps.append(Step(at, index - field.first, (index,)))
            elif words[other] != words[index]:
                steps.append(Step(at, index - field.first, (index,), (other,), words[other]))
        lone = (index for index in source.indices if index not in self.facing and self.seen[index])
        return sorted([*steps, *(Step(at, self._places[i], (), (i,), words[i]) for i in lone)])


def _is_atom(field: Field) -> bool:
    """Whether a value, such as a number or a date, can only be changed whole."""
    return type(field.value) not in (str, np.str_) and not is_container(field.value)


def _kinds(field: Field) -> set[type]:
    return {type(leaf.value) for leaf in field.part.leaves() if leaf.spans}
