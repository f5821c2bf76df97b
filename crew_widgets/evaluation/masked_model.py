"""A transformer's loss as a function of a mask over its word pieces."""

from inspect import signature
from typing import Any

import torch
from torch.nn.functional import scaled_dot_product_attention
from torch.overrides import TorchFunctionMode

_MASKS_PER_PASS = 64


class MaskedModel:
    """Masks `pieces` on embeddings and attention. Of the other positions, only `markers` stay.

    Masks are hard, so ten pieces have 1,024 of them, however many samples are drawn. Each one's
    gradient is computed once.
    """

    def __init__(
        self,
        matcher: Any,
        encoded: Any,
        is_match: bool,
        pieces: torch.Tensor,
        markers: torch.Tensor,
    ) -> None:
        self._matcher, self._is_match = matcher, is_match
        self._device = next(matcher.model.parameters()).device
        self._inputs = {name: encoded[name].to(self._device) for name in encoded}
        base = getattr(matcher.model, "base_model", None)
        self._embeddings = getattr(base, "embeddings", None) or matcher.model.get_input_embeddings()
        self._pieces, self._markers = pieces, markers
        self._gradients: dict[bytes, torch.Tensor] = {}
        self._is_gated = False
        self.loss(torch.ones(1, len(pieces)))  # finds out whether the gate works on this model
        self._shorten()

    @property
    def passes(self) -> int:
        return len(self._gradients)

    def gradients(self, masks: torch.Tensor) -> torch.Tensor:
        """For each mask, the gradient of the cross-entropy to the original decision."""
        hard, which = masks.detach().round().abs().unique(dim=0, return_inverse=True)
        keys = [mask.tobytes() for mask in hard.numpy()]
        new = [at for at, key in enumerate(keys) if key not in self._gradients]
        for start in range(0, len(new), _MASKS_PER_PASS):
            rows = new[start : start + _MASKS_PER_PASS]
            batch = hard[rows].requires_grad_()
            (found,) = torch.autograd.grad(self.loss(batch).sum(), batch)
            self._gradients.update(zip((keys[at] for at in rows), found, strict=True))
        return torch.stack([self._gradients[key] for key in keys])[which]

    def loss(self, masks: torch.Tensor) -> torch.Tensor:
        mask = self._markers.repeat(len(masks), 1).index_copy(1, self._pieces, masks)
        mask = mask.to(self._device, next(self._embeddings.parameters()).dtype)
        inputs = {name: x.repeat(len(masks), 1) for name, x in self._inputs.items()}
        inputs["attention_mask"] = mask.detach().long()
        # The gradient through attention follows a piece's real effect best. That through the size
        # of its embedding is for models that have no other.
        scale = (mask.detach() if self._is_gated else mask).unsqueeze(-1)
        masking = self._embeddings.register_forward_hook(lambda _, __, states: states * scale)
        gate = _AttentionGate(mask)
        with masking, gate:
            logits = self._matcher.model(**inputs).logits
        self._is_gated = gate.was_used
        match = self._matcher.probability(logits.cpu().double())
        return -torch.log((match if self._is_match else 1 - match) + 1e-12)

    def _shorten(self) -> None:
        """Leave out the positions that are always masked, if the model then answers the same."""
        if "position_ids" not in signature(self._matcher.model.forward).parameters:
            return
        used = self._markers.index_fill(0, self._pieces, 1).nonzero()[:, 0]
        whole = self._inputs, self._pieces, self._markers
        probe = torch.ones(1, len(self._pieces))
        expected = self.loss(probe)
        self._inputs = {name: x[:, used] for name, x in self._inputs.items()}
        pad = getattr(self._embeddings, "padding_idx", None)  # RoBERTa counts from past it
        self._inputs["position_ids"] = used[None].to(self._device) + (0 if pad is None else pad + 1)
        self._pieces, self._markers = torch.searchsorted(used, self._pieces), self._markers[used]
        if not torch.allclose(self.loss(probe), expected, rtol=1e-4, atol=1e-9):
            self._inputs, self._pieces, self._markers = whole


class _AttentionGate(TorchFunctionMode):
    """A model's own attention mask passes no gradient. This adds a term that is 0, and does."""

    def __init__(self, mask: torch.Tensor) -> None:
        self._gate = (mask - mask.detach())[:, None, None, :]
        self.was_used = False

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = dict(kwargs or {})
        if func is scaled_dot_product_attention and len(args) == 3 and not kwargs.get("is_causal"):
            own, self.was_used = kwargs.get("attn_mask"), True
            if own is None or own.is_floating_point():
                kwargs["attn_mask"] = self._gate + (0 if own is None else own)
            else:
                kwargs["attn_mask"] = torch.where(own, self._gate, -torch.inf)
        return func(*args, **kwargs)
