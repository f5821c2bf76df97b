"""The one way to the model: masks in, scores out, with a cache, batches and a budget."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
from tqdm.auto import tqdm

from crew_widgets.pair import Floats, Masks

Score = Callable[[Masks], Floats]

MEAN_DRIFT, WORST_DRIFT = 0.005, 0.05
_TYPICAL_PROBES, _SENSITIVE_PROBES = 6, 3


class BudgetError(ValueError):
    """The work needs more samples or model calls than are allowed."""


class MaskScorer:
    """Scores masks over the words of one pair; see `Pair` for what a mask means.

    `evaluate` is the model at its own precision. `evaluate_quickly`, if given, is the same model
    at a lower one: it serves perturbed samples only, and only if a check on them finds it close.
    """

    def __init__(
        self,
        evaluate: Score,
        seen: Masks,
        *,
        evaluate_quickly: Score | None = None,
        batch_size: int = 256,
        max_calls: int | None = None,
    ) -> None:
        self.seen = seen
        self.batch_size = batch_size
        self.n_calls = 0
        self.call_limit: float = math.inf if max_calls is None else max_calls
        self._evaluate = evaluate
        # The check spends calls, and under a cap every call must go to the explanation.
        self._evaluate_quickly = evaluate_quickly if max_calls is None else None
        self._quick_is_checked = False
        self._exact: dict[bytes, float] = {}
        self._quick: dict[bytes, float] = {}
        self._bar: Any = None

    @property
    def calls_left(self) -> float:
        return self.call_limit - self.n_calls

    def __call__(self, masks: Masks) -> Floats:
        """Scores for perturbed samples. The intact and the empty pair are always exact."""
        masks = self._hide_unseen(masks)
        keys = self._keys(masks)
        if self._evaluate_quickly:
            ends = masks[:, : len(self.seen)].all(axis=1) | ~masks.any(axis=1)
            self._fill(self._exact, self._evaluate, masks[ends])
            unknown = masks[[key not in self._exact for key in keys]]
            if self._quick_is_checked or len(unknown) > _TYPICAL_PROBES + _SENSITIVE_PROBES:
                self._fill_quickly(unknown, self._evaluate_quickly)
        unknown = masks[[key not in self._quick for key in keys]]
        self._fill(self._exact, self._evaluate, unknown)
        return np.array([self._exact[k] if k in self._exact else self._quick[k] for k in keys])

    def exact(self, masks: Masks, *, literal: bool = False) -> Floats:
        """The model's own scores, for showing to a user.

        Words past the model's window stay out of it, unless the mask is to be taken as `literal`.
        """
        masks = masks if literal else self._hide_unseen(masks)
        self._fill(self._exact, self._evaluate, masks)
        return np.array([self._exact[key] for key in self._keys(masks)])

    def fork(self, max_calls: int | None = None) -> MaskScorer:
        """A scorer that counts its own calls, and draws on this one's cache."""
        return MaskScorer(
            partial(self.exact, literal=True),
            self.seen,
            evaluate_quickly=self if self._evaluate_quickly else None,
            batch_size=self.batch_size,
            max_calls=max_calls,
        )

    @contextmanager
    def showing_progress(self, description: str, show: bool = True) -> Iterator[None]:
        """Count model calls on a progress bar, which appears once the work has taken a second."""
        if show:
            self._bar = tqdm(desc=description, unit=" calls", total=0, delay=1, leave=False)
        try:
            yield
        finally:
            if show:
                self._bar.close()
                self._bar = None

    def _hide_unseen(self, masks: Masks) -> Masks:
        n = len(self.seen)
        if self.seen.all():
            return masks
        intact = masks[:, :n][:, self.seen].all(axis=1) & ~masks[:, n:].any(axis=1)
        masks = masks.copy()
        masks[:, :n][:, ~self.seen] = np.reshape(intact, (-1, 1))
        return masks

    @staticmethod
    def _keys(masks: Masks) -> list[bytes]:
        # Without the trailing zeros, a wide mask that copies nothing is its narrow self.
        return [row.tobytes().rstrip(b"\0") for row in np.packbits(masks, axis=1)]

    def _fill(self, cache: dict[bytes, float], evaluate: Score, masks: Masks) -> None:
        rows = {key: row for row, key in enumerate(self._keys(masks)) if key not in cache}
        if len(rows) > self.calls_left:
            raise BudgetError(
                f"This needs {len(rows)} more model calls, and max_calls leaves "
                f"{self.calls_left}. Raise max_calls."
            )
        lengths = masks.sum(axis=1)
        keys = sorted(rows, key=lambda key: lengths[rows[key]])
        if self._bar is not None:
            self._bar.total += len(keys)
        for start in range(0, len(keys), self.batch_size):
            batch = keys[start : start + self.batch_size]
            self.n_calls += len(batch)
            scores = evaluate(masks[[rows[key] for key in batch]])
            cache.update(zip(batch, scores.tolist(), strict=True))
            if self._bar is not None:
                self._bar.update(len(batch))

    def _fill_quickly(self, masks: Masks, evaluate: Score) -> None:
        self._fill(self._quick, evaluate, masks)
        if self._quick_is_checked:
            return
        quick = np.array([self._quick[key] for key in self._keys(masks)])
        # Drift is worst where the score is steepest, so the check seeks those samples out.
        sensitive = np.argsort(np.abs(quick - 0.5), kind="stable")[:_SENSITIVE_PROBES]
        typical = np.linspace(0, len(masks) - 1, _TYPICAL_PROBES).astype(int)
        probes = np.concatenate([typical, sensitive])
        drift = np.abs(self.exact(masks[probes]) - quick[probes])
        self._quick_is_checked = True
        if not (drift[:_TYPICAL_PROBES].mean() <= MEAN_DRIFT and drift.max() <= WORST_DRIFT):
            self._evaluate_quickly = None
            self._quick.clear()
