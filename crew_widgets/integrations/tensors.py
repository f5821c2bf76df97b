"""One row of a Captum call, as units to keep or replace and a function from masks to scores."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, groupby
from typing import Any

import numpy as np
import torch
from captum._utils.common import _expand_additional_forward_args, _select_targets

from crew_widgets._utils.arrays import Floats, Ints, Masks
from crew_widgets.core.pair import SIDES
from crew_widgets.core.values import Value, Word
from crew_widgets.core.words import check_word_count
from crew_widgets.data.columns import attribute_columns
from crew_widgets.integrations.tokens import Unit, WordReader

Tensors = tuple[torch.Tensor, ...]


def id_tensors(inputs: Tensors) -> list[int]:
    """Which inputs hold token ids, as against segments, an attention mask or positions."""
    whole = [at for at, tensor in enumerate(inputs) if is_whole(tensor) and tensor.ndim == 2]
    found = [at for at in whole if (inputs[at].long().diff().abs() > 2).any()]
    if not whole or len(found) > 2:
        raise ValueError(
            "With tokenizer=, inputs must hold token ids of shape (batch, tokens): one tensor "
            "for the pair, or one for each record. For embeddings, pass the ids in their place."
        )
    return found or whole[:1]


def is_whole(tensor: torch.Tensor) -> bool:
    # Captum's sensitivity_max adds a little noise to ids, which leaves each the same token.
    return not tensor.is_floating_point() or bool(((tensor - tensor.round()).abs() < 0.25).all())


@dataclass
class Row:
    """`inputs` and `baselines` have a batch of one. Positions count through the flattened inputs."""

    forward: Callable[..., Any]
    inputs: Tensors
    baselines: tuple[Any, ...]
    target: Any
    extra: Any
    is_probability: bool = True

    @property
    def offsets(self) -> list[int]:
        return list(accumulate((tensor.numel() for tensor in self.inputs), initial=0))

    def words(
        self, reader: WordReader, ids: list[int], attributes: Sequence[Any] | None
    ) -> list[Unit]:
        units = []
        for side, at in zip(SIDES, ids, strict=False):
            for unit in reader.read(self.inputs[at][0].tolist(), attributes):
                unit.positions = [self.offsets[at] + position for position in unit.positions]
                unit.attribute = str(unit.attribute)
                units.append(replace(unit, side=side) if len(ids) == 2 else unit)
        return units

    def unit_of_position(self, units: list[Unit]) -> Ints:
        """-1 where a position belongs to no unit."""
        owner = np.full(self.offsets[-1], -1)
        for index, unit in enumerate(units):
            owner[unit.positions] = index
        return owner

    def evaluate(self, owner: Ints, masks: Masks) -> Floats:
        count = len(masks)
        keep = np.concatenate([masks, np.ones((count, 1), dtype=bool)], axis=1)[:, owner]
        batch = [
            torch.where(
                torch.from_numpy(kept).to(x.device).reshape(count, *x.shape[1:]), x, baseline
            )
            for x, baseline, kept in zip(
                self.inputs, self.baselines, np.split(keep, self.offsets[1:-1], axis=1), strict=True
            )
        ]
        with torch.no_grad():
            output = self.forward(
                *batch, *(_expand_additional_forward_args(self.extra, count) or ())
            )
        return self._scores(output, count)

    def _scores(self, output: Any, count: int) -> Floats:
        if isinstance(output, int | float):
            output = torch.tensor([output])
        if not isinstance(output, torch.Tensor):
            raise TypeError(
                f"forward_func returned a {type(output).__name__}. It must return a tensor: for a "
                "Hugging Face model, pass lambda ids: model(ids).logits."
            )
        if self.target is None and output.numel() != count:
            raise ValueError(
                f"forward_func returned shape {tuple(output.shape)} for a batch of {count}. Pass "
                "target= to choose one output for each row, such as target=1 for the match class."
            )
        try:
            chosen = _select_targets(output, self.target).detach().cpu().double().reshape(count)
        except (AssertionError, IndexError, RuntimeError) as error:
            raise ValueError(
                f"target={self.target!r} does not choose one number for each row of an output of "
                f"shape {tuple(output.shape)}. Pass the match class's index, or None for one output."
            ) from error
        scores = chosen.numpy()
        if not np.isfinite(scores).all():
            raise ValueError("forward_func returned NaN or infinity. Check it on the baselines.")
        table = output.detach().cpu().double().reshape(count, -1).numpy()
        self.is_probability &= bool(
            table.shape[1] <= 2
            and ((table >= 0) & (table <= 1)).all()
            and (scores == table[:, -1]).all()
            and (table.shape[1] == 1 or np.abs(table.sum(axis=1) - 1).max() < 0.01)
        )
        return scores


def regrouped(words: list[Unit], features: Ints, decode: Callable[[list[int]], str]) -> list[Unit]:
    """A user's features as the units, less their special, padding and marker tokens."""
    units: dict[int, Unit] = {}
    for word in words:
        for feature, run in groupby(word.positions, key=lambda position: int(features[position])):
            positions = list(run)
            text = word.text if positions == word.positions else decode(positions)
            if feature in units:
                units[feature].text += f" {text}"
                units[feature].positions += positions
            else:
                units[feature] = replace(word, text=text, positions=positions)
    return list(units.values())


def named_features(features: Ints, names: Sequence[str] | None) -> list[Unit]:
    """Features of plain inputs. Names such as `left_price` give their side and attribute."""
    present = np.unique(features).tolist()
    check_word_count(len(present))
    if names is not None and len(names) <= max(present):
        raise ValueError(f"feature_names has {len(names)} names for {max(present) + 1} features.")
    sided = attribute_columns(list(names)) if names is not None else None
    units = []
    for feature in present:
        name = f"feature {feature}" if names is None else names[feature]
        unit = Unit(name, np.flatnonzero(features == feature).tolist(), attribute=name)
        for side, columns in (sided or {}).items():
            if name in columns:
                unit.side, unit.attribute = side, columns[name]
        units.append(unit)
    return sorted(units, key=lambda unit: unit.side)


def values_and_words(units: list[Unit]) -> tuple[tuple[Value, ...], tuple[Word, ...]]:
    texts: dict[tuple[Any, str], str] = {}
    words = []
    for unit in units:
        place = (unit.side, unit.attribute)
        before = texts[place] + " " * unit.spaced if place in texts else ""
        texts[place] = before + unit.text
        words.append(Word(unit.text, *place, 0.0, True, list(texts).index(place), len(before)))
    values = (Value(side, name, name, text, text) for (side, name), text in texts.items())
    return tuple(values), tuple(words)
