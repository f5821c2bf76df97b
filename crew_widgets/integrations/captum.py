"""CREW as a Captum attribution method."""

import html
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from inspect import signature
from typing import Any

import numpy as np
import torch
from captum.attr import PerturbationAttribution, visualization
from captum.log import log_usage

from crew_widgets._utils.arrays import Ints
from crew_widgets._utils.validation import check_count
from crew_widgets.core.explanation import Explanation
from crew_widgets.integrations import arguments, layers, roles
from crew_widgets.integrations.arguments import as_tuple, shaped_like
from crew_widgets.integrations.tensor_explanations import explain_row, with_reasons
from crew_widgets.integrations.tensors import Row
from crew_widgets.integrations.tokens import WordReader
from crew_widgets.integrations.units import (
    Unit,
    named_features,
    regrouped,
    under_their_names,
)
from crew_widgets.method.settings import Settings

_USUAL_STEPS = 50  # the rows that Integrated Gradients sends in one call


@dataclass
class _Result:
    """One row's explanation, and for each position its cluster (-1 for none) and its feature."""

    explanation: Explanation
    clusters: Ints
    features: Ints
    row: Row
    units: list[Unit]


class CrewAttribution(PerturbationAttribution):
    """Stands in for Captum's `Lime`, `IntegratedGradients` and `LayerIntegratedGradients`.

        >>> CrewAttribution(forward, tokenizer=tok).attribute(input_ids, target=1)

    Args:
        forward_func: from the inputs to a tensor of probabilities or logits.
        layer: an embedding layer, or a list of them, whose output's shape the result is to have.
        tokenizer: the one that made the ids. Plain float inputs need none.
        feature_names: for inputs without a tokenizer, the name of each feature.
        options: `weighter`, `seed` and the other options of `Crew`.
    """

    def __init__(
        self,
        forward_func: Callable[..., Any],
        layer: torch.nn.Module | list[torch.nn.Module] | None = None,
        *,
        tokenizer: Any = None,
        feature_names: Sequence[str] | None = None,
        **options: Any,
    ) -> None:
        if not callable(forward_func):
            raise TypeError("forward_func must be a function or a model.")
        self._layers = [] if layer is None else layer if isinstance(layer, list) else [layer]
        are_layers = all(isinstance(found, torch.nn.Module) for found in self._layers)
        if self._layers and (tokenizer is None or not are_layers):
            raise TypeError(
                "The second argument is the layer that embeds token ids, and needs their "
                "tokenizer by name: CrewAttribution(forward, layer, tokenizer=tok)."
            )
        super().__init__(forward_func)
        self.layer, self.tokenizer = layer, tokenizer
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
        perturbations_per_eval: int | None = None,
        return_input_shape: bool = True,
        show_progress: bool = False,
        *,
        attributes: Sequence[Any] | None = None,
        divide: bool | None = None,
        return_convergence_delta: bool = False,
        n_steps: int | None = None,
        internal_batch_size: int | None = None,
        method: str | None = None,
    ) -> Any:
        """Attributions in the form of `Lime.attribute`, whose nine arguments these are.

        `n_samples` is the total over both stages; by default CREW chooses.
        `attributes` names each token's attribute, in one list or a list per row; None leaves a
        token alone. With `divide`, the default beside a layer, a cluster's weight is shared among
        its tokens, so that sums over tokens, as in `captum.metrics.infidelity`, are right.

        The last four are those of Integrated Gradients. `n_steps` and `internal_batch_size` only
        show how many rows the forward function takes at once, and `method` has no effect.
        """
        results = self._explain_rows(
            *(inputs, baselines, target, additional_forward_args, feature_mask, n_samples),
            *(perturbations_per_eval, show_progress, attributes),
            *(return_convergence_delta, n_steps, internal_batch_size),
        )
        rows = []
        for result in results:
            clusters = result.clusters
            if not return_input_shape:
                clusters = np.full(max(found.features.max() for found in results) + 1, -1)
                np.maximum.at(clusters, result.features, result.clusters)
            weights = np.array([*(cluster.weight for cluster in result.explanation.clusters), 0])
            if divide or (divide is None and self._layers):
                weights[:-1] /= np.bincount(clusters[clusters >= 0], minlength=len(weights) - 1)
            rows.append(weights[clusters])
        flat = torch.tensor(np.stack(rows), dtype=torch.float32)
        shaped = self._shaped(inputs, flat, results[0].row) if return_input_shape else flat
        if not return_convergence_delta:
            return shaped
        rises = [found.explanation.score - found.explanation.base_score for found in results]
        return shaped, (flat.sum(dim=1) - torch.tensor(rises)).to(as_tuple(inputs)[0].device)

    def explain(self, *args: Any, **kwargs: Any) -> Explanation | list[Explanation]:
        """The full explanation for the arguments of `attribute`; for a batch, a list of them."""
        explanations, cap = [], self.settings.max_calls
        for found in self._explain_call(args, kwargs)[1]:
            e = with_reasons(found.explanation, found.row, found.units, self._reader, cap)
            explanations.append(e if self._reader else under_their_names(e, found.units))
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
        for row in self._rows(inputs, None, None, None, attributes):
            is_word = row.word_of_position(row.words(self._reader)) >= 0 if self._reader else True
            flat = torch.cat([x.cpu().flatten().double() for x in row.inputs])
            rows.append(flat.masked_fill(torch.as_tensor(is_word), self._default_baseline()))
        shaped = as_tuple(shaped_like(inputs, torch.stack(rows)))
        typed = tuple(b.to(x.dtype) for b, x in zip(shaped, as_tuple(inputs), strict=True))
        return typed if isinstance(inputs, tuple) else typed[0]

    @staticmethod
    def visualization_record(
        e: Explanation, true_class: object = ""
    ) -> visualization.VisualizationDataRecord:
        """An explanation for `visualize_text`, as whole words. Captum does not escape them."""
        weights = torch.tensor([e.clusters[rank].weight for rank in e.labels])
        verdict = {True: "match", False: "non-match", None: ""}[e.is_match]
        words = [html.escape(word.text) for word in e.words]
        total = sum(cluster.weight for cluster in e.clusters)
        return visualization.VisualizationDataRecord(
            weights, e.score, verdict, html.escape(str(true_class)), "match", total, words, 0.0
        )

    def _shaped(self, inputs: Any, flat: torch.Tensor, row: Row) -> Any:
        shaped = shaped_like(inputs, flat)
        if not self._layers:
            return shaped
        of_tokens = tuple(as_tuple(shaped)[at] for at in row.ids)
        wide = [
            layers.spread(of_tokens, *found) for found in layers.embedding_widths(self._layers, row)
        ]
        return wide if isinstance(self.layer, list) else wide[0]

    def _explain_call(self, args: Any, kwargs: Any) -> tuple[Any, list[_Result]]:
        call = signature(self.attribute).bind(*args, **kwargs)
        call.apply_defaults()
        needed = {name: call.arguments[name] for name in signature(self._explain_rows).parameters}
        return needed["inputs"], self._explain_rows(**needed)

    def _explain_rows(
        self,
        inputs: Any,
        baselines: Any,
        target: Any,
        additional_forward_args: Any,
        feature_mask: Any,
        n_samples: int | None,
        perturbations_per_eval: int | None,
        show_progress: bool,
        attributes: Sequence[Any] | None,
        return_convergence_delta: bool,
        n_steps: int | None,
        internal_batch_size: int | None,
    ) -> list[_Result]:
        check_count("n_samples", n_samples, optional=True)
        check_count("perturbations_per_eval", perturbations_per_eval, optional=True)
        rows = self._rows(inputs, baselines, target, additional_forward_args, attributes)
        if not (self._reader or feature_mask is not None or rows[0].inputs[0].is_floating_point()):
            raise ValueError(
                "The inputs are whole numbers, so they look like token ids. Pass "
                "CrewAttribution(forward, tokenizer=tok), or a feature_mask of the units to cluster."
            )
        # Lime's forward function may take one row only. That of a gradient method takes many.
        steps = n_steps and min(n_steps, _USUAL_STEPS)
        usual = _USUAL_STEPS if self._layers or return_convergence_delta else 1
        batch_size = perturbations_per_eval or internal_batch_size or steps or usual
        settings = replace(self.settings, batch_size=batch_size, progress=show_progress)
        if not self._reader:
            settings = replace(settings, semantic=0.0)  # the spelling of a number means nothing
        results = []
        for row, features in zip(
            rows, arguments.flat_features(as_tuple(inputs), feature_mask), strict=True
        ):
            if not self._reader:
                units = named_features(features, self.feature_names, row.numbers())
            else:
                units = row.words(self._reader)
                if feature_mask is not None:
                    units = regrouped(units, features, partial(self._decode, row))
            owner = row.word_of_position(units)
            e = explain_row(row, units, owner, settings, n_samples)
            results.append(_Result(e, np.array([*e.labels, -1])[owner], features, row, units))
        return results

    def _rows(
        self, inputs: Any, baselines: Any, target: Any, extra: Any, attributes: Any
    ) -> list[Row]:
        inputs = as_tuple(inputs)
        if not all(arguments.has_rows(x) and len(x) for x in inputs):
            raise TypeError(
                "inputs must be a tensor or a tuple of tensors, with a batch of at least one. "
                "From a tokenizer's output, pass encoded['input_ids']."
            )
        inputs, count = tuple(x.detach() for x in inputs), len(inputs[0])
        if any(len(x) != count for x in inputs):
            raise ValueError(
                "Every input needs the same number of rows. Pass a tensor that all rows share "
                "as additional_forward_args."
            )
        ids = roles.id_tensors(inputs, self.tokenizer) if self._reader else []
        if ids and inputs[ids[0]].is_floating_point():
            inputs = tuple(x.round().long() if roles.is_whole(x) else x for x in inputs)
        given = self._default_baseline() if baselines is None else baselines
        given = given if isinstance(given, tuple) else (given,) * len(inputs)
        bases = arguments.broadcast("baselines", given, inputs)
        bases = tuple(b.detach().to(x.device, x.dtype) for b, x in zip(bases, inputs, strict=True))
        return [
            Row(
                self.forward_func,
                tuple(x[at : at + 1] for x in inputs),
                tuple(x[at : at + 1] for x in bases),
                arguments.row_target(target, at, count),
                arguments.row_extra(extra, at, count),
                ids,
                arguments.row_attributes(attributes, at, inputs[ids[0]] if ids else None),
            )
            for at in range(count)
        ]

    def _default_baseline(self) -> int:
        if self.tokenizer is None:
            return 0
        if self.tokenizer.pad_token_id is None:
            raise ValueError("The tokenizer has no pad token. Pass the id to use as baselines=.")
        return self.tokenizer.pad_token_id

    def _decode(self, row: Row, positions: list[int]) -> str:
        ids = torch.cat([x.flatten() for x in row.inputs])[positions].long()
        return self.tokenizer.decode(ids).strip().removeprefix("##")
