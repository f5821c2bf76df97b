"""Call a matcher, and turn whatever it returns into checked probabilities."""

import asyncio
import sys
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from inspect import isawaitable
from typing import Any

import numpy as np

from crew_widgets._utils.arrays import Floats
from crew_widgets._utils.awaiting import finished
from crew_widgets.core.pair import RecordPair, private_pairs
from crew_widgets.matchers.verdicts import verdict

_ROUNDING = 1e-6


def probabilities(output: Any, count: int) -> Floats:
    """What a matcher returned for `count` pairs, as one checked probability each."""
    try:
        scores = _numbers(output)
    except (TypeError, ValueError) as error:
        culprit = error.args[0] if isinstance(error, _UnreadableError) else output
        raise TypeError(
            "The matcher must return numbers, booleans, or answers that say yes or no, one for "
            f"each pair. It returned {str(culprit)[:80]!r}."
        ) from None
    if scores.shape not in {(count,), (count, 1), (count, 2)}:
        raise ValueError(
            f"The matcher returned shape {scores.shape} for {count} pairs. It must return one "
            f"match probability for each: shape ({count},), ({count}, 1) or ({count}, 2)."
        )
    if np.isnan(scores).any():
        raise ValueError(
            "The matcher returned NaN. It also gets records with words removed and with empty "
            "values, and must score those; missing= sets what an emptied value is."
        )
    if (outside := scores[(scores < -_ROUNDING) | (scores > 1 + _ROUNDING)]).size:
        raise ValueError(
            f"The matcher returned {outside[0]:.4g}, outside [0, 1]. It must return "
            "probabilities: pass logits through a sigmoid or softmax."
        )
    return np.clip(scores.reshape(count, -1)[:, -1], 0, 1)


class _UnreadableError(ValueError):
    """Holds the one answer that says neither yes nor no."""


def _numbers(output: Any) -> Floats:
    torch = sys.modules.get("torch")
    if torch and isinstance(output, torch.Tensor):
        return output.detach().cpu().double().numpy()
    if output is None:
        raise TypeError("no output")
    if isinstance(output, list | tuple) and torch and any(map(torch.is_tensor, output)):
        return np.array([_numbers(item) for item in output])
    array = np.asarray(output)
    if array.dtype.kind in "OUT" and array.ndim == 1:
        return np.array([_number(item) for item in array], dtype=float)
    return array.astype(float)


def _number(answer: Any) -> Any:
    if not isinstance(answer, str | Mapping):
        return answer
    if (found := verdict(answer)) is None:
        raise _UnreadableError(answer)
    return found


def call(matcher: Callable[[list[RecordPair]], Any], pairs: list[RecordPair]) -> Floats:
    """The matcher's checked scores. It gets copies of the records, and may be async."""
    with no_gradients():
        output = matcher(private_pairs(pairs))
    if isawaitable(output) or (isinstance(output, list | tuple) and any(map(isawaitable, output))):
        output = finished(_awaited(output))
    return probabilities(output, len(pairs))


async def _awaited(output: Any) -> Any:
    with no_gradients():
        if isawaitable(output):
            return await output
        tasks = [asyncio.ensure_future(item) for item in output]
        try:
            return await asyncio.gather(*tasks)
        finally:
            for task in tasks:  # where one has failed, the rest need not be paid for
                task.cancel()


def no_gradients() -> AbstractContextManager[Any]:
    torch = sys.modules.get("torch")
    return torch.no_grad() if torch else nullcontext()
