"""The objects that users hold, each asked in its own way: a model, a pipeline, a CrossEncoder."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from typing import Any

import torch

from crew_widgets.matchers.batching import Tokens
from crew_widgets.matchers.heads import known_activation, saved_activation, usual_activation
from crew_widgets.matchers.inference import first_weight

Texts = tuple[str, str]

_NO_LIMIT = 1_000_000


class ModelSource:
    """A classifier with its tokenizer, called as `model(**tokenizer([left], [right]))`."""

    # What the object does to its model's logits. None: something else, so only it can tell.
    applies: str | None = "none"

    def __init__(self, model: Any, tokenizer: Any, max_length: int | None) -> None:
        self.module = self.model = model  # `module` is all that runs, `model` its classifier
        self.tokenizer = tokenizer
        self.max_length = max_length or _window(model, tokenizer.model_max_length)

    @property
    def labels(self) -> dict[int, str]:
        return self.model.config.id2label

    @property
    def activation(self) -> str:
        """What is left to do to the object's answer."""
        if len(self.labels) == 1 and saved_activation(self.model.config) == "Sigmoid":
            return "sigmoid"
        return usual_activation(self.model.config, len(self.labels))

    def tokens(self, texts: list[Texts]) -> list[Tokens]:
        """What the object gives its model for each pair alone."""
        return _rows(self.encode(texts))

    def encode(self, texts: list[Texts], **options: Any) -> Any:
        left, right = map(list, zip(*texts, strict=True))
        return self.tokenizer(left, right, truncation=True, max_length=self.max_length, **options)

    def answer(self, texts: Texts) -> torch.Tensor:
        """What the object returns for one pair, with a value for each label."""
        inputs = self.encode([texts], return_tensors="pt").to(first_weight(self.model).device)
        return self.model(**inputs, return_dict=True).logits[0]


class PipelineSource(ModelSource):
    """A text-classification pipeline, with the options that it was made with."""

    def __init__(self, pipeline: Any, tokenizer: Any, max_length: int | None) -> None:
        self.pipeline = copy(pipeline)
        self.pipeline.tokenizer = tokenizer or pipeline.tokenizer
        super().__init__(pipeline.model, self.pipeline.tokenizer, max_length)
        self._is_cut = max_length is not None
        # Left alone, a pipeline cuts nothing off, and fails where the model's positions run out.
        self._most_tokens = _window(self.model) if _has_position_table(self.model) else _NO_LIMIT
        self.applies = None
        if type(pipeline).__module__.startswith("transformers."):
            self.applies = known_activation(self._activate, len(self.labels))

    @property
    def activation(self) -> str:
        return "none"

    def tokens(self, texts: list[Texts]) -> list[Tokens]:
        return [self._tokens(pair, self._options(pair)) for pair in texts]

    def answer(self, texts: Texts) -> torch.Tensor:
        return self._ask(texts, self._options(texts))

    def _options(self, texts: Texts) -> dict[str, Any]:
        if self._is_cut:
            return {"truncation": True, "max_length": self.max_length}
        if len(self._tokens(texts, {})["input_ids"]) > self._most_tokens:
            return {"truncation": True, "max_length": self._most_tokens}
        return {}

    def _tokens(self, texts: Texts, options: dict[str, Any]) -> Tokens:
        inputs = self._call(texts, options, forward=_as_given, postprocess=_as_given)
        return {name: tensor[0].tolist() for name, tensor in inputs.items()}

    def _activate(self, logits: torch.Tensor) -> torch.Tensor:
        return torch.stack(
            [
                self._ask(("a", "b"), {}, forward=lambda *_, row=row, **__: {"logits": row[None]})
                for row in logits
            ]
        )

    def _ask(self, texts: Texts, options: dict[str, Any], **steps: Any) -> torch.Tensor:
        scores = {entry["label"]: entry["score"] for entry in self._call(texts, options, **steps)}
        return torch.tensor([scores[self.labels[at]] for at in range(len(self.labels))])

    def _call(self, texts: Texts, options: dict[str, Any], **steps: Any) -> Any:
        """Call a copy of the pipeline, in which `steps` stand in for its own."""
        pipeline = copy(self.pipeline)
        vars(pipeline).update(steps, call_count=0)
        return pipeline({"text": texts[0], "text_pair": texts[1]}, top_k=None, **options)


class CrossEncoderSource(ModelSource):
    """A sentence-transformers CrossEncoder, with its prompt, chat template and activation."""

    def __init__(self, encoder: Any, max_length: int | None) -> None:
        super().__init__(encoder.model, encoder.tokenizer, max_length)
        self.module, self._is_cut = encoder, max_length is not None

    @property
    def applies(self) -> str | None:  # type: ignore[override]
        return self._function() if self._is_plain() else None

    @property
    def labels(self) -> dict[int, str]:
        count, names = self.module.num_labels, super().labels
        return names if len(names) == count else {at: f"LABEL_{at}" for at in range(count)}

    @property
    def activation(self) -> str:
        # Without an activation it returns logits, which is how rerankers are published.
        is_raw = self._function() == "none"
        return usual_activation(self.model.config, len(self.labels)) if is_raw else "none"

    def tokens(self, texts: list[Texts]) -> list[Tokens]:
        with self._cutting():
            prompt = self.module.prompts.get(self.module.default_prompt_name)
            encoded = [self.module.preprocess([pair], prompt=prompt) for pair in texts]
        return [
            {
                name: value[0].tolist()
                for name, value in row.items()
                if getattr(value, "ndim", 0) == 2
            }
            for row in encoded
        ]

    def answer(self, texts: Texts) -> torch.Tensor:
        with self._cutting():
            return torch.as_tensor(self.module.predict([texts], show_progress_bar=False)).flatten()

    @contextmanager
    def _cutting(self) -> Iterator[None]:
        """A CrossEncoder's window is its tokenizer's limit."""
        own = self.tokenizer.model_max_length
        try:
            self.tokenizer.model_max_length = self.max_length if self._is_cut else own
            yield
        finally:
            self.tokenizer.model_max_length = own

    def _function(self) -> str | None:
        return known_activation(self.module.activation_fn or _as_given, len(self.labels))

    def _is_plain(self) -> bool:
        """Whether it is its classifier and an activation, and no more."""
        is_stock = type(self.module).__module__.startswith("sentence_transformers.")
        modules = len(self.module) if isinstance(self.module, torch.nn.Sequential) else 1
        return is_stock and modules == 1 and "predict" not in vars(self.module)


def _as_given(value: Any, **_: Any) -> Any:
    return value


def _rows(encoded: Any) -> list[Tokens]:
    return [dict(zip(encoded, row, strict=True)) for row in zip(*encoded.values(), strict=True)]


def _window(model: Any, limit: int = _NO_LIMIT) -> int:
    """The most tokens that the model takes. Many tokenizers store no limit."""
    positions = getattr(model.config, "max_position_embeddings", None) or 0
    prompt = getattr(model, "active_peft_config", None)
    inner = model.get_base_model() if prompt else model
    embeddings = getattr(getattr(inner, "base_model", None), "embeddings", None)
    start = getattr(getattr(embeddings, "position_embeddings", None), "padding_idx", None)
    if start is not None:
        positions -= start + 1  # RoBERTa numbers its positions from past the pad id
    if positions > 0:
        limit = min(limit, positions - (getattr(prompt, "num_virtual_tokens", None) or 0))
    return min(limit, _NO_LIMIT)


def _has_position_table(model: Any) -> bool:
    """Rotary and relative positions go on past the length in the config; a table of them ends."""
    names = (name for name, _ in (*model.named_parameters(), *model.named_buffers()))
    tables = "position_embeddings", "embed_positions", "wpe", "positions_embed", "pos_encoding"
    return any(table in name for name in names for table in tables)
