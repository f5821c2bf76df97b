"""What a view may ask of the model behind an explanation."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from crew_widgets.core.explanation import Explanation


class LiveModel(ABC):
    """A link to a matcher in this process. Pickled or deep-copied, it becomes None."""

    reads_text: bool  # whether it can score edited values, and so seek counterfactuals

    @abstractmethod
    def what_if(self, e: Explanation, removed: Iterable[int], texts: Mapping[int, str]) -> float:
        """The score without the words at `removed`, and with new `texts` for some values."""

    @abstractmethod
    def with_counterfactual(self, e: Explanation) -> Explanation: ...

    def __reduce__(self) -> tuple[Any, ...]:
        return type(None), ()  # a matcher may hold a key, and results get passed around
