"""Time default explanations on a GPU, and compare its scores with the processor's.

The model has BERT-base's shape and random weights, so only a config and a tokenizer are fetched.
"""

import argparse
from copy import deepcopy
from statistics import median
from typing import Any

import numpy as np
import torch
from common import BERT, show, timed
from transformers import AutoConfig, AutoModelForSequenceClassification, AutoTokenizer

import crew_widgets as cw


def lengthened(pairs: list[Any], start: int, words: int) -> tuple[dict[str, str], ...]:
    """The catalogue's records from one on, run together to so many words."""
    texts = [" ".join(" ".join(pair[at].values()) for pair in pairs[start:]) for at in (0, 1)]
    return tuple({"text": " ".join(text.split()[: words // 2])} for text in texts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--base", default=BERT, help="a hub name or folder")
    parser.add_argument("--pairs", type=int, default=10)
    args = parser.parse_args()
    torch.manual_seed(0)
    config = AutoConfig.from_pretrained(args.base, initializer_range=0.04)  # so that words matter
    model = AutoModelForSequenceClassification.from_config(config).eval()
    tokenizer, on_gpu = AutoTokenizer.from_pretrained(args.base), deepcopy(model).cuda()
    matchers = {
        "GPU": cw.TransformerMatcher(on_gpu, tokenizer),
        "GPU, fp32 only": cw.TransformerMatcher(on_gpu, tokenizer, reduce_precision=False),
        f"processor, {torch.get_num_threads()} threads": cw.TransformerMatcher(model, tokenizer),
    }
    catalogue, rows = cw.records_of(cw.demo.pairs(400)), []
    inputs = {
        "catalogue pairs": catalogue[1 : args.pairs + 1],
        "300 words": [lengthened(catalogue, start, 300) for start in range(3)],
    }
    for size, pairs in inputs.items():
        on_processor = cw.TransformerMatcher(model, tokenizer)(pairs)
        for name, matcher in matchers.items():
            crew = cw.Crew(matcher, progress=False)
            crew.explain(*catalogue[0])
            seconds, results = zip(*(timed(crew.explain, *pair) for pair in pairs), strict=True)
            rows.append(
                {
                    "input": size,
                    "on": name,
                    "median seconds": median(seconds),
                    "median calls": round(median(e.n_calls for e in results)),
                    "furthest from the processor's score": np.abs(
                        on_processor - [e.score for e in results]
                    ).max(),
                }
            )
    show(f"A default explanation on {torch.cuda.get_device_name()}", rows)


if __name__ == "__main__":
    main()
