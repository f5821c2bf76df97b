"""The model of a SHAP program, a pipeline or a function of texts, called as the user calls it."""

from collections.abc import Sequence
from copy import copy
from typing import Any

import numpy as np
import shap
from shap.utils import safe_isinstance

from crew_widgets._utils.arrays import Floats
from crew_widgets.matchers.answers import no_gradients

_PIPELINE_BATCH = 32


def is_pipeline(model: Any) -> bool:
    return isinstance(model, shap.models.TransformersPipeline) or safe_isinstance(
        model, "transformers.pipelines.Pipeline"
    )


def text_masker(masker: Any, model: Any) -> shap.maskers.Text:
    """SHAP's masker for what a program passes as one. It gives the tokens; CREW masks by itself."""
    if masker is None:
        masker = getattr(model, "inner_model", model).tokenizer
    if isinstance(masker, shap.maskers.Text):
        return masker
    if not safe_isinstance(masker, "transformers.PreTrainedTokenizerBase"):
        raise TypeError(
            "The second argument must be a tokenizer or a shap.maskers.Text, not a "
            f"{type(masker).__name__}. CREW needs no background data: for a model of a joined "
            "table, use CrewExplainer(FrameMatcher(model))."
        )
    return shap.maskers.Text(masker)


class TextModel:
    def __init__(self, model: Any, output_names: Sequence[str] | None) -> None:
        if not callable(model) or safe_isinstance(model, "transformers.PreTrainedModel"):
            raise TypeError(
                "Beside a tokenizer, the model must be a pipeline or a function of a list of "
                f"texts, not a {type(model).__name__}. Make one with "
                'transformers.pipeline("text-classification", model=model, tokenizer=tokenizer).'
            )
        self.classifier = model if _is_plain_classifier(model) else None
        if is_pipeline(model) and not isinstance(model, shap.models.Model):
            labels = model.model.config.id2label
            output_names = output_names or [labels[at] for at in range(len(labels))]
            model = model if self.classifier else shap.models.TransformersPipeline(model)
        self.model = model
        names = getattr(model, "output_names", None) if output_names is None else output_names
        self.output_names = None if names is None else list(map(str, names))

    def __call__(self, inputs: list[Any]) -> Floats:
        """The model's outputs: a number or a row for each input."""
        with no_gradients():
            if self.classifier:
                output = _classified(self.classifier, inputs)
            else:  # SHAP passes strings as an array
                output = self.model(np.array(inputs) if isinstance(inputs[0], str) else inputs)
        return self._checked(output.cpu().double() if hasattr(output, "cpu") else output, inputs)

    def token_ids(self, text: Any) -> list[int]:
        """What a classifier's pipeline gives its model, under its own options."""
        return _token_ids(self.classifier, text)

    def _checked(self, output: Any, inputs: list[Any]) -> Floats:
        try:
            table = np.asarray(output, dtype=float)
        except TypeError, ValueError:
            table = np.zeros(())
        if table.ndim not in (1, 2) or len(table) != len(inputs):
            raise ValueError(
                "The model must return a number, or a row of numbers, for each text. For "
                f"{len(inputs)} texts it returned {output!r:.80}."
            )
        if self.output_names and table.shape[1:] != (len(self.output_names),):
            raise ValueError(
                f"output_names has {len(self.output_names)} names, and the model returned shape "
                f"{table.shape}. Give one name for each column."
            )
        return table


def _is_plain_classifier(model: Any) -> bool:
    """Whether it is called as a text-classification pipeline is; a subclass may have its own way."""
    return safe_isinstance(model, "transformers.pipelines.TextClassificationPipeline") and type(
        model
    ).__call__.__module__.startswith("transformers.")


def _classified(pipeline: Any, inputs: list[Any]) -> Floats:
    """Every label's score. SHAP's own wrapper reads 0 for those that `top_k` leaves out."""
    inputs = list(map(_named, inputs))
    config, tokenizer = pipeline.model.config, pipeline.tokenizer
    names = [config.id2label[at] for at in range(len(config.id2label))]
    lengths = np.array([len(_token_ids(pipeline, x)) for x in inputs])
    can_batch = None not in (tokenizer.pad_token_id, getattr(config, "pad_token_id", None))
    table = np.empty((len(inputs), len(names)))
    for length in np.unique(lengths):  # texts of one length share a batch with no padding
        rows = np.flatnonzero(lengths == length)
        size = min(len(rows), _PIPELINE_BATCH) if can_batch else 1
        answers = copy(pipeline)([inputs[row] for row in rows], top_k=None, batch_size=size)
        for row, answer in zip(rows, answers, strict=True):
            scores = {found["label"]: found["score"] for found in answer}
            table[row] = [scores[name] for name in names]
    return table


def _token_ids(pipeline: Any, text: Any) -> list[int]:
    probe = copy(pipeline)
    probe.forward = probe.postprocess = lambda given, **_: given
    return probe(_named(text), top_k=None)["input_ids"][0].tolist()


def _named(text: Any) -> Any:
    return {"text": text[0], "text_pair": text[1]} if isinstance(text, tuple) else text
