"""Edited records as the tensors of a Captum call, so that the real model can prove a reason."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import torch

from crew_widgets._utils.arrays import Ints
from crew_widgets.core.pair import SIDES, Record, RecordPair
from crew_widgets.core.scorer import Readings
from crew_widgets.core.values import Value
from crew_widgets.core.words import is_missing, text_of
from crew_widgets.integrations.arguments import has_rows
from crew_widgets.integrations.tensors import Row
from crew_widgets.integrations.tokens import WordReader
from crew_widgets.integrations.units import Unit, by_value

_USUAL_WINDOW = 512  # many tokenizers store no limit


class NotEditableError(Exception):
    """The forward function cannot be given edited records as it would get them from the user."""


class TensorEdits:
    def __init__(self, row: Row, units: list[Unit], values: Sequence[Value]) -> None:
        self.row, self.values = row, values
        self.units = list(by_value(units).values())  # one list for each value
        self.n_calls = 0

    def check(self) -> None:
        """Refuse a forward function that would misread the edits."""

    def read(self, pairs: list[RecordPair]) -> Readings:
        scores = []
        for pair in pairs:
            now = [_value_in(pair[SIDES.index(value.side)], value) for value in self.values]
            changes = {at: new for at, new in enumerate(now) if new != self.values[at].raw}
            scores.append(self._score(self._arguments(changes)))
        return Readings.of(np.array(scores))

    def _arguments(self, changes: dict[int, Any]) -> list[Any]:
        """The inputs, and after them the extra arguments, with new values at some positions."""
        raise NotImplementedError

    def _score(self, arguments: list[Any]) -> float:
        count = len(self.row.inputs)
        self.n_calls += 1
        try:
            (score,) = self.row.call(arguments[:count], arguments[count:])
        except (AssertionError, IndexError, RuntimeError, ValueError) as error:
            raise NotEditableError from error
        if not 0 <= score <= 1:
            raise NotEditableError
        return float(score)

    def _place(self, position: int) -> tuple[int, int]:
        at = int(np.searchsorted(self.row.offsets, position, side="right")) - 1
        return at, position - self.row.offsets[at]


class FeatureEdits(TensorEdits):
    """Each value is one number. An emptied one takes its baseline."""

    def _arguments(self, changes: dict[int, Any]) -> list[Any]:
        inputs = [x.clone(memory_format=torch.contiguous_format) for x in self.row.inputs]
        for value, new in changes.items():
            at, position = self._place(self.units[value][0].positions[0])
            blank = self.row.baselines[at].flatten()[position]
            inputs[at].view(-1)[position] = blank if is_missing(new) or new == "" else new
        return [*inputs, *self.row.extra]


class TokenEdits(TensorEdits):
    """A new value is tokenized afresh, and the masks, segments and positions follow the ids."""

    def __init__(
        self, row: Row, units: list[Unit], values: Sequence[Value], reader: WordReader
    ) -> None:
        super().__init__(row, units, values)
        self.reader, self.given = reader, [*row.inputs, *row.extra]
        self.followers = {at: self._followers(at) for at in row.ids}

    def check(self) -> None:
        """A forward function that holds a mask of its own would misread edited ids, even if padded."""
        arguments = list(self.given)
        for at in self.row.ids:
            width = self.given[at].shape[1]
            sources = np.arange(width - 1) if width >= _USUAL_WINDOW else np.r_[0, :width]
            for part in (at, *self.followers[at]):
                arguments[part] = self.given[part][:, sources.tolist()]
        self._score(arguments)

    def _arguments(self, changes: dict[int, Any]) -> list[Any]:
        arguments = list(self.given)
        for at in self.row.ids:
            old = self.given[at][0].tolist()
            ids, sources = self._padded(old, *self._edited(at, old, changes))
            arguments[at] = self.given[at].new_tensor([ids])
            for part, counts in self.followers[at].items():
                follower = self.given[part]
                arguments[part] = follower[:, sources]
                if counts:
                    is_pad = np.array(old) == self.reader.tokenizer.pad_token_id
                    numbers = _recounted(follower[0].cpu().numpy(), sources, is_pad)
                    arguments[part] = follower.new_tensor(numbers[None])
        return arguments

    def _edited(
        self, at: int, old: list[int], changes: dict[int, Any]
    ) -> tuple[list[int], list[int]]:
        """The new ids, and for each the old position that it stands at."""
        tokens = [[token] for token in old]
        for value, new in changes.items():
            first = self.units[value][0]
            tensor, start = self._place(first.positions[0] if first.positions else first.after)
            if tensor != at:
                continue
            for position in self._positions(value):
                tokens[position] = []
            is_spaced = not first.positions or self.reader.starts_with_space(old[start])
            tokens[start] += self.reader.encode(text_of(new), is_spaced)
        sources = [position for position, found in enumerate(tokens) for _ in found]
        return [token for found in tokens for token in found], sources

    def _padded(self, old: list[int], ids: list[int], sources: list[int]) -> tuple[list[int], Ints]:
        """Padded ids keep their width, as long as the text fits into it."""
        pad, end = self.reader.tokenizer.pad_token_id, len(old)
        while end and old[end - 1] == pad:
            end -= 1
        length = len(ids) - (len(old) - end)
        if length > max(len(old), min(self.reader.tokenizer.model_max_length, _USUAL_WINDOW)):
            raise NotEditableError
        pads = max(len(old) - length, 0) if end < len(old) else 0
        return ids[:length] + [pad] * pads, np.array(sources[:length] + [end] * pads, dtype=int)

    def _positions(self, value: int) -> list[int]:
        return [self._place(p)[1] for unit in self.units[value] for p in unit.positions]

    def _followers(self, at: int) -> dict[int, bool]:
        """The tensors with a number for each of these ids, and whether that number counts up."""
        ids, pad = self.given[at], self.reader.tokenizer.pad_token_id
        neighbours = [
            a
            for value, units in enumerate(self.units)
            if units[0].positions and self._place(units[0].positions[0])[0] == at
            for a, b in pairwise(self._positions(value))
            if b == a + 1
        ]
        followers = {}
        for part, x in enumerate(self.given):
            if part in self.row.ids or not has_rows(x) or ids.shape[1] not in x.shape[1:]:
                continue
            owners = [other for other in self.row.ids if self.given[other].shape == x.shape]
            if len(owners) > 1:  # two records of one width: only a mask shows whose it is
                owners = [o for o in owners if torch.equal(x.long(), (self.given[o] != pad).long())]
            if len(owners) != 1:
                raise NotEditableError
            if owners == [at]:
                steps = x[0].double().diff()
                counts = bool((steps[ids[0, 1:] != pad] == 1).double().mean() > 0.5)
                if (steps[neighbours] != int(counts)).any():
                    raise NotEditableError  # it depends on the words, and we cannot say how
                followers[part] = counts
        return followers


def _recounted(old: Ints, sources: Ints, is_pad: Any) -> Ints:
    """Positions that count on through new tokens, and start again wherever the old ones did."""
    starts = np.flatnonzero(np.diff(old, prepend=old[0] - 2) != 1)
    start = starts[np.searchsorted(starts, sources, side="right") - 1]
    counted = old[start] + np.arange(len(sources)) - np.searchsorted(start, start)
    return np.where(is_pad[sources] & (start == sources), old[sources], counted)


def _value_in(record: Record, value: Value) -> Any:
    return record if isinstance(record, str) else record[value.key]
