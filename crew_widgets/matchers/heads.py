"""From a classifier's outputs to a match score and its log-odds."""

from dataclasses import dataclass
from typing import Any

import torch

from crew_widgets.core.scorer import Readings

ACTIVATIONS = {
    "softmax": lambda outputs: outputs.softmax(1),
    "sigmoid": torch.sigmoid,
    "none": lambda outputs: outputs,
}
# A head that was fitted to 0 and 1 by least squares lands a little outside them half of the time.
_OVERSHOOT = 0.25


@dataclass(frozen=True)
class Head:
    """`index` is the match's column. With one column, 0 says that a high value is a non-match."""

    activation: str
    index: int

    def probability(self, outputs: torch.Tensor) -> torch.Tensor:
        if self.activation != "none":
            return self._log_odds(outputs).sigmoid()
        if outputs.shape[1] == 1:
            return outputs[:, 0] if self.index else 1 - outputs[:, 0]
        return outputs[:, self.index]

    def read(self, outputs: torch.Tensor) -> Readings:
        if outputs.isnan().any():
            raise ValueError("The model returned NaN. Check its weights, or load it in float32.")
        scores = self.probability(outputs)
        if self.activation != "none":
            return Readings(scores.numpy(), self._log_odds(outputs).numpy())
        if len(outside := scores[(scores - 0.5).abs() > 0.5 + _OVERSHOOT]):
            raise ValueError(
                f"The model returned {outside[0]:.4g}, outside [0, 1]. If its outputs are logits, "
                'pass TransformerMatcher(model, activation="sigmoid"), or "softmax" for several '
                "labels. For another scale, pass Crew a function that maps it to [0, 1]."
            )
        return Readings.of(scores.clamp(0, 1).numpy())

    def _log_odds(self, logits: torch.Tensor) -> torch.Tensor:
        if logits.shape[1] == 1:
            return logits[:, 0] if self.index else -logits[:, 0]
        if self.activation == "sigmoid":
            return logits[:, self.index]
        others = [at for at in range(logits.shape[1]) if at != self.index]
        return logits[:, self.index] - logits[:, others].logsumexp(1)


def known_activation(function: Any, n_labels: int) -> str | None:
    """Which of `ACTIVATIONS` a function of logits is, by what it does; None for any other."""
    logits = torch.linspace(-9, 8, 5 * n_labels).view(-1, n_labels)
    try:
        found = function(logits.clone()).reshape(logits.shape).float()
    except RuntimeError:  # it picks a column, or has weights on another device
        return None
    return next((name for name, f in ACTIVATIONS.items() if found.allclose(f(logits))), None)


def saved_activation(config: Any) -> str | None:
    """The class name of the activation that sentence-transformers wrote into a config."""
    newer = (getattr(config, "sentence_transformers", None) or {}).get("activation_fn")
    path = newer or getattr(config, "sbert_ce_default_activation_function", None)
    return path and path.rpartition(".")[2]


def usual_activation(config: Any, n_labels: int) -> str:
    """What makes scores of a model's raw outputs, by its config."""
    problem = getattr(config, "problem_type", None)
    if problem == "regression":
        return "none"
    return "sigmoid" if n_labels == 1 or problem == "multi_label_classification" else "softmax"
