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
        elif device == "cpu" and _onednn_is_faster():
            stack.enter_context(OneDnnLinear())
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
    features = torch.cpu.get_capabilities()
    has_bf16 = features.get("avx512_bf16") or features.get("amx_bf16")
    return torch.bfloat16 if weight.device.type == "cpu" and has_bf16 else None


def _onednn_is_faster() -> bool:
    # torch's default, MKL, uses AVX-512 on Intel only; with AVX2 alone it beats oneDNN.
    features = torch.cpu.get_capabilities()
    is_amd = features.get("sse4a")
    return bool(is_amd and features.get("avx512_f") and torch.backends.mkldnn.is_available())


class OneDnnLinear(TorchFunctionMode):
    """Sends fp32 linear layers to oneDNN."""

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        is_linear = func is torch.nn.functional.linear and len(args) == 3
        if is_linear and args[0].dtype == args[1].dtype == torch.float32:
            return torch.ops.mkldnn._linear_pointwise(*args, "none", [], "")
        return func(*args, **(kwargs or {}))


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
