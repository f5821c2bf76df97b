"""What a view may ask of the model behind an explanation."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from crew_widgets.core.edits import Counterfactual
from crew_widgets.core.values import Value

if TYPE_CHECKING:
    from crew_widgets.core.explanation import Explanation

Changes = Mapping[int, str | Value]  # by a value's position: text as typed, or a whole new value


class ModelChangedError(ValueError):
    """The matcher no longer gives the scores that an explanation holds."""


class LiveModel(ABC):
    """A link to a matcher in this process. Pickled or deep-copied, it becomes None."""

    reads_text: bool  # whether it can score edited values, and so seek counterfactuals

    @abstractmethod
    def what_if(self, e: Explanation, removed: Iterable[int], changes: Changes) -> float:
        """The score with `changes`, and without the words at `removed` in the other values."""

    def flip(
        self, e: Explanation, removed: Iterable[int], changes: Changes
    ) -> Counterfactual | None:
        """A counterfactual of the records that `what_if` scores."""
        raise ValueError("Counterfactuals edit records. Use Crew(matcher), which has them.")

    def __reduce__(self) -> tuple[Any, ...]:
        return type(None), ()  # a matcher may hold a key, and results get passed around
