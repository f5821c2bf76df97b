"""Small numerical helpers that several stages share."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from threading import RLock

import numpy as np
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


def finite(log_odds: Floats) -> Floats:
    """A score of just 0 or 1 counts as a million to one, or as a little beyond all the others."""
    farthest = np.abs(log_odds[np.isfinite(log_odds)]).max(initial=0)
    bound = max(np.log(1e6), farthest + 1)
    return np.clip(log_odds, -bound, bound)
