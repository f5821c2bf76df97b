"""A cause: the change that undoes it, and the words that the changed ones were compared with."""

from dataclasses import dataclass

from crew_widgets.core.words import bare
from crew_widgets.edits.counterparts import has_digit, is_code, likeness
from crew_widgets.edits.moves import Moves
from crew_widgets.edits.steps import Change, words_of

_SAME_SPELLING = 0.5


@dataclass(frozen=True)
class Cause:
    change: Change
    facing: tuple[int, ...] = ()  # of the other record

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
        found = twins(moves, own) or (twins_elsewhere(moves, own) if is_match else [])
        facing += found or (list(partner.indices) if partner and is_whole else [])
    return Cause(change, tuple(index for index in facing if moves.seen[index]))


def twins(moves: Moves, indices: list[int]) -> list[int]:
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


def twins_elsewhere(moves: Moves, indices: list[int]) -> list[int]:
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
        if field.side != side and field is not moves.partner(moves.field_at[indices[0]])
    ]
    best = max(found, key=len, default=[])
    return sorted(best) if 2 * len(best) >= len(wanted) else []
