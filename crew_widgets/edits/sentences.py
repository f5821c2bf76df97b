"""A cause in plain words."""

from collections.abc import Sequence
from typing import NamedTuple

import regex

from crew_widgets._utils.prose import listed
from crew_widgets.core.edits import Kind
from crew_widgets.core.pair import Field
from crew_widgets.core.words import bare
from crew_widgets.edits.cause import Cause
from crew_widgets.edits.counterparts import RELATED, likeness
from crew_widgets.edits.moves import Moves
from crew_widgets.edits.steps import Step, words_of
from crew_widgets.edits.suspects import is_swap

_LONGEST_QUOTE, _MOST_QUOTES = 60, 3
_AGREED, _DIFFERED = "If they agreed", "If they differed"


class Sentence(NamedTuple):
    kind: Kind
    attributes: tuple[str, ...]
    statement: str
    undoing: str


def sentence(moves: Moves, cause: Cause, is_match: bool) -> Sentence:
    steps = moves.parts(cause.change)
    columns = [c for c in moves.columns if any(step.field in c for step in steps)]
    clauses = []
    for column in columns:
        own = [step for step in steps if step.field in column]
        facing = [i for i in cause.facing if len(columns) == 1 or _faces(moves, i, own, column)]
        clauses.append(_Clause(moves, column, own, facing, is_match).sentence())
    attributes = tuple(dict.fromkeys(name for clause in clauses for name in clause.attributes))
    if len(columns) == 2 and is_swap(moves, *columns) and not is_match:
        a, b = (moves.fields[column[0]] for column in columns)
        statement = f"the {a.attribute} and the {b.attribute} are swapped: {_quote(a.text)} / {_quote(b.text)}"
        clauses = [Sentence("unlike", attributes, statement, _AGREED)]
    statement, undoing = "; ".join(clause.statement for clause in clauses), clauses[0].undoing
    if len(clauses) > 1:
        every = "both" if len(clauses) == 2 else "all of these"
        undoing = f"With {every} undone"
        if not is_match and all(clause.kind != "alike" for clause in clauses):
            undoing = f"If the records agreed on {every}"
        elif all(step.is_made_up for step in steps):
            undoing = f"If the records differed on {every}"
    kinds = [clause.kind for clause in clauses]
    kind = next(kind for kind in ("unlike", "alike", "extra", "blank") if kind in kinds)
    return Sentence(kind, attributes, f"{statement[0].upper()}{statement[1:]}.", undoing)


def _faces(moves: Moves, index: int, steps: list[Step], column: tuple[int, ...]) -> bool:
    own = {bare(moves.pair.words[at]) for at in words_of(steps)}
    return moves.field_at[index] in column or bare(moves.pair.words[index]) in own


class _Clause:
    """What the steps on one attribute say."""

    def __init__(
        self,
        moves: Moves,
        column: tuple[int, ...],
        steps: list[Step],
        facing: list[int],
        is_match: bool,
    ) -> None:
        self.moves, self.column, self.steps, self.is_match = moves, column, steps, is_match
        self.edited = moves.fields[steps[0].field]
        words = sorted({*words_of(steps), *facing})
        self.left, self.right = (
            [index for index in words if moves.pair.field_of[index].side == side]
            for side in ("left", "right")
        )
        self.fields = [moves.fields[at] for at in sorted({moves.field_at[i] for i in words})]
        self.is_plain = isinstance(moves.pair.left, str) and isinstance(moves.pair.right, str)
        self.it = "it" if len(words_of(steps)) == 1 or self._is_one_run() else "them"

    def sentence(self) -> Sentence:
        if not self.edited.spans:
            return self._blank()
        is_copy = any(step.copied for step in self.steps)
        if not (self.left and self.right):
            return self._extra(is_copy)
        is_twin = any(self.moves.is_shared(index) for index in self.left)
        is_removal = not any(step.new for step in self.steps)
        is_one_sided = len({step.field for step in self.steps}) == 1
        if is_copy or (not self.is_match and not is_twin and (is_removal or not is_one_sided)):
            return self._unlike(is_copy)
        return self._alike()

    def _blank(self) -> Sentence:
        fields = [self.moves.fields[at] for at in self.column]
        if any(step.copied for step in self.steps):
            fields = sorted([*self.fields, self.edited], key=lambda field: field.side)
        names = tuple(dict.fromkeys(field.attribute for field in fields))
        new = [_quote(edit.new) for edit in self.moves.edits(frozenset(self.steps))]
        if len(new) == 1 and self.steps[0].is_made_up and new[0].count(" ") > 1:
            new = ["an unlike one"]  # made-up prose would only distract
        name = self.edited.attribute
        if any(field.spans for field in fields):
            statement = f"the {self.edited.side} record has no {name}"
        else:
            statement = f"both records leave the {name} blank"
        where = "in both" if len(new) == 2 and new[0] == new[1] else "there"
        if len(new) == 1 and not any(field.spans for field in fields):
            where = f"on the {self.edited.side}"
        return Sentence(
            "blank", names, statement, f"With {' and '.join(dict.fromkeys(new))} {where}"
        )

    def _extra(self, is_copy: bool) -> Sentence:
        words, field = self.left or self.right, self.fields[0]
        statement = f"only {self._place(field)} has {self._listed(words)}"
        undoing = f"If both had {self.it}" if is_copy else f"Without {self.it}"
        names = [field.attribute]
        if is_copy and self._is_across([field, self.edited]):
            names = [*dict.fromkeys(f.attribute for f in (*self.fields, self.edited))]
            sources = " and ".join(f.attribute for f in self.fields)
            statement = f"{self._place(self.edited)} lacks {self._listed(words)}, the {field.side} {sources}"
            undoing = f"With {self.it} there"
        elif not is_copy and any(step.new for step in self.steps):
            undoing = (
                f"With {_quote(' '.join(step.new for step in self.steps if step.new))} instead"
            )
        return Sentence("extra", tuple(names), statement, undoing)

    def _unlike(self, is_copy: bool) -> Sentence:
        left, right = self._joined(self.left), self._joined(self.right)
        statement = f"{self._subject('differ')}: {left} / {right}"
        if self._is_across(self.fields):
            first, last = self.fields[0], self.fields[-1]
            statement = f"{self._place(first)} has {left}, but {self._place(last)} has {right}"
        elif self.moves.text(self.left).split() == self.moves.text(self.right).split():
            statement = f"{self._subject('differ')} in spacing: {left} / {right}"
        return Sentence("unlike", self._names(), statement, _AGREED if is_copy else self._without())

    def _alike(self) -> Sentence:
        words, first, last = self.moves.pair.words, self.fields[0], self.fields[-1]
        texts = [{words[index].casefold() for index in own} for own in (self.left, self.right)]
        left, right = (
            [index for index in own if words[index].casefold() not in other]
            for own, other in zip((self.left, self.right), texts[::-1], strict=True)
        )
        shared, undoing = sorted({*self.left} - {*left}), _DIFFERED
        if left and right:
            statement, undoing = self._differing(is_near=bool(shared) or self._is_near())
        elif self._is_across(self.fields):
            statement = f"{self._place(first)} and {self._place(last)} share {self._listed(shared)}"
        elif self.is_plain:
            statement = f"both records have {self._listed(shared)}"
        elif len(shared) == len(first.spans) == len(last.spans):
            statement = f"{self._subject('agree')}: {self._joined(shared)}"
        else:
            statement = f"{self._subject('agree')} on {self._listed(shared)}"
        lone = [index for index in left or right if any(map(str.isalnum, words[index]))]
        if lone and not (left and right):
            statement += f", and the {'left' if left else 'right'} adds {self._listed(lone)}"
        if not self.is_match and not (left and right):
            statement += ", yet the matcher holds that against a match"
        is_removal = not any(step.new for step in self.steps)
        return Sentence(
            "alike", self._names(), statement, self._without() if is_removal else undoing
        )

    def _differing(self, *, is_near: bool) -> tuple[str, str]:
        """Texts that differ, though the edit does not make them agree. Few would call all alike."""
        quotes = f"{self._joined(self.left)} / {self._joined(self.right)}"
        first, last = self._place(self.fields[0]), self._place(self.fields[-1])
        is_across = self._is_across(self.fields)
        if not self.is_match:
            subject = f"{first} and {last} count" if is_across else self._subject("count")
            statement = f"{subject} against a match"
        elif is_near:
            across = f"{first} counts as alike to {last}"
            statement = across if is_across else f"{self._subject('count')} as alike"
        else:
            subject = f"{first} and {last} differ" if is_across else self._subject("differ")
            statement = f"{subject}, but the matcher lets that pass"
        if is_near:
            return f"{statement}: {quotes}", f"{_DIFFERED} more"
        new = [edit.new for edit in self.moves.edits(frozenset(self.steps)) if edit.new]
        is_brief = len(new) == 1 and new[0].count(" ") <= 1
        undoing = f"With {_quote(new[0]) if is_brief else 'made-up words'} instead"
        if len({step.field for step in self.steps}) == 1:
            undoing += f" on the {self.edited.side}"
        return f"{statement}: {quotes}", undoing

    def _is_near(self) -> bool:
        """Whether a reader would see any likeness between the two sides' words."""
        left, right = ([self.moves.pair.words[i] for i in own] for own in (self.left, self.right))
        return bool(likeness(left, right).max() >= RELATED)

    def _without(self) -> str:
        if len({step.field for step in self.steps}) > 1:
            return "Without that in either record"
        return f"Without that on the {self.edited.side}"

    def _is_across(self, fields: Sequence[Field]) -> bool:
        column = [self.moves.fields[at] for at in self.column]
        return any(all(field is not own for own in column) for field in fields)

    def _is_one_run(self) -> bool:
        return len(self._runs(words_of(self.steps))) == 1

    def _names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(field.attribute for field in self.fields))

    def _subject(self, verb: str) -> str:
        """As in “the title differs”, or “the authors differ”."""
        names = self._names()
        is_plural = len(names) > 1 or regex.search(r"[^siua]s$", names[0], regex.IGNORECASE)
        return f"the {' and the '.join(names)} {verb}{'' if is_plural else 's'}"

    def _place(self, field: Field) -> str:
        is_plain = isinstance(getattr(self.moves.pair, field.side), str)
        return f"the {field.side} {'record' if is_plain else field.attribute}"

    def _runs(self, words: list[int]) -> list[str]:
        """The stretches of neighbouring words, as they are written. Punctuation parts none."""
        moves, runs = self.moves, list[list[int]]()
        for index in words:
            last = runs[-1][-1] if runs else None
            between = [] if last is None else moves.pair.words[last + 1 : index]
            is_near = len(between) <= 2 and not any(map(str.isalnum, "".join(between)))
            if last is not None and is_near and moves.field_at[last] == moves.field_at[index]:
                runs[-1] += range(last + 1, index + 1)
            else:
                runs.append([index])
        return [moves.text(run) for run in runs]

    def _joined(self, words: list[int]) -> str:
        runs = self._runs(words)
        text = " … ".join(runs[:_MOST_QUOTES]) + " …" * (len(runs) > _MOST_QUOTES)
        return _quote(text, is_value=len(self.moves.pair.field_of[words[0]].spans) == 1)

    def _listed(self, words: list[int]) -> str:
        quotes = [_quote(text, is_value=False) for text in dict.fromkeys(self._runs(words))]
        if len(quotes) > _MOST_QUOTES:
            quotes[_MOST_QUOTES:] = ["more"]
        return listed(quotes)


def _quote(text: str, *, is_value: bool = True) -> str:
    """Text on one line, cut if it is long. A value that is a number or date needs no marks."""
    text = regex.sub(r"[^\S ]+", " ", text)
    if len(text) > _LONGEST_QUOTE:
        text = regex.sub(r"(?<=.{30}) \S*$", "", text[:_LONGEST_QUOTE]).rstrip(" …") + " …"
    return text if is_value and regex.fullmatch(r"-?\d(?:[\d.:-]*\d)?", text) else f"“{text}”"
