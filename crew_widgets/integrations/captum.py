"""CREW as a Captum attribution method."""

from __future__ import annotations

import html
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from inspect import signature
from typing import Any

import numpy as np
import torch
from captum._utils.common import _format_additional_forward_args
from captum.attr import PerturbationAttribution
from captum.attr._utils.batching import _batch_example_iterator
from captum.attr._utils.visualization import VisualizationDataRecord
from captum.log import log_usage

from crew_widgets._utils.arrays import Ints
from crew_widgets._utils.validation import check_count
from crew_widgets.core.explanation import Explanation
from crew_widgets.core.live import LiveModel
from crew_widgets.core.scorer import Readings, Scorer
from crew_widgets.core.subject import Subject
from crew_widgets.core.words import check_word_count
from crew_widgets.integrations import tensors
from crew_widgets.integrations.arguments import (
    as_tuple,
    broadcast,
    flat_features,
    row_attributes,
    shaped_like,
)
from crew_widgets.integrations.tensors import Row
from crew_widgets.integrations.tokens import WordReader
from crew_widgets.method import pipeline
from crew_widgets.method.recipe import least_calls
from crew_widgets.method.settings import Settings, spending


@dataclass
class _Result:
    """One row's explanation, and for each position its cluster (-1 for none) and its feature."""

    explanation: Explanation
    clusters: Ints
    features: Ints


@dataclass
class _LiveForward(LiveModel):
    scorer: Scorer
    reads_text = False

    def what_if(self, e: Explanation, removed: Iterable[int], texts: Mapping[int, str]) -> float:
        return float(self.scorer.exact(e.mask_without(removed)[None])[0])

    def with_counterfactual(self, e: Explanation) -> Explanation:
        raise ValueError("Counterfactuals edit records. Use Crew(matcher), which has them.")


class CrewAttribution(PerturbationAttribution):
    """Stands in for `captum.attr.Lime`: each token gets the weight of its cluster of words.

        >>> CrewAttribution(forward, tokenizer=tok).attribute(input_ids, target=1)

    Args:
        forward_func: from the inputs to a tensor of probabilities or logits.
        tokenizer: the one that made the ids. Plain float inputs need none.
        feature_names: for inputs without a tokenizer, the name of each feature.
        options: `weighter`, `seed` and the other options of `Crew`.
    """

    def __init__(
        self,
        forward_func: Callable[..., Any],
        *,
        tokenizer: Any = None,
        feature_names: Sequence[str] | None = None,
        **options: Any,
    ) -> None:
        if not callable(forward_func):
            raise TypeError("forward_func must be a function or a model.")
        super().__init__(forward_func)
        self.tokenizer = tokenizer
        self.feature_names = None if feature_names is None else list(map(str, feature_names))
        self.settings = Settings.of(**options)
        self._reader = None if tokenizer is None else WordReader(tokenizer)

    @property
    def multiplies_by_inputs(self) -> bool:
        return False

    @log_usage()
    def attribute(
        self,
        inputs: Any,
        baselines: Any = None,
        target: Any = None,
        additional_forward_args: Any = None,
        feature_mask: Any = None,
        n_samples: int | None = None,
        perturbations_per_eval: int = 1,
        return_input_shape: bool = True,
        show_progress: bool = False,
        *,
        attributes: Sequence[Any] | None = None,
        divide: bool = False,
    ) -> Any:
        """Attributions in the form of `Lime.attribute`, whose nine arguments these are.

        `n_samples` is the total over both stages; by default CREW samples until it has settled.
        `attributes` names each token's attribute, in one list or a list per row; None leaves a
        token alone. With `divide`, a cluster's weight is shared among its tokens, so that sums
        over tokens, as in `captum.metrics.infidelity`, are right.
        """
        results = self._explain_rows(
            *(inputs, baselines, target, additional_forward_args, feature_mask),
            *(n_samples, perturbations_per_eval, show_progress, attributes),
        )
        rows = []
        for result in results:
            clusters = result.clusters
            if not return_input_shape:
                clusters = np.full(max(found.features.max() for found in results) + 1, -1)
                np.maximum.at(clusters, result.features, result.clusters)
            weights = np.array([*(cluster.weight for cluster in result.explanation.clusters), 0])
            if divide:
                weights[:-1] /= np.bincount(clusters[clusters >= 0], minlength=len(weights) - 1)
            rows.append(weights[clusters])
        flat = torch.tensor(np.stack(rows), dtype=torch.float32)
        return shaped_like(inputs, flat) if return_input_shape else flat

    def explain(self, *args: Any, **kwargs: Any) -> Explanation | list[Explanation]:
        """The full explanation for the arguments of `attribute`; for a batch, a list of them."""
        explanations = [result.explanation for result in self._explain_call(args, kwargs)[1]]
        return explanations[0] if len(explanations) == 1 else explanations

    def feature_mask(self, *args: Any, **kwargs: Any) -> Any:
        """The clusters, for the arguments of `attribute`, as any Captum method's `feature_mask`.

        Feature `i` is `explanation.clusters[i]`. One more feature, the last, holds the tokens
        that CREW leaves alone; `baselines` gives what keeps other methods from changing those.
        """
        inputs, results = self._explain_call(args, kwargs)
        rest = max(len(result.explanation.clusters) for result in results)
        flat = np.stack([np.where(found.clusters < 0, rest, found.clusters) for found in results])
        return shaped_like(inputs, torch.from_numpy(flat))

    def baselines(self, inputs: Any, *, attributes: Sequence[Any] | None = None) -> Any:
        """The inputs with every word padded out: CREW's baseline, for other Captum methods."""
        rows = []
        for row, ids, names in self._rows(inputs, None, None, None, attributes):
            is_word = (
                row.unit_of_position(row.words(self._reader, ids, names)) >= 0
                if self._reader
                else True
            )
            flat = torch.cat([x.cpu().flatten().double() for x in row.inputs])
            rows.append(flat.masked_fill(torch.as_tensor(is_word), self._default_baseline()))
        shaped = as_tuple(shaped_like(inputs, torch.stack(rows)))
        typed = tuple(b.to(x.dtype) for b, x in zip(shaped, as_tuple(inputs), strict=True))
        return typed if isinstance(inputs, tuple) else typed[0]

    @staticmethod
    def visualization_record(e: Explanation, true_class: object = "") -> VisualizationDataRecord:
        """An explanation for `visualize_text`, as whole words. Captum does not escape them."""
        weights = torch.tensor([e.clusters[rank].weight for rank in e.labels])
        verdict = {True: "match", False: "non-match", None: ""}[e.is_match]
        words = [html.escape(word.text) for word in e.words]
        total = sum(cluster.weight for cluster in e.clusters)
        return VisualizationDataRecord(
            weights, e.score, verdict, html.escape(str(true_class)), "match", total, words, 0.0
        )

    def _explain_call(self, args: Any, kwargs: Any) -> tuple[Any, list[_Result]]:
        call = signature(self.attribute).bind(*args, **kwargs)
        call.apply_defaults()
        del call.arguments["return_input_shape"], call.arguments["divide"]
        return call.arguments["inputs"], self._explain_rows(**call.arguments)

    def _explain_rows(
        self,
        inputs: Any,
        baselines: Any,
        target: Any,
        additional_forward_args: Any,
        feature_mask: Any,
        n_samples: int | None,
        perturbations_per_eval: int,
        show_progress: bool,
        attributes: Sequence[Any] | None,
    ) -> list[_Result]:
        check_count("n_samples", n_samples, optional=True)
        check_count("perturbations_per_eval", perturbations_per_eval)
        rows = self._rows(inputs, baselines, target, additional_forward_args, attributes)
        if (
            not self._reader
            and feature_mask is None
            and not as_tuple(inputs)[0].is_floating_point()
        ):
            raise ValueError(
                "The inputs are whole numbers, so they look like token ids. Pass "
                "CrewAttribution(forward, tokenizer=tok), or a feature_mask of the units to cluster."
            )
        settings = replace(self.settings, batch_size=perturbations_per_eval, progress=show_progress)
        if not self._reader and not self.feature_names:
            settings = replace(settings, semantic=0.0)  # numbered features mean nothing
        all_features = flat_features(as_tuple(inputs), feature_mask)
        results = []
        for (row, ids, names), features in zip(rows, all_features, strict=True):
            if not self._reader:
                units = tensors.named_features(features, self.feature_names)
            else:
                units = row.words(self._reader, ids, names)
                if feature_mask is not None:
                    units = tensors.regrouped(units, features, partial(self._decode, row))
            check_word_count(len(units))
            owner = row.unit_of_position(units)
            budgeted = _within(settings, n_samples, len(units))
            evaluate, seen = partial(_read, row, owner), np.ones(len(units), dtype=bool)
            scorer = Scorer(evaluate, seen, batch_size=perturbations_per_eval)
            with scorer.budget.at_most(budgeted.max_calls or np.inf):
                e = pipeline.explain(Subject(*tensors.values_and_words(units), scorer), budgeted)
            e = e if row.is_probability else replace(e, threshold=None)
            clusters = np.array([*e.labels, -1])[owner]
            results.append(_Result(e.connected(_LiveForward(scorer)), clusters, features))
        return results

    def _rows(
        self, inputs: Any, baselines: Any, target: Any, extra: Any, attributes: Any
    ) -> list[tuple[Row, list[int], Any]]:
        """Each row of the batch, with the inputs that hold ids, and its tokens' attributes."""
        inputs = as_tuple(inputs)
        if not all(isinstance(x, torch.Tensor) and x.ndim and len(x) for x in inputs):
            raise TypeError(
                "inputs must be a tensor or a tuple of tensors, with a batch of at least one. "
                "From a tokenizer's output, pass encoded['input_ids']."
            )
        ids = tensors.id_tensors(inputs) if self._reader else []
        if ids and inputs[ids[0]].is_floating_point():
            inputs = tuple(x.round().long() if tensors.is_whole(x) else x for x in inputs)
        given = self._default_baseline() if baselines is None else baselines
        given = given if isinstance(given, tuple) else (given,) * len(inputs)
        bases = broadcast("baselines", given, inputs)
        bases = tuple(base.to(x.device, x.dtype) for base, x in zip(bases, inputs, strict=True))
        count = len(inputs[0])
        if isinstance(target, list) and len(target) != count:
            raise ValueError(f"target lists {len(target)} targets for a batch of {count}.")
        batch = _batch_example_iterator(
            count, inputs, bases, _format_additional_forward_args(extra)
        )
        rows = []
        for at, (row_inputs, row_bases, row_extra) in enumerate(batch):
            per_row = isinstance(target, list) or (torch.is_tensor(target) and target.numel() > 1)
            row = Row(
                self.forward_func,
                row_inputs,
                row_bases,
                target[at] if per_row else target,
                row_extra,
            )
            rows.append((row, ids, row_attributes(attributes, at, inputs[ids[0]] if ids else None)))
        return rows

    def _default_baseline(self) -> int:
        if self.tokenizer is None:
            return 0
        if self.tokenizer.pad_token_id is None:
            raise ValueError("The tokenizer has no pad token. Pass the id to use as baselines=.")
        return self.tokenizer.pad_token_id

    def _decode(self, row: Row, positions: list[int]) -> str:
        ids = torch.cat([x.flatten() for x in row.inputs])[positions].long()
        return self.tokenizer.decode(ids).strip().removeprefix("##")


def _read(row: Row, owner: Ints, masks: list[Any]) -> Readings:
    return Readings.of(row.evaluate(owner, np.array(masks)))


def _within(settings: Settings, n_samples: int | None, n_units: int) -> Settings:
    if n_samples is None:
        return settings
    least = least_calls(settings, n_units)
    if n_samples < least:
        warnings.warn(
            f"n_samples={n_samples} is too few to fit {n_units} words in two stages; using "
            f"{least}. Leave it out to let CREW choose.",
            stacklevel=6,
        )
    return settings.changed(**spending(max(n_samples, least)))
