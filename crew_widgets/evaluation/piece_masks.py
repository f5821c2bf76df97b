"""The two optimisations inside GMASK."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch

from crew_widgets._utils.arrays import Floats, Ints
from crew_widgets.core.pair import SIDES, Pair
from crew_widgets.matchers.inference import evaluating

_TOP_PIECES = 10
_TEMPERATURE = 0.5
_LEARNING_RATE = 0.1
_SPREAD_WEIGHT = 10
_SAMPLES_PER_PASS = 32


class _Learner:
    def __init__(self, matcher: Any, encoded: Any, is_match: bool, seed: int) -> None:
        self.matcher, self.is_match = matcher, is_match
        self.device = next(matcher.model.parameters()).device
        self.inputs = {name: encoded[name].to(self.device) for name in encoded}
        ids = self.inputs.pop("input_ids")
        self.embeddings = matcher.model.get_input_embeddings()(ids).detach()
        self.generator = torch.Generator().manual_seed(seed)

    def draw(self, logits: torch.Tensor, count: int) -> torch.Tensor:
        """Hard Gumbel-softmax, from our own generator; torch's version draws from the global one."""
        noise = torch.empty(count, *logits.shape).exponential_(generator=self.generator).log()
        soft = torch.softmax((logits - noise) / _TEMPERATURE, dim=-1)
        return torch.nn.functional.one_hot(soft.argmax(-1), soft.shape[-1]) + soft - soft.detach()

    def surprise(self, pieces: Ints, kept: torch.Tensor, others: torch.Tensor) -> torch.Tensor:
        """The summed cross-entropy to the original decision, with `pieces` masked by `kept`."""
        mask = (
            others.repeat(len(kept), 1)
            .index_copy(1, torch.from_numpy(pieces), kept)
            .to(self.device)
        )
        inputs = {name: tensor.expand(len(kept), -1) for name, tensor in self.inputs.items()}
        inputs["attention_mask"] = mask.detach().round().long()
        embeddings = self.embeddings * mask.unsqueeze(-1).to(self.embeddings.dtype)
        logits = self.matcher.model(inputs_embeds=embeddings, **inputs).logits
        match = self.matcher.probability(logits.cpu().double())
        return -torch.log((match if self.is_match else 1 - match) + 1e-12).sum()

    def fit(
        self,
        parameters: Sequence[torch.Tensor],
        loss: Callable[[int], torch.Tensor],
        steps: int,
        samples: int,
    ) -> None:
        optimizer = torch.optim.Adam(parameters, lr=_LEARNING_RATE)
        for _ in range(steps):
            optimizer.zero_grad()
            for start in range(0, samples, _SAMPLES_PER_PASS):
                # Naming the inputs keeps gradients off the user's model.
                (loss(min(_SAMPLES_PER_PASS, samples - start)) / samples).backward(
                    inputs=list(parameters)
                )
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
) -> tuple[Floats, int]:
    """Each word's importance, which is that of its strongest piece; and the passes spent."""
    encoded = matcher.encode(
        [(pair.left, pair.right)], return_offsets_mapping=True, return_tensors="pt"
    )
    word_of = _words_of_pieces(
        matcher, pair, encoded.pop("offset_mapping")[0].tolist(), encoded.sequence_ids(0)
    )
    pieces, importance = np.flatnonzero(word_of >= 0), np.zeros(len(pair))
    if not len(pieces):
        return importance, 0
    markers = torch.from_numpy(word_of < 0).float()
    is_right = np.array([pair.field_of[word].side == "right" for word in word_of[pieces]])
    with evaluating(matcher.model), torch.enable_grad():
        learner = _Learner(matcher, encoded, is_match, seed)
        keep = torch.zeros(len(pieces), 2, requires_grad=True)

        def piece_loss(count: int) -> torch.Tensor:
            return learner.surprise(pieces, learner.draw(keep, count)[..., 1], markers)

        learner.fit([keep], piece_loss, piece_steps, piece_samples)
        order = np.argsort(-keep.detach().softmax(-1)[:, 1].numpy(), kind="stable")
        leaders = [*order[is_right[order]][:1], *order[~is_right[order]][:1]]
        top = np.array(list(dict.fromkeys([*leaders, *order]))[:_TOP_PIECES])
        sides = [torch.from_numpy(side) for side in (is_right[top], ~is_right[top])]

        n_groups = max(2, min(int(side.sum()) for side in sides))
        membership = torch.zeros(len(top), n_groups, requires_grad=True)
        activity = torch.zeros(n_groups, requires_grad=True)

        def group_loss(count: int) -> torch.Tensor:
            kept = (learner.draw(membership, count) * learner.draw(activity, count)[:, None]).sum(
                -1
            )
            spread = sum(_entropy(membership.softmax(-1)[s].mean(0)) for s in sides if s.any())
            penalty = _entropy(activity.softmax(-1)) - _SPREAD_WEIGHT * spread
            return learner.surprise(pieces[top], kept, markers) + count * penalty

        learner.fit([membership, activity], group_loss, steps, samples)
    found = (membership.softmax(-1) @ activity.softmax(-1)).detach().numpy()
    np.maximum.at(importance, word_of[pieces[top]], found)
    return importance, steps * samples + piece_steps * piece_samples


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
