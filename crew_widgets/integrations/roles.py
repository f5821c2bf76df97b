"""Which of a Captum call's tensors hold token ids, as against segments, masks or positions."""

from typing import Any

import torch

from crew_widgets.integrations.arguments import Tensors

_HIGHEST_RESTART = 2  # RoBERTa's positions start here, and no usual segment id is higher


def id_tensors(inputs: Tensors, tokenizer: Any) -> list[int]:
    """The position of the one tensor that holds a pair, or of the two that hold a record each."""
    whole = [at for at, tensor in enumerate(inputs) if is_whole(tensor) and tensor.ndim == 2]
    if not whole:
        raise ValueError(
            "With tokenizer=, inputs must hold token ids of shape (batch, tokens): one tensor "
            "for the pair, or one for each record. For embeddings, pass the ids in their place."
        )
    rows = {at: inputs[at].double().round().long().cpu() for at in whole}
    found = [at for at in whole if not _counts(rows[at])] or whole[:1]
    if len(found) == 1:
        return found
    separators = [_separators(rows[at], tokenizer) for at in found]
    # With no separators to go by, numbers as small as positions may well be positions.
    are_records = all(count == 1 for count in separators) or all(
        count == 0 and rows[at].max() > rows[at].shape[1] + _HIGHEST_RESTART
        for at, count in zip(found, separators, strict=True)
    )
    if len(found) > 2 or not are_records:
        raise ValueError(
            f"Inputs {found} could all be token ids, yet are not one encoded record each. Keep "
            "the ids in inputs, and pass the other tensors as additional_forward_args."
        )
    return found


def is_whole(tensor: torch.Tensor) -> bool:
    # Captum's sensitivity_max adds a little noise to ids, which leaves each the same token.
    return not tensor.is_floating_point() or bool(((tensor - tensor.round()).abs() < 0.25).all())


def _counts(rows: torch.Tensor) -> bool:
    """Whether each number repeats the last, follows it, or starts again: no text does only that."""
    steps, later = rows.diff(), rows[:, 1:]
    restarts = (later <= _HIGHEST_RESTART) & (rows[:, :1] <= _HIGHEST_RESTART + 1)
    return bool(((steps == 0) | (steps == 1) | restarts).all())


def _separators(rows: torch.Tensor, tokenizer: Any) -> int:
    """The most stretches of text that one row closes with a separator; 0 unless all end in one."""
    closers = {tokenizer.sep_token_id, tokenizer.eos_token_id}
    counts = []
    for row in rows.tolist():
        ends = [token in closers for token in row if token != tokenizer.pad_token_id]
        runs = sum(now and not before for before, now in zip([False, *ends], ends, strict=False))
        counts.append(runs if any(ends[-2:]) else 0)  # XLNet closes with one more token
    return max(counts) if all(counts) else 0
