"""Fine-tune a small transformer matcher. The demo, the notebooks and the benchmarks share it."""

from pathlib import Path

import numpy as np
import pandas as pd
import torch
from tqdm.auto import tqdm
from transformers import (
    AutoModelForSequenceClassification,
    AutoTokenizer,
    get_linear_schedule_with_warmup,
)

from crew_widgets._utils.arrays import Ints
from crew_widgets._utils.files import new_folder
from crew_widgets.data.frames import records_of
from crew_widgets.matchers import serializers
from crew_widgets.matchers.hub import quiet_loading

BATCH_SIZE = 16
MAX_TOKENS = 256
_BATCHES_SORTED_TOGETHER = 8
_LABELS = ("non-match", "match")


def fine_tune(
    pairs: pd.DataFrame,
    folder: str | Path,
    *,
    base: str = "cross-encoder/ms-marco-MiniLM-L6-v2",
    epochs: int = 4,
    token_budget: int | None = None,
    learning_rate: float = 1e-4,
    seed: int = 0,
) -> Path:
    """Train `base` on labelled pairs and save it as the new `folder`, whole or not at all.

    Matches are drawn as a third of the rows. `token_budget` caps the rows, and so the time.
    """
    folder = Path(folder)
    if folder.exists():
        raise ValueError(f"{folder} exists already. Name a new folder for the trained matcher.")
    if "label" not in pairs or set(pairs["label"]) != {0, 1}:
        raise ValueError("Training needs a label column of 1 and 0 that holds both.")
    labels = pairs["label"].to_numpy(dtype=int)
    with torch.random.fork_rng(devices=[]), torch.enable_grad(), quiet_loading():
        torch.default_generator.manual_seed(seed)
        tokenizer = AutoTokenizer.from_pretrained(base)
        model = AutoModelForSequenceClassification.from_pretrained(
            base,
            id2label=dict(enumerate(_LABELS)),
            label2id={name: index for index, name in enumerate(_LABELS)},
            ignore_mismatched_sizes=True,
        )
        texts = [[serializers.values(record) for record in pair] for pair in records_of(pairs)]
        encoded = tokenizer(*zip(*texts, strict=True), truncation=True, max_length=MAX_TOKENS)
        lengths = np.array([len(ids) for ids in encoded["input_ids"]])
        n_rows = epochs * len(labels)
        if token_budget:
            n_rows = min(n_rows, int(token_budget / lengths.mean()))
        batches = _batches(labels, lengths, n_rows, np.random.default_rng(seed))

        # The word table is half of a small model, and few of its rows would ever get a gradient.
        model.get_input_embeddings().requires_grad_(False)
        trained = [parameter for parameter in model.parameters() if parameter.requires_grad]
        optimizer = torch.optim.AdamW(trained, lr=learning_rate, fused=True)
        schedule = get_linear_schedule_with_warmup(optimizer, len(batches) // 10, len(batches))
        model.train()
        for rows in tqdm(batches, desc="Training the matcher", unit="batch"):
            batch = {name: [column[row] for row in rows] for name, column in encoded.items()}
            inputs = tokenizer.pad(batch, return_tensors="pt")
            logits = model(**inputs).logits
            torch.nn.functional.cross_entropy(logits, torch.from_numpy(labels[rows])).backward()
            torch.nn.utils.clip_grad_norm_(trained, 1.0)
            optimizer.step()
            schedule.step()
            optimizer.zero_grad()

        with new_folder(folder) as draft:
            model.save_pretrained(draft)
            tokenizer.save_pretrained(draft)
    return folder


def _batches(labels: Ints, lengths: Ints, n_rows: int, rng: np.random.Generator) -> list[Ints]:
    """Shuffled batches of rows of like length, which waste little on padding."""
    matches = np.resize(rng.permutation(np.flatnonzero(labels == 1)), n_rows // 3)
    others = np.resize(rng.permutation(np.flatnonzero(labels == 0)), n_rows - len(matches))
    rows = rng.permutation(np.concatenate([matches, others]))
    batches = []
    for start in range(0, n_rows, BATCH_SIZE * _BATCHES_SORTED_TOGETHER):
        pool = rows[start : start + BATCH_SIZE * _BATCHES_SORTED_TOGETHER]
        pool = pool[np.argsort(lengths[pool], kind="stable")]
        batches += np.array_split(pool, range(BATCH_SIZE, len(pool), BATCH_SIZE))
    return [batches[index] for index in rng.permutation(len(batches))]
