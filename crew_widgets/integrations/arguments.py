"""Captum's many forms of argument, brought to one; and results brought back to the caller's."""

from typing import Any

import numpy as np
import torch

from crew_widgets._utils.arrays import Ints

Tensors = tuple[torch.Tensor, ...]


def as_tuple(value: Any) -> tuple[Any, ...]:
    return value if isinstance(value, tuple) else (value,)


def has_rows(value: Any) -> bool:
    return isinstance(value, torch.Tensor) and value.ndim > 0


def broadcast(name: str, given: tuple[Any, ...], inputs: Tensors) -> Tensors:
    try:
        return tuple(
            torch.as_tensor(part, dtype=x.dtype if isinstance(part, float) else None).expand_as(x)
            for part, x in zip(given, inputs, strict=True)
        )
    except (RuntimeError, TypeError, ValueError) as error:
        shapes = ", ".join(str(tuple(x.shape)) for x in inputs)
        raise ValueError(
            f"{name} needs one entry for each input, with one row or as many, to fit shapes "
            f"{shapes}. Of a larger sample, pass one row, such as sample.mean(0, keepdim=True)."
        ) from error


def flat_features(inputs: Tensors, feature_mask: Any) -> Ints:
    """For each row and position, its feature. By default each position is one, as in Captum."""
    if feature_mask is None:
        return np.tile(np.arange(sum(x[0].numel() for x in inputs)), (len(inputs[0]), 1))
    if isinstance(feature_mask, int):
        raise TypeError("The fifth argument is feature_mask, a tensor. Pass n_steps by its name.")
    masks = broadcast("feature_mask", as_tuple(feature_mask), inputs)
    flat = torch.cat([mask.reshape(len(mask), -1).cpu().long() for mask in masks], dim=1).numpy()
    return flat - flat.min()


def row_extra(extra: Any, row: int, count: int) -> tuple[Any, ...]:
    """One row's `additional_forward_args`: as in Captum, what has a row for each is split."""
    return tuple(
        part[row : row + 1]
        if (has_rows(part) or isinstance(part, list)) and len(part) == count
        else part
        for part in (() if extra is None else as_tuple(extra))
    )


def row_target(target: Any, row: int, count: int) -> Any:
    if torch.is_tensor(target):
        target = target.flatten().tolist() * (count if target.numel() == 1 else 1)
    if not isinstance(target, list):
        return target
    if len(target) != count:
        raise ValueError(f"target lists {len(target)} targets for a batch of {count}.")
    return target[row]


def row_attributes(attributes: Any, row: int, ids: torch.Tensor | None) -> Any:
    if attributes is None:
        return None
    table = np.array(
        attributes.tolist() if torch.is_tensor(attributes) else attributes, dtype=object
    )
    if ids is None or table.shape not in (ids.shape, ids.shape[1:]):
        raise ValueError("attributes= needs a tokenizer, and one name or None for each token.")
    return table[row] if table.ndim == 2 else table


def shaped_like(inputs: Any, flat: torch.Tensor) -> Any:
    given = as_tuple(inputs)
    parts = flat.split([x[0].numel() for x in given], dim=1)
    shaped = tuple(part.reshape(x.shape).to(x.device) for part, x in zip(parts, given, strict=True))
    return shaped if isinstance(inputs, tuple) else shaped[0]
