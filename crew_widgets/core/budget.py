"""The calls that one piece of work may make."""

import math
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager


class BudgetError(ValueError):
    """The work needs more samples or model calls than are allowed."""


class Budget:
    """Counts calls against a cap that never changes. A stage can be held to less than the cap."""

    def __init__(self, cap: int | None = None) -> None:
        self.cap = cap
        self._limit: float = math.inf if cap is None else cap
        self.spent = 0

    @property
    def limit(self) -> float:
        """The most calls that may have been made by the end of the present stage."""
        return self._limit

    @property
    def left(self) -> float:
        return self.limit - self.spent

    def require(self, count: int) -> None:
        if count > max(self.left, 0):
            raise BudgetError(
                f"This needs {count} more model calls, and max_calls leaves {self.left:.0f}. "
                "Raise max_calls."
            )

    def keeping(self, count: float) -> AbstractContextManager[None]:
        """Keep some calls for what follows this block."""
        return self.at_most(self.left - count)

    @contextmanager
    def at_most(self, count: float) -> Iterator[None]:
        """Let this block make no more than so many calls."""
        before = self._limit
        self._limit = min(before, self.spent + count)
        try:
            yield
        finally:
            self._limit = before


def check_budget(name: str, budget: int | None, least: int, n_features: int) -> None:
    if budget is not None and budget < least:
        raise BudgetError(
            f"{name}={budget} is too small to fit {n_features} words or clusters. "
            f"Raise it to {least} or more, or leave it out."
        )
