"""The yardstick: the published settings on stock libraries, sharing no code with the package."""

from itertools import combinations, compress
from typing import Any

import numpy as np
import torch
from lime.lime_text import LimeTextExplainer
from scipy import sparse
from scipy.optimize import linprog
from scipy.sparse.csgraph import connected_components
from transformers import AutoModel, AutoTokenizer


def full_lp(weights: np.ndarray) -> tuple[np.ndarray, float]:
    """The LP with every triangle row in a sparse matrix: its distances, and its cost."""
    n = len(weights)
    upper = np.triu_indices(n, 1)
    column = np.zeros((n, n), dtype=int)
    column[upper] = np.arange(len(upper[0]))
    i, j, k = np.array(list(combinations(range(n), 3))).T
    sides = np.stack([column[i, j], column[j, k], column[i, k]], axis=1)
    triangles = np.concatenate([np.roll(sides, shift, axis=1) for shift in range(3)])
    count = len(triangles)
    rows = sparse.csr_array(
        (np.tile([1.0, -1.0, -1.0], count), triangles.ravel(), np.arange(0, 3 * count + 1, 3))
    )
    solution = linprog(weights[upper], A_ub=rows, b_ub=np.zeros(count), bounds=(0, 1))
    distances = np.zeros((n, n))
    distances[upper] = solution.x
    return distances + distances.T, solution.fun - weights[upper].clip(max=0).sum()


class StockRecipe:
    def __init__(self, model: Any, tokenizer: Any, embedder: str) -> None:
        self.model, self.tokenizer = model, tokenizer
        self.embedder = AutoModel.from_pretrained(embedder)
        self.word_tokenizer = AutoTokenizer.from_pretrained(embedder)

    @torch.no_grad()
    def explain(self, left: dict[str, str], right: dict[str, str]) -> np.ndarray:
        found = [
            (w, name, side)
            for side, r in enumerate((left, right))
            for name in r
            for w in r[name].split()
        ]
        words, attributes, sides = map(np.array, zip(*found, strict=True))
        impacts = self._lime(words, sides, np.arange(len(words)), 1000)

        tokens = self.word_tokenizer(words.tolist(), padding=True, return_tensors="pt")
        states = self.embedder(**tokens).last_hidden_state * tokens["attention_mask"][..., None]
        vectors = torch.nn.functional.normalize(states.sum(1)).numpy()
        cosine = vectors @ vectors.T
        size = np.abs(impacts) / np.abs(impacts).max()
        low, high = np.minimum.outer(size, size), np.maximum.outer(size, size)
        weights = (
            cosine
            - cosine[np.triu_indices(len(words), 1)].mean()
            - 0.5 * (attributes[:, None] != attributes)
            + np.outer(np.sign(impacts), np.sign(impacts)) * low / (high + 1e-12) * (low + high)
        )
        labels = connected_components(full_lp(weights)[0] < 0.25)[1]
        return self._lime(words, sides, labels, 200)

    def _lime(
        self, words: np.ndarray, sides: np.ndarray, labels: np.ndarray, samples: int
    ) -> np.ndarray:
        def predict(texts: list[str]) -> np.ndarray:
            keeps = [np.isin(labels, list(map(int, text.split()))) for text in texts]
            both = [
                [" ".join(compress(words, keep & (sides == side))) for keep in keeps]
                for side in (0, 1)
            ]
            scores = []
            for start in range(0, len(texts), 32):
                batch = [side[start : start + 32] for side in both]
                inputs = self.tokenizer(*batch, padding=True, truncation=True, return_tensors="pt")
                scores.append(self.model(**inputs).logits.softmax(1))
            return torch.cat(scores).numpy()

        count = labels.max() + 1
        explainer = LimeTextExplainer(feature_selection="none", random_state=0)
        text = " ".join(map(str, range(count)))
        weights = explainer.explain_instance(text, predict, num_samples=samples).as_list()
        return np.array([weight for _, weight in sorted(weights, key=lambda item: int(item[0]))])
