"""The fastest way to run a model's linear layers on this processor."""

from typing import Any

import torch
from torch.utils.weak import WeakIdKeyDictionary

from crew_widgets.matchers import onednn

HALF = (torch.bfloat16, torch.float16)
_MOST_BYTES = 2**31  # of kept copies; the layers past that are converted at each use


def has_bf16() -> bool:
    features = _features()
    if not (features.get("avx512_bf16") or features.get("amx_bf16")):
        return False
    return onednn.works(torch.bfloat16) or not onednn.works(torch.float32)  # it may be held back


def _mkl_is_slow() -> bool:
    # torch's default, MKL, uses AVX-512 on Intel only; with AVX2 alone it beats oneDNN.
    features = _features()
    is_amd = features.get("sse4a")
    return bool(is_amd and features.get("avx512_f"))


def _features() -> Any:
    """Empty where there is no AVX-512, or torch was told to leave it unused."""
    if torch.backends.cpu.get_cpu_capability() != "AVX512":
        return {}
    return torch.cpu.get_capabilities()


class WeightCopies:
    """Converted weights, kept between calls. A copy is used only if its source is unchanged."""

    def __init__(self) -> None:
        self._copies = WeakIdKeyDictionary()

    def __reduce__(self) -> tuple[Any, ...]:
        return WeightCopies, ()  # packed tensors cannot be pickled, and are soon made again

    def get(self, weight: torch.Tensor, dtype: torch.dtype, packed: bool) -> torch.Tensor | None:
        """The copy, made anew if it is stale; None for a weight that cannot be kept."""
        if (checksum := _checksum(weight)) is None:
            return None
        form = weight.dtype, weight.shape, dtype, packed
        kept_form, kept_checksum, copy = self._copies.pop(weight, (None, None, None))
        if kept_form != form or not torch.equal(kept_checksum, checksum):
            held = sum(kept.numel() * kept.element_size() for *_, kept in self._copies.values())
            if held > _MOST_BYTES:
                return None
            copy = onednn.pack(weight.to(dtype)) if packed else weight.to(dtype)
        self._copies[weight] = form, checksum, copy
        return copy


def _checksum(weight: torch.Tensor) -> torch.Tensor | None:
    """The bits summed along each axis. A version counter would miss writes through `.data`."""
    try:
        bits = weight.view(torch.int64)
    except RuntimeError:  # transposed, or rows that fill no whole number of words
        return None
    return torch.cat([bits.sum(0), bits.sum(1)])


class Linears:
    """Stands in for `torch.nn.functional.linear`, and checks each kept weight at its first use.

    fp32 products read the model's own weights: the check would cost more than packing them saves.
    """

    def __init__(self, copies: WeightCopies, precision: torch.dtype | None = None) -> None:
        self.copies, self.precision = copies, precision
        self._has_bf16, self._mkl_is_slow = has_bf16(), _mkl_is_slow()
        self._checked = WeakIdKeyDictionary()

    def __call__(self, input: torch.Tensor, weight: torch.Tensor, bias: Any = None) -> Any:
        is_plain = type(weight) in (torch.Tensor, torch.nn.Parameter) and weight.ndim == 2
        if not (is_plain and weight.is_cpu and weight.dtype in (torch.float32, *HALF)):
            return torch.nn.functional.linear(input, weight, bias)
        is_cast = torch.is_autocast_enabled("cpu")
        result = torch.get_autocast_dtype("cpu") if is_cast else weight.dtype
        if weight.dtype == result == torch.bfloat16 and self._has_bf16:
            return torch.nn.functional.linear(input, weight, bias)
        # Half-precision kernels sum in fp32 and round once. So does this, where they are missing.
        dtype = result if result == torch.bfloat16 and self._has_bf16 else torch.float32
        packed = (dtype == torch.bfloat16 or self._mkl_is_slow) and onednn.works(dtype)
        if dtype != weight.dtype:
            weight = self._converted(weight, dtype, packed)
        bias = None if bias is None else bias.to(dtype)
        if packed:
            return onednn.linear(input, weight, bias).to(result)
        return torch.nn.functional.linear(input.to(dtype), weight, bias).to(result)

    def _converted(self, weight: torch.Tensor, dtype: torch.dtype, packed: bool) -> torch.Tensor:
        if isinstance(weight, torch.nn.Parameter) and weight not in self._checked:
            self._checked[weight] = self.copies.get(weight, dtype, packed)
        copy = self._checked.get(weight)
        return weight.to(dtype) if copy is None else copy
