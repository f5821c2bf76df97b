"""One row of a Captum call, as a function from masks to scores."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np
import torch

from crew_widgets._utils.arrays import Floats, Ints
from crew_widgets.core.pair import SIDES
from crew_widgets.core.scorer import Readings
from crew_widgets.integrations.arguments import Tensors, as_tuple, has_rows
from crew_widgets.integrations.tokens import WordReader
from crew_widgets.integrations.units import Unit


@dataclass
class Row:
    """`inputs` and `baselines` have a batch of one. Positions count through the flattened inputs."""

    forward: Callable[..., Any]
    inputs: Tensors
    baselines: Tensors
    target: Any
    extra: tuple[Any, ...]
    ids: list[int]  # which inputs hold token ids
    attributes: Sequence[Any] | None  # of each token
    is_probability: bool = True

    @cached_property
    def offsets(self) -> list[int]:
        return list(accumulate((tensor.numel() for tensor in self.inputs), initial=0))

    def numbers(self) -> list[Any]:
        """The flattened inputs, each in the fewest digits that its type needs."""
        flat = [x.cpu().flatten() for x in self.inputs]
        arrays = [(x.float() if x.dtype == torch.bfloat16 else x).numpy() for x in flat]
        return [float(str(n)) if a.dtype.kind == "f" else int(n) for a in arrays for n in a]

    def words(self, reader: WordReader) -> list[Unit]:
        units = []
        for side, at in zip(SIDES, self.ids, strict=False):
            for unit in reader.read(self.inputs[at][0].tolist(), self.attributes):
                unit.positions = [self.offsets[at] + position for position in unit.positions]
                unit.after += self.offsets[at]
                unit.attribute = str(unit.attribute)
                units.append(replace(unit, side=side) if len(self.ids) == 2 else unit)
        return units

    def word_of_position(self, units: list[Unit]) -> Ints:
        """-1 where a position belongs to no word."""
        owner = np.full(self.offsets[-1], -1)
        for index, unit in enumerate(unit for unit in units if unit.positions):
            owner[unit.positions] = index
        return owner

    def read(self, owner: Ints, masks: list[Any]) -> Readings:
        """The scores with the baseline in place of the words that each mask removes."""
        count = len(masks)
        keep = np.concatenate([np.array(masks), np.ones((count, 1), dtype=bool)], axis=1)[:, owner]
        batch = [
            torch.where(
                torch.from_numpy(kept).to(x.device).reshape(count, *x.shape[1:]), x, baseline
            )
            for x, baseline, kept in zip(
                self.inputs, self.baselines, np.split(keep, self.offsets[1:-1], axis=1), strict=True
            )
        ]
        extra = [torch.cat([part] * count) if has_rows(part) else part for part in self.extra]
        scores = self.call(batch, extra)
        return Readings.of(scores) if self.is_probability else Readings(scores, scores * np.nan)

    def call(self, inputs: Sequence[torch.Tensor], extra: Sequence[Any]) -> Floats:
        with torch.no_grad():
            return self._scores(self.forward(*inputs, *extra), len(inputs[0]))

    def _scores(self, output: Any, count: int) -> Floats:
        if isinstance(output, int | float):
            output = torch.tensor([output], dtype=torch.float64)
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
        output = output.detach().cpu().double()
        try:
            chosen = output if self.target is None else output[:, *as_tuple(self.target)]
            scores = chosen.reshape(count).numpy()
        except (IndexError, RuntimeError, TypeError) as error:
            raise ValueError(
                f"target={self.target!r} does not choose one number for each row of an output of "
                f"shape {tuple(output.shape)}. Pass the match class's index, or None for one output."
            ) from error
        if not np.isfinite(scores).all():
            raise ValueError("forward_func returned NaN or infinity. Check it on the baselines.")
        table = output.reshape(count, -1).numpy()
        self.is_probability &= bool(
            table.shape[1] <= 2
            and ((table >= 0) & (table <= 1)).all()
            and (scores == table[:, -1]).all()
            and (table.shape[1] == 1 or np.abs(table.sum(axis=1) - 1).max() < 0.01)
        )
        return scores
