"""Linear layers through oneDNN. torch's binding to it is private, and is used nowhere else."""

from functools import cache

import torch

_TYPICAL_ROWS = 256


def spare_rows(count: int) -> int:
    """Rows to add. oneDNN keeps a kernel for each shape: 500 MB for one long pair, unless rounded."""
    return -count % (8 if count <= 128 else 16 if count <= 512 else 32)


@cache
def works(dtype: torch.dtype) -> bool:
    """Whether this torch has the binding, and it gives what the public function gives."""
    states, weight = torch.arange(-24, 24, dtype=dtype).remainder(5).view(2, 3, 8)
    bias = weight[:, 0].contiguous()
    expected = torch.nn.functional.linear(states.float(), weight.float(), bias.float())
    try:
        found = [linear(states, form, bias) for form in (weight, pack(weight))]
        return all(torch.equal(result.float(), expected) for result in found)
    except AttributeError, RuntimeError, TypeError:
        return False


def pack(weight: torch.Tensor) -> torch.Tensor:
    """A copy in the layout that oneDNN would otherwise make anew for each product."""
    return torch.ops.mkldnn._reorder_linear_weight(weight, _TYPICAL_ROWS)


def linear(states: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None) -> torch.Tensor:
    """`torch.nn.functional.linear` at the weight's precision, which the bias must share."""
    rows = states.reshape(-1, states.shape[-1])
    count = len(rows)
    if spare := spare_rows(count):
        padded = rows.new_empty(count + spare, rows.shape[1], dtype=weight.dtype)
        padded[:count], padded[count:] = rows, 0
        rows = padded
    result = torch.ops.mkldnn._linear_pointwise(rows.to(weight.dtype), weight, bias, "none", [], "")
    return result[:count].view(*states.shape[:-1], weight.shape[0])
