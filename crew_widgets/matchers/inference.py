"""Run a user's torch model, and leave it as it was."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, nullcontext
from contextvars import ContextVar
from threading import RLock
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from crew_widgets.matchers.linears import Linears, has_bf16

LOCK = RLock()  # threads may share a model, whose modes we set, and a tokenizer, which has state
_STAND_INS: ContextVar[dict[Any, Callable[..., Any]]] = ContextVar("stand_ins")


@contextmanager
def evaluating(model: torch.nn.Module) -> Iterator[None]:
    """Dropout off, with each module's own mode put back afterwards."""
    with LOCK:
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
def running(model: torch.nn.Module, linears: Linears | None = None) -> Iterator[None]:
    """No dropout and no gradients; with `linears`, their precision and their speed.

    Not `inference_mode`: a buffer that a model caches under it cannot be trained with later.
    """
    with evaluating(model), torch.no_grad(), ExitStack() as stack:
        device = first_weight(model).device.type
        if linears and linears.precision:
            stack.enter_context(torch.autocast(device, dtype=linears.precision))
        if linears and device == "cpu":
            stack.enter_context(redirecting({torch.nn.functional.linear: linears}))
        yield


@contextmanager
def redirecting(stand_ins: Mapping[Any, Callable[..., Any]]) -> Iterator[None]:
    """Within this block, and on this thread alone, other functions stand in for torch's."""
    outer = _STAND_INS.get(None)
    before = _STAND_INS.set({**(outer or {}), **stand_ins})
    try:
        # Every operation pays for each mode that it passes, so nested blocks share one.
        with nullcontext() if outer else _Redirect():
            yield
    finally:
        _STAND_INS.reset(before)


class _Redirect(TorchFunctionMode):
    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        return _STAND_INS.get().get(func, func)(*args, **(kwargs or {}))


def first_weight(model: torch.nn.Module) -> torch.Tensor:
    """It tells the model's device and precision. One that ONNX runs has no weights in torch."""
    return next(model.parameters(), torch.empty(0))


def best_device() -> Any:
    return torch.accelerator.current_accelerator() if torch.accelerator.is_available() else "cpu"


def faster_precision(model: torch.nn.Module) -> torch.dtype | None:
    """A lower precision that this hardware runs faster.

    It goes by what the hardware has: a timing would make results depend on the machine's load.
    """
    weight = first_weight(model)
    if weight.dtype != torch.float32:
        return None
    if weight.device.type == "cuda":
        has_tensor_cores = torch.cuda.get_device_capability(weight.device) >= (7, 0)
        return torch.float16 if has_tensor_cores else None
    return torch.bfloat16 if weight.device.type == "cpu" and has_bf16() else None
