"""Many tokenized pairs in few forward passes: end to end where the model allows, else padded."""

from collections.abc import Callable, Iterator
from itertools import groupby
from threading import get_ident
from typing import Any

import numpy as np
import torch

from crew_widgets.matchers.inference import first_weight, redirecting
from crew_widgets.matchers.onednn import spare_rows

Tokens = dict[str, list[int]]  # what a tokenizer gives for one pair

_CPU_TOKENS, _GPU_TOKENS = 1024, 32_768
_PADDING_PER_BATCH = 48  # tokens; past this, starting another batch is cheaper on a processor
# Only their attention mixes tokens, it does not look at positions, and their heads read the first.
_BERT_LIKE = {"bert", "roberta", "xlm-roberta", "camembert", "electra", "distilbert"}


class Padded:
    """Rows of like length share a batch, padded as the model itself expects."""

    def __init__(self, model: Any, tokenizer: Any, batch_tokens: int | None) -> None:
        self.model, self.device = model, first_weight(model).device
        on_cpu = self.device.type == "cpu"
        self.limit = batch_tokens or (_CPU_TOKENS if on_cpu else _GPU_TOKENS)
        self.most_padding = _PADDING_PER_BATCH if on_cpu else self.limit
        # A decoder finds its last token by its config's pad id, whatever the tokenizer's is.
        pads = getattr(model.config, "pad_token_id", None), tokenizer.pad_token_id, 0
        self.pad = next(pad for pad in pads if pad is not None and pad >= 0)

    def batches(self, rows: list[Tokens]) -> Iterator[list[int]]:
        """Positions in `rows`, from the shortest to the longest."""
        lengths = [len(row["input_ids"]) for row in rows]
        batch: list[int] = []
        tokens = 0
        for at in np.argsort(lengths, kind="stable").tolist():
            if batch and not self._fits(len(batch) + 1, lengths[at], tokens + lengths[at]):
                yield batch
                batch, tokens = [], 0
            batch.append(at)
            tokens += lengths[at]
        yield batch

    def logits(self, rows: list[Tokens]) -> torch.Tensor:
        return self.model(**self._tensors(rows), return_dict=True).logits

    def _fits(self, count: int, width: int, tokens: int) -> bool:
        return count * width <= self.limit and count * width - tokens <= self.most_padding

    def _tensors(self, rows: list[Tokens]) -> dict[str, torch.Tensor]:
        width = max(len(row["input_ids"]) for row in rows)
        rows = [{"attention_mask": [1] * len(row["input_ids"]), **row} for row in rows]
        reads_last = self.model.config.model_type == "xlnet"
        tensors = {}
        for name in rows[0]:
            table = np.full((len(rows), width), self.pad if name == "input_ids" else 0, np.int64)
            for line, row in zip(table, rows, strict=True):
                start = width - len(row[name]) if reads_last else 0
                line[start : start + len(row[name])] = row[name]
            tensors[name] = torch.from_numpy(table).to(self.device)
        return tensors


class Unpadded(Padded):
    """Past the embeddings, the rows lie end to end as one, and attention keeps to each row.

    From the last attention on, only each row's first token is worked out.
    """

    def __init__(self, model: Any, tokenizer: Any, batch_tokens: int | None) -> None:
        super().__init__(model, tokenizer, batch_tokens)
        encoder = bert_like_encoder(model)
        self.embeddings = encoder.embeddings
        self.after_last_attention = (
            encoder.transformer.layer[-1].sa_layer_norm
            if encoder.config.model_type == "distilbert"
            else encoder.encoder.layer[-1].attention.output
        )

    def logits(self, rows: list[Tokens]) -> torch.Tensor:
        inputs = self._tensors(rows)
        is_token = inputs.pop("attention_mask").bool()
        lengths = is_token.sum(1)
        starts, places = lengths.cumsum(0) - lengths, is_token.flatten().nonzero()[:, 0]
        places = torch.nn.functional.pad(places, (0, spare_rows(len(places))))

        def end_to_end(_: Any, states: torch.Tensor) -> torch.Tensor:
            return states.flatten(0, 1).index_select(0, places)[None]

        def first_tokens(inputs: tuple[torch.Tensor, ...]) -> tuple[torch.Tensor, ...]:
            return tuple(states[0, starts, None] for states in inputs)

        attention = _AttentionWithin(lengths.tolist())
        with (
            self.embeddings.register_forward_hook(_on_this_thread(end_to_end)),
            self.after_last_attention.register_forward_pre_hook(_on_this_thread(first_tokens)),
            redirecting({torch.nn.functional.scaled_dot_product_attention: attention}),
        ):
            logits = self.model(**inputs, return_dict=True).logits
        if attention.calls != self.model.config.num_hidden_layers:
            raise RuntimeError("This model works attention out by itself, across all the rows.")
        return logits

    def _fits(self, count: int, width: int, tokens: int) -> bool:
        return count * width <= self.limit


def bert_like_encoder(model: Any) -> Any:
    """The encoder whose first token alone decides the logits, where that is known; else None."""
    if type(model).__module__.startswith("peft.") and hasattr(model, "active_peft_config"):
        if model.active_peft_config.is_prompt_learning:
            return None
        model = model.get_base_model()
    # Someone else's class may pool otherwise.
    if not type(model).__module__.startswith(("transformers.", "crew_widgets.")):
        return None
    return model.base_model if model.config.model_type in _BERT_LIKE else None


class _AttentionWithin:
    """Stands in for torch's attention. Neighbouring rows of one length share a call."""

    def __init__(self, lengths: list[int]) -> None:
        self.shapes = [(len(list(rows)), length) for length, rows in groupby(lengths)]
        self.sizes = [count * length for count, length in self.shapes]
        self.calls = 0

    def __call__(self, *tensors: torch.Tensor, attn_mask: Any = None, **options: Any) -> Any:
        self.calls += 1
        sizes = [*self.sizes, tensors[0].shape[2] - sum(self.sizes)]
        *runs, spare = zip(*(t[0].transpose(0, 1).split(sizes) for t in tensors), strict=True)
        results = []
        for shape, run in zip(self.shapes, runs, strict=True):
            by_head = (tensor.unflatten(0, shape).transpose(1, 2) for tensor in run)
            result = torch.nn.functional.scaled_dot_product_attention(*by_head, **options)
            results.append(result.transpose(1, 2).flatten(0, 1))
        return torch.cat([*results, spare[-1]]).transpose(0, 1)[None]


def _on_this_thread(hook: Callable[..., Any]) -> Callable[..., Any]:
    """The user's other threads may be running the same model."""
    thread = get_ident()
    return lambda _, *arguments: hook(*arguments) if get_ident() == thread else None
