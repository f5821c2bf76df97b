"""Whatever names a classifier, as the object that its owner would call."""

import json
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Any

import torch
import transformers

from crew_widgets.matchers import hub
from crew_widgets.matchers.heads import saved_activation
from crew_widgets.matchers.inference import best_device
from crew_widgets.matchers.sources import CrossEncoderSource, ModelSource, PipelineSource

_ADVICE = "Give the hub name or the folder of a fine-tuned sequence classifier."
_WRITES_TEXT = ("ForCausalLM", "ForConditionalGeneration", "LMHeadModel")


def source_of(
    model: Any, tokenizer: Any, max_length: int | None, activation: str | None
) -> ModelSource:
    if isinstance(tokenizer, str | PathLike):
        tokenizer = load_tokenizer(tokenizer)
    if isinstance(model, str | PathLike):
        name = str(model)
        if _needs_sentence_transformers(name):
            model = hub.load(_library("sentence_transformers", name).CrossEncoder, name, _ADVICE)
        else:
            model = _classifier(name)
            if activation is None:
                _check_output_is_declared(name, model.config)
            tokenizer = tokenizer or load_tokenizer(name)
    if hasattr(model, "activation_fn") and hasattr(model, "predict"):
        if tokenizer not in (None, model.tokenizer):
            raise ValueError("A CrossEncoder brings its own tokenizer. Leave that out here.")
        return CrossEncoderSource(model, max_length)
    if hasattr(model, "tokenizer") and hasattr(model, "postprocess"):
        _check_is_classifier(model.model)
        if isinstance(model, transformers.TextClassificationPipeline):
            return PipelineSource(model, tokenizer, max_length)
        raise TypeError(
            f"A {type(model).__name__} does not score two texts as a pair. Pass a "
            "text-classification pipeline, or pass Crew a function that calls this one."
        )
    _check_is_classifier(model)
    if tokenizer is None:
        raise TypeError("A model needs its tokenizer: pass TransformerMatcher(model, tokenizer).")
    return ModelSource(model, tokenizer, max_length)


def load_tokenizer(name: object) -> Any:
    advice = "Save the tokenizer there too, or pass TransformerMatcher(model, tokenizer)."
    tokenizer = hub.load(transformers.AutoTokenizer, name, advice)
    # Without its files, transformers makes one that knows no word.
    if len(tokenizer) <= len(tokenizer.all_special_tokens) + 1:
        raise ValueError(f"{str(name)!r} holds no tokenizer. {advice}")
    return tokenizer


def _check_is_classifier(model: Any) -> None:
    name = type(model).__name__
    if not isinstance(model, torch.nn.Module) or not hasattr(model, "config"):
        raise TypeError(
            "TransformerMatcher takes a hub name, a folder, a Hugging Face classifier, a pipeline "
            f"or a CrossEncoder, not a {name}."
        )
    if name.endswith((*_WRITES_TEXT, "ForSeq2SeqLM")):
        raise TypeError(f"{name} writes text. To ask it about pairs, pass LLMMatcher(model).")
    if type(model).__module__.startswith("transformers.") and "SequenceClassif" not in name:
        raise TypeError(
            f"{name} is no classifier. Load it with AutoModelForSequenceClassification."
        )


def _saved(name: str, file: str) -> Any:
    """One of a checkpoint's JSON files; empty if it has no such file."""
    try:
        path = transformers.utils.cached_file(name, file)
        return json.loads(Path(path).read_bytes()) if path else {}
    except OSError, ValueError:
        return {}


def _needs_sentence_transformers(name: str) -> bool:
    """Whether a CrossEncoder saved options here that transformers would drop."""
    if _saved(name, "config_sentence_transformers.json").get("model_type") == "CrossEncoder":
        return True
    config = transformers.PretrainedConfig()
    vars(config).update(_saved(name, "config.json"))
    usual = (None, "Identity", "Sigmoid") if config.num_labels == 1 else (None, "Identity")
    return saved_activation(config) not in usual


def _classifier(name: str) -> Any:
    if adapter := _saved(name, "adapter_config.json"):
        if adapter.get("task_type") != "SEQ_CLS":
            raise ValueError(
                f"{name!r} is an adapter with no trained classifier. {_ADVICE} For a model that "
                "writes text, pass LLMMatcher(model)."
            )
        kind = _library("peft", name).AutoPeftModelForSequenceClassification
        return hub.load(kind, name, "Load it yourself, and pass the model.").to(best_device())
    saved_as = _saved(name, "config.json").get("architectures") or [""]
    if saved_as[0].endswith(_WRITES_TEXT):
        raise ValueError(f"{name!r} writes text. To ask it about pairs, pass LLMMatcher({name!r}).")
    kind = transformers.AutoModelForSequenceClassification
    classifier, report = hub.load(kind, name, _ADVICE, output_loading_info=True)
    if report["missing_keys"]:
        raise ValueError(
            f"{name!r} has no trained classifier, so its scores would be random. "
            f"{_ADVICE} For a sentence embedder, use BiEncoderMatcher."
        )
    if saved_as[0] and "SequenceClassif" not in saved_as[0]:
        raise ValueError(
            f"{name!r} was saved by the class {saved_as[0]}, which may score otherwise than "
            f"{type(classifier).__name__}. Load it yourself, and pass the model and its tokenizer."
        )
    return classifier.to(best_device())


def _check_output_is_declared(name: str, config: Any) -> None:
    if config.num_labels == 1 and not (config.problem_type or saved_activation(config)):
        raise ValueError(
            f"{name!r} has one output, and does not say whether that is a logit or already a "
            'score. Pass TransformerMatcher(model, activation="sigmoid") for a logit, as most '
            'rerankers give, or activation="none" for a score between 0 and 1.'
        )


def _library(module: str, name: str) -> Any:
    try:
        return import_module(module)
    except ImportError as error:
        package = module.replace("_", "-")
        raise ValueError(
            f"{name!r} was saved by {package}, which alone reads all its options. "
            f"Run: pip install {package}"
        ) from error
