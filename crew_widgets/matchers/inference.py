"""Run a user's torch model fast, and leave it as it was."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from threading import RLock
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

# Their classifiers read the first token alone, and their layers are built alike.
_FIRST_TOKEN_MODELS = {"bert", "roberta", "xlm-roberta", "camembert", "electra"}
# oneDNN keeps a kernel for every shape that it has met: 500 MB after one long pair, unless rounded.
_ROW_STEP = 32
_LOCK = RLock()  # the modes and hooks below are set on a model that threads may share


@contextmanager
def evaluating(model: torch.nn.Module) -> Iterator[None]:
    """Dropout off, with each module's own mode put back afterwards."""
    with _LOCK:
        modes = [(module, module.training) for module in model.modules()]
        try:
            if any(training for _, training in modes):
                model.eval()
            yield
        finally:
            for module, training in modes:
                if module.training != training:
                    module.training = training


@contextmanager
def tuned_inference(model: torch.nn.Module, precision: torch.dtype | None = None) -> Iterator[None]:
    device = next(model.parameters()).device.type
    with evaluating(model), torch.inference_mode(), ExitStack() as stack:
        if precision:
            stack.enter_context(torch.autocast(device, dtype=precision))
        gains = _has_bf16() if precision else _mkl_is_slow()
        if device == "cpu" and gains and torch.backends.mkldnn.is_available():
            stack.enter_context(OneDnnLinear(precision or torch.float32))
        if (layer := _last_attention_output(model)) is not None:
            stack.enter_context(layer.register_forward_pre_hook(_keep_first_token))
        yield


def faster_precision(model: torch.nn.Module) -> torch.dtype | None:
    """A lower precision that this hardware runs faster.

    It goes by what the hardware has: a timing would make results depend on the machine's load.
    """
    weight = next(model.parameters())
    if weight.dtype != torch.float32:
        return None
    if weight.device.type == "cuda":
        has_tensor_cores = torch.cuda.get_device_capability(weight.device) >= (7, 0)
        return torch.float16 if has_tensor_cores else None
    return torch.bfloat16 if weight.device.type == "cpu" and _has_bf16() else None


def _has_bf16() -> bool:
    features = torch.cpu.get_capabilities()
    return bool(features.get("avx512_bf16") or features.get("amx_bf16"))


def _mkl_is_slow() -> bool:
    # torch's default, MKL, uses AVX-512 on Intel only; with AVX2 alone it beats oneDNN.
    features = torch.cpu.get_capabilities()
    is_amd = features.get("sse4a")
    return bool(is_amd and features.get("avx512_f"))


class OneDnnLinear(TorchFunctionMode):
    """Sends an fp32 model's linear layers to oneDNN, at the given precision and in few shapes."""

    def __init__(self, precision: torch.dtype) -> None:
        self.precision = precision

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if func is torch.nn.functional.linear and len(args) == 3 and args[1].dtype == torch.float32:
            return self._linear(*args)
        return func(*args, **(kwargs or {}))

    def _linear(
        self, states: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None
    ) -> torch.Tensor:
        rows = states.reshape(-1, states.shape[-1])
        count = len(rows)
        padded = rows.new_empty(count + -count % _ROW_STEP, rows.shape[1], dtype=self.precision)
        padded[:count], padded[count:] = rows, 0
        bias = None if bias is None else bias.to(self.precision)
        result = torch.ops.mkldnn._linear_pointwise(
            padded, weight.to(self.precision), bias, "none", [], ""
        )
        return result[:count].view(*states.shape[:-1], len(weight))


def _last_attention_output(model: Any) -> torch.nn.Module | None:
    """The module from which on only the first token matters, where that is certain."""
    is_stock = type(model).__module__.startswith("transformers.")  # a subclass may pool otherwise
    if not is_stock or model.config.model_type not in _FIRST_TOKEN_MODELS:
        return None
    if model.config.chunk_size_feed_forward:
        return None
    return model.base_model.encoder.layer[-1].attention.output


def _keep_first_token(module: torch.nn.Module, inputs: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(states[:, :1] for states in inputs)
