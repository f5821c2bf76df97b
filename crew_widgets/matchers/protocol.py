"""What a matcher is, and the abilities that one may declare."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

from crew_widgets.core.budget import Budget
from crew_widgets.core.pair import Record, RecordPair
from crew_widgets.core.scorer import Readings
from crew_widgets.matchers.answers import call

MatcherFunction = Callable[[list[RecordPair]], Any]


class Matcher(ABC):
    """Any function of pairs will do as a matcher. A subclass of this can declare more."""

    costly = False  # whether a call costs money or seconds, so that the default spends few
    has_window = False  # whether it may cut long records off; `model_input` then tells where
    own_calls = 0  # the most that it adds to a batch, to check itself
    missing: Any = ""  # what an emptied value is, unless `Crew(missing=...)` says otherwise

    @abstractmethod
    def __call__(self, pairs: Sequence[RecordPair]) -> Any:
        """A match probability for each pair."""

    def read(self, pairs: list[RecordPair]) -> Readings:
        """Checked scores. A model that knows its log-odds more exactly gives those too."""
        return Readings.of(call(self, pairs))

    def for_pair(self, pair: RecordPair, budget: Budget) -> Matcher:
        """The matcher for one pair and its edits, where something must be settled on that pair.

        What it settles must not outlast the pair. Calls that it makes for itself go on the budget.
        """
        return self

    @property
    def reduced_precision(self) -> Callable[[list[RecordPair]], Readings] | None:
        """`read` at a lower precision, where the hardware gains from that."""
        return None

    def model_input(self, left: Record, right: Record) -> Any:
        """What reaches the model, in a form that can be compared."""
        return left, right


class _Function(Matcher):
    def __init__(self, function: MatcherFunction) -> None:
        self._function = function

    def __call__(self, pairs: Sequence[RecordPair]) -> Any:
        return self._function(list(pairs))


def declared(matcher: MatcherFunction) -> Matcher:
    """A matcher with its abilities; a plain function has none."""
    return matcher if isinstance(matcher, Matcher) else _Function(matcher)
