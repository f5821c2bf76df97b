"""Loading from the Hugging Face hub or a folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def quiet_loading() -> Iterator[None]:
    """Hold back transformers' load reports and bars; we check what they would tell."""
    from transformers.utils import logging

    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()


def load(kind: Any, name: object, advice: str, **options: Any) -> Any:
    """`kind.from_pretrained(name)`, or else `kind(name)`, with an error that gives the way out."""
    import torch

    try:
        # Layers that a checkpoint lacks are drawn at random, from the user's generator.
        with quiet_loading(), torch.random.fork_rng(devices=[]):
            return getattr(kind, "from_pretrained", kind)(str(name), **options)
    except (ImportError, OSError, RuntimeError, TypeError, ValueError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise ValueError(f"Could not load {str(name)!r}. {advice} ({cause})") from error
