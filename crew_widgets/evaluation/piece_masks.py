"""The two optimisations inside GMASK."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch

from crew_widgets._utils.arrays import Floats, Ints, Masks
from crew_widgets.core.pair import SIDES, Pair
from crew_widgets.evaluation.masked_model import MaskedModel
from crew_widgets.matchers.inference import evaluating

_TOP_PIECES = 10
_TEMPERATURE = 0.5
_LEARNING_RATE = 0.1
_SPREAD_WEIGHT = 10


class Importance(NamedTuple):
    words: Floats  # each word's is that of its strongest piece
    passes: int


class _Learner:
    def __init__(self, seed: int) -> None:
        self.generator = torch.Generator().manual_seed(seed)

    def draw(self, logits: torch.Tensor, count: int) -> torch.Tensor:
        """Hard Gumbel-softmax, from our own generator; torch's version draws from the global one."""
        noise = torch.empty(count, *logits.shape).exponential_(generator=self.generator).log()
        soft = torch.softmax((logits - noise) / _TEMPERATURE, dim=-1)
        return torch.nn.functional.one_hot(soft.argmax(-1), soft.shape[-1]) + soft - soft.detach()

    def keep_probabilities(
        self, model: MaskedModel, count: int, steps: int, samples: int
    ) -> Floats:
        keep = torch.zeros(count, 2, requires_grad=True)
        _minimise([keep], lambda: _surprise(model, self.draw(keep, samples)[..., 1]), steps)
        return keep.detach().softmax(-1)[:, 1].numpy()

    def importances(self, model: MaskedModel, is_right: Masks, steps: int, samples: int) -> Floats:
        sides = [torch.from_numpy(side) for side in (is_right, ~is_right)]
        n_groups = max(2, min(int(side.sum()) for side in sides))
        membership = torch.zeros(len(is_right), n_groups, requires_grad=True)
        activity = torch.zeros(n_groups, requires_grad=True)

        def loss() -> torch.Tensor:
            groups, active = self.draw(membership, samples), self.draw(activity, samples)
            spread = sum(_entropy(membership.softmax(-1)[s].mean(0)) for s in sides if s.any())
            penalty = _entropy(activity.softmax(-1)) - _SPREAD_WEIGHT * spread
            return _surprise(model, (groups * active[:, None]).sum(-1)) + penalty

        _minimise([membership, activity], loss, steps)
        return (membership.softmax(-1) @ activity.softmax(-1)).detach().numpy()


def _surprise(model: MaskedModel, masks: torch.Tensor) -> torch.Tensor:
    """Stands for the mean cross-entropy: it has the same gradient."""
    return (masks * model.gradients(masks)).sum(-1).mean()


def _minimise(parameters: list[torch.Tensor], loss: Callable[[], torch.Tensor], steps: int) -> None:
    optimizer = torch.optim.Adam(parameters, lr=_LEARNING_RATE)
    for _ in range(steps):
        optimizer.zero_grad()
        loss().backward()
        optimizer.step()


def word_importance(
    matcher: Any,
    pair: Pair,
    is_match: bool,
    seed: int,
    *,
    steps: int,
    samples: int,
    piece_steps: int,
    piece_samples: int,
) -> Importance:
    encoded = matcher.encode(
        [(pair.left, pair.right)], return_offsets_mapping=True, return_tensors="pt"
    )
    word_of = _words_of_pieces(
        matcher, pair, encoded.pop("offset_mapping")[0].tolist(), encoded.sequence_ids(0)
    )
    pieces = np.flatnonzero(word_of >= 0)
    importance = np.zeros(len(pair))
    if not len(pieces):
        return Importance(importance, 0)
    markers = torch.from_numpy(word_of < 0).float()
    is_right = np.array([pair.field_of[word].side == "right" for word in word_of[pieces]])
    learner = _Learner(seed)
    with evaluating(matcher.model), torch.enable_grad():
        whole = MaskedModel(matcher, encoded, is_match, torch.from_numpy(pieces), markers)
        chances = learner.keep_probabilities(whole, len(pieces), piece_steps, piece_samples)
        order = np.argsort(-chances, kind="stable")
        leaders = [*order[is_right[order]][:1], *order[~is_right[order]][:1]]
        top = np.array(list(dict.fromkeys([*leaders, *order]))[:_TOP_PIECES])
        few = MaskedModel(matcher, encoded, is_match, torch.from_numpy(pieces[top]), markers)
        found = learner.importances(few, is_right[top], steps, samples)
    # The other pieces follow by keep probability. As one group, they would be most of the pair.
    ranked = chances * found.min()
    ranked[top] = found
    np.maximum.at(importance, word_of[pieces], ranked)
    return Importance(importance, whole.passes + few.passes)


def _entropy(shares: torch.Tensor) -> torch.Tensor:
    return -(shares * torch.log(shares + 1e-12)).sum()


def _words_of_pieces(
    matcher: Any, pair: Pair, offsets: list[list[int]], sequences: list[int | None]
) -> Ints:
    """For each piece, its word; -1 for special tokens, markers and attribute names."""
    # Tagging each value shows where any serializer puts it.
    word_at: list[dict[int, int]] = [{}, {}]
    for number, (side, record) in enumerate(zip(SIDES, (pair.left, pair.right), strict=True)):
        texts = {
            f.key: f"\ue000{at}\ue001{f.text}" if f.text else f.value
            for at, f in enumerate(pair.fields)
            if f.side == side
        }
        text = matcher.serialize(next(iter(texts.values())) if isinstance(record, str) else texts)
        shift = 0
        for tag in re.finditer("\ue000(\\d+)\ue001", text):
            field, start = pair.fields[int(tag[1])], tag.start() - shift
            shift += len(tag[0])
            for word, span in zip(field.indices, field.spans, strict=True):
                word_at[number].update(dict.fromkeys(range(start + span[0], start + span[1]), word))
    return np.array(
        [
            -1 if at is None else word_at[at].get(end - 1, -1)
            for (_, end), at in zip(offsets, sequences, strict=True)
        ]
    )
