"""Small numerical helpers that several stages share."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from threading import RLock

import numpy as np
from scipy.special import logit
from threadpoolctl import ThreadpoolController

from crew_widgets._utils.arrays import Floats

_LOCK = RLock()
_libraries = cache(ThreadpoolController)


@contextmanager
def one_thread() -> Iterator[None]:
    """For our own linear algebra.

    Its matrices are small, spinning threads would take cores from the model, and a result must
    not depend on how many threads a machine or a Dask worker has.
    """
    with _LOCK, _libraries().limit(limits=1, user_api="blas"):
        yield


def log_odds(scores: Floats) -> Floats:
    """Finite at 0 and 1, which count as a little beyond the nearest other score."""
    nearest = np.minimum(scores, 1 - scores)
    margin = max(1e-6, nearest[nearest > 0].min(initial=0.02) / 2)
    return logit(np.clip(scores, margin, 1 - margin))
