"""Call a matcher, and turn whatever it returns into checked probabilities."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from crew_widgets._utils.arrays import Floats
from crew_widgets.core.labels import meaning
from crew_widgets.core.pair import RecordPair

_ROUNDING = 1e-6


def probabilities(output: Any, count: int) -> Floats:
    """What a matcher returned for `count` pairs, as one checked probability each."""
    try:
        scores = _numbers(output)
    except (TypeError, ValueError) as error:
        raise TypeError(
            "The matcher must return numbers, booleans, or 'yes' and 'no', one for each pair. "
            f"It returned {str(output)[:80]!r}."
        ) from error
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


def _numbers(output: Any) -> Floats:
    torch = sys.modules.get("torch")
    if torch and isinstance(output, torch.Tensor):
        return output.detach().cpu().double().numpy()
    if output is None:
        raise TypeError("no output")
    if isinstance(output, list | tuple) and torch and any(map(torch.is_tensor, output)):
        return np.array([_numbers(item) for item in output])
    array = np.asarray(output)
    if array.dtype.kind in "OU" and array.ndim == 1:
        answers = [item if (found := meaning(item)) is None else found for item in array]
        return np.array(answers, dtype=float)
    return array.astype(float)


def call(matcher: Callable[[list[RecordPair]], Any], pairs: list[RecordPair]) -> Floats:
    """The matcher's checked scores, with torch's gradients off."""
    torch = sys.modules.get("torch")
    output = torch.no_grad()(matcher)(pairs) if torch else matcher(pairs)
    return probabilities(output, len(pairs))
