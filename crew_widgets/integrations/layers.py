"""Token attributions in the shape that `LayerIntegratedGradients` gives for an embedding layer."""

from contextlib import ExitStack
from functools import partial
from typing import Any

import torch

from crew_widgets.integrations.arguments import Tensors, as_tuple
from crew_widgets.integrations.tensors import Row


def embedding_widths(layers: list[torch.nn.Module], row: Row) -> list[tuple[int, bool]]:
    """For each layer, its numbers per token and whether it reads the words, from one call."""
    tokens = [row.inputs[at] for at in row.ids]
    seen: dict[int, tuple[int, bool]] = {}

    def note(at: int, layer: torch.nn.Module, given: tuple[Any, ...], output: Any) -> None:
        output = as_tuple(output)[0]
        is_table = isinstance(layer, torch.nn.Embedding) and bool(given)
        reads_words = not is_table or any(
            torch.equal(given[0].flatten().cpu(), x.flatten().cpu()) for x in tokens
        )
        if output.ndim == 3 and any(x.shape[1] in output.shape[:2] for x in tokens):
            seen[at] = (output.shape[-1], reads_words)

    with ExitStack() as hooks:
        for at, layer in enumerate(layers):
            hooks.enter_context(layer.register_forward_hook(partial(note, at)))
        row.call(row.inputs, row.extra)
    if len(seen) < len(layers) or not any(reads_words for _, reads_words in seen.values()):
        raise ValueError(
            "CREW weighs words, so layer must be what embeds the token ids, such as "
            "model.get_input_embeddings(). Otherwise leave it out."
        )
    return [seen[at] for at in range(len(layers))]


def spread(of_tokens: Tensors, width: int, reads_words: bool) -> Any:
    """Each token's attribution in equal parts, which `.sum(-1)` adds up again."""
    wide = tuple((x * reads_words / width).unsqueeze(-1).repeat(1, 1, width) for x in of_tokens)
    return wide if len(wide) > 1 else wide[0]
