"""Notice a matcher that asks for a dropped column with `get`, and would silently get None."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from crew_widgets.core.pair import Record, RecordPair
from crew_widgets.data.columns import unmarked
from crew_widgets.matchers.protocol import Matcher, MatcherFunction


class _Record(dict[Any, Any]):
    dropped: Collection[str] = ()

    def get(self, key: Any, default: Any = None) -> Any:
        return self[key] if key in self.dropped else super().get(key, default)


@dataclass(frozen=True, eq=False, repr=False)
class _Watched:
    function: MatcherFunction
    dropped: frozenset[str]

    def __call__(self, pairs: list[RecordPair]) -> Any:
        return self.function([(self._record(left), self._record(right)) for left, right in pairs])

    def _record(self, record: Record) -> Record:
        if isinstance(record, str):
            return record
        watched = _Record(record)
        watched.dropped = self.dropped
        return watched


def watched(matcher: MatcherFunction, dropped: Collection[str]) -> MatcherFunction:
    """A user's function, for which `record.get(name)` of a dropped column is a KeyError."""
    names = frozenset(unmarked(column) for column in dropped if unmarked(column) != column)
    return _Watched(matcher, names) if names and not isinstance(matcher, Matcher) else matcher
